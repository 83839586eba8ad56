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

	// Delete names objects in Target that it wants gone, besides those that it no longer applies.
	Delete []manifest.ID
	// Prune decides what becomes of both sorts, at the end of the round. Nil deletes what has no other owner.
	Prune Prune
	// Actions holds what it has done that its objects do not show.
	Actions []Action
	// Skipped holds the changes that it has left unapplied on purpose.
	Skipped []Skip

	// Warnings add up over the steps.
	Warnings []diag.Diagnostic
	// Detail is the controller's own account of the run, for views of the result.
	// The last step that sets it counts.
	Detail Detail
}

// A Prune returns the fate of an object that its owner gives up. live is the object as it is then.
type Prune func(r *store.Reader, live *manifest.Object) Fate

// A Fate is what becomes of such an object. The zero Fate leaves it in the cluster.
type Fate struct {
	Delete bool
	// Why follows "would be deleted by OWNER" or "would be left behind by OWNER".
	Why string
	// Hint gives the steps that keep an object which is deleted.
	Hint string
}

// An Action is one thing that Helm has done to a release.
type Action struct {
	// Verb is install, upgrade, rollback or uninstall.
	Verb string
	// Release has the storage namespace and the name, and Chart is the name of its chart.
	Release manifest.ID
	Chart   string
	// Why is set for an uninstall that an install follows.
	Why   string
	Hooks []*manifest.Object
	// By is the version of the HelmRelease that did it. The scheduler sets it.
	By *manifest.Object
}

// A Skip is an object as its owner would apply it, were it not for a setting.
type Skip struct {
	Object  *manifest.Object
	Setting string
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
	// Finalize is set for a kind that applies objects. It gives the Delete, Prune and Actions of one that is deleted.
	// Without it, what an object has led to goes with it.
	Finalize func(object *manifest.Object, r *store.Reader) Outcome
	// Resume, if set, takes from an object's content what suspends it.
	Resume func(content map[string]any)
}

func (b Binding) applies() bool { return b.Finalize != nil }

// complete reports whether Children is all that the unit applies.
func (o Outcome) complete() bool { return o.Complete || o.Status.State == store.Ready }
