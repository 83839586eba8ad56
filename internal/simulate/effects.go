package simulate

import (
	"cmp"
	"slices"

	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// An EffectType says what becomes of an object between before and after.
type EffectType string

// The types.
const (
	Created   EffectType = "created"
	Updated   EffectType = "updated"
	Orphaned  EffectType = "orphaned"
	Recreated EffectType = "recreated"
	Deleted   EffectType = "deleted"
)

// byGravity starts with no effect.
var byGravity = []EffectType{"", Created, Updated, Orphaned, Recreated, Deleted}

// An Effect is what a merge does to one object.
type Effect struct {
	Key  store.Key
	Type EffectType
	// Race is set if another order of reconciliations ends otherwise.
	Race bool
	// Before is nil for an object that is created, and After for one that is deleted.
	Before, After *manifest.Object
	// Owner applies it afterwards, or else did before. It is zero for what Flux has never applied.
	Owner manifest.ID
	// Removal says why it is deleted, recreated or orphaned.
	Removal *scheduler.Removal
}

// Destroys reports whether the object that there was is gone.
func (e Effect) Destroys() bool { return e.Type == Deleted || e.Type == Recreated }

func (c *Cluster) listed(key store.Key) (*manifest.Object, manifest.ID) { return listed(c.Store, key) }

// listed returns an object and its owner, if it is one that effects are told of.
func listed(cluster *store.Store, key store.Key) (o *manifest.Object, owner manifest.ID) {
	for _, claim := range slices.Backward(cluster.Claims(key)) {
		switch role := claim.Object.Role; {
		case role == manifest.Preexisting:
			o = claim.Object
		case role.Printed() && (claim.Object.Manager == "" || !claim.Object.IsHook() || claim.Owner.Is(manifest.Kustomization)):
			o, owner = claim.Object, cmp.Or(claim.Owner, owner)
		}
	}
	return o, owner
}

// effects compares the end of one order of reconciliations with the baseline.
func (c *Cluster) effects(end *scheduler.Result) (effects []Effect) {
	before := cmp.Or(c.Before, empty()).Store
	removals := map[store.Key]*scheduler.Removal{}
	for _, removal := range end.Removals {
		if first := removals[removal.Key]; first == nil || !first.Delete {
			removals[removal.Key] = removal
		}
	}
	keys := slices.Concat(before.Keys(), end.Store.Keys())
	slices.SortFunc(keys, store.Key.Compare)
	cluster := end.Store.Reader(manifest.ID{})
	for _, key := range slices.Compact(keys) {
		was, had := listed(before, key)
		is, has := listed(end.Store, key)
		e := Effect{Key: key, Before: was, After: is, Owner: cmp.Or(has, had), Removal: removals[key]}
		switch {
		case was == is, was != nil && was.Assumed && !e.removed(), is != nil && is.Assumed && was == nil:
			if !had.IsZero() && has.IsZero() {
				e.Type = Orphaned
			}
		case was == nil:
			e.Type = Created
		case is == nil && (e.removed() || was.Role != manifest.Preexisting):
			e.Type = Deleted
		case is == nil:
		case e.removed():
			e.Type = Recreated
		case !had.IsZero() && has.IsZero():
			e.Type = Orphaned
		case !sameClaims(before.Claims(key), end.Store.Claims(key)) && !c.Server.Same(cluster.In(key.Target), was, is):
			e.Type = Updated
		}
		if e.Type != "" {
			effects = append(effects, e)
		}
	}
	return effects
}

func (e Effect) removed() bool { return e.Removal != nil && e.Removal.Delete }

// sameClaims reports whether each owner that applies an object afterwards applies what it did before.
func sameClaims(before, after []store.Claim) bool {
	return !slices.ContainsFunc(after, func(is store.Claim) bool {
		return !is.Owner.IsZero() && !slices.ContainsFunc(before, func(was store.Claim) bool {
			return was.Owner == is.Owner && was.Object.JSON() == is.Object.JSON()
		})
	}) && len(before) == len(after)
}
