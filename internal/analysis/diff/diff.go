// Package diff reviews a merge: it reads off what the simulation has done to each
// cluster, and compares what the two trees ask for. It knows nothing of how Flux
// prunes or upgrades. Call [Compare], and print the [Review] with package review.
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

// Options say what is compared and shown.
type Options struct {
	// Keep, if set, narrows the review to the objects that it accepts. It is
	// also asked about each Flux object itself, with a nil object.
	Keep func(owner *scheduler.Unit, object *manifest.Object) bool
	// Strip lists the labels and annotations to hide. If it is nil, the labels
	// that repeat a chart's version are hidden.
	Strip []string
	// Hide lists the fields to leave out of the changes.
	Hide []HiddenPath
	// DataKinds names further kinds that hold data, as Kind or Kind.group.
	DataKinds []string
	// Accept holds the [Finding.Key] of each danger that is intended.
	Accept      []string
	ShowSecrets bool
}

// Compare reviews the result of [simulate.Merge].
func Compare(result *simulate.Result, options Options) *Review {
	r := &Review{Statuses: []simulate.Status{}}
	if options.Keep == nil {
		options.Keep = func(*scheduler.Unit, *manifest.Object) bool { return true }
	}
	for _, c := range result.Clusters {
		for _, u := range c.Listed() {
			r.Statuses = append(r.Statuses, c.StatusOf(u))
		}
	}
	for _, change := range result.Changes {
		r.Clusters, r.Strict = append(r.Clusters, change.Name), r.Strict || change.After.Facts.Strict
		r.Against = change.Against
		finder := locate.New(change.After.Result, result.Checkout.Tree())
		(&comparison{Change: change, Options: options, review: r, finder: finder}).run()
	}
	r.sort()
	for i, danger := range r.Dangers {
		r.Dangers[i].Accepted = slices.ContainsFunc(options.Accept, func(key string) bool {
			return strings.EqualFold(key, danger.Key())
		})
	}
	r.Count()
	return r
}

func (r *Review) sort() {
	r.Changes = merge(r.Changes, func(a, b Change) int {
		return cmp.Or(a.Owner.Compare(b.Owner), a.Object.Compare(b.Object))
	})
	r.Effects = merge(r.Effects, func(a, b Effect) int { return a.Object.Compare(b.Object) })
	r.Releases = merge(r.Releases, func(a, b Release) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, findings := range []*[]Finding{&r.Dangers, &r.Notes} {
		*findings = merge(*findings, func(a, b Finding) int {
			return cmp.Or(strings.Compare(a.Code, b.Code), a.Object.Compare(b.Object))
		})
	}
	for _, failures := range []*[]Failure{&r.NewFailures, &r.Repaired, &r.StandingFailures} {
		*failures = merge(*failures, func(a, b Failure) int { return a.Object.Compare(b.Object) })
	}
	for _, bumps := range []*[]Bump{&r.Charts, &r.Images} {
		*bumps = merge(*bumps, compareBumps)
	}
	slices.Sort(r.NewImages)
	r.NewImages = append([]string{}, slices.Compact(r.NewImages)...)
}

// A comparison adds one cluster to a review.
type comparison struct {
	*simulate.Change
	Options
	review *Review
	finder *locate.Finder

	// effects holds those that concern the review, and effectOn all by their objects.
	effects  []simulate.Effect
	effectOn map[store.Key]simulate.Effect
	// holders holds those that destroy a Namespace or a CRD.
	holders []simulate.Effect
	// actions holds those that concern the review.
	actions []scheduler.Action
	// pairs holds the objects that differ in any way, and shown those of which there is something to show.
	pairs, shown []pair
	// uncompared holds the objects of the work tree whose owner does not render in the baseline.
	uncompared []item
	// reinstalled holds the HelmReleases that a danger says to be installed again.
	reinstalled map[store.Key]bool
	// bumped names the releases whose chart changes.
	bumped []manifest.ID
}

func (c *comparison) run() {
	c.findEffects()
	c.findReleases()
	c.pairUp()
	display := c.newDisplay()
	for _, p := range c.pairs {
		if !c.kept(p) {
			continue
		}
		if change, visible := display.change(p); visible {
			c.shown, c.review.Changes = append(c.shown, p), append(c.review.Changes, c.remark(p, change))
		}
	}
	c.findChartBumps()
	c.findImageBumps()
	if c.Against != "" { // nothing lands, so nothing is in danger
		c.noteUndecided()
		return
	}
	for _, rule := range Rules {
		for _, f := range rule.Check(c) {
			f.Code = rule.Code
			c.review.Dangers = append(c.review.Dangers, f)
		}
	}
	c.findNotes()
	c.findFailures()
}

// kept reports whether the filter accepts either side of a pair.
func (c *comparison) kept(p pair) bool {
	return p.before.exists() && c.Keep(p.before.owner, p.before.Object) ||
		p.after.exists() && c.Keep(p.after.owner, p.after.Object)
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
