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

// A reach is what some directories lead to, as far as files show it without a render.
type reach struct {
	// paths holds the directories that are built, and the files that those builds read.
	paths map[string]bool
	// objects holds the Flux objects of those files, and patches those that are only patches.
	objects, patches []*manifest.Object
	// open holds directories of which any part may be built, since a variable completes the path.
	open []string
}

// build returns what one kustomize build of a directory reads.
func (s *survey) build(dir string) *reach {
	if s.builds[dir] == nil {
		s.builds[dir] = &reach{paths: map[string]bool{}}
		s.include(s.builds[dir], dir)
	}
	return s.builds[dir]
}

// include adds a file or directory as kustomize reads it, and as Flux does without a kustomization file.
func (s *survey) include(r *reach, name string) {
	if r.paths[name] {
		return
	}
	r.paths[name] = true
	r.objects = append(r.objects, s.files[name]...)
	if isYAML(name) && !isDir(s.tree, name) {
		return
	}
	if listing := s.listing(name); listing != nil {
		r.paths[listing.file] = true
		for _, resource := range listing.resources {
			s.include(r, resource)
		}
		for _, patch := range listing.patches {
			r.paths[patch], r.patches = true, append(r.patches, s.files[patch]...)
		}
		return
	}
	entries, _ := fs.ReadDir(s.tree, name) // The build reports what cannot be read.
	for _, entry := range entries {
		if entry.IsDir() || isYAML(entry.Name()) {
			s.include(r, path.Join(name, entry.Name()))
		}
	}
}

// closure returns what clusters lead to through their Kustomizations, at any depth.
func (s *survey) closure(dirs ...string) *reach {
	r := &reach{paths: map[string]bool{}}
	for _, dir := range dirs {
		s.include(r, dir)
	}
	follow := func(o *manifest.Object) {
		for _, c := range s.claimsOf(o) {
			if c.open {
				r.open = append(r.open, c.dir)
			} else {
				s.include(r, c.dir)
			}
		}
	}
	// Both lists grow as they are followed.
	for objects, patches := 0, 0; objects < len(r.objects) || patches < len(r.patches); {
		for ; objects < len(r.objects); objects++ {
			follow(r.objects[objects])
		}
		for ; patches < len(r.patches); patches++ {
			follow(r.patches[patches])
		}
	}
	slices.Sort(r.open)
	r.open = slices.Compact(r.open)
	return r
}

func (r *reach) has(name string) bool {
	return r.paths[name] || slices.ContainsFunc(r.open, func(dir string) bool { return within(name, dir) })
}

// A claim says that a Flux object builds a directory.
type claim struct {
	by  *manifest.Object
	dir string
	// open tells that dir is only the start of the path, which goes on with a variable.
	open bool
	// exists tells that the repository has dir.
	exists bool
}

// statedPath matches a spec.path, or the path of a chart, in an object or a
// template of one, up to any variable or action in it.
var statedPath = regexp.MustCompile(`(?:"path":"|"chart":"\./|\\n *path: *(?:\\"|')?)([^"'\\$<]*)([$<]?)`)

// copiedPath matches what an ArtifactGenerator copies from, up to any wildcard or variable in it.
var copiedPath = regexp.MustCompile(`"from":"@[^/"]*/([^"*?[{$]*)`)

// copiesOf returns a claim on the directory of all that an ArtifactGenerator copies.
func (s *survey) copiesOf(generator *manifest.Object) (claims []claim) {
	for _, match := range copiedPath.FindAllStringSubmatch(generator.JSON(), -1) {
		if dir := artifact.Path(path.Dir(match[1])); dir != "." {
			claims = append(claims, claim{by: generator, dir: dir, open: true, exists: isDir(s.tree, dir)})
		}
	}
	return claims
}

func (s *survey) claimsOf(o *manifest.Object) []claim {
	if o.ID.Is(manifest.ArtifactGenerator) {
		return s.copiesOf(o)
	}
	hasOwnChart := o.ID.Is(manifest.HelmRelease) && strings.Contains(o.JSON(), `"chart":"./`)
	if !o.ID.Is(manifest.Kustomization) && !o.ID.Is(manifest.ResourceSet) && !hasOwnChart {
		return nil
	}
	var claims []claim
	for _, match := range statedPath.FindAllStringSubmatch(o.JSON(), -1) {
		isChart := strings.HasPrefix(match[0], `"chart"`)
		c := claim{by: o, dir: artifact.Path(match[1]), open: match[2] != ""}
		if c.open {
			c.dir = artifact.Path(path.Dir(match[1]))
		}
		// The root is mostly that of another source, and a release's other paths are its values.
		if c.dir == "." || o.ID.Is(manifest.HelmRelease) && !isChart {
			continue
		}
		c.exists = isDir(s.tree, c.dir)
		if !c.exists && sourceKind(o) != manifest.GitRepository.Kind { // CI may push a part of the repository.
			c.dir, c.exists = s.above(path.Dir(fileOf(o)), c.dir)
		}
		claims = append(claims, c)
	}
	return claims
}

func sourceKind(o *manifest.Object) string {
	return manifest.Field[string](o.Content(), "spec", "sourceRef", "kind")
}

// claimsOn returns the claims on exactly one directory.
func (s *survey) claimsOn(dir string) []claim {
	if s.claims == nil {
		s.claims = map[string][]claim{}
		for _, file := range slices.Sorted(maps.Keys(s.files)) {
			for _, o := range s.files[file] {
				for _, c := range s.claimsOf(o) {
					s.claims[c.dir] = append(s.claims[c.dir], c)
				}
			}
		}
	}
	return s.claims[dir]
}

// rootOf returns a Kustomization whose path is dir, or nil. One that lies there comes first.
func (s *survey) rootOf(dir string) *manifest.Object {
	var root *manifest.Object
	for _, c := range s.claimsOn(dir) {
		whole := c.by.ID.Is(manifest.Kustomization) && !c.open && sourceKind(c.by) != ""
		if whole && (root == nil || !within(fileOf(root), dir) && within(fileOf(c.by), dir)) {
			root = c.by
		}
	}
	return root
}

// applies reports whether a cluster reads a file, or something at or below a directory.
func (s *survey) applies(e Entry, name string) bool {
	r := s.closure(e.Dir)
	if !isDir(s.tree, name) && !r.has(name) {
		return r.has(path.Dir(name)) // as a generator's file or a chart's
	}
	for reached := range r.paths {
		if within(reached, name) {
			return true
		}
	}
	return r.has(name)
}

// unreached counts the Flux objects of the files below dir that no entry leads to.
func (s *survey) unreached(dir string, entries []Entry) map[string]int {
	var starts []string
	for _, e := range entries {
		starts = append(starts, e.Dir)
		if e.Bootstrap != "" {
			starts = append(starts, e.Bootstrap)
		}
		for _, o := range []*manifest.Object{e.Instance, e.Root} {
			if o != nil {
				starts = append(starts, fileOf(o))
			}
		}
	}
	r, counts := s.closure(starts...), map[string]int{}
	for file, objects := range s.files {
		if within(file, dir) && !r.has(file) {
			counts[file] = len(objects)
		}
	}
	return counts
}
