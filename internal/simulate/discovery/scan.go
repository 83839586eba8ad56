package discovery

import (
	"bytes"
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/api/konfig"

	"flate/internal/manifest"
	"flate/internal/manifest/quickyaml"
	"flate/internal/manifest/yamlguard"
)

// A survey is what a look at files shows. It only says where to start: objects
// come to exist by being applied, never by being found here.
type survey struct {
	tree fs.FS
	// files holds the Flux objects of each file that has any, and instances the FluxInstances.
	files     map[string][]*manifest.Object
	instances []*manifest.Object
	// bootstraps holds the directories with the root that flux bootstrap wrote.
	bootstraps []string
	// listings holds the kustomization file of each directory that was asked for, or nil.
	listings map[string]*listing

	// These are worked out when first asked for.
	claims map[string][]claim
	builds map[string]*reach
}

// A listing is a kustomization file. Its paths start at the root of the repository.
type listing struct {
	file               string
	resources, patches []string
	isComponent        bool
}

// look surveys the YAML files below dir for which keep, if set, is true.
func look(tree fs.FS, dir string, keep func(file string) bool) *survey {
	s := &survey{
		tree: tree, files: map[string][]*manifest.Object{}, listings: map[string]*listing{}, builds: map[string]*reach{},
	}
	var files []string
	_ = fs.WalkDir(tree, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			if name != dir && (skipped(entry.Name()) || keep == nil && exported(tree, name)) {
				return fs.SkipDir
			}
		case keep != nil && (!keep(name) || exported(tree, path.Dir(name))), entry.Name() == componentsFile:
		case entry.Name() == syncFile:
			s.bootstraps = append(s.bootstraps, path.Dir(name))
			files = append(files, name)
		case slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name()):
			s.listing(path.Dir(name))
			files = append(files, name) // people also give this name to a Flux Kustomization
		case isYAML(name):
			files = append(files, name)
		}
		return nil //nolint:nilerr // what cannot be read is left for the build to report
	})
	s.read(files...)
	return s
}

func fileOf(o *manifest.Object) string { return o.Origin.Files[0] }

// Objects returns the objects that the YAML files below dir spell out, CRDs excepted.
// It is for guesses: nothing need apply them.
func Objects(tree fs.FS, dir string) []*manifest.Object {
	var objects []*manifest.Object
	look(tree, dir, func(file string) bool {
		if isYAML(file) {
			objects = append(objects, objectsIn(tree, file, "kind")...)
		}
		return false
	})
	return objects
}

// Holding returns the files of one directory that spell out an object, but for samples and those to skip.
func Holding(tree fs.FS, dir string, id manifest.ID, skip map[string]bool) (files []string) {
	entries, _ := fs.ReadDir(tree, dir) // The build reports what cannot be read.
	isIt := func(o *manifest.Object) bool {
		return o.ID.Is(id.GroupKind()) && o.ID.Name == id.Name && cmp.Or(o.ID.Namespace, id.Namespace) == id.Namespace
	}
	for _, entry := range entries {
		file := path.Join(dir, entry.Name())
		if isYAML(file) && !skip[file] && !sample.MatchString(entry.Name()) &&
			slices.ContainsFunc(objectsIn(tree, file, id.Name), isIt) {
			files = append(files, file)
		}
	}
	return files
}

var sample = regexp.MustCompile(`(?i)example|sample|template|tmpl`)

func isYAML(file string) bool { return path.Ext(file) == ".yaml" || path.Ext(file) == ".yml" }

func skipped(dir string) bool {
	return strings.HasPrefix(dir, ".") || dir == "node_modules" || dir == "testdata"
}

// ExportMarker starts the kustomization file of a directory that flate export owns.
const ExportMarker = "# flate export owns this directory, and replaces all that is in it."

// exported reports whether a directory holds the output of a cluster, which looks like one.
func exported(tree fs.FS, dir string) bool {
	index, _ := fs.ReadFile(tree, path.Join(dir, konfig.DefaultKustomizationFileName()))
	return bytes.HasPrefix(index, []byte(ExportMarker))
}

