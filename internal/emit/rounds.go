package emit

import (
	"maps"
	"slices"

	"flate/internal/manifest"
	"flate/internal/store"
)

// On returns an Emitter for a store that starts with the objects that e's has now.
func (e *Emitter) On(s *store.Store) *Emitter {
	next := New(s)
	for owner := range e.outputs {
		if keys := e.Keys(owner); len(keys) > 0 {
			next.outputs[owner] = keys
		}
	}
	next.inherited = maps.Clone(next.outputs)
	return next
}

// Keys returns those that an owner has a claim on, in its own order.
func (e *Emitter) Keys(owner manifest.ID) []store.Key {
	return slices.DeleteFunc(slices.Clone(e.outputs[owner]), func(key store.Key) bool { return !e.claims(owner, key) })
}

func (e *Emitter) claims(owner manifest.ID, key store.Key) bool {
	return slices.ContainsFunc(e.store.Claims(key), func(c store.Claim) bool { return c.Owner == owner })
}

// Seed makes an object exist without an owner.
func (e *Emitter) Seed(key store.Key, object *manifest.Object) Change {
	var change Change
	if !e.claims(manifest.ID{}, key) {
		e.outputs[manifest.ID{}] = append(slices.Clip(e.outputs[manifest.ID{}]), key)
	}
	e.put(&change, key, manifest.ID{}, object)
	return change
}

// Delete removes an object, whoever owns it.
func (e *Emitter) Delete(key store.Key) {
	for _, claim := range e.store.Claims(key) {
		e.store.Put(key, claim.Owner, nil)
	}
}

// Release takes an object from an owner, and reports whether that leaves it an orphan.
func (e *Emitter) Release(owner manifest.ID, key store.Key) (orphaned bool) {
	claims := e.store.Claims(key)
	if !e.claims(owner, key) {
		return false
	}
	e.store.Put(key, owner, nil)
	adopted := slices.ContainsFunc(claims, func(c store.Claim) bool {
		return c.Owner != owner && c.Owner != key.ID && !c.Owner.IsZero() && c.Object.Role != manifest.Promised
	})
	if adopted || claims[0].Object.Role == manifest.Promised {
		return false
	}
	self := slices.IndexFunc(claims, func(c store.Claim) bool { return c.Owner == key.ID && c.Owner != owner })
	e.Seed(key, claims[0].Object)
	if self >= 0 {
		e.store.Put(key, key.ID, claims[self].Object)
	}
	return self < 0
}

// Adopt ends the state of the orphans that an owner applies again.
func (e *Emitter) Adopt() {
	for _, key := range e.Keys(manifest.ID{}) {
		var orphan, owned bool
		for _, c := range e.store.Claims(key) {
			made := c.Object.Role <= manifest.Internal
			orphan = orphan || made && c.Owner.IsZero()
			owned = owned || made && !c.Owner.IsZero() && c.Owner != key.ID
		}
		if orphan && owned {
			e.store.Put(key, manifest.ID{}, nil)
		}
	}
}
