// Package scheduler runs controllers until nothing changes any more. Call [Run].
//
// The answer is that of a plain loop: take the first unit of a queue, reconcile
// it, commit its outcome, and queue the units that it made or whose reads it
// changed. Workers only run ahead of that loop. What they produce is committed
// in the queue's order, and only if everything that they read still holds, so
// neither their number nor their speed can change the answer.
package scheduler

import (
	"container/heap"
	"container/list"
	"context"
	"maps"
	"slices"

	"flate/internal/emit"
	"flate/internal/manifest"
	"flate/internal/store"
)

// Options configure one run.
type Options struct {
	Controllers map[manifest.GroupKind]Binding
	// Slots bounds the reconciliations that run at once by its capacity. Runs that share it share the bound.
	Slots chan struct{}
	// Limits are [DefaultLimits] if zero.
	Limits Limits
	// Progress, if set, is called after each commit with the number of units that are settled and known.
	Progress func(settled, known int)
	// Priority, if set, decides which work starts first, the lowest before the others.
	// It cannot change the result, which is what tests use it for.
	Priority func() int
}

type scheduler struct {
	Options
	store   *store.Store
	emitter *emit.Emitter
	units   map[manifest.ID]*unit

	// queue holds the units that await a commit, in the order they will get it.
	queue list.List
	// runnable holds those of them that need a worker.
	runnable workHeap
	tickets  int
	// readers holds the units whose last run read each topic.
	readers map[store.Topic]map[*unit]struct{}
	history map[manifest.ID]*history

	busy     int
	finished chan *run
}

