package store

import (
	"hash/maphash"
	"slices"

	"flate/internal/manifest"
)

// A list is a part of one cluster that is read as a whole.
type list struct {
	of                  members
	target, group, kind string
}

type members uint8

const (
	objectsOfKind members = iota
	definitionsOfGroup
	typesOfGroup
)

func typesIn(target, group string) list { return list{of: typesOfGroup, target: target, group: group} }

func (l list) topic() Topic { return Topic(maphash.Comparable(topicSeed, l)) }

// listsOf returns those that hold some versions of an object, which may be nil.
func listsOf(key Key, versions ...*manifest.Object) []list {
	lists := []list{{objectsOfKind, key.Target, key.ID.Group, key.ID.Kind}}
	for _, o := range versions {
		if o != nil && o.Defines != nil {
			lists = append(lists, list{of: definitionsOfGroup, target: key.Target, group: o.Defines.Group})
		}
	}
	return lists
}

// List returns the objects of a kind that keep accepts, sorted by ID. A nil
// keep accepts all. It is called again after writes, and must not use a Reader.
func (r *Reader) List(kind manifest.GroupKind, keep func(*manifest.Object) bool) []*manifest.Object {
	return r.list(list{objectsOfKind, r.target, kind.Group, kind.Kind}, keep)
}

// Definitions returns the CRDs that define kinds in an API group, sorted by name.
func (r *Reader) Definitions(group string) []*manifest.Object {
	definitions := list{of: definitionsOfGroup, target: r.target, group: group}
	return r.list(definitions, func(o *manifest.Object) bool { return o.Defines.Group == group })
}

// A listing is one read of a list. Whether it still holds is told from the writes since, so that costs no more than those.
type listing struct {
	*Reader
	list  list
	keep  func(*manifest.Object) bool
	found []*manifest.Object
	// checked counts the writes to the list that found agrees with, in the store of that binding.
	checked, binding int
}

func (r *Reader) list(which list, keep func(*manifest.Object) bool) []*manifest.Object {
	r.store.mu.RLock()
	defer r.store.mu.RUnlock()
	l := &listing{Reader: r, list: which, keep: keep, checked: len(r.store.written[which]), binding: r.bindings}
	l.found = l.look()
	r.reads.facts = append(r.reads.facts, fact{which.topic(), l.holds})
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
	for _, key := range l.store.written[l.list] {
		add(key)
	}
	if l.overlay != nil {
		for _, key := range l.overlay.index[l.list] {
			add(key)
		}
	}
	slices.SortFunc(found, func(a, b *manifest.Object) int { return a.ID.Compare(b.ID) })
	return slices.Compact(found)
}

func (l *listing) holds() bool {
	l.store.mu.RLock()
	defer l.store.mu.RUnlock()
	changes := l.store.written[l.list]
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
