package simulate

import (
	"context"
	"slices"

	"flate/internal/manifest"
	"flate/internal/render/settemplate"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// A previewer applies what a suspended object would once it is resumed, and
// leaves it suspended. To a diff, suspending an object then deletes nothing, and
// an edit beneath it is seen.
type previewer struct{ scheduler.Controller }

// Reconcile implements [scheduler.Controller].
func (p previewer) Reconcile(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	outcome := p.Controller.Reconcile(ctx, o, r)
	if outcome.Status.State != store.Suspended {
		return outcome
	}
	resumed, _ := o.Edit(func(content map[string]any) { // removing fields cannot fail
		delete(manifest.Field[map[string]any](content, "spec"), "suspend")
		delete(manifest.Field[map[string]any](content, "metadata", "annotations"), settemplate.Reconcile)
	})
	return endingIn(outcome.Status, p.Controller.Reconcile(ctx, resumed, r))
}

// endingIn gives the last step of an outcome another status, and all steps no warnings.
func endingIn(status store.Status, outcome scheduler.Outcome) scheduler.Outcome {
	outcome.Complete, outcome.Status, outcome.Warnings = outcome.Complete || outcome.Status.State == store.Ready, status, nil
	if next := outcome.Then; next != nil {
		outcome.Then = func(ctx context.Context, r *store.Reader) scheduler.Outcome { return endingIn(status, next(ctx, r)) }
	}
	return outcome
}

// excuseDormant takes back the failures of what exists only in a preview: Flux would not see them.
func (c *Cluster) excuseDormant() {
	dormant := func(id manifest.ID) bool {
		return slices.ContainsFunc(c.Owners(id), func(owner manifest.ID) bool { return c.Unit(owner).Status.State == store.Suspended })
	}
	for _, u := range c.Units {
		if (u.Status.Failed() || u.Status.Unreachable) && dormant(u.ID) && !slices.ContainsFunc(u.Blocks, func(id manifest.ID) bool { return !dormant(id) }) {
			u.Status = store.Suspend()
		}
	}
}