// Run seeds a store with what exists before Flux starts, and returns the fixed
// point. It fails only if ctx ends or the tree grows past a limit.
func Run(ctx context.Context, seeds []*manifest.Object, options Options) (*Result, error) {
	if options.Limits == (Limits{}) {
		options.Limits = DefaultLimits
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cluster := store.New()
	s := &scheduler{
		Options: options, store: cluster, emitter: emit.New(cluster), units: map[manifest.ID]*unit{},
		readers: map[store.Topic]map[*unit]struct{}{}, history: map[manifest.ID]*history{}, finished: make(chan *run),
	}
	s.propagate(&unit{}, s.emitter.Emit(manifest.ID{}, "", seeds, true))
	for s.queue.Len() > 0 {
		s.dispatch(ctx)
		head, _ := s.queue.Front().Value.(*unit)
		var next chan struct{} // stays nil, and so blocks, until the head can be committed
		if head.phase == done {
			next = proceed
		}
		select {
		case r := <-s.finished:
			s.finish(r)
		case <-next:
			if err := s.commit(head); err != nil {
				return nil, err
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return s.result(ctx), nil
}

// proceed is a channel that never blocks.
var proceed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// dispatch starts as much of the runnable work as may run.
func (s *scheduler) dispatch(ctx context.Context) {
	for s.runnable.Len() > 0 && (s.runnable[0].unit.binding.Fetches || s.busy < cap(s.Slots)) {
		next, _ := heap.Pop(&s.runnable).(work)
		u := next.unit
		if u.phase != stale || s.units[u.id] != u {
			continue
		}
		u.phase = running
		if !u.binding.Fetches {
			s.busy++
		}
		r := &run{unit: u, object: u.object, steps: slices.Clone(u.steps)}
		go func() {
			r.perform(ctx, s.store, s.Slots)
			select {
			case s.finished <- r:
			case <-ctx.Done():
			}
		}()
	}
}

// finish takes a run back from its worker. A write that landed meanwhile woke
// nobody, so the reads are checked now.
func (s *scheduler) finish(r *run) {
	u := r.unit
	if !u.binding.Fetches {
		s.busy--
	}
	if s.units[u.id] != u {
		return
	}
	u.phase, u.spent = done, u.spent+r.spent
	if r.object != u.object {
		s.requestRun(u)
		return
	}
	u.steps, u.latest = r.steps, r.outcome
	s.check(u, u.wokenBy)
}

// check runs u again from the first step whose reads no longer hold, if there is one.
func (s *scheduler) check(u *unit, cause manifest.ID) {
	if first := slices.IndexFunc(u.steps, func(st step) bool { return !st.reads.Hold() }); first >= 0 {
		u.steps = u.steps[:first]
		s.enqueue(u, cause)
		return
	}
	for _, st := range u.steps {
		for topic := range st.reads.Topics() {
			if s.readers[topic] == nil {
				s.readers[topic] = map[*unit]struct{}{}
			}
			s.readers[topic][u] = struct{}{}
		}
	}
}

// enqueue gives u a place in the queue, unless it has one, and has it run.
func (s *scheduler) enqueue(u *unit, cause manifest.ID) {
	if u.place == nil {
		s.tickets++
		u.ticket, u.wokenBy = s.tickets, cause
		if cause == u.id && len(u.steps) == 0 && u.committedAs != u.object {
			// It has changed its own spec, so its children are about to change too.
			u.ticket, u.place = -u.ticket, s.queue.PushFront(u)
		} else {
			u.place = s.queue.PushBack(u)
		}
	}
	if u.phase != running {
		s.requestRun(u)
	}
}

func (s *scheduler) requestRun(u *unit) {
	u.phase = stale
	next := work{unit: u, priority: u.ticket}
	if s.Priority != nil {
		next.priority = s.Priority()
	}
	heap.Push(&s.runnable, next)
}

func (s *scheduler) commit(u *unit) error {
	s.queue.Remove(u.place)
	u.place, u.committedAs = nil, u.object
	outcome := s.withinLimits(u, u.latest)
	u.committed = outcome
	change := s.emitter.Emit(u.id, outcome.Target, outcome.Children, outcome.Complete || outcome.Status.State == store.Ready)
	change.Topics = append(change.Topics, s.store.SetStatus(u.id, outcome.Status)...)
	if len(change.Topics) > 0 {
		s.historyOf(u.id).record(outcome)
	}
	s.propagate(u, change)
	if s.Progress != nil {
		s.Progress(len(s.units)-s.queue.Len(), len(s.units))
	}
	return s.checkSize(u)
}

// propagate queues the units that a change made or touched, in the order they
// were emitted, and then the readers of what changed, by ID.
func (s *scheduler) propagate(cause *unit, change emit.Change) {
	for _, id := range change.Objects {
		if binding, ok := s.Controllers[id.GroupKind()]; ok {
			change.Topics = append(change.Topics, s.track(id, binding, cause)...)
		}
	}
	woken := map[*unit]struct{}{}
	for _, topic := range change.Topics {
		maps.Copy(woken, s.readers[topic])
		delete(s.readers, topic) // whoever still reads it signs up again in check
	}
	for _, u := range slices.SortedFunc(maps.Keys(woken), func(a, b *unit) int { return a.id.Compare(b.id) }) {
		// One that is about to run, or running, is checked when it finishes.
		if s.units[u.id] == u && u.phase == done && !u.frozen {
			s.check(u, cause.id)
		}
	}
}

// track brings the unit of id in line with the store: new, changed or gone.
func (s *scheduler) track(id manifest.ID, binding Binding, parent *unit) []store.Topic {
	u, claims := s.units[id], s.store.Claims(store.Key{ID: id})
	switch {
	case len(claims) == 0 && u != nil:
		if u.place != nil {
			s.queue.Remove(u.place)
		}
		delete(s.units, id)
		return s.store.SetStatus(id, store.Status{})
	case len(claims) == 0, u != nil && (u.frozen || u.object.Equal(claims[0].Object)):
		return nil
	case u == nil:
		u = &unit{id: id, binding: binding, parent: parent, depth: parent.depth + 1}
		s.units[id] = u
	}
	u.object, u.steps = claims[0].Object, nil
	s.enqueue(u, parent.id)
	return nil
}
