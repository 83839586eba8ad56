package discovery

import (
	"cmp"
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

// marked returns, by directory, the entries that flux bootstrap or a FluxInstance names.
func (s *survey) marked() map[string]Entry {
	entries := map[string]Entry{}
	for _, instance := range s.instances {
		if dir, ok := s.syncDir(instance); ok && entries[dir].Instance == nil {
			entries[dir] = Entry{Dir: dir, Instance: instance}
		}
	}
	synced := slices.Collect(maps.Keys(entries))
	for _, bootstrap := range s.bootstraps {
		// The operator has taken over a cluster whose bootstrap files it syncs.
		if slices.ContainsFunc(synced, func(dir string) bool { return dir != "." && within(bootstrap, dir) }) {
			continue
		}
		home, isHome := s.bootstrapped(bootstrap)
		for _, dir := range s.users(bootstrap, home) {
			if entries[dir].Instance == nil && (isHome || dir != home) {
				entries[dir] = Entry{Dir: dir, Bootstrap: bootstrap}
			}
		}
	}
	return entries
}

// bootstrapped returns the directory that bootstrap files were written for. They are only a copy if
// their root builds another, and they do not lie where flux bootstrap puts them.
func (s *survey) bootstrapped(bootstrap string) (dir string, isHome bool) {
	isHome = true
	for _, o := range s.files[path.Join(bootstrap, syncFile)] {
		if !o.ID.Is(manifest.Kustomization) {
			continue
		}
		stated := artifact.Path(manifest.Field[string](o.Content(), "spec", "path"))
		if within(bootstrap, stated) && stated != "." {
			return stated, true
		}
		isHome = stated == "." || path.Base(bootstrap) == cmp.Or(o.ID.Namespace, "flux-system")
	}
	return path.Dir(bootstrap), isHome
}

// users returns dir, or if its bootstrap files are a base that others build on, their directories.
func (s *survey) users(bootstrap, dir string) []string {
	var users []string
	isBase := func(target string) bool { return target == dir || within(target, bootstrap) }
	for _, user := range slices.Sorted(maps.Keys(s.listings)) {
		listing := s.listings[user]
		if listing == nil || within(user, dir) || shelved(user) || !slices.ContainsFunc(listing.resources, isBase) {
			continue
		}
		if path.Base(user) == path.Base(bootstrap) {
			user = path.Dir(user)
		}
		users = append(users, user)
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
	stated := artifact.Path(manifest.Field[string](sync, "path"))
	kind := manifest.Field[string](sync, "kind")
	if sync == nil {
		return "", false
	}
	if kind == "" || kind == manifest.GitRepository.Kind {
		// The checkout may be a copy of one directory of the repository that is synced.
		for end := stated; !isDir(s.tree, stated) && strings.Contains(end, "/"); {
			_, end, _ = strings.Cut(end, "/")
			if within(fileOf(instance), end) {
				return end, true
			}
		}
		return stated, isDir(s.tree, stated)
	}
	home := path.Dir(fileOf(instance))
	if path.Base(home) == "flux-system" {
		home = path.Dir(home)
	}
	if stated == "." {
		return home, true
	}
	return s.above(home, stated)
}

// above returns the nearest directory that a path names from home, or from a directory above that.
func (s *survey) above(home, stated string) (string, bool) {
	for ; ; home = path.Dir(home) {
		dir := path.Join(home, stated)
		if found := isDir(s.tree, dir); found || home == "." {
			return dir, found
		}
	}
}
