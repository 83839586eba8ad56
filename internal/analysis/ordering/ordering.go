// Package ordering knows what a fresh cluster does before what: an owner applies
// its children, and dependsOn, wait and healthChecks hold things back. Make a
// [Graph] with [New].
package ordering

import (
	"cmp"
	"slices"

	"flate/internal/manifest"
	"flate/internal/scheduler"
)

// A Graph orders the units of one cluster. It belongs to one goroutine.
type Graph struct {
	result *scheduler.Result
	ranks  map[event]int
	// follows tells, for each unit that was asked about, which of the events that were looked at come after it.
	follows map[manifest.ID]map[event]bool
}

// An event is a unit's having applied its objects or, later, its being ready.
type event struct {
	id    manifest.ID
	ready bool
}

// New returns the graph of a result.
func New(result *scheduler.Result) *Graph {
	return &Graph{result: result, ranks: map[event]int{}, follows: map[manifest.ID]map[event]bool{}}
}

// DependsOn returns the objects that a unit's dependsOn names, whether they exist or not.
func DependsOn(u *scheduler.Unit) (ids []manifest.ID) {
	for _, ref := range manifest.Field[[]any](u.Object.Content(), "spec", "dependsOn") {
		if u.ID.Is(manifest.ResourceSet) {
			ids = append(ids, reference(ref, ""))
		} else {
			ids = append(ids, u.ID.GroupKind().Named(cmp.Or(manifest.Field[string](ref, "namespace"), u.ID.Namespace),
				manifest.Field[string](ref, "name")))
		}
	}
	return ids
}

func reference(ref any, namespace string) manifest.ID {
	fields := manifest.Strings(ref)
	return manifest.KindOf(fields["apiVersion"], fields["kind"]).Named(cmp.Or(fields["namespace"], namespace), fields["name"])
}

// Source returns the source that a unit's spec names, or the zero ID.
func Source(u *scheduler.Unit) manifest.ID {
	for _, path := range [][]string{{"spec", "sourceRef"}, {"spec", "chartRef"}, {"spec", "chart", "spec", "sourceRef"}} {
		if ref := manifest.Field[map[string]any](u.Object.Content(), path...); ref != nil && u.ID.Group != "" {
			id := reference(ref, u.ID.Namespace)
			id.Group = manifest.SourceGroup
			return id
		}
	}
	return manifest.ID{}
}

// awaited returns the objects that must be ready before a unit that has applied is.
func awaited(u *scheduler.Unit) (ids []manifest.ID) {
	if u.Target != "" {
		return nil // it waits for objects of another cluster
	}
	spec := u.Object.Content()["spec"]
	waits := manifest.Field[bool](spec, "wait")
	if u.ID.Is(manifest.HelmRelease) {
		waits = !manifest.Field[bool](spec, "install", "disableWait")
	} else if !u.ID.Is(manifest.Kustomization) && !u.ID.Is(manifest.ResourceSet) {
		waits = true // an operator's resource is ready when what it leads to is
	}
	if !waits {
		for _, check := range manifest.Field[[]any](spec, "healthChecks") {
			ids = append(ids, reference(check, ""))
		}
		return ids
	}
	for _, child := range u.Children {
		ids = append(ids, child.ID)
	}
	return ids
}

// before returns the events that directly precede one.
func (g *Graph) before(e event) (events []event) {
	u := g.result.Unit(e.id)
	needs := awaited(u)
	if e.ready {
		events = append(events, event{id: e.id})
	} else {
		needs = append(DependsOn(u), Source(u))
		if !u.Parent.IsZero() {
			events = append(events, event{id: u.Parent})
		}
	}
	for _, id := range needs {
		if id != e.id && g.result.Unit(id) != nil {
			events = append(events, event{id, true})
		}
	}
	return slices.DeleteFunc(events, func(e event) bool { return g.result.Unit(e.id) == nil })
}

// Precedes reports whether the unit first is sure to have applied its objects when the unit then starts.
func (g *Graph) Precedes(first, then manifest.ID) bool {
	if g.follows[first] == nil {
		g.follows[first] = map[event]bool{}
	}
	known := g.follows[first]
	var follows func(e event) bool
	follows = func(e event) bool {
		if _, seen := known[e]; !seen {
			known[e] = false // ends a cycle
			before := g.before(e)
			known[e] = slices.Contains(before, event{id: first}) || slices.ContainsFunc(before, follows)
		}
		return known[e]
	}
	return g.result.Unit(then) != nil && follows(event{id: then})
}

// Rank returns the length of the longest chain of units that apply before a
// unit can. Units of one rank can start together.
func (g *Graph) Rank(id manifest.ID) int { return g.rank(event{id: id}) }

func (g *Graph) rank(e event) int {
	rank, known := g.ranks[e]
	if known {
		return rank
	}
	g.ranks[e] = 0 // ends a cycle
	for _, earlier := range g.before(e) {
		after := g.rank(earlier)
		if !earlier.ready {
			after++
		}
		rank = max(rank, after)
	}
	g.ranks[e] = rank
	return rank
}
