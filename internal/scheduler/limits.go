package scheduler

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"flate/internal/manifest"
	"flate/internal/store"
	"flate/internal/trouble"
)

// Limits stop a tree that grows without end.
type Limits struct {
	// Depth bounds the chain of owners above an object.
	Depth int
	// Units and Objects bound the Flux objects, and all objects, of one cluster.
	Units, Objects int
	// Bytes bounds all that the owners of one cluster emit, as JSON.
	Bytes int
}

// DefaultLimits lie well above real repositories.
var DefaultLimits = Limits{Depth: 50, Units: 20_000, Objects: 100_000, Bytes: 256 << 20}

// The reasons of the failures that the scheduler itself finds.
const (
	ReasonNeverSettles = "NeverSettles"
	ReasonTooDeep      = "EmissionTooDeep"
)

const (
	// mostRepeats is how often a unit may return to one outcome.
	mostRepeats = 8
	// mostChanges, plus the number of units, is how often its outcome may change at all.
	mostChanges = 100
)

// history counts the commits of one ID that changed the store. It outlives the
// unit, which a loop may retract and emit again.
type history struct {
	changes, repeats int
	seed             maphash.Seed
	seen             map[uint64]int
}

func (s *scheduler) historyOf(id manifest.ID) *history {
	if s.history[id] == nil {
		s.history[id] = &history{}
	}
	return s.history[id]
}

func (h *history) record(outcome Outcome) {
	if h.changes++; h.changes <= mostRepeats { // most units never get further
		return
	}
	if h.seen == nil {
		h.seed, h.seen = maphash.MakeSeed(), map[uint64]int{}
	}
	sum := maphash.String(h.seed, string(outcome.Status.State)+outcome.Status.Message)
	for _, child := range outcome.Children {
		sum = sum*31 + maphash.String(h.seed, child.JSON())
	}
	h.seen[sum]++
	h.repeats = max(h.repeats, h.seen[sum])
}

// withinLimits returns outcome, or a failure in its place.
func (s *scheduler) withinLimits(u *unit, outcome Outcome) Outcome {
	if u.depth > s.Limits.Depth && len(outcome.Children) > 0 {
		return Stop(store.Fail(ReasonTooDeep,
			"the tree grows without end: it passes the limit of %d owners above an object, at %s", s.Limits.Depth, u.lineage()).
			At("", "one of these renders a copy of itself under a new name"))
	}
	h := s.historyOf(u.id)
	if h.repeats <= mostRepeats && h.changes <= mostChanges+len(s.units) {
		return outcome
	}
	loop := s.loopBehind(u)
	if !slices.Contains(loop, u.id) && h.changes <= 2*(mostChanges+len(s.units)) {
		return outcome // it only follows a loop, which will be stopped
	}
	u.frozen = true
	return Stop(store.Fail(ReasonNeverSettles,
		"the tree never settles: each render changes what the next one reads: %s", chain(loop)).
		At("", "let no object render the variables, values or inputs that decide what it renders"))
}

// loopBehind follows who woke whom back from u, and returns the loop that it ends in.
func (s *scheduler) loopBehind(u *unit) []manifest.ID {
	var path []manifest.ID
	for ; u != nil; u = s.units[u.wokenBy] {
		if start := slices.Index(path, u.id); start >= 0 {
			path = append(path[start:], u.id)
			break
		}
		path = append(path, u.id)
	}
	slices.Reverse(path)
	return path
}

// checkSize fails the run once the cluster is past a limit.
func (s *scheduler) checkSize(u *unit) error {
	var passed string
	switch {
	case len(s.units) > s.Limits.Units:
		passed = fmt.Sprintf("%d Flux objects", s.Limits.Units)
	case s.store.Len() > s.Limits.Objects:
		passed = fmt.Sprintf("%d objects", s.Limits.Objects)
	case s.store.Size() > s.Limits.Bytes:
		passed = fmt.Sprintf("%d MiB of objects", s.Limits.Bytes>>20)
	default:
		return nil
	}
	return trouble.Errorf("the tree passes the limit of %s in one cluster, at %s", passed, u.lineage())
}

// lineage names the last few owners above u.
func (u *unit) lineage() string {
	const shown = 4
	var path []manifest.ID
	for ; !u.id.IsZero() && len(path) < shown; u = u.parent {
		path = append(path, u.id)
	}
	slices.Reverse(path)
	return chain(path)
}

// chain joins IDs with arrows, and names their kinds only if those differ.
func chain(ids []manifest.ID) string {
	mixed := slices.ContainsFunc(ids, func(id manifest.ID) bool { return id.Kind != ids[0].Kind })
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = id.NamespacedName()
		if mixed {
			names[i] = id.String()
		}
	}
	return strings.Join(names, " -> ")
}
