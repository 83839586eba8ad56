// Package store is the simulated cluster: objects, their owners and their
// status. Controllers see it through a [Reader], which records what they read;
// every write returns the [Topic]s whose readers may have to run again.
package store

import (
	"cmp"
	"slices"
	"sync"

	"flate/internal/manifest"
)

// Key identifies an object among the hub and the clusters that it applies to.
type Key struct {
	// Target names a cluster reached through spec.kubeConfig. The hub's name is empty.
	Target string
	ID     manifest.ID
}

// Compare orders keys by target and ID.
func (k Key) Compare(other Key) int {
	if k.Target != other.Target {
		return cmp.Compare(k.Target, other.Target)
	}
	return k.ID.Compare(other.ID)
}

// A Claim is one owner's version of an object. What exists before Flux starts has the zero Owner, and so has an orphan.
type Claim struct {
	Owner  manifest.ID
	Object *manifest.Object
	// Round is that in which the owner first applied this content.
	Round int
}

// A Store is safe for one writer and many readers.
type Store struct {
	mu sync.RWMutex
	// claims holds every version of an object, the one that readers see first.
	claims   map[Key][]Claim
	statuses map[manifest.ID]Status
	// written holds the keys that were written in each list, in their order. So it has those of all its members.
	written map[list][]Key
	// types counts, for each group and type in it, the objects of each owner.
	types map[list]map[Type]map[manifest.ID]int
	size  int

	// before is the store at the end of the round before, or nil in the first.
	before  *Store
	history History
	round   int
}

// Type is a kind at one API version.
type Type struct{ APIVersion, Kind string }

// New returns an empty cluster.
func New() *Store {
	return &Store{
		claims:   map[Key][]Claim{},
		statuses: map[manifest.ID]Status{},
		written:  map[list][]Key{},
		types:    map[list]map[Type]map[manifest.ID]int{},
	}
}

// Put records owner's version of the object at key; a nil object withdraws it.
// Putting the same bytes again changes no topic, but still records the owner.
func (s *Store) Put(key Key, owner manifest.ID, object *manifest.Object) []Topic {
	claim := Claim{owner, object, s.round}
	if old, had := claimOf(s.earlier(key), owner); had && object != nil && old.Object.Equal(object) {
		claim.Round = old.Round
	}
	return s.put(key, claim)
}

func (s *Store) put(key Key, claim Claim) []Topic {
	owner, object := claim.Owner, claim.Object
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.claims[key]
	after := slices.Clone(before)
	var previous *manifest.Object
	if i := slices.IndexFunc(after, func(c Claim) bool { return c.Owner == owner }); i >= 0 {
		previous, after = before[i].Object, slices.Delete(after, i, i+1)
	}
	if object != nil {
		after = append(after, claim)
		slices.SortFunc(after, func(a, b Claim) int { return precedence(key.ID, a, b) })
	}
	s.claims[key] = after
	if len(after) == 0 {
		delete(s.claims, key)
	}
	if previous.Equal(object) {
		return nil
	}
	s.size += sizeOf(object) - sizeOf(previous)
	changed := append(make([]Topic, 0, 4), objectTopic(key))
	for _, l := range listsOf(key, previous, object) {
		s.written[l], changed = append(s.written[l], key), append(changed, l.topic())
	}
	if added, removed := s.count(key, owner, object, 1), s.count(key, owner, previous, -1); added || removed {
		changed = append(changed, typesIn(key.Target, key.ID.Group).topic(), typesIn(key.Target, AllGroups).topic())
	}
	return changed
}

// precedence orders the versions of one object. A Kustomization that renders
// itself settles on the spec that it rendered (emit-root-includes-itself).
func precedence(id manifest.ID, a, b Claim) int {
	foreign := func(c Claim) int {
		if c.Owner == id {
			return 0
		}
		return 1
	}
	return cmp.Or(
		cmp.Compare(a.Object.Role, b.Object.Role), cmp.Compare(foreign(a), foreign(b)),
		cmp.Compare(b.Round, a.Round), a.Owner.Compare(b.Owner),
	)
}

// count adds to the number of objects of a type that owner has, and reports
// whether this was its first or its last.
func (s *Store) count(key Key, owner manifest.ID, object *manifest.Object, delta int) bool {
	if object == nil || object.Role == manifest.Promised || object.Record != nil {
		return false
	}
	group, kind := typesIn(key.Target, key.ID.Group), Type{object.APIVersion, key.ID.Kind}
	owners := s.types[group][kind]
	if owners == nil {
		if s.types[group] == nil {
			s.types[group] = map[Type]map[manifest.ID]int{}
		}
		owners = map[manifest.ID]int{}
		s.types[group][kind] = owners
	}
	before := owners[owner]
	if before+delta == 0 {
		delete(owners, owner)
		return true
	}
	owners[owner] = before + delta
	return before == 0
}

// SetStatus records the status of an object of the hub; the zero Status removes it.
func (s *Store) SetStatus(id manifest.ID, status Status) []Topic {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.statuses[id]
	s.statuses[id] = status
	if status.State == "" {
		delete(s.statuses, id)
	}
	if before.Equal(status) {
		return nil
	}
	return []Topic{statusTopic(id)}
}

// Claims returns every version of an object, the one that readers see first.
// The slice is shared.
func (s *Store) Claims(key Key) []Claim {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.claims[key]
}

// Keys returns the keys of all objects, sorted by target and ID.
func (s *Store) Keys() []Key {
	s.mu.RLock()
	defer s.mu.RUnlock()
	keys := make([]Key, 0, len(s.claims))
	for key := range s.claims {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, Key.Compare)
	return keys
}

// Objects returns those of a target as readers see them, in no order.
func (s *Store) Objects(target string) []*manifest.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	objects := make([]*manifest.Object, 0, len(s.claims))
	for key, claims := range s.claims {
		if key.Target == target {
			objects = append(objects, claims[0].Object)
		}
	}
	return objects
}

// Len returns the number of objects.
func (s *Store) Len() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.claims)
}

// Size returns the bytes of JSON in all versions of all objects.
func (s *Store) Size() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.size
}

func sizeOf(object *manifest.Object) int {
	if object == nil {
		return 0
	}
	return len(object.JSON())
}

// Rewrite returns a store in which each claim is what change makes of it. It has no statuses or records.
// s must not change any more.
func (s *Store) Rewrite(change func(Key, Claim) (Key, Claim)) *Store {
	rewritten := s.Clone()
	type move struct {
		key Key
		Claim
	}
	var moves []move
	for key, claims := range s.claims {
		for _, claim := range claims {
			newKey, changed := change(key, claim)
			changed.Round = claim.Round
			if claim.Object.Record == nil && newKey == key && changed == claim {
				continue
			}
			rewritten.put(key, Claim{Owner: claim.Owner})
			if claim.Object.Record == nil {
				moves = append(moves, move{newKey, changed})
			}
		}
	}
	for _, m := range moves {
		rewritten.put(m.key, m.Claim)
	}
	return rewritten
}
