package simulate

import (
	"context"
	"slices"

	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// A previewer applies what a suspended object would once it is resumed, and
// leaves it suspended. In a running cluster it was most likely suspended after it had applied that.
type previewer struct{ scheduler.Binding }

func dropSuspend(content map[string]any) {
	delete(manifest.Field[map[string]any](content, "spec"), "suspend")
}

// Reconcile implements [scheduler.Controller].
func (p previewer) Reconcile(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	outcome := p.Controller.Reconcile(ctx, o, r)
	if outcome.Status.State != store.Suspended {
		return outcome
	}
	resumed, _ := o.Edit(p.Resume) // removing fields cannot fail
	return endingIn(outcome.Status, p.Controller.Reconcile(ctx, resumed, r))
}

// endingIn gives the last step of an outcome another status, and all steps no warnings.
func endingIn(status store.Status, outcome scheduler.Outcome) scheduler.Outcome {
	outcome.Complete = outcome.Complete || outcome.Status.State == store.Ready
	status.Artifact = outcome.Status.Artifact
	outcome.Status, outcome.Warnings = status, nil
	if next := outcome.Then; next != nil {
		outcome.Then = func(ctx context.Context, r *store.Reader) scheduler.Outcome { return endingIn(status, next(ctx, r)) }
	}
	return outcome
}

// suspendDormant takes back the failures of what exists only in a preview: Flux would not see them.
func (c *Cluster) suspendDormant() {
	isSuspended := func(id manifest.ID) bool { return c.Unit(id).Status.State == store.Suspended }
	isActive := func(id manifest.ID) bool { return !slices.ContainsFunc(c.Owners(id), isSuspended) }
	for _, u := range c.Units {
		hasFailed := u.Status.Failed() || u.Status.Unreachable
		if hasFailed && !isActive(u.ID) && !slices.ContainsFunc(u.Blocks, isActive) {
			u.Status = store.Suspend()
		}
	}
}

// findSuspendedMakers notes the absent objects that a suspended one would apply. A running cluster most likely has them.
func (r *run) findSuspendedMakers(ctx context.Context, c *Cluster) error {
	isSuspended := func(u *scheduler.Unit) bool { return u.Applies && u.Status.State == store.Suspended }
	missesOne := func(u *scheduler.Unit) bool { return len(c.Absent(u)) > 0 }
	isFirstInstall := r.before == nil && !r.running && !r.preview
	if r.Strict || !isFirstInstall || !slices.ContainsFunc(c.Units, isSuspended) || !slices.ContainsFunc(c.Units, missesOne) {
		return nil
	}
	again := *r
	again.preview, again.progress, again.assumed = true, nil, slices.Clone(r.assumed)
	resumed, _, err := again.attempt(ctx, nil)
	if err != nil {
		return err
	}
	c.suspendedMakers = map[manifest.ID]manifest.ID{}
	for _, u := range c.Units {
		for _, id := range c.Absent(u) {
			maker := resumed.makerOf(id)
			for _, owner := range append(resumed.Owners(maker), maker) {
				if c.Unit(owner) != nil && isSuspended(c.Unit(owner)) {
					c.suspendedMakers[id] = owner
				}
			}
		}
	}
	return nil
}
