package scheduler

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/store"
)

// A Result is the fixed point of one cluster. Nothing changes it any more.
type Result struct {
	Store *store.Store
	// Units is sorted by ID.
	Units []*Unit
	// Removals and Actions hold what has happened on the way, in its order.
	Removals []*Removal
	Actions  []Action

	byID map[manifest.ID]*Unit
	end  state
}

// A Unit is an object that has a controller, and what became of it.
type Unit struct {
	ID manifest.ID
	// Object is the version that was reconciled.
	Object *manifest.Object
	// Parent applied it, and is zero for a root.
	Parent manifest.ID
	Status store.Status
	// Children holds what it has applied to Target, in order.
	Children []*manifest.Object
	Target   string
	// Complete tells that Children is all that it applies, so that Flux prunes the rest.
	Complete bool
	// Applies marks a kind that applies objects: one that has a [Binding.Finalize].
	Applies  bool
	Skipped  []Skip
	Warnings []diag.Diagnostic
	Detail   Detail
	// Reads names the objects whose content or status decided its outcome, absent ones too.
	Reads []manifest.ID
	// Blocks names the units that are held back by this one, directly or not.
	// It is set only on a cause: see [Result.Causes].
	Blocks []manifest.ID
	// Late names the objects that it misses, and that a unit which waits for it would apply.
	Late []manifest.ID
	// Spent is the time that its controller took, over all runs.
	Spent time.Duration
	// Recalled tells that its outcome is that of an earlier run: see [Memory].
	Recalled bool

	cause   bool
	awaited []awaited
}

// With returns a result like r that has other units, and another store.
func (r *Result) With(units []*Unit, cluster *store.Store) *Result {
	other := *r
	other.Store, other.byID = cluster, make(map[manifest.ID]*Unit, len(units))
	other.Units = slices.SortedFunc(slices.Values(units), func(a, b *Unit) int { return a.ID.Compare(b.ID) })
	for _, u := range units {
		other.byID[u.ID] = u
	}
	return &other
}

// Unit returns the unit of id, or nil.
func (r *Result) Unit(id manifest.ID) *Unit { return r.byID[id] }

// Causes returns the units that are not ready for a reason of their own, rather
// than because another is not. Of a cycle it returns the first member.
func (r *Result) Causes() []*Unit {
	return slices.DeleteFunc(slices.Clone(r.Units), func(u *Unit) bool { return !u.cause })
}

// Owners returns the chain of owners above id, from the root down.
func (r *Result) Owners(id manifest.ID) []manifest.ID {
	var owners []manifest.ID
	for u := r.byID[id]; u != nil && !u.Parent.IsZero() && !slices.Contains(owners, u.Parent); u = r.byID[u.Parent] {
		owners = append(owners, u.Parent)
	}
	slices.Reverse(owners)
	return owners
}

func (s *scheduler) result(ctx context.Context) *Result {
	r := &Result{
		Store: s.store, Removals: s.removals, Actions: s.actions, end: s.state,
		byID: make(map[manifest.ID]*Unit, len(s.units)),
	}
	for _, id := range slices.SortedFunc(maps.Keys(s.units), manifest.ID.Compare) {
		u, claims := s.units[id], s.store.Claims(store.Key{ID: id})
		final := &Unit{
			ID: id, Object: claims[0].Object, Status: u.committed.Status,
			Children: slices.DeleteFunc(s.emitter.Output(id), isRecord), Target: u.committed.Target,
			Warnings: attributed(u.committed.Warnings, id, diag.Warning, ""),
			Detail:   u.committed.Detail, Reads: u.reads(), Spent: u.spent, Recalled: u.recalled,
			Complete: u.committed.complete(), Applies: u.binding.applies(), Skipped: u.committed.Skipped,
		}
		// A seed is a root even if something applies it again.
		if !slices.ContainsFunc(claims, func(c store.Claim) bool { return c.Owner.IsZero() }) {
			if i := slices.IndexFunc(claims, func(c store.Claim) bool { return c.Owner != id }); i >= 0 {
				final.Parent = claims[i].Owner
			}
		}
		r.Units, r.byID[id] = append(r.Units, final), final
	}
	r.findMakers(ctx)
	r.explain()
	return r
}

func (u *unit) reads() []manifest.ID {
	var ids []manifest.ID
	for _, st := range u.steps {
		ids = append(ids, st.reads.IDs()...)
	}
	slices.SortFunc(ids, manifest.ID.Compare)
	return slices.Compact(ids)
}

// attributed returns copies of diagnostics with the fields that controllers leave out.
func attributed(diagnostics []diag.Diagnostic, unit manifest.ID, severity diag.Severity, code string) []diag.Diagnostic {
	diagnostics = slices.Clone(diagnostics)
	for i := range diagnostics {
		d := &diagnostics[i]
		d.Unit, d.Severity, d.Code = unit, severity, cmp.Or(d.Code, code)
	}
	return diagnostics
}

// isRecord reports whether an object is of no use but to the controller that keeps it.
func isRecord(o *manifest.Object) bool { return o.Record != nil }
