package store

import (
	"cmp"
	"maps"
	"slices"

	"flate/internal/manifest"
)

// A Reader is a controller's only view of the cluster. It records every
// lookup, misses included: an optional ConfigMap that appears later must
// run again the Kustomization that went without it.
//
// A Reader and those derived from it belong to one goroutine. The objects that
// they return are shared.
type Reader struct {
	*sight
	reads *Reads
	unit  manifest.ID

	target  string
	hideOwn bool
	overlay *overlay
}

// An overlay holds objects that count as applied although the store has not got them yet.
type overlay struct {
	objects map[Key]*manifest.Object
	// index holds them by kind, and the CRDs also by the group that they define.
	index map[list][]Key
}

// Reader returns a view of the hub for the controller of unit, with an empty record.
func (s *Store) Reader(unit manifest.ID) *Reader {
	sees := &sight{store: s}
	return &Reader{sight: sees, reads: &Reads{sights: []*sight{sees}}, unit: unit}
}

// Reads returns the record that r and the readers derived from it write to.
func (r *Reader) Reads() *Reads { return r.reads }

// Target returns the name of the cluster in view, which is empty for the hub.
func (r *Reader) Target() string { return r.target }

// In returns a view of the cluster that spec.kubeConfig names.
func (r *Reader) In(target string) *Reader {
	view := *r
	view.target = target
	return &view
}

// WithoutOwn returns a view that lacks what the unit itself has applied in this round.
func (r *Reader) WithoutOwn() *Reader {
	view := *r
	view.hideOwn = true
	return &view
}

// With returns a view in which objects have been applied as well.
func (r *Reader) With(objects []*manifest.Object) *Reader {
	view := *r
	view.overlay = &overlay{objects: map[Key]*manifest.Object{}, index: map[list][]Key{}}
	if r.overlay != nil {
		view.overlay.objects = maps.Clone(r.overlay.objects)
	}
	for _, o := range objects {
		view.overlay.objects[Key{r.target, o.ID}] = o
	}
	for key, o := range view.overlay.objects {
		for _, l := range listsOf(key, o) {
			view.overlay.index[l] = append(view.overlay.index[l], key)
		}
	}
	return &view
}

// observe returns what look gives, and records how to tell whether that has changed.
func observe[T any](r *Reader, topic Topic, look func() T, equal func(a, b T) bool) T {
	value := locked(r.store, look)
	r.reads.facts = append(r.reads.facts, fact{topic, func() bool { return equal(value, locked(r.store, look)) }})
	return value
}

func locked[T any](s *Store, look func() T) T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return look()
}

// visible returns the version of an object that r sees, or nil. The store is locked.
func (r *Reader) visible(key Key) *manifest.Object {
	if r.overlay != nil && r.overlay.objects[key] != nil {
		return r.overlay.objects[key]
	}
	for _, c := range r.store.claims[key] {
		if c.Object.Deleted {
			continue
		}
		if !r.hideOwn || c.Owner != r.unit {
			return c.Object
		}
		if own, had := claimOf(r.store.earlier(key), r.unit); had {
			return own.Object
		}
	}
	return nil
}

// Get returns an object, which may be a promised one.
func (r *Reader) Get(id manifest.ID) (*manifest.Object, bool) {
	key := Key{r.target, id}
	r.reads.name(key)
	o := observe(r, objectTopic(key), func() *manifest.Object { return r.visible(key) }, (*manifest.Object).Equal)
	return o, o != nil
}

// Exists is [Reader.Get] for a caller that does not depend on the content.
func (r *Reader) Exists(id manifest.ID) bool {
	key := Key{r.target, id}
	r.reads.name(key)
	return observe(r, objectTopic(key), func() bool { return r.visible(key) != nil }, func(a, b bool) bool { return a == b })
}

// Preexisting returns an object as it was before Flux started, whoever applied it since.
func (r *Reader) Preexisting(id manifest.ID) (*manifest.Object, bool) {
	for _, c := range r.store.Claims(Key{r.target, id}) {
		if c.Owner.IsZero() {
			return c.Object, true
		}
	}
	return nil, false
}

// Rival returns the version of an object that another owner has applied in this round, or nil.
// What a Kustomization makes of itself does not count.
func (r *Reader) Rival(id manifest.ID) *manifest.Object {
	key := Key{r.target, id}
	look := func() *manifest.Object {
		for _, c := range r.store.claims[key] {
			if c.Owner != r.unit && c.Owner != id && c.Round == r.store.round &&
				(c.Object.Role.Printed() || c.Object.Record != nil) {
				return c.Object
			}
		}
		return nil
	}
	return observe(r, objectTopic(key), look, (*manifest.Object).Equal)
}

// Status returns the status of a Flux object of the hub, once its controller has run.
func (r *Reader) Status(id manifest.ID) (Status, bool) {
	equal := func(old, now Status) bool {
		if r.opened.covers(id, old.Artifact, now.Artifact) {
			now.Artifact = old.Artifact
		}
		return old.Equal(now)
	}
	r.reads.name(Key{ID: id})
	status := observe(r, statusTopic(id), func() Status { return r.store.statuses[id] }, equal)
	return status, status.State != ""
}

// AllGroups asks [Reader.Kinds] for the types of every group.
const AllGroups = "*"

// Kinds returns the types in an API group of which the store holds an object, sorted.
func (r *Reader) Kinds(group string) []Type {
	asked := typesIn(r.target, group)
	return observe(r, asked.topic(), func() []Type {
		var found []Type
		for other, types := range r.store.types {
			if other != asked && (group != AllGroups || other.target != r.target) {
				continue
			}
			for kind, owners := range types {
				hidden := r.hideOwn && owners[r.unit] > 0 && (r.store.before == nil || r.store.before.types[other][kind][r.unit] == 0)
				if len(owners) > 1 || len(owners) == 1 && !hidden {
					found = append(found, kind)
				}
			}
		}
		slices.SortFunc(found, func(a, b Type) int {
			return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Kind, b.Kind))
		})
		return found
	}, slices.Equal)
}
