package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"flate/internal/analysis/images"
	"flate/internal/manifest"
)

func compareBumps(a, b Bump) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.From, b.From), strings.Compare(a.To, b.To))
}

// gather makes one of the bumps that differ only in their owners.
func (c *comparison) gather(bumps []Bump) []Bump {
	slices.SortStableFunc(bumps, compareBumps)
	var gathered []Bump
	for _, bump := range bumps {
		if last := len(gathered) - 1; last >= 0 && compareBumps(gathered[last], bump) == 0 {
			gathered[last].Owners = append(gathered[last].Owners, bump.Owners...)
			continue
		}
		bump.Scope = c.scope(nil)
		gathered = append(gathered, bump)
	}
	return gathered
}

// imagesOf returns the images of objects, sorted and without repeats.
func imagesOf(objects []*manifest.Object) []string {
	var all []string
	for _, o := range objects {
		all = append(all, images.Of(o)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// versions returns, by repository, the versions in one list of images that another lacks.
func versions(all, except []string) map[string][]string {
	found := map[string][]string{}
	for _, image := range all {
		if repository, version := images.Split(image); !slices.Contains(except, image) {
			found[repository] = append(found[repository], cmp.Or(version, "latest"))
		}
	}
	return found
}

// findImageBumps compares the images in the objects that differ, owner by owner.
func (c *comparison) findImageBumps() {
	before, after := map[manifest.ID][]*manifest.Object{}, map[manifest.ID][]*manifest.Object{}
	for _, p := range slices.DeleteFunc(slices.Clone(c.pairs), func(p pair) bool { return !c.kept(p) }) {
		owner := c.unitName(p.latest().owner)
		if p.before.exists() {
			before[owner] = append(before[owner], p.before.Object)
		}
		if p.after.exists() {
			after[owner] = append(after[owner], p.after.Object)
		}
	}
	var bumps []Bump
	var candidates []*manifest.Object
	for _, owner := range slices.SortedFunc(maps.Keys(after), manifest.ID.Compare) {
		was, is := imagesOf(before[owner]), imagesOf(after[owner])
		mask := c.maskImages(slices.Concat(before[owner], after[owner])...)
		from, to := versions(was, is), versions(is, was)
		if len(to) == 0 {
			continue
		}
		candidates = append(candidates, after[owner]...)
		named := maps.Clone(from)
		maps.Copy(named, to)
		for repository := range named {
			bumps = append(bumps, Bump{
				Name: mask.Text(repository), Owners: []manifest.ID{owner},
				From: mask.Text(strings.Join(from[repository], ", ")), To: mask.Text(strings.Join(to[repository], ", ")),
			})
		}
	}
	c.review.Images = append(c.review.Images, c.gather(bumps)...)
	for _, it := range c.uncompared { // they may well be new
		if c.Keep(it.owner, it.Object) {
			candidates = append(candidates, it.Object)
		}
	}
	c.findNewImages(candidates)
}

func (c *comparison) findNewImages(candidates []*manifest.Object) {
	if len(candidates) == 0 {
		return
	}
	known := map[string]bool{}
	all, _ := items(c.Was)
	for _, it := range all {
		for _, image := range images.Of(it.Object) {
			known[image] = true
		}
	}
	for _, o := range candidates {
		for _, image := range images.Of(o) {
			if !known[image] {
				c.review.NewImages = append(c.review.NewImages, c.maskImages(o).Text(image))
			}
		}
	}
}
