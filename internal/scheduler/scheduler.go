// Package scheduler runs controllers until nothing changes any more. Call [Run]
// for a first install, and [Result.Merge] to land a commit on what that has left.
//
// A run is a series of rounds. Within one, controllers only apply, on top of what
// the round before has left. What they delete goes at its end, and then another
// round follows. So no controller can undo what its own outcome rests on.
//
// The answer of a round is that of a plain loop: take the first unit of a queue, reconcile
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
	// Last names the units that see a commit only once all others have settled.
	Last []manifest.ID
	// Supply, if set, is asked when a round has settled, for further objects that exist outside the tree.
	Supply func(*Result) []*manifest.Object
	// Memory, if set, holds the reconciliations of earlier runs. It is for a first install.
	Memory *Memory
}

// A scheduler runs one round.
type scheduler struct {
	*timeline
	units map[manifest.ID]*unit
	// idle is set once the units that were emitted have settled, and waiting once one is held for the next round.
	idle, waiting bool

	// queue holds the units that await a commit, in the order they will get it.
	queue list.List
	// runnable holds those of them that need a worker.
	runnable workHeap
	tickets  int
	// readers holds the units that have read each topic since it last changed.
	readers map[store.Topic][]*unit
	history map[manifest.ID]*history

	// misses counts the units that were remembered in vain.
	misses   int
	busy     int
	finished chan *run
}

// settle runs a round to its fixed point. It fails only if ctx ends or the tree grows past a limit.
func (t *timeline) settle(ctx context.Context) (_ *scheduler, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &scheduler{
		timeline: t, units: map[manifest.ID]*unit{}, finished: make(chan *run),
		readers: map[store.Topic][]*unit{}, history: map[manifest.ID]*history{},
	}
	defer func() {
		t.Memory.end(err == nil)
		t.Memory = nil // Later rounds also rest on what this one has left.
	}()
	s.start(&unit{})
	for s.queue.Len() > 0 || s.startRest(ctx) {
		head, _ := s.queue.Front().Value.(*unit)
		if head.phase == deferred {
			s.requestRun(head)
		}
		s.dispatch(ctx)
		var next chan struct{} // stays nil, and so blocks, until the head can be committed
		if head.phase == done {
			next = proceed
		}
		select {
		case r := <-s.finished:
			s.finish(r)
		case <-next:
			if ctx.Err() != nil { // it may have been cut short
				return nil, context.Cause(ctx)
			}
			if err := s.commit(head); err != nil {
				return nil, err
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return s, context.Cause(ctx)
}

// start queues the units among what an owner has, unless they have run.
func (s *scheduler) start(owner *unit) {
	var change emit.Change
	for _, key := range s.emitter.Keys(owner.id) {
		if key.Target == "" && s.units[key.ID] == nil {
			change.Objects = append(change.Objects, key.ID)
		}
	}
	s.propagate(owner, change)
}

// startRest finds work once the queue is empty, and reports whether there is any. First come the units that their
// owner has not emitted, because it fails, waits or has dropped them: they go on under their old spec.
func (s *scheduler) startRest(ctx context.Context) bool {
	s.idle = true
	if s.commits > 0 || len(s.pasts) > 0 { // Otherwise all that there is was emitted in this round.
		for _, id := range slices.SortedFunc(maps.Keys(s.units), manifest.ID.Compare) {
			s.start(s.units[id])
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(s.finalizing), manifest.ID.Compare) {
		s.start(&unit{id: id, held: true})
	}
	if s.queue.Len() == 0 && s.Supply != nil && !s.waiting && !s.collects() && s.lacks() {
		for _, o := range s.Supply(s.result(ctx)) {
			s.propagate(&unit{}, s.emitter.Seed(store.Key{ID: o.ID}, o))
		}
	}
	return s.queue.Len() > 0
}

// lacks reports whether any unit may be missing something.
func (s *scheduler) lacks() bool {
	for _, u := range s.units {
		if u.committed.Status.State != store.Ready {
			return true
		}
	}
	return false
}

// collects reports whether a unit will delete something at the end of the round.
func (s *scheduler) collects() bool {
	for _, u := range s.units {
		if len(u.collection.keys) > 0 {
			return true
		}
	}
	return false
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
		if u.phase != stale || s.units[u.id] != u || s.spare(u) {
			continue
		}
		u.phase, u.recalled, u.tries = running, false, u.tries+1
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
	if !s.confirm(u, nil) {
		s.enqueue(u, u.wokenBy)
	}
}

// confirm reports whether the reads of u hold after some topics have changed, or with nil any. If not, it drops
// the steps from the first that must run again.
func (s *scheduler) confirm(u *unit, changed map[store.Topic]bool) bool {
	if first := slices.IndexFunc(u.steps, func(st step) bool { return !st.reads.Outlast(changed) }); first >= 0 {
		u.steps = u.steps[:first]
		return false
	}
	s.subscribe(u)
	return true
}

// subscribe has u checked when something that it has read changes.
func (s *scheduler) subscribe(u *unit) {
	for _, st := range u.steps {
		for topic := range st.reads.Topics() {
			if !u.topics[topic] {
				u.topics[topic], s.readers[topic] = true, append(s.readers[topic], u)
			}
		}
	}
}

// enqueue gives u a place in the queue, unless it has one, and has it run.
func (s *scheduler) enqueue(u *unit, cause manifest.ID) {
	if u.place == nil {
		s.tickets++
		u.ticket, u.wokenBy, u.tries = s.tickets, cause, 0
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
	s.Memory.keep(u)
	outcome := s.withinLimits(u, u.latest)
	outcome.Status, outcome.Children = s.keepArtifact(u, outcome.Status), s.keepSelf(u, outcome)
	u.committed = outcome
	change := s.emitter.Emit(u.id, outcome.Target, outcome.Children, outcome.complete())
	s.plan(u, change.Stale)
	status := outcome.Status
	if len(u.collection.keys) > 0 && u.binding.applies() {
		status = progressing
	}
	change.Topics = append(change.Topics, s.store.SetStatus(u.id, status)...)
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
	woken, changed := map[*unit]bool{}, map[store.Topic]bool{}
	for _, topic := range change.Topics {
		for _, u := range s.readers[topic] {
			woken[u], changed[topic], u.topics[topic] = true, true, false
		}
		delete(s.readers, topic) // whoever still reads it signs up again in confirm
	}
	var outdated []*unit
	for u := range woken {
		// One that is about to run, or running, is checked when it finishes.
		if u.phase == done && !u.frozen && s.units[u.id] == u && !s.confirm(u, changed) {
			outdated = append(outdated, u)
		}
	}
	slices.SortFunc(outdated, func(a, b *unit) int { return a.id.Compare(b.id) })
	for _, u := range outdated {
		s.enqueue(u, cause.id)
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
		u = &unit{id: id, binding: binding, parent: parent, depth: parent.depth + 1, topics: map[store.Topic]bool{}}
		s.units[id] = u
		s.rest(u)
	case s.holds(u, parent):
		s.waiting = true
		return nil
	}
	u.object, u.steps = claims[0].Object, nil
	s.enqueue(u, parent.id)
	if parent == u {
		return nil
	}
	return s.store.SetStatus(id, store.Status{}) // it is about an earlier spec
}
