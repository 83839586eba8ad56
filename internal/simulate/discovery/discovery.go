// Package discovery finds where Flux starts in a repository. Call [Find].
package discovery

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"flate/internal/files/artifact"
	"flate/internal/manifest"
)

// The files that flux bootstrap writes.
const (
	syncFile       = "gotk-sync.yaml"
	componentsFile = "gotk-components.yaml"
)

// An Entry is the directory that the root Kustomization of one cluster builds.
type Entry struct {
	// Name is the end of Dir, as much of it as tells the entries apart.
	Name string
	Dir  string
	// Bootstrap is the directory that flux bootstrap wrote for it, if any.
	Bootstrap string
	// Instance is the FluxInstance that names it, as its file has it, if any.
	Instance *manifest.Object
}

// Start says in a word how the cluster starts.
func (e Entry) Start() string {
	switch {
	case e.Instance != nil:
		return "FluxInstance"
	case e.Bootstrap != "":
		return "bootstrap"
	}
	return "directory"
}

// Installed returns the root objects and the controllers' Deployments as the bootstrap files have them, unpatched.
func (e Entry) Installed(tree fs.FS) []*manifest.Object {
	if e.Bootstrap == "" {
		return nil
	}
	return append(objectsIn(tree, path.Join(e.Bootstrap, syncFile), "toolkit.fluxcd.io/"),
		objectsIn(tree, path.Join(e.Bootstrap, componentsFile), "\nkind: Deployment")...)
}

// Find returns dir if it is an entry point, and otherwise those below it, sorted.
// With none below it, dir is taken for one: only a render can tell.
func Find(tree fs.FS, dir string) []Entry {
	if isDir(tree, path.Join(dir, "flux-system")) && dir != "." { // the usual case needs no look further down
		if entries := look(tree, path.Join(dir, "flux-system"), nil).marked(); len(entries) == 1 && entries[0].Dir == dir {
			return named(entries)
		}
	}
	if plainEntry(tree, dir) {
		return named([]Entry{At(tree, dir)})
	}
	below := slices.DeleteFunc(entriesFor(tree, dir), func(e Entry) bool { return !within(e.Dir, dir) })
	if i := slices.IndexFunc(below, func(e Entry) bool { return e.Dir == dir }); i >= 0 && dir != "." {
		return named(below[i : i+1])
	}
	if len(below) == 0 || len(below) > 1 && dir != "." && !holdsClusters(dir) && partsOfOne(tree, below) {
		return named([]Entry{At(tree, dir)})
	}
	return below
}

// FindWith is [Find] for a user who has declared entry points, with their names.
// Those replace what is found at, above or below their directories.
func FindWith(tree fs.FS, dir string, declared []Entry) []Entry {
	var entries []Entry
	for _, d := range declared {
		if within(d.Dir, dir) {
			entry := At(tree, d.Dir)
			entry.Name = d.Name
			entries = append(entries, entry)
		}
	}
	stated := slices.Clone(entries)
	for _, found := range Find(tree, dir) {
		if !slices.ContainsFunc(stated, func(d Entry) bool { return within(found.Dir, d.Dir) || within(d.Dir, found.Dir) }) {
			entries = append(entries, found)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Dir, b.Dir) })
	return entries
}

// plainEntry reports whether dir is an entry by its own files: it has a
// kustomization file or Flux objects, and no bootstrapped cluster right below it.
func plainEntry(tree fs.FS, dir string) bool {
	if dir == "." {
		return false
	}
	entries, _ := fs.ReadDir(tree, dir) // an unreadable directory is no entry
	own := false
	s := &survey{tree: tree, flux: map[string][]*manifest.Object{}, lists: map[string][]string{}}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if entry.IsDir() {
			if _, err := fs.Stat(tree, path.Join(name, "flux-system", syncFile)); err == nil || entry.Name() == "clusters" && len(look(tree, name, nil).bootstraps) > 0 {
				return false
			}
		} else if !own && isYAML(name) {
			s.read(name)
			own = len(s.flux) > 0
		}
	}
	_, listing := s.listed(dir)
	return own || listing || holdsClusters(path.Dir(dir))
}

// At returns the entry for a directory that is known to be one.
func At(tree fs.FS, dir string) Entry {
	// A FluxInstance may lie anywhere. One that this misses is still found once it is rendered.
	for _, entry := range look(tree, ".", func(file string) bool { return strings.Contains(strings.ToLower(file), "flux") }).marked() {
		if entry.Dir == dir {
			return entry
		}
	}
	return Entry{Name: path.Base(dir), Dir: dir}
}

