package diff

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/manifest"
	"flate/internal/simulate"
)

// Counts says how many objects differ.
type Counts struct {
	Added   int `json:"added"`
	Changed int `json:"changed"`
	Removed int `json:"removed"`
}

func count(changes []Change) Counts {
	n := map[Type]int{}
	for _, c := range changes {
		n[c.Type]++
	}
	return Counts{n[Added], n[Changed], n[Removed]}
}

func (c Counts) String() string {
	var parts []string
	for i, n := range []int{c.Added, c.Changed, c.Removed} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []Type{Added, Changed, Removed}[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// An Owner holds the changes of one owner.
type Owner struct {
	Owner manifest.ID `json:"owner"`
	Counts
	Changes []Change `json:"-"`
}

// byOwner groups changes, which are sorted.
func byOwner(changes []Change) []Owner {
	all := []Owner{}
	for rest := changes; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(c Change) bool { return c.Owner != rest[0].Owner })
		if n < 0 {
			n = len(rest)
		}
		all, rest = append(all, Owner{rest[0].Owner, count(rest[:n]), rest[:n]}), rest[n:]
	}
	return all
}

// A Plan counts the effects.
type Plan struct {
	Create   int `json:"create"`
	Update   int `json:"update"`
	Recreate int `json:"recreate"`
	Delete   int `json:"delete"`
	Orphan   int `json:"orphan"`
}

func (p Plan) String() string {
	const format = "%d to create, %d to update, %d to recreate, %d to delete, %d to orphan"
	return fmt.Sprintf(format, p.Create, p.Update, p.Recreate, p.Delete, p.Orphan)
}

// Count sets the totals of a review from its lists.
func (r *Review) Count() {
	r.Summary, r.Owners = count(r.Changes), byOwner(r.Changes)
	n := map[simulate.EffectType]int{}
	for _, e := range r.Effects {
		n[e.Effect]++
	}
	r.Plan = Plan{n[simulate.Created], n[simulate.Updated], n[simulate.Recreated], n[simulate.Deleted], n[simulate.Orphaned]}
}
