package simulate

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"flate/internal/files/filetree"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// A Change is what a merge does to one cluster.
type Change struct {
	Name string
	// Before is empty for a cluster that is new, and After for one that is removed.
	Before, After *Cluster
	// Effects is sorted by object. Effects and Actions are those of the gravest order of reconciliations.
	Effects []Effect
	Actions []scheduler.Action
	// Was and Is are what the two trees ask for: Before and After as if nothing were suspended or refused.
	Was, Is *Cluster
	// Against is set if nothing was merged: Before is the cluster of that name, which After is only compared with.
	Against string
}

// Against makes the last cluster of a result the baseline of the others, for a plain comparison.
func (r *Result) Against() *Result {
	last := len(r.Clusters) - 1
	other := r.Clusters[last]
	compared := &Result{Checkout: r.Checkout, Clusters: r.Clusters[:last]}
	compared.Baseline = &Result{Checkout: r.Checkout, Clusters: []*Cluster{other}}
	for _, c := range compared.Clusters {
		change := &Change{Name: c.Name, Before: other, After: c, Was: other, Is: c, Against: other.Name}
		compared.Changes = append(compared.Changes, change)
	}
	return compared
}

// Merge settles the clusters of a baseline, and lands the work tree on them. With review it also
// finds out what that does to each object, in whatever order. Its errors are those of [Run].
func Merge(ctx context.Context, shared *Shared, baseline, work Options, review bool) (*Result, error) {
	work.Checkout = work.Checkout.After(baseline.Checkout)
	m := &merge{baseline: baseline, work: work}
	var err error
	m.new, err = work.runs(shared)
	if err != nil {
		return nil, err
	}
	defer shared.memo.Flush()
	before, err := m.settleBaseline(ctx, shared)
	if err != nil {
		return nil, fmt.Errorf("in the baseline: %w", err)
	}
	for i, r := range m.new {
		if j := m.predecessor(i); j >= 0 {
			r.follow(m.old[j], before.Clusters[j])
		}
	}
	result, err := work.settle(ctx, m.new)
	if err != nil {
		return nil, err
	}
	result.Baseline = before
	if err := work.check(m.new, result); err != nil {
		return nil, err
	}
	if m.changesNoFile(result) {
		for i, c := range result.Clusters {
			result.Clusters[i] = new(*c.Before)
			result.Clusters[i].Before = c.Before
			same := &Change{Name: c.Name, Before: empty(), After: empty(), Was: empty(), Is: empty()}
			result.Changes = append(result.Changes, same)
		}
	} else if review {
		err = m.review(ctx, result)
	}
	return result, err
}

// A merge holds the runs of both sides.
type merge struct {
	baseline, work Options
	old, new       []*run
}

func (m *merge) settleBaseline(ctx context.Context, shared *Shared) (_ *Result, err error) {
	m.old, err = m.baseline.runs(shared)
	if err != nil {
		return nil, err
	}
	for _, r := range m.old {
		r.running, r.dormant = !r.Strict, !r.Strict
	}
	return m.baseline.settle(ctx, m.old)
}

// predecessor returns the cluster of the baseline that has the same place below the user's path, or -1.
func (m *merge) predecessor(i int) int {
	if len(m.old) == 1 && len(m.new) == 1 {
		return 0
	}
	place := func(side Options, r *run) string {
		rel, _ := filepath.Rel(side.Dir, r.entry.Dir) // both are relative
		return rel
	}
	return slices.IndexFunc(m.old, func(old *run) bool { return place(m.baseline, old) == place(m.work, m.new[i]) })
}

// follow makes r land on the cluster that old has settled, and start from what that has found out.
func (r *run) follow(old *run, before *Cluster) {
	r.before, r.dormant, r.assumed = before, old.dormant, slices.Clone(old.assumed)
	if r.entry.Dir != old.entry.Dir {
		return
	}
	r.adopted, r.patched, r.bootstrapped = old.adopted, old.patched, old.bootstrapped
	if r.entry.Instance.Equal(old.entry.Instance) {
		r.installed = old.installed
	}
}

// changesNoFile reports whether there is no commit to land. It reads the files only if nothing else has changed.
func (m *merge) changesNoFile(result *Result) bool {
	matters := false
	for _, c := range result.Clusters {
		if c.Before == nil || c.Path != c.Before.Path || slices.ContainsFunc(c.effects(c.Result), Effect.isEdit) {
			return false
		}
		matters = matters || c.Facts.Strict || len(c.Actions) > 0 || slices.ContainsFunc(c.Units, Undecided)
	}
	return matters && len(m.old) == len(m.new) && filetree.Same(m.baseline.Checkout.Tree(), m.work.Checkout.Tree())
}

// Undecided reports whether a unit may apply more or other objects than the simulation shows: it is
// unknown, or it waits for something that a running cluster may have had since before the baseline.
func Undecided(u *scheduler.Unit) bool {
	return u.Applies && !u.Complete && (u.Status.State == store.Unknown || u.Status.State == store.Pending)
}

// review adds the changes to the result of a merge.
func (m *merge) review(ctx context.Context, result *Result) error {
	group, ctx := errgroup.WithContext(ctx)
	for i, c := range result.Clusters {
		change := &Change{Name: c.Name, Before: c.Before, After: c}
		result.Changes = append(result.Changes, change)
		group.Go(func() error {
			if err := change.findEffects(ctx); err != nil {
				return err
			}
			return m.preview(ctx, i, change)
		})
	}
	for _, old := range result.Baseline.Clusters {
		if !slices.ContainsFunc(result.Clusters, func(c *Cluster) bool { return c.Before == old }) {
			result.Changes = append(result.Changes, abandoned(old))
		}
	}
	return group.Wait()
}

// preview sets Was and Is. It runs a side again only if something in it is suspended or has failed.
func (m *merge) preview(ctx context.Context, i int, change *Change) (err error) {
	change.Was, change.Is = change.Before, change.After
	again := *m.new[i]
	again.preview, again.dormant = true, false
	if j := m.predecessor(i); j < 0 {
		change.Before, change.Was = empty(), empty()
	} else if old := *m.old[j]; change.Before.holdsBack(!old.running) {
		old.preview, old.dormant = true, false
		change.Was, err = old.settle(ctx)
		if err != nil {
			return err
		}
		again.before = change.Was
	}
	if again.before != change.After.Before || change.After.holdsBack(true) {
		change.Is, err = again.settle(ctx)
	}
	return err
}

// holdsBack reports whether the API server has refused something, or if asked whether something is suspended.
func (c *Cluster) holdsBack(suspended bool) bool {
	return slices.ContainsFunc(c.Units, func(u *scheduler.Unit) bool {
		return suspended && u.Status.State == store.Suspended || u.Applies && u.Status.State == store.Degraded
	})
}

func empty() *Cluster { return &Cluster{Result: &scheduler.Result{Store: store.New()}} }

// abandoned returns the change of a cluster whose entry point is removed. Its root fails, and so prunes nothing.
func abandoned(before *Cluster) *Change {
	change := &Change{Name: before.Name, Before: before, Was: before, After: empty(), Is: empty()}
	for _, key := range before.Store.Keys() {
		if o, owner := before.listed(key); o != nil && !owner.IsZero() {
			change.Effects = append(change.Effects, Effect{Key: key, Type: Orphaned, Before: o, Owner: owner})
		}
	}
	return change
}

func (e Effect) isEdit() bool { return !e.Owner.Is(manifest.HelmRelease) }
