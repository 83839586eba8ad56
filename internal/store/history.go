package store

import (
	"maps"
	"slices"

	"flate/internal/manifest"
)

// A Past is what a unit was when the round began. It is zero for a new one.
type Past struct {
	// Object is the version that was last reconciled, and Status what came of that.
	Object *manifest.Object
	Status Status
	// Children holds what it has applied to Target, and still owns.
	Children []*manifest.Object
	Target   string
	// Generation counts the specs that it has had.
	Generation int
}

// GenerationOf returns the generation of the unit once its object is o.
func (p Past) GenerationOf(o *manifest.Object) int {
	if p.Object == o || p.Object != nil && manifest.SameField(p.Object, o, "spec") {
		return p.Generation
	}
	return p.Generation + 1
}

// A History is what the earlier rounds have left. It is constant while a round
// runs, so what a controller reads of it cannot keep the round from settling.
type History struct {
	Units map[manifest.ID]Past
	// Deleted holds the objects that were deleted since the commit landed.
	Deleted map[Key]*manifest.Object
	// Commit counts the commits that have landed on the first install.
	Commit int
}

// Next returns the store of the round after that of s, which must not change any more.
// It starts with the same objects, and no statuses.
func (s *Store) Next(history History) *Store {
	next := s.Clone()
	next.before, next.history, next.round = s, history, s.round+1
	return next
}

// Clone returns a store with the objects of s, and no statuses.
func (s *Store) Clone() *Store {
	s.mu.RLock()
	defer s.mu.RUnlock()
	clone := New()
	clone.claims, clone.size, clone.round = maps.Clone(s.claims), s.size, s.round
	for l, keys := range s.written {
		clone.written[l] = slices.Clip(keys)
	}
	for group, types := range s.types {
		clone.types[group] = make(map[Type]map[manifest.ID]int, len(types))
		for kind, owners := range types {
			clone.types[group][kind] = maps.Clone(owners)
		}
	}
	return clone
}

// Past returns what the unit was when the round began.
func (r *Reader) Past() Past { return r.store.history.Units[r.unit] }

// Commit returns how many commits have landed on the first install.
func (r *Reader) Commit() int { return r.store.history.Commit }

// Own returns the unit's version of an object when the round began, or nil.
func (r *Reader) Own(id manifest.ID) *manifest.Object {
	own, _ := claimOf(r.store.earlier(Key{r.target, id}), r.unit)
	return own.Object
}

// Live returns an object as it was when the round began, or nil if it was absent or only promised.
// Of the versions that several owners keep applying, it returns the unit's own.
func (r *Reader) Live(id manifest.ID) *manifest.Object {
	key := Key{r.target, id}
	claims := r.store.earlier(key)
	if seed, found := claimOf(r.store.Claims(key), manifest.ID{}); found && len(claims) == 0 {
		claims = []Claim{seed}
	}
	if len(claims) == 0 || claims[0].Object.Role == manifest.Promised {
		return nil
	}
	if own, found := claimOf(claims, r.unit); found && own.Round >= claims[0].Round {
		return own.Object
	}
	return claims[0].Object
}

// Deleted reports whether the commit has deleted an object. If that is absent, it cannot be there from outside Git.
func (r *Reader) Deleted(id manifest.ID) bool {
	return r.store.history.Deleted[Key{r.target, id}] != nil
}

// Undefined reports whether the commit has deleted the CRD of a kind.
func (r *Reader) Undefined(kind manifest.GroupKind) bool {
	for key, o := range r.store.history.Deleted {
		if key.Target == r.target && o.Defines != nil && o.Defines.Group == kind.Group && o.Defines.Kind == kind.Kind {
			return true
		}
	}
	return false
}

// earlier returns the versions of an object when the round began.
func (s *Store) earlier(key Key) []Claim {
	if s.before == nil {
		return nil
	}
	return s.before.claims[key]
}

func claimOf(claims []Claim, owner manifest.ID) (Claim, bool) {
	for _, c := range claims {
		if c.Owner == owner {
			return c, true
		}
	}
	return Claim{}, false
}
