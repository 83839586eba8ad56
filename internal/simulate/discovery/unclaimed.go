package discovery

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"flate/internal/files/artifact"
	"flate/internal/manifest"
)

// holdsClusters reports whether a directory has a name that people give to the parent of their clusters.
func holdsClusters(dir string) bool {
	return slices.Contains([]string{"clusters", "environments", "envs"}, path.Base(dir))
}

// unclaimed returns the directories of root Kustomizations: those that hold or
// list Kustomizations, and that no other directory's Kustomization or kustomization file leads to.
func (s *survey) unclaimed() []string {
	holders := s.holding(manifest.Kustomization)
	if len(holders) == 0 {
		holders = s.holding(manifest.ResourceSet, manifest.HelmRelease)
	}
	claimed := s.claimed()
	var candidates []string
	for _, dir := range slices.Concat(slices.Collect(maps.Keys(holders)), slices.Collect(maps.Keys(s.lists))) {
		if !beneathAny(dir, claimed) && (holders[dir] || s.leadsTo(dir, holders)) {
			candidates = append(candidates, clusterOf(dir))
		}
	}
	slices.Sort(candidates)
	candidates = slices.Compact(candidates)
	all := map[string]bool{}
	for _, dir := range candidates {
		all[dir] = true
	}
	return slices.DeleteFunc(candidates, func(dir string) bool { return dir != "." && beneathAny(path.Dir(dir), all) })
}

func (s *survey) holding(kinds ...manifest.GroupKind) map[string]bool {
	holders := map[string]bool{}
	for dir, objects := range s.flux {
		if slices.ContainsFunc(objects, func(o *manifest.Object) bool { return slices.ContainsFunc(kinds, o.ID.Is) }) {
			holders[dir] = true
		}
	}
	return holders
}

func (s *survey) leadsTo(dir string, holders map[string]bool) bool {
	for target := range s.reach(dir) {
		if holders[target] || holders[path.Dir(target)] && !isDir(s.tree, target) {
			return true
		}
	}
	return false
}

// statedPath matches a spec.path in an object or a template of one, up to any variable or action in it.
var statedPath = regexp.MustCompile(`(?:"path":"|\\n *path: *(?:\\"|')?)([^"'\\$<]*)([$<]?)`)

// claimed returns the directories that something outside them builds.
func (s *survey) claimed() map[string]bool {
	claimed := map[string]bool{}
	for dir, objects := range s.flux {
		for _, o := range objects {
			if !o.ID.Is(manifest.Kustomization) && !o.ID.Is(manifest.ResourceSet) {
				continue
			}
			for _, match := range statedPath.FindAllStringSubmatch(o.JSON(), -1) {
				target := artifact.Path(match[1])
				if match[2] != "" {
					target = artifact.Path(path.Dir(match[1]))
				}
				claimed[target] = claimed[target] || !within(dir, target)
			}
		}
	}
	for dir, targets := range s.lists {
		for _, target := range targets {
			if !isDir(s.tree, target) {
				target = path.Dir(target)
			}
			claimed[target] = claimed[target] || !within(dir, target) && !within(target, dir)
		}
	}
	return claimed
}

func beneathAny(dir string, dirs map[string]bool) bool {
	for ; dir != "."; dir = path.Dir(dir) {
		if dirs[dir] {
			return true
		}
	}
	return dirs["."]
}

// clusterOf returns clusters/NAME for a directory below that, and any other as it is.
func clusterOf(dir string) string {
	for above := dir; strings.Contains(above, "/"); above = path.Dir(above) {
		if holdsClusters(path.Dir(above)) {
			return above
		}
	}
	return dir
}

// partsOfOne reports whether unmarked entries look like the subdirectories of
// one cluster. Different clusters give their Kustomizations the same names.
func partsOfOne(tree fs.FS, entries []Entry) bool {
	home := map[manifest.ID]string{}
	for _, entry := range entries {
		own := look(tree, entry.Dir, nil).flux
		if entry.Start() != "directory" || holdsClusters(path.Dir(entry.Dir)) || len(own) == 0 {
			return false
		}
		for _, objects := range own {
			for _, o := range objects {
				if other, seen := home[o.ID]; seen && other != entry.Dir {
					return false
				}
				home[o.ID] = entry.Dir
			}
		}
	}
	return true
}
