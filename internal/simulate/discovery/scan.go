package discovery

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"flate/internal/manifest"
	"flate/internal/manifest/quickyaml"
	"flate/internal/manifest/yamlguard"
)

// A survey is what a look at files shows. It only says where to start: objects
// come to exist by being applied, never by being found here.
type survey struct {
	tree fs.FS
	// flux holds the Flux objects in each directory, and instances the FluxInstances.
	flux      map[string][]*manifest.Object
	instances []*manifest.Object
	// bootstraps holds the directories that flux bootstrap wrote.
	bootstraps []string
	// lists holds, for each directory with a kustomization file, the paths that this names.
	lists map[string][]string
}

// look surveys the YAML files below dir for which keep, if set, is true.
func look(tree fs.FS, dir string, keep func(file string) bool) *survey {
	s := &survey{tree: tree, flux: map[string][]*manifest.Object{}, lists: map[string][]string{}}
	_ = fs.WalkDir(tree, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			if name != dir && (skipped(entry.Name()) || keep == nil && exported(tree, name)) {
				return fs.SkipDir
			}
		case keep != nil && (!keep(name) || exported(tree, path.Dir(name))):
		case entry.Name() == syncFile || entry.Name() == componentsFile:
			if !slices.Contains(s.bootstraps, path.Dir(name)) {
				s.bootstraps = append(s.bootstraps, path.Dir(name))
			}
		case slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name()):
			s.listed(path.Dir(name))
			s.read(name) // people also give this name to a Flux Kustomization
		case isYAML(name):
			s.read(name)
		}
		return nil //nolint:nilerr // what cannot be read is left for the build to report
	})
	return s
}

// Objects returns the objects that the YAML files below dir spell out, CRDs excepted. It is for guesses: nothing need apply them.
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

func (s *survey) read(file string) {
	for _, o := range objectsIn(s.tree, file, "toolkit.fluxcd.io/", "controlplane.io/", "instance:") {
		if instance := instanceIn(o); instance != nil {
			s.instances = append(s.instances, instance)
		}
		if o.ID.IsFlux() {
			s.flux[path.Dir(file)] = append(s.flux[path.Dir(file)], o)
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
		content, err := quickyaml.Unmarshal(separator.ReplaceAllString(strings.TrimLeft(document, " "), ""))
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
		"apiVersion": manifest.OperatorGroup + "/v1", "kind": manifest.FluxInstance.Kind, "metadata": map[string]any{"name": "flux"}, "spec": spec,
	})
	if err != nil {
		return nil
	}
	instance.Origin = o.Origin
	return instance
}

// listed returns the local paths that the kustomization file of dir names, and whether it has one.
func (s *survey) listed(dir string) ([]string, bool) {
	if paths, ok := s.lists[dir]; ok {
		return paths, true
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		data, err := fs.ReadFile(s.tree, path.Join(dir, name))
		if err != nil {
			continue
		}
		content, _ := quickyaml.Unmarshal(separator.ReplaceAllString(string(manifest.Text(data)), "")) // a broken one lists nothing
		var paths []string
		for _, field := range []string{"resources", "components", "bases"} {
			for _, entry := range manifest.Field[[]any](content, field) {
				if target := path.Join(dir, manifest.Field[string](entry)); fs.ValidPath(target) && !strings.Contains(target, ":") {
					paths = append(paths, target)
				}
			}
		}
		s.lists[dir] = paths
		return paths, true
	}
	return nil, false
}

// reach returns the paths that kustomization files lead to from dirs, and not dirs themselves.
func (s *survey) reach(dirs ...string) map[string]bool {
	reached := map[string]bool{}
	for todo := slices.Clone(dirs); len(todo) > 0; todo = todo[1:] {
		paths, _ := s.listed(todo[0])
		for _, target := range paths {
			if !reached[target] {
				reached[target], todo = true, append(todo, target)
			}
		}
	}
	return reached
}

func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func isDir(tree fs.FS, name string) bool {
	info, err := fs.Stat(tree, name)
	return err == nil && info.IsDir()
}
