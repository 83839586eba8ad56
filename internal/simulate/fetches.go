package simulate

import (
	"context"
	"slices"
	"sync"

	"flate/internal/fetch"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// fetches notes what each step of a unit fetched. A step that runs again
// replaces its own note and those after it, so a provisional run leaves none.
type fetches struct{ steps sync.Map } // manifest.ID → []*fetch.Trace

// Fetched returns what the steps of a unit's last run resolved and downloaded.
func (c *Cluster) Fetched(id manifest.ID) []*fetch.Trace {
	steps, _ := c.fetches.steps.Load(id)
	traces, _ := steps.([]*fetch.Trace)
	return traces
}

// trace puts every controller behind the record.
func (f *fetches) trace(bindings map[manifest.GroupKind]scheduler.Binding) map[manifest.GroupKind]scheduler.Binding {
	for kind, binding := range bindings {
		binding.Controller = traced{binding.Controller, f}
		bindings[kind] = binding
	}
	return bindings
}

type traced struct {
	controller scheduler.Controller
	fetches    *fetches
}

func (t traced) Reconcile(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	first := func(ctx context.Context, r *store.Reader) scheduler.Outcome { return t.controller.Reconcile(ctx, o, r) }
	return t.step(o.ID, nil, first)(ctx, r)
}

func (t traced) step(id manifest.ID, earlier []*fetch.Trace, run scheduler.Step) scheduler.Step {
	return func(ctx context.Context, r *store.Reader) scheduler.Outcome {
		ctx, trace := fetch.WithTrace(ctx)
		steps := append(slices.Clip(earlier), trace)
		t.fetches.steps.Store(id, steps)
		outcome := run(ctx, r)
		if outcome.Then != nil {
			outcome.Then = t.step(id, steps, outcome.Then)
		}
		return outcome
	}
}
