package diff

import (
	"iter"
	"slices"
	"strings"

	"flate/internal/controllers/helmrelease"
	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/scheduler"
)

// chartOf returns that of a release. It is zero if the release did not get as far.
func chartOf(u *scheduler.Unit) helm.ChartInfo {
	if detail, ok := u.Detail.(*helmrelease.Detail); ok {
		return detail.Chart
	}
	return helm.ChartInfo{}
}

// chartPairs yields the HelmReleases that have their chart on both sides.
func (c *comparison) chartPairs() iter.Seq2[*scheduler.Unit, *scheduler.Unit] {
	return func(yield func(before, after *scheduler.Unit) bool) {
		for _, after := range c.Is.Units {
			before := c.Was.Unit(after.ID)
			if before != nil && chartOf(before).Name != "" && chartOf(after).Name != "" && !yield(before, after) {
				return
			}
		}
	}
}

// findChartBumps states each new version of a chart once.
func (c *comparison) findChartBumps() {
	var bumps []Bump
	for before, after := range c.chartPairs() {
		was, is := chartOf(before), chartOf(after)
		if was == is || !c.Keep(before, nil) && !c.Keep(after, nil) {
			continue
		}
		bump := Bump{Name: is.Name, From: was.Version, To: is.Version, Owners: []manifest.ID{c.unitName(after)}}
		release := func(version string) string { return strings.SplitN(version, "+", 2)[0] }
		switch {
		case was.Name != is.Name:
			bump.From = was.Name + " " + was.Version
		case release(was.Version) != release(is.Version):
		case !slices.ContainsFunc(c.shown, func(p pair) bool { return p.latest().owner.ID == after.ID }):
			continue // every commit is a new revision
		default:
			bump.From, bump.To = was.Effective, is.Effective
		}
		mask := c.mask([]string{"spec", "chart"}, before.Object, after.Object)
		bump.Name, bump.From, bump.To = mask.Text(bump.Name), mask.Text(bump.From), mask.Text(bump.To)
		bumps, c.bumped = append(bumps, bump), append(c.bumped, after.ID)
	}
	c.review.Charts = append(c.review.Charts, c.gather(bumps)...)
}