// read parses files on all cores, since nothing else can start before it has.
func (s *survey) read(files ...string) {
	objects := make([][]*manifest.Object, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		group.Go(func() error {
			objects[i] = objectsIn(s.tree, file, ".fluxcd.io/", "controlplane.io/", "instance:")
			return nil
		})
	}
	_ = group.Wait() // none fails
	for _, o := range slices.Concat(objects...) {
		if instance := instanceIn(o); instance != nil {
			s.instances = append(s.instances, instance)
		}
		if o.ID.IsFlux() {
			s.files[fileOf(o)] = append(s.files[fileOf(o)], o)
		}
	}
}

var separator = regexp.MustCompile(`(?m)^---.*\n?`)

// objectsIn returns the documents of a file that mention one of words, CRDs excepted.
func objectsIn(tree fs.FS, file string, words ...string) []*manifest.Object {
	mentions := func(text []byte) bool {
		return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
	}
	data, err := fs.ReadFile(tree, file)
	if err != nil || len(data) > yamlguard.MaxBytes {
		return nil
	}
	if bytes.IndexByte(data, '\r') >= 0 || len(data) > 0 && data[0] >= 0xef {
		data = manifest.Text(data)
	}
	if !mentions(data) {
		return nil
	}
	var objects []*manifest.Object
	for document := range strings.SplitSeq(string(data), "\n---") {
		if !mentions([]byte(document)) || strings.Contains(document, "\nkind: CustomResourceDefinition") {
			continue
		}
		document = strings.TrimLeft(document, " ")
		if strings.HasPrefix(document, "---") {
			_, document, _ = strings.Cut(document, "\n")
		}
		content, err := quickyaml.Unmarshal(document)
		if err != nil {
			continue
		}
		if o, err := manifest.New(content); err == nil && content != nil {
			o.Origin.Files = []string{file}
			objects = append(objects, o)
		}
	}
	return objects
}

// instanceIn returns the FluxInstance that o is, or that the flux-instance chart
// would make of o as a HelmRelease or a values file.
func instanceIn(o *manifest.Object) *manifest.Object {
	if o.ID.Is(manifest.FluxInstance) {
		return o
	}
	spec := manifest.Field[map[string]any](o.Content(), "instance")
	if o.ID.Is(manifest.HelmRelease) {
		spec = manifest.Field[map[string]any](o.Content(), "spec", "values", "instance")
	}
	if manifest.Field[string](spec, "sync", "url") == "" {
		return nil
	}
	instance, err := manifest.New(map[string]any{
		"apiVersion": manifest.OperatorGroup + "/v1", "kind": manifest.FluxInstance.Kind,
		"metadata": map[string]any{"name": "flux"}, "spec": spec,
	})
	if err != nil {
		return nil
	}
	instance.Origin = o.Origin
	return instance
}

// listing returns the kustomization file of a directory, or nil.
func (s *survey) listing(dir string) *listing {
	if known, ok := s.listings[dir]; ok {
		return known
	}
	s.listings[dir] = nil
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if data, err := fs.ReadFile(s.tree, path.Join(dir, name)); err == nil {
			s.listings[dir] = parseListing(path.Join(dir, name), data)
			break
		}
	}
	return s.listings[dir]
}

func parseListing(file string, data []byte) *listing {
	// A broken one lists nothing.
	content, _ := quickyaml.Unmarshal(separator.ReplaceAllString(string(manifest.Text(data)), ""))
	paths := func(fields ...string) (paths []string) {
		for _, field := range fields {
			for _, entry := range manifest.Field[[]any](content, field) {
				stated := cmp.Or(manifest.Field[string](entry), manifest.Field[string](entry, "path"))
				target := path.Join(path.Dir(file), stated)
				if stated != "" && fs.ValidPath(target) && !strings.Contains(target, ":") {
					paths = append(paths, target)
				}
			}
		}
		return paths
	}
	return &listing{
		file: file, isComponent: content["kind"] == "Component",
		resources: paths("resources", "components", "bases"), patches: paths("patches", "patchesStrategicMerge"),
	}
}

// nested reports whether one directory is at or below the other.
func nested(a, b string) bool { return within(a, b) || within(b, a) }

func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func isDir(tree fs.FS, name string) bool {
	info, err := fs.Stat(tree, name)
	return err == nil && info.IsDir()
}
