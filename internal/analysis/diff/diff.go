// Package diff reviews a change: it compares two renders of each cluster, and
// says what Flux would do to get from one to the other. Call [Compare], and
// print the [Review] with package format.
//
// Both sides are full renders, so nothing here knows which files were edited.
package diff

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"flate/internal/analysis/locate"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/store"
)

// A Cluster is one cluster's two renders. A nil side does not have the cluster.
type Cluster struct {
	Name          string
	Before, After *simulate.Cluster
	// Finder, if set, locates the failures of After.
	Finder *locate.Finder
}

// Options say what is compared and shown.
type Options struct {
	// Keep, if set, narrows the review to the objects that it accepts. It is
	// also asked about each Flux object itself, with a nil object.
	Keep func(owner *scheduler.Unit, object *manifest.Object) bool
	// Strip lists the labels and annotations to hide. If it is nil, the labels
	// that repeat a chart's version are hidden.
	Strip       []string
	ShowSecrets bool
}

// Compare reviews the clusters.
func Compare(clusters []Cluster, options Options) *Review {
	r := &Review{}
	if options.Keep == nil {
		options.Keep = func(*scheduler.Unit, *manifest.Object) bool { return true }
	}
	for _, cluster := range clusters {
		r.Clusters = append(r.Clusters, cluster.Name)
		absent := &simulate.Cluster{Result: &scheduler.Result{Store: store.New()}}
		cluster.Before, cluster.After = cmp.Or(cluster.Before, absent), cmp.Or(cluster.After, absent)
		(&comparison{Cluster: cluster, Options: options, review: r, fates: map[manifest.ID]fate{}}).run()
	}
	r.Changes = merge(r.Changes, func(a, b Change) int { return cmp.Or(a.Owner.Compare(b.Owner), a.Object.Compare(b.Object)) })
	for _, findings := range []*[]Finding{&r.Dangers, &r.Notes} {
		*findings = merge(*findings, func(a, b Finding) int { return cmp.Or(strings.Compare(a.Code, b.Code), a.Object.Compare(b.Object)) })
	}
	for _, failures := range []*[]Failure{&r.NewFailures, &r.Repaired, &r.StandingFailures} {
		*failures = merge(*failures, func(a, b Failure) int { return a.Object.Compare(b.Object) })
	}
	for _, bumps := range []*[]Bump{&r.Charts, &r.Images} {
		*bumps = merge(*bumps, compareBumps)
	}
	r.Count()
	slices.Sort(r.NewImages)
	r.NewImages = append([]string{}, slices.Compact(r.NewImages)...)
	return r
}

// A comparison adds one cluster to a review.
type comparison struct {
	Cluster
	Options
	review *Review

	// pairs holds the objects that differ in any way, shown or not.
	pairs []pair
	// uncompared holds the objects of After whose owner does not render in Before.
	uncompared []item
	// lost holds the pairs of [comparison.foundations], once they are asked for.
	lost []pair
	// fates remembers what becomes of the Flux objects that are removed.
	fates map[manifest.ID]fate
	// reinstalled holds the releases of Before that are uninstalled to be installed anew.
	reinstalled map[manifest.ID]bool
}

func (c *comparison) run() {
	c.pairUp()
	c.findReinstalls()
	display := c.newDisplay()
	shown := map[manifest.ID]bool{}
	for _, p := range c.pairs {
		if !c.kept(p) {
			continue
		}
		change, visible := display.change(p)
		if visible {
			c.review.Changes, shown[p.latest().owner.ID] = append(c.review.Changes, c.remark(p, change)), true
		}
		c.judge(p, change, visible)
	}
	c.findReloads()
	c.findChartBumps(shown)
	c.findImageBumps()
	c.findFailures()
}

// kept reports whether the filter accepts either side of a pair.
func (c *comparison) kept(p pair) bool {
	return p.before.exists() && c.Keep(p.before.owner, p.before.Object) || p.after.exists() && c.Keep(p.after.owner, p.after.Object)
}

// scope names the cluster that an owner applies to, or the hub for nil.
func (c *comparison) scope(owner *scheduler.Unit) Scope {
	if owner == nil || owner.Target == "" {
		return Scope{[]string{c.Name}}
	}
	return Scope{[]string{c.Name + " via " + c.mask([]string{"spec", "kubeConfig"}, owner.Object).Text(owner.Target)}}
}

func (s *Scope) scope() *Scope { return s }

// merge makes one of the entries that differ only in their clusters, and sorts them.
func merge[T any, P interface {
	*T
	scope() *Scope
}](all []T, compare func(a, b T) int) []T {
	merged, position := []T{}, map[string]int{}
	for _, entry := range all {
		clusters := P(&entry).scope().Clusters
		P(&entry).scope().Clusters = nil
		identity, _ := json.Marshal(entry) // plain data
		i, seen := position[string(identity)]
		if !seen {
			i, position[string(identity)], merged = len(merged), len(merged), append(merged, entry)
		}
		if scope := P(&merged[i]).scope(); !slices.Contains(scope.Clusters, clusters[0]) {
			scope.Clusters = append(scope.Clusters, clusters...)
		}
	}
	slices.SortStableFunc(merged, compare)
	return merged
}
