package scheduler

import (
	"slices"

	"flate/internal/manifest"
	"flate/internal/store"
)

// A Removal is an object that its owner has given up, or that went with another.
type Removal struct {
	Key    store.Key
	Object *manifest.Object
	// Claims holds those on the object at the time.
	Claims []store.Claim
	Fate
	// By is the Flux object that gave it up. It is nil for an object that Kubernetes deleted.
	By *manifest.Object
	// With is the removal that has led to this one: that of By, of its Namespace or of its CRD.
	With *Removal
}

// A collection is what one owner gives up at the end of a round.
type collection struct {
	owner   *manifest.Object
	target  string
	keys    []store.Key
	prune   Prune
	actions []Action
	// with is the removal of the owner, if it is being finalized.
	with *Removal
}

// mostDeletions bounds how often one object is deleted on request. Two owners that force it would never stop.
const mostDeletions = 3

// keepSelf returns the children of an outcome, and the unit itself if it has applied that before and does
// not prune it now. It then goes on under the spec that it gave itself (ks-root-hands-over).
func (s *scheduler) keepSelf(u *unit, outcome Outcome) []*manifest.Object {
	claims := s.store.Claims(store.Key{ID: u.id})
	if len(claims) == 0 || claims[0].Owner != u.id || !outcome.complete() || outcome.Prune == nil || outcome.Target != "" {
		return outcome.Children
	}
	applied := slices.ContainsFunc(outcome.Children, func(o *manifest.Object) bool { return o.ID == u.id })
	if applied || outcome.Prune(s.store.Reader(u.id), claims[0].Object).Delete {
		return outcome.Children
	}
	return append(slices.Clip(outcome.Children), claims[0].Object)
}

// plan notes what the outcome that u has just committed gives up. An outcome that only
// waits or fails leaves what an earlier one has planned, as it leaves that one's children.
func (s *scheduler) plan(u *unit, stale []store.Key) {
	outcome := u.committed
	if u.resting || !outcome.complete() && outcome.Delete == nil && outcome.Actions == nil {
		return
	}
	if !outcome.complete() {
		stale = nil
	}
	u.collection = s.collectionOf(u.object, outcome, stale)
}

func (s *scheduler) collectionOf(owner *manifest.Object, outcome Outcome, keys []store.Key) collection {
	listed := make(map[store.Key]bool, len(keys))
	for _, key := range keys {
		listed[key] = true
	}
	for _, id := range outcome.Delete {
		key := store.Key{Target: outcome.Target, ID: id}
		if !listed[key] && s.deletions[key] < mostDeletions && len(s.store.Claims(key)) > 0 {
			listed[key], keys = true, append(keys, key)
		}
	}
	return collection{owner: owner, target: outcome.Target, keys: keys, prune: outcome.Prune, actions: outcome.Actions}
}

// finalize returns what a deleted unit does with its objects, and forgets it.
func (s *scheduler) finalize(id manifest.ID) collection {
	object := s.pasts[id].Object
	outcome := s.Controllers[id.GroupKind()].Finalize(object, s.store.Reader(id))
	c := s.collectionOf(object, outcome, s.emitter.Keys(id))
	for _, removal := range s.removals {
		if removal.Delete && removal.Key == (store.Key{ID: id}) {
			c.with = removal
		}
	}
	delete(s.finalizing, id)
	delete(s.pasts, id)
	return c
}

// collect decides all fates on the cluster as the round has left it, and then carries them out.
// It reports whether there were any.
func (s *scheduler) collect(collections []collection) bool {
	var removals []*Removal
	for _, c := range collections {
		for _, action := range c.actions {
			action.By = c.owner
			s.actions = append(s.actions, action)
		}
		removals = append(removals, s.decide(c)...)
	}
	if len(removals) == 0 {
		return false
	}
	for id, past := range s.pasts {
		if !s.finalizing[id] { // a finalizer needs what its unit had before these deletions
			past.Children = s.emitter.Output(id)
			s.pasts[id] = past
		}
	}
	keys := s.store.Keys()
	for ; len(removals) > 0; removals = removals[1:] {
		removals = append(removals, s.remove(removals[0], keys)...)
	}
	return true
}

func (s *scheduler) decide(c collection) (removals []*Removal) {
	for _, key := range c.keys {
		claims := s.store.Claims(key)
		if len(claims) == 0 {
			continue
		}
		removal := &Removal{Key: key, Object: s.live(claims, c.owner.ID), Claims: claims, By: c.owner, With: c.with}
		switch {
		case key.Target != c.target && removal.Object.Role != manifest.Internal:
			removal.Why = "because it now applies to another cluster"
		case c.prune == nil:
			removal.Delete = len(claims) == 1
		default:
			removal.Fate = c.prune(s.store.Reader(c.owner.ID).In(key.Target), removal.Object)
		}
		removals = append(removals, removal)
	}
	return removals
}

// live returns the version of an object that an owner finds when it prunes. Of owners
// that each keep applying theirs, one that has done so in this round has the last word.
func (s *scheduler) live(claims []store.Claim, pruner manifest.ID) *manifest.Object {
	own := slices.IndexFunc(claims, func(c store.Claim) bool { return c.Owner == pruner })
	for _, c := range claims {
		other := s.units[c.Owner]
		applied := other != nil && !other.resting && other.committed.complete() && c.Object.Role.Printed()
		if own < 0 || c.Round > claims[own].Round ||
			applied && c.Owner != pruner && c.Object.Manager == claims[own].Object.Manager {
			return c.Object
		}
	}
	return claims[own].Object
}

// remove carries out one removal, and returns those that follow from it. keys holds those of all objects.
func (s *scheduler) remove(r *Removal, keys []store.Key) (more []*Removal) {
	if len(s.store.Claims(r.Key)) == 0 {
		return nil
	}
	s.removals = append(s.removals, r)
	if !r.Delete {
		s.emitter.Release(r.By.ID, r.Key)
		return nil
	}
	s.emitter.Delete(r.Key)
	s.deleted[r.Key] = r.Object
	s.deletions[r.Key]++
	if r.Object.IsHolder() {
		for _, key := range keys {
			claims := s.store.Claims(key)
			if len(claims) > 0 && key.Target == r.Key.Target && r.Object.Holds(key.ID) {
				more = append(more, &Removal{Key: key, Object: claims[0].Object, Fate: Fate{Delete: true}, With: r})
			}
		}
	}
	id := r.Key.ID
	past, isUnit := s.pasts[id]
	switch {
	case !isUnit || r.Key.Target != "":
	case s.Controllers[id.GroupKind()].applies():
		past.Object = r.Object
		s.pasts[id], s.finalizing[id] = past, true
	default:
		delete(s.pasts, id)
		more = append(more, s.decide(collection{owner: r.Object, keys: s.emitter.Keys(id), with: r})...)
	}
	return more
}
