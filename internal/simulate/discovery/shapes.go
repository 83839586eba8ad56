package discovery

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"flate/internal/manifest"
)

// holdsClusters reports whether a directory has a name that people give to the parent of their clusters.
func holdsClusters(dir string) bool {
	return slices.Contains([]string{"clusters", "environments", "envs"}, path.Base(dir))
}

func isBaseName(dir string) bool {
	return slices.Contains([]string{"base", "bases", "common", "shared"}, strings.TrimLeft(path.Base(dir), "_"))
}

// shelf matches the name of a directory whose content is not in use.
var shelf = regexp.MustCompile(`(?i)(^|/)_*(templates?|tmpl|examples?|samples?|fixtures|skeleton|scaffold|` +
	`archived?|disabled|deprecated|unused|old|[^/]*[._-](bak|old|disabled|template))(/|$)`)

func shelved(dir string) bool { return shelf.MatchString(dir) }

// Shelved reports whether the path of a file says that it is a sample, or is not in use.
func Shelved(file string) bool {
	return shelved(file) || shelved(strings.TrimSuffix(file, path.Ext(file))) || sample.MatchString(path.Base(file))
}

// InUseFirst returns files with those last whose paths say that they are not in use.
func InUseFirst(files []string) []string {
	inUse := func(file string) bool { return !shelved(file) }
	return append(slices.DeleteFunc(slices.Clone(files), shelved), slices.DeleteFunc(slices.Clone(files), inUse)...)
}

// isGroup reports whether a directory has no files of its own, and clusters below it.
func (s *survey) isGroup(dir string) bool {
	isBelow := func(bootstrap string) bool { return within(path.Dir(bootstrap), dir) && path.Dir(bootstrap) != dir }
	return s.repeatsItself(dir) || !s.hasOwnFiles(dir) && slices.ContainsFunc(s.bootstraps, isBelow)
}

// hasOwnFiles reports whether a directory has a kustomization file, or a file with Flux objects.
func (s *survey) hasOwnFiles(dir string) bool {
	entries, _ := fs.ReadDir(s.tree, dir)
	holdsFlux := func(entry fs.DirEntry) bool { return s.files[path.Join(dir, entry.Name())] != nil }
	return s.listing(dir) != nil || slices.ContainsFunc(entries, holdsFlux)
}

// repeatsItself reports whether the subdirectories of one without files of its own mostly apply
// the same objects, as clusters do. In a single cluster that is a rare mistake, which the build reports.
func (s *survey) repeatsItself(dir string) bool {
	if s.hasOwnFiles(dir) {
		return false
	}
	entries, _ := fs.ReadDir(s.tree, dir)
	counts, roots, total := map[manifest.ID]int{}, 0, 0
	for _, entry := range entries {
		below := path.Join(dir, entry.Name())
		ids := map[manifest.ID]bool{}
		for _, o := range s.build(below).objects {
			ids[o.ID] = ids[o.ID] || applies(o)
		}
		for id, counted := range ids {
			if counted {
				counts[id]++
				total++
			}
		}
		if root := s.rootOf(below); root != nil && root.ID.Name == "flux-system" {
			roots++
		}
	}
	maps.DeleteFunc(counts, func(_ manifest.ID, count int) bool { return count > 1 })
	return total > 0 && 2*len(counts) <= total || roots > 1
}

// partsOfOne reports whether unmarked entries below a directory look like the subdirectories of one cluster.
func (s *survey) partsOfOne(dir string, entries []Entry) bool {
	isCluster := func(e Entry) bool { return e.isMarked() || holdsClusters(path.Dir(e.Dir)) }
	if len(entries) < 2 || holdsClusters(dir) || slices.ContainsFunc(entries, isCluster) {
		return false
	}
	home := map[manifest.ID]string{}
	for _, entry := range entries {
		for _, o := range s.build(entry.Dir).objects {
			if other, seen := home[o.ID]; seen && other != entry.Dir {
				return false
			}
			home[o.ID] = entry.Dir
		}
	}
	return true
}
