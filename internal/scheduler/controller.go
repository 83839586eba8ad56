package scheduler

import (
	"context"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/store"
)

// A Controller reconciles the objects of one kind.
//
// Reconcile is a function of its object and of what it reads through the
// Reader. It runs in parallel with others, and may be run on a state that turns
// out to be stale, so it has no effects besides filling caches. A missing input
// means: return a pending status, and be run again when it arrives.
type Controller interface {
	Reconcile(ctx context.Context, object *manifest.Object, r *store.Reader) Outcome
}

// A Step continues a reconciliation with a Reader of its own. When something
// that it read changes, it runs again without the steps before it, so it must
// not change what it captured from them, nor use their Readers.
type Step func(ctx context.Context, r *store.Reader) Outcome

// An Outcome is the result of one step: either Then, or children and a status.
type Outcome struct {
	// Then is the next step. If it is set, only Warnings and Detail count besides.
	Then Step

	// Children holds what the controller applied, in order.
	Children []*manifest.Object
	// Target names the cluster that they were applied to, and is empty for the hub.
	Target string
	// Complete says that applying succeeded, so that earlier children which are
	// not among these are pruned. A ready status implies it. After any other
	// failure the earlier children stay, as they do under Flux.
	Complete bool
	Status   store.Status

	// Warnings add up over the steps.
	Warnings []diag.Diagnostic
	// Detail is the controller's own account of the run, for views of the result.
	// The last step that sets it counts.
	Detail Detail
}

// Detail is implemented by each controller's account of a run.
type Detail interface {
	// Summary says in a few words what was rendered, such as a chart and its version.
	Summary() string
}

// A Planner is a [Detail] that knows what its unit would apply if it were not held
// back. Whoever misses one of those objects is then a victim, and no cause.
type Planner interface {
	// Plan may be slow. It is called only after a run that ends with absent objects.
	Plan(ctx context.Context) []manifest.ID
}

// Stop returns the Outcome of a reconciliation that ends without applying anything.
func Stop(status store.Status) Outcome { return Outcome{Status: status} }

// A Binding gives a kind its controller.
type Binding struct {
	Controller Controller
	// Fetches marks a controller that mostly waits for the network. It starts at
	// once and does not count against the concurrency.
	Fetches bool
}
