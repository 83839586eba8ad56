package diff

import (
	"cmp"
	"slices"

	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/store"
)

// An item is one owner's version of an object. The zero item is none.
type item struct {
	*manifest.Object
	owner *scheduler.Unit
}

func (it item) exists() bool   { return it.Object != nil }
func (it item) key() store.Key { return store.Key{Target: it.owner.Target, ID: it.ID} }

// A pair is an object on both sides, or on one.
type pair struct{ before, after item }

func (p pair) both() bool { return p.before.exists() && p.after.exists() }

func (p pair) latest() item { return cmp.Or(p.after, p.before) }

func (p pair) moved() bool { return p.both() && p.before.owner.ID != p.after.owner.ID }

// renamed reports whether the two have generated names with different hashes.
func (p pair) renamed() bool { return p.both() && p.before.ID != p.after.ID }

// items returns what a side applies, in the order of its owners.
func items(side *simulate.Cluster) (all []item, byKey map[store.Key][]item) {
	byKey = map[store.Key][]item{}
	for _, u := range side.Units {
		for _, o := range u.Children {
			if i := slices.IndexFunc(u.Skipped, func(skip scheduler.Skip) bool { return skip.Object.ID == o.ID }); i >= 0 {
				o = u.Skipped[i].Object
			}
			if it := (item{o, u}); o.Role.Printed() {
				all, byKey[it.key()] = append(all, it), append(byKey[it.key()], it)
			}
		}
	}
	return all, byKey
}

func ownedBy(versions []item, owner manifest.ID) item {
	if i := slices.IndexFunc(versions, func(it item) bool { return it.owner.ID == owner }); i >= 0 {
		return versions[i]
	}
	return item{}
}

// pairUp finds the objects that differ. An object is the same one if it keeps
// its ID, under whatever owner, or if only the hash in its name changes.
func (c *comparison) pairUp() {
	before, had := items(c.Was)
	after, has := items(c.Is)
	var gone, come []item
	for _, old := range before {
		switch now := ownedBy(has[old.key()], old.owner.ID); {
		case now.exists() && now.JSON() == old.JSON():
		case now.exists():
			c.pairs = append(c.pairs, pair{old, now})
		default:
			gone = append(gone, old)
		}
	}
	for _, now := range after {
		switch {
		case ownedBy(had[now.key()], now.owner.ID).exists():
		case c.comparable(now):
			come = append(come, now)
		default:
			c.uncompared = append(c.uncompared, now)
		}
	}
	gone, come = c.match(gone, come, func(it item) (any, bool) { return it.key(), true })
	// What has another owner on the other side is neither new nor gone.
	gone = slices.DeleteFunc(gone, func(old item) bool {
		return c.share(old, has[old.key()], func(now item) pair { return pair{old, now} })
	})
	come = slices.DeleteFunc(come, func(now item) bool {
		return c.share(now, had[now.key()], func(old item) pair { return pair{old, now} })
	})
	for _, sameOwner := range []bool{true, false} {
		gone, come = c.match(gone, come, func(it item) (any, bool) {
			identity := struct {
				store.Key
				owner manifest.ID
			}{Key: it.key()}
			identity.ID.Name = it.ID.WithoutHash()
			if sameOwner {
				identity.owner = it.owner.ID
			}
			return identity, identity.ID != it.ID
		})
	}
	for _, old := range gone {
		c.pairs = append(c.pairs, pair{before: old})
	}
	for _, now := range come {
		c.pairs = append(c.pairs, pair{after: now})
	}
}

// match pairs the items that have one identity, and returns the rest.
func (c *comparison) match(gone, come []item, identify func(item) (any, bool)) (_, _ []item) {
	waiting, taken := map[any][]item{}, map[item]bool{}
	for _, old := range gone {
		if identity, ok := identify(old); ok {
			waiting[identity] = append(waiting[identity], old)
		}
	}
	for _, now := range come {
		if identity, ok := identify(now); ok && len(waiting[identity]) > 0 {
			old := waiting[identity][0]
			c.pairs, waiting[identity] = append(c.pairs, pair{old, now}), waiting[identity][1:]
			taken[old], taken[now] = true, true
		}
	}
	isTaken := func(it item) bool { return taken[it] }
	return slices.DeleteFunc(gone, isTaken), slices.DeleteFunc(come, isTaken)
}

// share reports whether an object has other owners, and pairs it with the first
// unless it only makes sure that the object exists.
func (c *comparison) share(it item, others []item, with func(item) pair) bool {
	if len(others) > 0 && it.Role != manifest.Implied {
		c.pairs = append(c.pairs, with(others[0]))
	}
	return len(others) > 0
}

func isConfig(id manifest.ID) bool { return id.Is(manifest.ConfigMap) || id.Is(manifest.Secret) }

// unrendered returns the Flux object of the other side whose failure explains
// why that side lacks the objects of an owner, or nil if they are really absent there.
func unrendered(owner manifest.ID, side, other *simulate.Cluster) *scheduler.Unit {
	owners := append(side.Owners(owner), owner)
	for _, id := range slices.Backward(owners) {
		if u := other.Unit(id); u != nil && !u.Complete {
			return u
		} else if u != nil {
			break
		}
	}
	return nil
}

// comparable reports whether the baseline really lacks an item, and notes it if that is not known.
func (c *comparison) comparable(it item) bool {
	failed := unrendered(it.owner.ID, c.Is, c.Was)
	if failed != nil && c.Keep(it.owner, it.Object) {
		c.notCompared(failed, inBaseline)
	}
	return failed == nil
}
