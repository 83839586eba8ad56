package discovery

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"flate/internal/manifest"
)

// enough is the weight from which a directory is a cluster whatever else the
// repository has. With less it is one only if no other has more.
const enough = 40

// A candidate is a directory that could be a cluster.
type candidate struct {
	Entry
	// own holds the Flux objects that building it gives.
	own    []*manifest.Object
	weight int
}

// A clue is one piece of evidence. It returns a phrase if it holds of a candidate, and otherwise "".
type clue struct {
	weight int
	holds  func(*chooser, *candidate) string
}

// clues are weighed for each candidate by itself.
var clues = []clue{
	{100, func(_ *chooser, c *candidate) string { return c.markedBy() }},
	{20, func(j *chooser, c *candidate) string {
		return phrase(j.inClusters(c.Dir), "it lies in "+path.Dir(c.Dir))
	}},
	{10, func(j *chooser, c *candidate) string {
		return phrase(holdsClusters(path.Dir(c.Dir)) && !j.inClusters(c.Dir), "it lies in "+path.Dir(c.Dir))
	}},
	{20, func(_ *chooser, c *candidate) string { return phrase(len(c.owners()) > 0, "it applies Kustomizations") }},
	{10, func(_ *chooser, c *candidate) string { return phrase(len(c.owners()) == 0, "it applies Flux objects") }},
	{15, func(_ *chooser, c *candidate) string {
		return phrase(c.Root != nil && within(fileOf(c.Root), c.Dir), "it holds a Kustomization that builds it")
	}},
	{-15, func(j *chooser, c *candidate) string {
		return phrase(j.leadsNowhere(c), "its paths are not in this repository")
	}},
	{-100, func(_ *chooser, c *candidate) string {
		return phrase(c.isTemplate(), "its names are still to be filled in")
	}},
	{-150, func(j *chooser, c *candidate) string {
		return phrase(j.isShelved(c), "its path says that it is not in use")
	}},
}

// likeness is what it weighs to resemble a cluster that has been chosen without that.
const likeness = 20

func phrase(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func (e Entry) markedBy() string {
	switch {
	case e.Instance != nil:
		return "the FluxInstance in " + fileOf(e.Instance) + " syncs it"
	case e.Bootstrap != "":
		return "flux bootstrap wrote " + e.Bootstrap
	}
	return ""
}

// A chooser chooses the clusters at and below one directory.
type chooser struct {
	*survey
	top   string
	marks map[string]Entry
	// patchFiles holds the files that are only patches, and bases the directories that another's kustomization file lists.
	patchFiles, bases map[string]bool
	// fleet is what the likeliest clusters lead to.
	fleet *reach
}

// choose returns the clusters at and below a directory.
func (s *survey) choose(top string) []Entry {
	j := &chooser{survey: s, top: top, marks: s.marked()}
	j.readListings()
	candidates := j.candidates()
	if len(candidates) == 0 {
		return nil
	}
	best := slices.MaxFunc(candidates, func(a, b *candidate) int { return cmp.Compare(a.weight, b.weight) })
	needed := min(best.weight, enough)
	chosen := pick(candidates, needed)
	for _, c := range candidates {
		if c.weight >= needed {
			continue
		}
		if i := slices.IndexFunc(chosen, c.resembles); i >= 0 {
			c.weight, c.Why = c.weight+likeness, append(c.Why, "it resembles "+chosen[i].Dir)
		}
	}
	var entries []Entry
	for _, c := range pick(candidates, needed) {
		s.complete(&c.Entry)
		entries = append(entries, c.Entry)
	}
	return entries
}

// pick returns those with enough weight. Of two that nest, a marked one wins, and else the outer one.
func pick(candidates []*candidate, needed int) (chosen []*candidate) {
	for _, c := range candidates {
		if c.weight >= needed && c.isMarked() {
			chosen = append(chosen, c)
		}
	}
	for _, c := range candidates {
		nests := func(other *candidate) bool { return nested(c.Dir, other.Dir) }
		if c.weight >= needed && !c.isMarked() && !slices.ContainsFunc(chosen, nests) {
			chosen = append(chosen, c)
		}
	}
	return chosen
}

func (j *chooser) readListings() {
	j.patchFiles, j.bases = map[string]bool{}, map[string]bool{}
	resources := map[string]bool{}
	for dir, listing := range maps.Clone(j.listings) {
		if listing == nil || shelved(dir) {
			continue
		}
		for _, patch := range listing.patches {
			j.patchFiles[patch] = true
		}
		for _, resource := range listing.resources {
			resources[resource] = true
			base := resource
			// A cluster may well borrow a file of another.
			if !isDir(j.tree, resource) && (!holdsClusters(path.Dir(path.Dir(resource))) || isBaseName(path.Dir(resource))) {
				base = path.Dir(resource)
			}
			j.bases[base] = j.bases[base] || !nested(dir, base)
		}
	}
	maps.DeleteFunc(j.patchFiles, func(file string, _ bool) bool { return resources[file] })
}

// candidates returns the directories that could be clusters, weighed, each before those below it.
func (j *chooser) candidates() (candidates []*candidate) {
	dirs := j.directories()
	likeliest := slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		return !j.marks[dir].isMarked() && (!j.inClusters(dir) || shelved(dir) || j.isGroup(dir))
	})
	j.fleet = j.closure(likeliest...)
	for _, dir := range dirs {
		entry, isMarked := j.marks[dir]
		if !within(dir, j.top) || !isMarked && j.isPartOfAnother(dir) {
			continue
		}
		c := &candidate{Entry: entry, own: j.build(dir).objects}
		c.Dir = dir
		if !isMarked {
			c.Root = j.rootOf(dir)
		}
		if !isMarked && (!slices.ContainsFunc(c.own, applies) || j.isGroup(dir)) {
			continue
		}
		for _, clue := range clues {
			if why := clue.holds(j, c); why != "" {
				c.weight, c.Why = c.weight+clue.weight, append(c.Why, why)
			}
		}
		candidates = append(candidates, c)
	}
	return candidates
}

