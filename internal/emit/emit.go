// Package emit is the only way that children enter the store. It lands them in
// two passes, remembers who owns what, and retracts what no root leads to any more.
package emit

import (
	"maps"
	"slices"

	"flate/internal/manifest"
	"flate/internal/store"
)

// An Emitter belongs to the goroutine that writes to its store.
type Emitter struct {
	store *store.Store
	// outputs holds the keys that each owner has a claim on, in the order emitted.
	// The zero owner has what exists before Flux starts: the roots.
	outputs map[manifest.ID][]store.Key
	// inherited holds those that it had when the round began. No emission withdraws them.
	inherited map[manifest.ID][]store.Key
}

// A Change is what an emission did to the store.
type Change struct {
	// Topics holds those whose readers may have to run again.
	Topics []store.Topic
	// Objects names the objects of the hub that were emitted or withdrawn, in the order they were.
	Objects []manifest.ID
	// Stale holds what the owner had when the round began, and has not emitted now.
	Stale []store.Key
}

// New returns an Emitter for an empty store.
func New(s *store.Store) *Emitter {
	return &Emitter{store: s, outputs: map[manifest.ID][]store.Key{}}
}

// Emit makes children the output of owner in the target cluster. With prune its
// earlier children of this round go; without, they stay unless replaced. Of two
// children with one ID the last counts.
func (e *Emitter) Emit(owner manifest.ID, target string, children []*manifest.Object, prune bool) Change {
	var change Change
	latest := make(map[store.Key]*manifest.Object, len(children))
	keys := make([]store.Key, 0, len(children))
	for _, child := range children {
		key := store.Key{Target: target, ID: child.ID}
		if child.Role == manifest.Internal {
			key.Target = "" // a controller keeps its own objects, such as a HelmChart, where it runs
		}
		if latest[key] == nil {
			keys = append(keys, key)
		}
		latest[key] = child
	}
	for _, leaves := range []bool{false, true} {
		for _, key := range keys {
			if isLeaf(key.ID) == leaves {
				e.put(&change, key, owner, latest[key])
			}
		}
	}
	inherited := map[store.Key]bool{}
	for _, key := range e.inherited[owner] {
		if latest[key] == nil {
			inherited[key], change.Stale = true, append(change.Stale, key)
		}
	}
	lostOwner := false
	for _, key := range e.outputs[owner] {
		switch {
		case latest[key] != nil:
		case prune && !inherited[key]:
			e.put(&change, key, owner, nil)
			lostOwner = lostOwner || len(e.outputs[key.ID]) > 0
		default:
			keys = append(keys, key)
		}
	}
	e.outputs[owner] = keys
	if lostOwner {
		e.retractUnreachable(&change)
	}
	return change
}

// isLeaf reports whether an object waits for the second pass, so that the
// ConfigMaps, Secrets, sources and providers beside it are there when it runs.
func isLeaf(id manifest.ID) bool {
	return id.Is(manifest.Kustomization) || id.Is(manifest.HelmRelease)
}

func (e *Emitter) put(change *Change, key store.Key, owner manifest.ID, object *manifest.Object) {
	topics := e.store.Put(key, owner, object)
	change.Topics = append(change.Topics, topics...)
	if key.Target != "" {
		return
	}
	change.Objects = append(change.Objects, key.ID)
	if len(topics) > 0 && object != nil && owner != key.ID {
		// A parent's new version replaces what the child made of the old one.
		change.Topics = append(change.Topics, e.store.Put(key, key.ID, nil)...)
	}
}

// retractUnreachable withdraws the output of every owner that no root leads to.
// Counting owners would not do: a Kustomization that applies itself has one for ever.
func (e *Emitter) retractUnreachable(change *Change) {
	reached := map[manifest.ID]bool{{}: true}
	for owner := range e.inherited {
		reached[owner] = true
	}
	for todo := slices.Collect(maps.Keys(reached)); len(todo) > 0; todo = todo[1:] {
		for _, key := range e.outputs[todo[0]] {
			if key.Target == "" && !reached[key.ID] && len(e.outputs[key.ID]) > 0 {
				reached[key.ID], todo = true, append(todo, key.ID)
			}
		}
	}
	for _, owner := range slices.SortedFunc(maps.Keys(e.outputs), manifest.ID.Compare) {
		if !reached[owner] {
			for _, key := range e.outputs[owner] {
				e.put(change, key, owner, nil)
			}
			delete(e.outputs, owner)
		}
	}
}

// Output returns what owner has emitted, in its own order.
func (e *Emitter) Output(owner manifest.ID) []*manifest.Object {
	objects := make([]*manifest.Object, 0, len(e.outputs[owner]))
	for _, key := range e.outputs[owner] {
		for _, claim := range e.store.Claims(key) {
			if claim.Owner == owner {
				objects = append(objects, claim.Object)
			}
		}
	}
	return objects
}
