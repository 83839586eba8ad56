package pin

import (
	"cmp"
	"slices"

	"flate/internal/fetch"
)

// A State says what a command did with one reference.
type State string

// The states.
const (
	Added     State = "added"
	Moved     State = "moved"
	Removed   State = "removed"
	Unchanged State = "unchanged"
	Held      State = "held"
	Released  State = "released"
	// Reused keeps its pin, and is followed by other objects than before.
	Reused State = "reused"
)

// A Change is the account of one reference.
type Change struct {
	State     State           `json:"state"`
	Reference fetch.Reference `json:"reference"`
	UsedBy    []string        `json:"usedBy"`
	// Revision is the pin, and Was the one before this command if that differs.
	Revision string `json:"revision,omitempty"`
	Was      string `json:"was,omitempty"`
	HeldBy   string `json:"heldBy,omitempty"`
}

// Names returns the objects that use the reference, each once, without their clusters.
func (c Change) Names() []string {
	names := make([]string, len(c.UsedBy))
	for i, user := range c.UsedBy {
		id := parseUser(user).ID
		names[i] = id.Kind + "/" + id.NamespacedName()
	}
	return slices.Compact(names)
}

// changes compares two locks, and adds what is held outside them. It is sorted by reference.
func changes(before, after *Lock, foreign []Use) []Change {
	old := map[fetch.Reference]Entry{}
	for _, entry := range before.Entries {
		old[entry.Reference] = entry
	}
	var all []Change
	for _, entry := range after.Entries {
		was, existed := old[entry.Reference]
		delete(old, entry.Reference)
		change := Change{
			State: Unchanged, Reference: entry.Reference, UsedBy: entry.UsedBy, Revision: describe(entry.Pin.Resolution),
		}
		if existed && describe(was.Pin.Resolution) != change.Revision {
			change.Was = describe(was.Pin.Resolution)
		}
		switch {
		case entry.Hold != nil:
			change.State, change.HeldBy = Held, entry.Hold.By
		case !existed:
			change.State = Added
		case was.Hold != nil:
			change.State = Released
		case change.Was != "":
			change.State = Moved
		case !slices.Equal(was.UsedBy, entry.UsedBy):
			change.State = Reused
		case !slices.ContainsFunc(entry.UsedBy, func(user string) bool { return !isHeld(foreign, user) }):
			continue // Its holder's line speaks for it.
		}
		all = append(all, change)
	}
	for _, entry := range old {
		all = append(all, Change{
			State: Removed, Reference: entry.Reference, UsedBy: entry.UsedBy, Was: describe(entry.Pin.Resolution),
		})
	}
	for _, use := range foreign {
		all = append(all, Change{
			State: Held, Reference: use.Reference, UsedBy: []string{use.User.String()},
			Revision: describe(use.Resolution), HeldBy: use.Holder,
		})
	}
	slices.SortFunc(all, func(a, b Change) int {
		return cmp.Or(a.Reference.Compare(b.Reference), slices.Compare(a.UsedBy, b.UsedBy))
	})
	return all
}