// applies reports whether a Flux object applies others.
func applies(o *manifest.Object) bool {
	return o.ID.Is(manifest.Kustomization) || o.ID.Is(manifest.ResourceSet) || o.ID.Is(manifest.HelmRelease)
}

// directories returns, sorted, those with Flux objects, a kustomization file or a mark, and the clusters around them.
func (j *chooser) directories() []string {
	dirs := slices.Collect(maps.Keys(j.marks))
	for file, objects := range j.files {
		if !j.patchFiles[file] && slices.ContainsFunc(objects, applies) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	for dir, listing := range j.listings {
		if listing != nil && !listing.isComponent {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range slices.Clone(dirs) {
		for above := path.Dir(dir); above != "."; above = path.Dir(above) {
			parent := path.Dir(above)
			if holdsClusters(parent) || holdsClusters(path.Dir(parent)) || j.rootOf(above) != nil {
				dirs = append(dirs, above)
			}
		}
	}
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Or(cmp.Compare(depth(a), depth(b)), strings.Compare(a, b)) })
	return slices.Compact(dirs)
}

func depth(dir string) int {
	if dir == "." {
		return 0
	}
	return 1 + strings.Count(dir, "/")
}

// isPartOfAnother reports whether something outside a directory builds it, or a directory above it.
func (j *chooser) isPartOfAnother(dir string) bool {
	if listing := j.listing(dir); listing != nil && listing.isComponent {
		return true
	}
	builds := func(c claim) bool {
		file := fileOf(c.by)
		if within(file, c.dir) || j.patchFiles[file] || j.build(dir).paths[file] {
			return false
		}
		// What builds a directory of clusters/ is its root, unless another cluster applies it.
		return j.fleet.paths[file] || !j.inClusters(dir) && !shelved(path.Dir(file))
	}
	if j.isBorrowedWhole(dir) {
		return true
	}
	for above := dir; above != "."; above = path.Dir(above) {
		if j.bases[above] || slices.ContainsFunc(j.claimsOn(above), builds) {
			return true
		}
	}
	return false
}

// isBorrowedWhole reports whether a marked cluster lists all that a directory has of Flux.
func (j *chooser) isBorrowedWhole(dir string) bool {
	own := j.build(dir).objects
	for cluster := range j.marks {
		isLeft := func(o *manifest.Object) bool { return !within(fileOf(o), dir) || !j.build(cluster).paths[fileOf(o)] }
		if len(own) > 0 && !nested(dir, cluster) && !slices.ContainsFunc(own, isLeft) {
			return true
		}
	}
	return false
}

// inClusters reports whether a directory lies in one named clusters, or in a group there.
func (j *chooser) inClusters(dir string) bool {
	parent := path.Dir(dir)
	return path.Base(parent) == "clusters" || parent != "." && j.inClusters(parent) && j.repeatsItself(parent)
}

// owners returns the Kustomizations and ResourceSets that a candidate applies, but for its own root.
func (c *candidate) owners() []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(c.own), func(o *manifest.Object) bool {
		return o == c.Root || !o.ID.Is(manifest.Kustomization) && !o.ID.Is(manifest.ResourceSet)
	})
}

func (j *chooser) leadsNowhere(c *candidate) bool {
	var claims []claim
	for _, o := range c.owners() {
		claims = append(claims, j.claimsOf(o)...)
	}
	return len(claims) > 0 && !slices.ContainsFunc(claims, func(c claim) bool { return c.exists })
}

// unfilled matches a variable or a template's action.
var unfilled = regexp.MustCompile(`\$\{|\{\{|<.*>`)

// isTemplate reports whether names hold variables that no root is there to fill in.
func (c *candidate) isTemplate() bool {
	isUnfilled := func(o *manifest.Object) bool {
		// A root may well fill in a variable of a path.
		stated := strings.ReplaceAll(manifest.Field[string](o.Content(), "spec", "path"), "${", "")
		return unfilled.MatchString(o.ID.Name + " " + stated)
	}
	if c.Root != nil {
		return isUnfilled(c.Root)
	}
	return !c.isMarked() && slices.ContainsFunc(c.own, isUnfilled)
}

// isShelved looks at the path below the top. A cluster that was bootstrapped may have any name of its own.
func (j *chooser) isShelved(c *candidate) bool {
	dir := c.Dir
	if c.isMarked() && !strings.Contains(path.Base(dir), "template") {
		dir = path.Dir(dir)
	}
	return shelved(strings.TrimPrefix(dir+"/", j.top+"/"))
}

// resembles reports whether a candidate lies beside a cluster in a directory of clusters,
// or applies mostly Kustomizations of the same names.
func (c *candidate) resembles(cluster *candidate) bool {
	if parent := path.Dir(c.Dir); parent == path.Dir(cluster.Dir) && holdsClusters(parent) {
		return true
	}
	owners, shared := c.owners(), 0
	for _, o := range owners {
		if slices.ContainsFunc(cluster.own, func(other *manifest.Object) bool { return other.ID == o.ID }) {
			shared++
		}
	}
	return 2*shared > len(owners) && depth(c.Dir) == depth(cluster.Dir)
}
