package lint

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"

	"flate/internal/manifest"
	"flate/internal/scheduler"
)

// A repository is the checkout as files, for the rules that ask what no build has read.
type repository struct {
	tree fs.FS
	// files holds the YAML files and the kustomization files, in order.
	files []string
	// unread holds those that no cluster has built.
	unread []string
	// read holds those that a cluster has built, and inUse the directories above those.
	read, inUse map[string]bool
	// kustomizations leads from a directory to its kustomization file, and charts holds the directories of charts.
	kustomizations map[string]string
	charts         map[string]bool

	texts map[string]string
	// unreadText is that of all the files that were not read.
	unreadText func() string
	claims     func() claims
}

func (l *Linter) readRepository() *repository {
	r := &repository{
		tree: l.result.Checkout.Tree(), read: map[string]bool{}, inUse: map[string]bool{},
		kustomizations: map[string]string{}, charts: map[string]bool{}, texts: map[string]string{},
	}
	for _, c := range l.clusters {
		for file := range c.readers() {
			r.read[file] = true
			for _, dir := range dirsAbove(file) {
				r.inUse[dir] = true
			}
		}
	}
	_ = fs.WalkDir(r.tree, ".", func(file string, entry fs.DirEntry, err error) error {
		switch name := path.Base(file); {
		case err != nil:
			return fs.SkipDir // what cannot be listed holds nothing to report
		case entry.IsDir() && file != "." && (strings.HasPrefix(name, ".") || name == "node_modules"):
			return fs.SkipDir
		case name == "Chart.yaml":
			r.charts[path.Dir(file)] = true
		case slices.Contains(konfig.RecognizedKustomizationFileNames(), name):
			r.kustomizations[path.Dir(file)], r.files = file, append(r.files, file)
		case path.Ext(name) == ".yaml", path.Ext(name) == ".yml":
			r.files = append(r.files, file)
		}
		return nil
	})
	r.unread = slices.DeleteFunc(slices.Clone(r.files), func(file string) bool { return r.read[file] })
	r.claims = sync.OnceValue(r.findClaims)
	r.unreadText = sync.OnceValue(func() string {
		var all strings.Builder
		for _, file := range r.unread {
			all.WriteString(r.text(file) + "\n")
		}
		return all.String()
	})
	return r
}

// findReaders returns the files of the checkout that the cluster has built, each with the first unit that did.
func (c *Cluster) findReaders() map[string]*scheduler.Unit {
	readers := map[string]*scheduler.Unit{}
	for u := range c.Walk() {
		for _, file := range c.finder.OwnFiles(u) {
			if readers[file] == nil && file != "" {
				readers[file] = u
			}
		}
	}
	return readers
}

func (r *repository) text(file string) string {
	text, known := r.texts[file]
	if !known {
		data, _ := fs.ReadFile(r.tree, file) // what cannot be read holds nothing to report
		text = string(manifest.Text(data))
		r.texts[file] = text
	}
	return text
}

// isInUnreadFile reports whether a name occurs in a file that no cluster of the run has built.
func (r *repository) isInUnreadFile(name string) bool { return hasWord(r.unreadText(), name) }

// dirsAbove returns the directories that hold a file, the nearest first.
func dirsAbove(file string) (dirs []string) {
	for file != "." && file != "/" {
		file = path.Dir(file)
		dirs = append(dirs, file)
	}
	return dirs
}

var (
	apiVersionLine = regexp.MustCompile(`(?m)^(?:\{ *)?apiVersion: *["']?([\w./-]+)`)
	// toolGroups are those of the files that only look like manifests.
	toolGroups = regexp.MustCompile(`^builtin$|^skaffold|config\.k8s\.io/|backstage\.io/|(cli|chainsaw)\.kyverno\.io/|` +
		`^(kind\.x-k8s\.io|k3d\.io|eksctl\.io|k0sctl\.k0sproject\.io|kubeadm\.k8s\.io|kuttl\.dev|audit\.k8s\.io)/|^v1alpha1$`)
)

// isManifest reports whether a file holds objects for a cluster, and is no template of a chart.
func (r *repository) isManifest(file string) bool {
	if slices.ContainsFunc(dirsAbove(file), func(dir string) bool { return r.charts[dir] }) {
		return false
	}
	text := r.text(file)
	apiVersion := apiVersionLine.FindStringSubmatch(text)
	return apiVersion != nil && !toolGroups.MatchString(apiVersion[1]) && strings.Contains(text, "kind:") &&
		strings.Contains(text, "metadata:")
}

// claims holds the paths that some file names, whether or not a cluster of the run leads to that.
type claims struct {
	// listed holds those in kustomization files, comments included. built holds the spec.path of Kustomizations.
	listed, built map[string]bool
	// open holds the starts of the paths that go on with a variable or a template.
	open []string
}

var (
	pathWord = regexp.MustCompile(`[\pL\pN_./@+~-]+`)
	specPath = regexp.MustCompile(`\bpath: *(?:&\S+ +)?["']?([^\s"',}]*)`)
)

func (r *repository) findClaims() claims {
	c := claims{listed: map[string]bool{}, built: map[string]bool{}}
	for _, file := range r.files {
		text, dir := r.text(file), path.Dir(file)
		if r.kustomizations[dir] == file {
			for _, word := range pathWord.FindAllString(text, -1) {
				c.listed[path.Join(dir, word)] = true
			}
		}
		if !strings.Contains(text, "fluxcd.") && !strings.Contains(text, "argoproj.io") &&
			!strings.Contains(text, "kind: Kustomization") {
			continue
		}
		for _, match := range specPath.FindAllStringSubmatch(text, -1) {
			name := strings.TrimPrefix(path.Clean("/"+match[1]), "/")
			if at := strings.IndexAny(name, "$<{"); at >= 0 {
				c.open = append(c.open, name[:at])
			}
			c.built[name] = true
		}
		// The components of a Kustomization lie relative to its path, which only their last elements are sure to share.
		for _, word := range pathWord.FindAllString(text, -1) {
			if name := strings.TrimLeft(word, "./"); strings.HasPrefix(word, ".") {
				c.built[path.Clean(name)] = true
			}
		}
	}
	return c
}

// names reports whether some file names a path. A spec.path may start in a directory of the checkout.
func (c claims) names(name string) bool {
	mayLeadThere := func(start string) bool { return start != "" && strings.Contains(name+"/", start) }
	if c.listed[name] || slices.ContainsFunc(c.open, mayLeadThere) {
		return true
	}
	for more := true; more; _, name, more = strings.Cut(name, "/") {
		if c.built[name] {
			return true
		}
	}
	return false
}
