package scheduler

import (
	"context"
	"maps"
	"slices"

	"flate/internal/emit"
	"flate/internal/manifest"
	"flate/internal/store"
)

// A state is a cluster between two rounds.
type state struct {
	store   *store.Store
	emitter *emit.Emitter
	pasts   map[manifest.ID]store.Past
	// seeds holds what was said to exist before Flux started, and commits counts those that have landed since.
	seeds   map[manifest.ID]*manifest.Object
	commits int
}

// A timeline takes one commit through its rounds.
type timeline struct {
	Options
	state

	// finalizing holds the units that are deleted, and have yet to collect what they applied.
	finalizing map[manifest.ID]bool
	deleted    map[store.Key]*manifest.Object
	deletions  map[store.Key]int
	removals   []*Removal
	actions    []Action
	// eager is set after a round that held units back for deletions that it did not make in the end.
	eager bool
}

// Run seeds an empty cluster with what exists before Flux starts, and returns what Flux makes of it.
// It fails only if ctx ends or the tree grows past a limit.
func Run(ctx context.Context, seeds []*manifest.Object, options Options) (*Result, error) {
	empty := store.New()
	return state{store: empty, emitter: emit.New(empty)}.land(ctx, seeds, options)
}

// Merge is [Run] on a running cluster: that of r, which stays as it is.
func (r *Result) Merge(ctx context.Context, seeds []*manifest.Object, options Options) (*Result, error) {
	from := r.end
	from.commits++
	return from.land(ctx, seeds, options)
}

func (from state) land(ctx context.Context, seeds []*manifest.Object, options Options) (*Result, error) {
	if options.Limits == (Limits{}) {
		options.Limits = DefaultLimits
	}
	t := &timeline{
		Options: options, state: from, finalizing: map[manifest.ID]bool{},
		deleted: map[store.Key]*manifest.Object{}, deletions: map[store.Key]int{},
	}
	t.store, t.pasts = from.store.Clone(), map[manifest.ID]store.Past{}
	t.emitter = from.emitter.On(t.store)
	maps.Copy(t.pasts, from.pasts)
	t.sow(seeds)
	for {
		t.nextRound()
		round, err := t.settle(ctx)
		if err != nil {
			return nil, err
		}
		if !round.end() {
			return round.result(ctx), nil
		}
	}
}

// sow replaces the seeds. What the cluster has made of one that stays the same stands.
func (t *timeline) sow(seeds []*manifest.Object) {
	old := t.seeds
	t.seeds = make(map[manifest.ID]*manifest.Object, len(seeds))
	for _, o := range seeds {
		t.seeds[o.ID] = o
	}
	for _, o := range seeds {
		if t.seeds[o.ID] == o && !o.Equal(old[o.ID]) {
			t.emitter.Seed(store.Key{ID: o.ID}, o)
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(old), manifest.ID.Compare) {
		if t.seeds[id] != nil {
			continue
		}
		t.emitter.Delete(store.Key{ID: id})
		delete(t.pasts, id)
		for _, key := range t.emitter.Keys(id) {
			t.emitter.Release(id, key)
		}
	}
}

func (t *timeline) nextRound() {
	for id, past := range t.pasts {
		if !t.finalizing[id] {
			past.Children = t.emitter.Output(id)
			t.pasts[id] = past
		}
	}
	// A worker of an earlier round may still be reading, so each round gets its own maps.
	t.store = t.store.Next(store.History{Units: maps.Clone(t.pasts), Deleted: maps.Clone(t.deleted), Commit: t.commits})
	t.emitter = t.emitter.On(t.store)
}

// end carries out the deletions of a round, and reports whether another must follow.
func (s *scheduler) end() (again bool) {
	var collections []collection
	for _, id := range slices.SortedFunc(maps.Keys(s.units), manifest.ID.Compare) {
		if u := s.units[id]; !u.resting {
			s.remember(u)
			collections = append(collections, u.collection)
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(s.finalizing), manifest.ID.Compare) {
		if !slices.Contains(s.Last, id) {
			collections, again = append(collections, s.finalize(id)), true
		}
	}
	again = s.collect(collections) || again
	s.emitter.Adopt()
	switch {
	case again:
		s.eager = false
	case len(s.Last) > 0:
		s.Last = nil
	case s.waiting && !s.eager:
		s.eager = true
	default:
		return false
	}
	return true
}

func (s *scheduler) remember(u *unit) {
	s.pasts[u.id] = store.Past{
		Object: u.object, Status: u.committed.Status, Target: u.committed.Target, Generation: s.pasts[u.id].GenerationOf(u.object),
	}
}

// progressing is what others see of a unit that has yet to prune, or to be reconciled.
var progressing = store.Status{State: store.Pending, Reason: "Progressing", Message: "reconciliation in progress"}

// holds reports whether a unit has to wait for the next round. It does if the one that
// emits it has yet to prune, or if its predecessor of the same name has yet to be finalized.
func (s *scheduler) holds(u, parent *unit) bool {
	if !u.binding.applies() || s.finalizing[u.id] {
		return s.finalizing[u.id]
	}
	return !s.eager && (parent.held || len(parent.collection.keys) > 0 || s.idle && s.collects())
}

// rest gives a new unit that may not reconcile in this round a controller that leaves all as it is.
func (s *scheduler) rest(u *unit) {
	u.held = s.holds(u, u.parent)
	u.resting = u.held || slices.Contains(s.Last, u.id)
	s.waiting = s.waiting || u.held
	if u.resting {
		u.binding.Controller = resting{u.held}
	}
}

type resting struct{ held bool }

func (c resting) Reconcile(_ context.Context, o *manifest.Object, r *store.Reader) Outcome {
	past := r.Past()
	if c.held {
		return Stop(progressing)
	}
	outcome := Outcome{Children: past.Children, Target: past.Target, Status: progressing}
	if past.GenerationOf(o) == past.Generation {
		outcome.Status = past.Status
	}
	outcome.Status.Behind = true
	return outcome
}

// keepArtifact returns the status of a unit with what it last produced, if it has now produced nothing.
func (s *scheduler) keepArtifact(u *unit, status store.Status) store.Status {
	past := s.pasts[u.id]
	if status.State == store.Ready || status.State == store.Unknown || status.Artifact != nil || past.Object == nil {
		return status
	}
	for _, id := range status.WaitsFor {
		_, decided := s.store.Reader(u.id).Status(id)
		if !decided && len(s.store.Claims(store.Key{ID: id})) > 0 {
			return status // it will run again once that has
		}
	}
	status.Artifact, status.Artifacts = past.Status.Artifact, past.Status.Artifacts
	status.Outdated = past.Status.Outdated || past.GenerationOf(u.object) != past.Generation
	if status.Fields == (store.Fields{}) {
		status.Fields = past.Status.Fields
	}
	return status
}
