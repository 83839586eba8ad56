package store

import (
	"slices"

	"flate/internal/manifest"
)

// List returns the objects of a kind that keep accepts, sorted by ID. A nil
// keep accepts all. It is called again after writes, and must not use a Reader.
func (r *Reader) List(kind manifest.GroupKind, keep func(*manifest.Object) bool) []*manifest.Object {
	return r.list(kindTopic(r.target, kind), keep)
}

// Definitions returns the CRDs that define kinds in an API group, sorted by name.
func (r *Reader) Definitions(group string) []*manifest.Object {
	return r.list(definitionsTopic(r.target, group), func(o *manifest.Object) bool { return o.Defines.Group == group })
}

// A listing is one read of a list. Whether it still holds is told from the writes since, so that costs no more than those.
type listing struct {
	*Reader
	topic Topic
	keep  func(*manifest.Object) bool
	found []*manifest.Object
	// checked counts the writes to the list that found agrees with, in the store of that binding.
	checked, binding int
}

func (r *Reader) list(topic Topic, keep func(*manifest.Object) bool) []*manifest.Object {
	r.store.mu.RLock()
	defer r.store.mu.RUnlock()
	l := &listing{Reader: r, topic: topic, keep: keep, checked: len(r.store.changes[topic]), binding: r.bindings}
	l.found = l.look()
	r.reads.facts = append(r.reads.facts, fact{topic, l.holds})
	return slices.Clone(l.found)
}

// item returns the object at a key if that is in the list, or nil. The store is locked.
func (l *listing) item(key Key) *manifest.Object {
	o := l.visible(key)
	if o == nil || l.keep != nil && !l.keep(o) {
		return nil
	}
	return o
}

func (l *listing) look() (found []*manifest.Object) {
	add := func(key Key) {
		if o := l.item(key); o != nil {
			found = append(found, o)
		}
	}
	for key := range l.store.index[l.topic] {
		add(key)
	}
	if l.overlay != nil {
		for _, key := range l.overlay.index[l.topic] {
			add(key)
		}
	}
	slices.SortFunc(found, func(a, b *manifest.Object) int { return a.ID.Compare(b.ID) })
	return slices.Compact(found)
}

func (l *listing) holds() bool {
	l.store.mu.RLock()
	defer l.store.mu.RUnlock()
	changes := l.store.changes[l.topic]
	var holds bool
	if l.binding == l.bindings {
		holds = !slices.ContainsFunc(changes[l.checked:], l.differsAt)
	} else {
		holds = slices.EqualFunc(l.found, l.look(), (*manifest.Object).Equal)
	}
	if holds {
		l.checked, l.binding = len(changes), l.bindings
	}
	return holds
}

func (l *listing) differsAt(key Key) bool {
	var old *manifest.Object
	i, had := slices.BinarySearchFunc(l.found, key.ID, func(o *manifest.Object, id manifest.ID) int {
		return o.ID.Compare(id)
	})
	if had {
		old = l.found[i]
	}
	return !old.Equal(l.item(key))
}