// HoldsFlux reports whether a file at or below dir has a Flux object.
func HoldsFlux(tree fs.FS, dir string) bool { return len(look(tree, dir, nil).flux) > 0 }

// All returns every entry point of a repository.
func All(tree fs.FS) []Entry { return entriesFor(tree, ".") }

// entriesFor returns every entry point, for someone who looks below top.
func entriesFor(tree fs.FS, top string) []Entry {
	s := look(tree, ".", nil)
	entries := s.marked()
	marked := slices.Clone(entries)
	alone := !slices.ContainsFunc(marked, func(e Entry) bool { return within(e.Dir, top) })
	for _, dir := range s.unclaimed() {
		// Beside marked clusters, any other directory is more likely an app that is switched off.
		beside := alone && within(dir, top) || slices.ContainsFunc(marked, func(e Entry) bool { return path.Dir(e.Dir) == path.Dir(dir) && holdsClusters(path.Dir(dir)) })
		if beside && !slices.ContainsFunc(marked, func(e Entry) bool { return within(dir, e.Dir) || within(e.Dir, dir) }) {
			entries = append(entries, Entry{Dir: dir})
		}
	}
	return named(entries)
}

// marked returns the entries that flux bootstrap or a FluxInstance names.
func (s *survey) marked() []Entry {
	byDir := map[string]Entry{}
	for _, bootstrap := range s.bootstraps {
		dir := path.Dir(bootstrap)
		for _, o := range objectsIn(s.tree, path.Join(bootstrap, syncFile), "toolkit.fluxcd.io/") {
			if stated := artifact.Path(manifest.Field[string](o.Content(), "spec", "path")); o.ID.Is(manifest.Kustomization) && within(bootstrap, stated) && stated != "." {
				dir = stated
			}
		}
		for _, user := range s.users(bootstrap, dir) {
			byDir[user] = Entry{Dir: user, Bootstrap: bootstrap}
		}
	}
	for _, instance := range s.instances {
		if dir, ok := s.syncDir(instance); ok && byDir[dir].Instance == nil {
			byDir[dir] = Entry{Dir: dir, Instance: instance}
		}
	}
	return slices.Collect(maps.Values(byDir))
}

// users returns dir, or if its bootstrap files are a base that others build on, their directories.
func (s *survey) users(bootstrap, dir string) []string {
	var users []string
	for _, listing := range slices.Sorted(maps.Keys(s.lists)) {
		if within(listing, dir) || !slices.ContainsFunc(s.lists[listing], func(target string) bool { return target == dir || within(target, bootstrap) }) {
			continue
		}
		if path.Base(listing) == path.Base(bootstrap) {
			listing = path.Dir(listing)
		}
		users = append(users, listing)
	}
	if len(users) == 0 {
		return []string{dir}
	}
	return users
}

// syncDir returns the directory that a FluxInstance syncs. An OCI artifact or a
// bucket may be filled from a part of the repository, so its path is only the end of one.
func (s *survey) syncDir(instance *manifest.Object) (string, bool) {
	sync := manifest.Field[map[string]any](instance.Content(), "spec", "sync")
	stated, file := artifact.Path(manifest.Field[string](sync, "path")), instance.Origin.Files[0]
	if kind := manifest.Field[string](sync, "kind"); sync == nil || kind == "" || kind == manifest.GitRepository.Kind {
		return stated, sync != nil && isDir(s.tree, stated)
	}
	home := path.Dir(file)
	if path.Base(home) == "flux-system" {
		home = path.Dir(home)
	}
	if stated == "." {
		return home, true
	}
	for root := home; ; root = path.Dir(root) {
		if dir := path.Join(root, stated); isDir(s.tree, dir) || root == "." {
			return dir, isDir(s.tree, dir)
		}
	}
}

// named sorts entries and gives each the shortest end of its directory that no other has.
func named(entries []Entry) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Dir, b.Dir) })
	for i := range entries {
		parts := strings.Split(entries[i].Dir, "/")
		for start := len(parts) - 1; start >= 0; start-- {
			name := path.Join(parts[start:]...)
			entries[i].Name = name
			if !slices.ContainsFunc(entries, func(e Entry) bool { return e.Dir != entries[i].Dir && strings.HasSuffix("/"+e.Dir, "/"+name) }) {
				break
			}
		}
		if entries[i].Name == "." {
			entries[i].Name = "default"
		}
	}
	return entries
}
