package diff

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/controllers/helmrelease"
	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/scheduler"
	"flate/internal/simulate"
)

// detailOf returns the account of a release, which is empty if it did not get as far as its chart.
func detailOf(u *scheduler.Unit) *helmrelease.Detail {
	detail, _ := u.Detail.(*helmrelease.Detail)
	return cmp.Or(detail, &helmrelease.Detail{})
}

func chartOf(u *scheduler.Unit) helm.ChartInfo { return detailOf(u).Chart }
func clientSide(u *scheduler.Unit) bool        { return detailOf(u).ClientSide }

// releases yields the HelmReleases that have their chart on both sides.
func (c *comparison) releases() iter.Seq2[*scheduler.Unit, *scheduler.Unit] {
	return func(yield func(before, after *scheduler.Unit) bool) {
		for _, after := range c.After.Units {
			if before := c.Before.Unit(after.ID); before != nil && chartOf(before).Name != "" && chartOf(after).Name != "" && !yield(before, after) {
				return
			}
		}
	}
}

// findReinstalls finds the releases that Flux would uninstall and install again.
func (c *comparison) findReinstalls() {
	c.reinstalled = map[manifest.ID]bool{}
	reinstall := func(before, after *scheduler.Unit, why string) {
		if c.holder(after.ID) != nil {
			return
		}
		if c.reinstalled[before.ID] = true; c.Keep(before, nil) || c.Keep(after, nil) {
			c.danger(DangerReinstall, c.unitName(after), nil, "would be uninstalled and installed again, because "+c.mask(nil, before.Object, after.Object).Text(why),
				"all its objects are deleted first, but for those with "+resourcePolicy+": keep")
		}
	}
	for before, after := range c.releases() {
		if why := retargeted(before, after); why != "" {
			reinstall(before, after, why)
		}
	}
	gone, come := onlyIn(c.Before, c.After), onlyIn(c.After, c.Before)
	for _, before := range gone {
		if i := slices.IndexFunc(come, func(after *scheduler.Unit) bool { return succeeds(before, after) }); i >= 0 && c.ownerFate(before).deleted {
			reinstall(before, come[i], "it takes the place of "+before.ID.String())
			come = slices.Delete(come, i, i+1)
		}
	}
	// An object that is the same on both sides is deleted all the same.
	for _, u := range c.Before.Units {
		if after := c.After.Unit(u.ID); c.reinstalled[u.ID] && after != nil {
			for _, o := range u.Children {
				if holdsData(o) && slices.ContainsFunc(after.Children, func(other *manifest.Object) bool { return other.JSON() == o.JSON() }) {
					c.pairs = append(c.pairs, pair{item{o, u}, item{o, after}})
				}
			}
		}
	}
}

// retargeted says what makes helm-controller take a release for another one, or returns "".
func retargeted(before, after *scheduler.Unit) string {
	was, is := detailOf(before), detailOf(after)
	inPlace := manifest.Field[string](after.Object.Content(), "spec", "upgrade", "chartNameChangeStrategy") == string(helmv2.ChartNameChangeStrategyInPlaceUpdate)
	var changes []string
	for _, field := range [][3]string{
		{"release name", was.Release, is.Release},
		{"namespace", was.Namespace, is.Namespace},
		{"storage namespace", was.StorageNamespace, is.StorageNamespace},
		{"chart", was.Chart.Name, is.Chart.Name},
	} {
		if field[1] != field[2] && (field[0] != "chart" || !inPlace) {
			changes = append(changes, fmt.Sprintf("its %s changes from %s to %s", field[0], field[1], field[2]))
		}
	}
	return strings.Join(changes, " and ")
}

// onlyIn returns the releases of a side that the other really lacks.
func onlyIn(side, other *simulate.Cluster) []*scheduler.Unit {
	return slices.DeleteFunc(slices.Clone(side.Units), func(u *scheduler.Unit) bool {
		return chartOf(u).Name == "" || other.Unit(u.ID) != nil || unrendered(item{u.Object, u}, side, other) != nil
	})
}

// succeeds reports whether a new HelmRelease is one that is gone, under another
// name or namespace. One chart alone does not say so: some serve many apps.
func succeeds(before, after *scheduler.Unit) bool {
	values := func(u *scheduler.Unit) any { return manifest.Field[any](u.Object.Content(), "spec", "values") }
	return chartOf(before).Name == chartOf(after).Name && before.Target == after.Target &&
		(before.ID.Name == after.ID.Name || detailOf(before).Release == detailOf(after).Release || equal(values(before), values(after)) ||
			before.Parent == after.Parent && len(imagesOf(before.Children)) > 0 && slices.Equal(repositories(before.Children), repositories(after.Children)))
}

// findChartBumps states each new version of a chart once. shown holds the owners that have a visible change.
func (c *comparison) findChartBumps(shown map[manifest.ID]bool) {
	var bumps []Bump
	for before, after := range c.releases() {
		if !c.Keep(before, nil) && !c.Keep(after, nil) {
			continue
		}
		was, is := chartOf(before), chartOf(after)
		bump := Bump{Name: is.Name, From: was.Version, To: is.Version, Owners: []manifest.ID{c.unitName(after)}}
		release := func(version string) string { return strings.SplitN(version, "+", 2)[0] }
		switch {
		case was.Name != is.Name:
			bump.From = was.Name + " " + was.Version
		case release(was.Version) != release(is.Version):
		case !shown[after.ID]: // every commit is a new revision
			continue
		case was.Effective != is.Effective:
			bump.From, bump.To = was.Effective, is.Effective
		default:
			c.checkStaleChart(before, after)
			continue
		}
		if holder := c.holder(after.ID); holder != nil {
			c.suspended(holder)
		}
		mask := c.mask([]string{"spec", "chart"}, before.Object, after.Object)
		bump.Name, bump.From, bump.To = mask.Text(bump.Name), mask.Text(bump.From), mask.Text(bump.To)
		bumps = append(bumps, bump)
	}
	c.review.Charts = append(c.review.Charts, c.gather(bumps)...)
}

// checkStaleChart notes a chart that is edited under its old version, which Flux does not package again.
func (c *comparison) checkStaleChart(before, after *scheduler.Unit) {
	template := func(u *scheduler.Unit) any { return manifest.Field[any](u.Object.Content(), "spec", "chart") }
	if detailOf(before).ChartDigest != detailOf(after).ChartDigest && template(after) != nil && equal(template(before), template(after)) {
		c.note(NoteNotApplied, c.unitName(after), nil, "would not get the edits to its chart, whose version stays the same",
			"raise the version in Chart.yaml, or set spec.chart.spec.reconcileStrategy: Revision")
	}
}
