// Package discovery finds where Flux starts in a repository. Call [Find].
//
// It reads files and renders nothing, so all that it knows is a guess. Each
// directory that could be a cluster gathers evidence, and the best are chosen.
package discovery

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"flate/internal/manifest"
)

// An Entry is the directory that the root Kustomization of one cluster builds.
type Entry struct {
	// Name is the end of Dir, as much of it as tells the entries apart.
	Name string
	Dir  string
	// Bootstrap is the directory that flux bootstrap wrote for it, if any.
	Bootstrap string
	// Instance is the FluxInstance that names it, and Root a Kustomization that builds it,
	// each as its file has it. Either may be nil.
	Instance, Root *manifest.Object
	// Why holds a phrase for each reason to take it for a cluster.
	Why []string
	// IsLastResort marks the root of a repository in which no cluster was found.
	IsLastResort bool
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

// Found is what a path stands for.
type Found struct {
	// Entries is sorted by directory.
	Entries []Entry
	// Applied tells that the path is no cluster and has none below it: the entries are those that apply it.
	Applied bool
	// Unreached counts the Flux objects in each file below the path that no entry seems to lead to.
	// It is empty unless the path has clusters below it.
	Unreached map[string]int
}

// Find returns the cluster at a path, or else those below it, or else those that
// apply it. With none of these it takes the path for one: only a render can tell.
// declared holds the user's own entries, which replace what is found at, above or below them.
func Find(tree fs.FS, name string, declared []Entry) Found {
	declared = slices.Clone(declared)
	for i, d := range declared {
		declared[i] = At(tree, d.Dir)
		declared[i].Name, declared[i].Why = d.Name, []string{"the configuration file declares it"}
		if d.Dir == name && name != "." {
			return Found{Entries: declared[i : i+1]}
		}
	}
	if entry, ok := evidentEntry(tree, name); ok && len(below(declared, name)) == 0 {
		return Found{Entries: named([]Entry{entry})}
	}
	s := look(tree, ".", nil)
	all := overriding(declared, named(s.choose(".")))
	if i := slices.IndexFunc(all, func(e Entry) bool { return e.Dir == name }); i >= 0 && name != "." {
		return Found{Entries: named(all[i : i+1])}
	}
	entries := below(all, name)
	if len(entries) == 0 && name != "." {
		appliers := slices.DeleteFunc(slices.Clone(all), func(e Entry) bool { return !s.applies(e, name) })
		if len(appliers) > 0 {
			return Found{Entries: appliers, Applied: true}
		}
		entries = named(s.choose(name))
	}
	ownFiles := name != "." && s.hasOwnFiles(name) && !slices.ContainsFunc(entries, Entry.isMarked)
	if len(entries) == 0 || ownFiles || name != "." && s.partsOfOne(name, entries) {
		entry := s.entry(name, "it is the path that was named")
		entry.IsLastResort = name == "." && s.listing(name) == nil
		return Found{Entries: named([]Entry{entry})}
	}
	return Found{Entries: entries, Unreached: s.unreached(name, slices.Concat(all, entries))}
}

func (e Entry) isMarked() bool { return e.Instance != nil || e.Bootstrap != "" }

func below(entries []Entry, dir string) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !within(e.Dir, dir) })
}

// overriding returns the declared entries, and those of found that lie apart from them.
func overriding(declared, found []Entry) []Entry {
	entries := slices.Clone(declared)
	for _, e := range found {
		if !slices.ContainsFunc(declared, func(d Entry) bool { return nested(e.Dir, d.Dir) }) {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Dir, b.Dir) })
	return entries
}

// evidentEntry returns the entry of a directory whose own files show it to be a cluster,
// so that the usual run need not read the whole repository.
func evidentEntry(tree fs.FS, dir string) (Entry, bool) {
	if dir == "." || !isDir(tree, dir) {
		return Entry{}, false
	}
	if marked := look(tree, path.Join(dir, "flux-system"), nil).marked(); len(marked) == 1 && marked[dir].isMarked() {
		entry := marked[dir]
		entry.Why = []string{entry.markedBy()}
		return entry, true
	}
	entry := At(tree, dir)
	if entry.Instance != nil {
		return entry, true
	}
	if path.Base(path.Dir(dir)) != "clusters" || strings.Count(dir, "/") > 2 { // A deeper one may be a database's.
		return Entry{}, false
	}
	own := look(tree, dir, nil)
	if own.isGroup(dir) || !own.hasOwnFiles(dir) {
		return Entry{}, false
	}
	entry.Root = own.rootOf(dir)
	return entry, true
}

// At returns the entry for a directory that is known to be one.
func At(tree fs.FS, dir string) Entry {
	// A FluxInstance may lie anywhere. One that this misses is still found once it is rendered.
	mentionsFlux := func(file string) bool { return strings.Contains(strings.ToLower(file), "flux") }
	return look(tree, ".", mentionsFlux).entry(dir, "it lies in "+path.Dir(dir))
}

// entry returns that of a directory, with why as its reason unless something marks it.
func (s *survey) entry(dir, why string) Entry {
	entry, isMarked := s.marked()[dir]
	if isMarked {
		why = entry.markedBy()
	}
	entry.Name, entry.Dir, entry.Why = path.Base(dir), dir, []string{why}
	s.complete(&entry)
	return entry
}

// complete adds what a cluster has although no mark names it: a root, and the controllers' manifests.
func (s *survey) complete(entry *Entry) {
	if entry.isMarked() {
		return
	}
	entry.Root = s.rootOf(entry.Dir)
	bootstrap := path.Join(entry.Dir, "flux-system")
	if _, err := fs.Stat(s.tree, path.Join(bootstrap, componentsFile)); err == nil {
		entry.Bootstrap = bootstrap
	}
}

// HoldsFlux reports whether a file at or below dir has a Flux object.
func HoldsFlux(tree fs.FS, dir string) bool { return len(look(tree, dir, nil).files) > 0 }

// All returns every entry point of a repository.
func All(tree fs.FS) []Entry { return named(look(tree, ".", nil).choose(".")) }

// named sorts entries and gives each the shortest end of its directory that no other has.
func named(entries []Entry) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Dir, b.Dir) })
	for i := range entries {
		entry := &entries[i]
		sharesName := func(e Entry) bool { return e.Dir != entry.Dir && strings.HasSuffix("/"+e.Dir, "/"+entry.Name) }
		parts := strings.Split(entry.Dir, "/")
		for start := len(parts) - 1; start >= 0; start-- {
			entry.Name = path.Join(parts[start:]...)
			if !slices.ContainsFunc(entries, sharesName) {
				break
			}
		}
		if entry.Name == "." {
			entry.Name = "default"
		}
	}
	return entries
}
