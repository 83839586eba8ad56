package scheduler

import (
	"container/list"
	"context"
	"time"

	"flate/internal/manifest"
	"flate/internal/store"
	"flate/internal/trouble"
)

// A unit is an object that has a controller. Only the scheduler's goroutine touches it.
type unit struct {
	id      manifest.ID
	binding Binding
	object  *manifest.Object
	// parent first emitted it, depth emissions below the seeds.
	parent *unit
	depth  int

	phase phase
	// place is its element of the queue, or nil, and ticket the number of that place.
	place   *list.Element
	ticket  int
	wokenBy manifest.ID
	// tries counts its runs since it got that place.
	tries int
	// frozen is set once it is found not to settle. It does not run again.
	frozen bool
	// resting is set if it does not reconcile in this round, and held if what it has applied waits too.
	resting, held bool

	// steps holds the steps of the latest run that need not run again.
	steps  []step
	latest Outcome
	// topics holds those that it is among the readers of.
	topics map[store.Topic]bool
	// recalled is set if they come from an earlier run, and are joined into one.
	recalled bool
	// committed is the outcome in the store, which committedAs led to.
	committed   Outcome
	committedAs *manifest.Object
	spent       time.Duration
	// collection is what it will delete at the end of the round.
	collection collection
}

type phase uint8

const (
	stale phase = iota
	// deferred is stale, and waits to be first in the queue.
	deferred
	running
	done
)

type step struct {
	reads   *store.Reads
	outcome Outcome
}

// A run is a worker's copy of what it needs from a unit, and what it gives back.
type run struct {
	unit    *unit
	object  *manifest.Object
	steps   []step
	outcome Outcome
	spent   time.Duration
}

// perform takes the steps that are still to do.
func (r *run) perform(ctx context.Context, cluster *store.Store, slots chan struct{}) {
	if !r.unit.binding.Fetches {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-ctx.Done():
			return
		}
	}
	start := time.Now()
	next := Step(func(ctx context.Context, reader *store.Reader) Outcome {
		return r.unit.binding.Controller.Reconcile(ctx, r.object, reader)
	})
	if len(r.steps) > 0 {
		next = r.steps[len(r.steps)-1].outcome.Then
	}
	for next != nil {
		reader := cluster.Reader(r.object.ID)
		outcome := guarded(ctx, next, reader)
		r.steps, next = append(r.steps, step{reader.Reads(), outcome}), outcome.Then
	}
	r.outcome, r.spent = r.merge(), time.Since(start)
}

// guarded takes a step. If it meets trouble of flate's own, which a panic is
// too, nothing that it has made of its object can be trusted.
func guarded(ctx context.Context, next Step, reader *store.Reader) (outcome Outcome) {
	const reason = "ReconciliationFailed"
	defer func() {
		if cause := recover(); cause != nil {
			outcome = Stop(store.Fail(reason, "%v", trouble.Errorf("recovered from a panic: %v", cause)).
				At("", "this is a fault in flate or in a library that it uses; please report it with the object"))
		}
	}()
	ctx, met := trouble.Watch(ctx)
	outcome = next(ctx, reader)
	if met.Err() == nil || outcome.Status.Unreachable {
		return outcome
	}
	status := store.Fail(reason, "%v", met.Err()).
		At("", "this stops flate, and says nothing about what Flux would do")
	if outcome.Status.Failed() && len(outcome.Status.Causes) > 0 {
		place := outcome.Status.Causes[0]
		place.Message, place.Hint = status.Message, status.Causes[0].Hint
		status.Causes[0] = place
	}
	return Outcome{Status: status, Detail: outcome.Detail}
}

// merge returns the last step's outcome, with what adds up over the steps.
func (r *run) merge() Outcome {
	merged := r.steps[len(r.steps)-1].outcome
	merged.Warnings = nil
	for _, st := range r.steps {
		merged.Warnings = append(merged.Warnings, st.outcome.Warnings...)
		if st.outcome.Detail != nil {
			merged.Detail = st.outcome.Detail
		}
	}
	merged.Status = judged(merged.Status, r.object.ID)
	return merged
}

type work struct {
	unit     *unit
	priority int
}

// A workHeap yields fetches first, since they need no slot, and then the lowest priority.
type workHeap []work

func (h workHeap) Len() int      { return len(h) }
func (h workHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h workHeap) Less(i, j int) bool {
	if a, b := h[i].unit.binding.Fetches, h[j].unit.binding.Fetches; a != b {
		return a
	}
	return h[i].priority < h[j].priority
}

func (h *workHeap) Push(item any) {
	next, _ := item.(work)
	*h = append(*h, next)
}

func (h *workHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
