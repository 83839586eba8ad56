package scheduler

import (
	"context"
	"slices"
	"sync"

	"github.com/dominikbraun/graph"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/store"
)

// An awaited object is one that a unit misses, and that a failed unit would apply.
type awaited struct{ id, maker manifest.ID }

// findMakers has a unit that misses an object wait instead for the failed unit that would apply it.
func (r *Result) findMakers(ctx context.Context) {
	makers := sync.OnceValue(func() map[manifest.ID]manifest.ID {
		makers := map[manifest.ID]manifest.ID{}
		for _, u := range r.Units {
			if planner, ok := u.Detail.(Planner); ok && u.Status.Failed() && !u.Complete && u.Target == "" {
				for _, id := range planner.Plan(ctx) {
					makers[id] = u.ID
				}
			}
		}
		return makers
	})
	for _, u := range r.Units {
		for _, id := range r.Absent(u) {
			if maker, found := makers()[id]; found && maker != u.ID {
				u.Status.WaitsFor = slices.Clone(u.Status.WaitsFor)
				u.Status.WaitsFor[slices.Index(u.Status.WaitsFor, id)] = maker
				u.awaited = append(u.awaited, awaited{id, maker})
			}
		}
	}
}

// explain sorts the units that are still parked into causes and their victims,
// by the graph of who waits for whom.
func (r *Result) explain() {
	// Vertices are positions in Units plus one: a zero key breaks the search for components.
	waits, vertex := graph.New(graph.IntHash, graph.Directed()), map[manifest.ID]int{}
	for i, u := range r.Units {
		if u.Status.Failed() || u.Status.State == store.Unknown {
			vertex[u.ID], u.cause = i+1, true
			_ = waits.AddVertex(i + 1) // each is added once
		}
	}
	waitedForBy := map[manifest.ID][]*Unit{}
	for _, u := range r.Units {
		for _, id := range u.Status.WaitsFor {
			// A failure is not explained by something that is merely unknown.
			if vertex[u.ID] > 0 && vertex[id] > 0 && (!u.Status.Failed() || r.byID[id].Status.Failed()) {
				_ = waits.AddEdge(vertex[u.ID], vertex[id]) // an edge twice is no fault
				u.cause, waitedForBy[id] = false, append(waitedForBy[id], u)
			}
		}
	}
	r.mergeAbsent(waitedForBy)
	components, _ := graph.StronglyConnectedComponents(waits) // fails only for an undirected graph
	for _, component := range components {
		r.nameCycle(component)
	}
	for _, u := range r.Units {
		if u.Status.Failed() || u.Status.State == store.Unknown {
			u.fillCauses()
		}
		if u.cause {
			u.Blocks = victims(u, waitedForBy)
		}
	}
}

// mergeAbsent keeps one cause for each absent object, however many units miss it.
func (r *Result) mergeAbsent(waitedForBy map[manifest.ID][]*Unit) {
	first := map[manifest.ID]*Unit{}
	for _, u := range r.Units {
		absent := r.Absent(u)
		if !u.cause || len(absent) == 0 {
			continue
		}
		if !slices.ContainsFunc(absent, func(id manifest.ID) bool { return first[id] == nil }) {
			u.cause, waitedForBy[first[absent[0]].ID] = false, append(waitedForBy[first[absent[0]].ID], u)
		}
		for _, id := range absent {
			if first[id] == nil {
				first[id] = u
			}
		}
	}
}

// Absent returns the objects that a pending unit waits for and that do not exist.
func (r *Result) Absent(u *Unit) []manifest.ID {
	if u.Status.State != store.Pending || u.Target != "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(u.Status.WaitsFor), func(id manifest.ID) bool {
		return len(r.Store.Claims(store.Key{ID: id})) > 0
	})
}

// nameCycle makes the first member of a component the cause, if the component is a cycle.
func (r *Result) nameCycle(component []int) {
	members := map[manifest.ID]bool{}
	for _, v := range component {
		members[r.Units[v-1].ID] = true
	}
	for id := range members {
		u := r.byID[id]
		for _, a := range u.awaited {
			if members[a.maker] {
				u.Late = append(u.Late, a.id)
			}
		}
	}
	first := r.Units[slices.Min(component)-1]
	// A search by breadth in the order of WaitsFor gives the same shortest cycle every time.
	seen := map[manifest.ID]bool{}
	for paths := [][]manifest.ID{{first.ID}}; len(paths) > 0; paths = paths[1:] {
		path := paths[0]
		for _, next := range r.byID[path[len(path)-1]].Status.WaitsFor {
			if next == first.ID {
				cause := diag.Diagnostic{
					Message: "dependency cycle: " + chain(append(path, next)),
					Hint:    "each waits for the next, by dependsOn, wait, healthChecks or for an object that it applies; remove one of these links",
				}
				if len(first.Status.Causes) > 0 {
					cause.Field = first.Status.Causes[0].Field
				}
				first.cause, first.Status.Causes = true, []diag.Diagnostic{cause}
				first.Status.Message += "; " + cause.Message
				return
			}
			if members[next] && !seen[next] {
				seen[next], paths = true, append(paths, append(slices.Clip(path), next))
			}
		}
	}
}

func (u *Unit) fillCauses() {
	causes, severity := u.Status.Causes, diag.Error
	if len(causes) == 0 {
		causes = []diag.Diagnostic{{Message: u.Status.Message}}
	}
	if u.Status.State == store.Unknown && !u.Status.Unreachable {
		severity = diag.Warning
	}
	u.Status.Causes = attributed(causes, u.ID, severity, u.Status.Reason)
}

func victims(cause *Unit, waitedForBy map[manifest.ID][]*Unit) []manifest.ID {
	seen := map[manifest.ID]bool{cause.ID: true}
	var found []manifest.ID
	for todo := []*Unit{cause}; len(todo) > 0; todo = todo[1:] {
		for _, u := range waitedForBy[todo[0].ID] {
			if !seen[u.ID] {
				seen[u.ID], found, todo = true, append(found, u.ID), append(todo, u)
			}
		}
	}
	slices.SortFunc(found, manifest.ID.Compare)
	return found
}
