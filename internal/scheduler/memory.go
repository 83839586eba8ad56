package scheduler

import (
	"slices"

	"flate/internal/manifest"
	"flate/internal/store"
)

// A Memory carries reconciliations from one first install of a cluster to the next. A run that has one
// takes the same steps as any other, but does not reconcile a unit again whose object and reads are what they were.
//
// Its owner sees to it that the controllers and the seeds stay the same, and tells it of edited files.
// It serves one run at a time. The zero value is ready, and a nil Memory remembers nothing.
type Memory struct {
	units map[manifest.ID][]*memento
	runs  int
}

// A memento is one reconciliation that was committed.
type memento struct {
	object *manifest.Object
	step
	// run is the last that had a use for it.
	run int
}

// patience is how many units of a run may turn out to need a worker before workers run ahead again. Until then a unit
// waits for its turn, when it is sure to meet the state that its memento is of.
const patience = 8

// Forget drops the reconciliations that have read any of some files of the work tree.
func (m *Memory) Forget(files []string) {
	m.drop(func(old *memento) bool { return slices.ContainsFunc(files, old.reads.Opened) })
}

func (m *Memory) drop(gone func(*memento) bool) {
	for id, all := range m.units {
		if kept := slices.DeleteFunc(all, gone); len(kept) == 0 {
			delete(m.units, id)
		} else if len(kept) < len(all) {
			m.units[id] = kept
		}
	}
}

// end closes a run. What a failure has kept it from using is held for one more, since a typing error is soon mended.
func (m *Memory) end(settled bool) {
	if m == nil {
		return
	}
	m.drop(func(old *memento) bool {
		old.reads.Bind(nil)
		return settled && old.run < m.runs-1
	})
	if settled {
		m.runs++
	}
}

func (m *Memory) knows(u *unit) bool {
	return m != nil && slices.ContainsFunc(m.units[u.id], func(old *memento) bool { return old.object.Equal(u.object) })
}

// recall returns a reconciliation of the unit's object that would come out the same now, or nil.
func (m *Memory) recall(u *unit, cluster *store.Store) *memento {
	for _, old := range m.units[u.id] {
		if !old.object.Equal(u.object) {
			continue
		}
		old.reads.Bind(cluster)
		if old.reads.Hold() {
			old.run = m.runs
			return old
		}
	}
	return nil
}

// keep remembers what a unit is about to commit, unless that rests on more than its reads: on a host that
// did not answer, or on a directory.
func (m *Memory) keep(u *unit) {
	status := u.latest.Status
	if m == nil || u.recalled || u.resting || status.Unreachable || status.Artifact != nil && !status.Artifact.Immutable {
		return
	}
	reads := make([]*store.Reads, len(u.steps))
	for i, st := range u.steps {
		reads[i] = st.reads
	}
	if m.units == nil {
		m.units = map[manifest.ID][]*memento{}
	}
	m.units[u.id] = append(m.units[u.id], &memento{u.object, step{store.Join(reads), u.latest}, m.runs})
}

// mostTries is how often a unit runs ahead of its turn. One that is outdated by each commit, as a list of all
// Deployments is, then waits.
const mostTries = 2

// spare reports whether a unit needs no worker now: it is remembered, or it waits for its turn.
func (s *scheduler) spare(u *unit) bool {
	known := s.Memory.knows(u)
	if s.queue.Front() != u.place && (u.tries >= mostTries || known && s.misses < patience) {
		u.phase = deferred
		return true
	}
	if !known {
		return false
	}
	if old := s.Memory.recall(u, s.store); old != nil {
		u.phase, u.recalled, u.steps, u.latest = done, true, []step{old.step}, old.outcome
		s.subscribe(u)
		return true
	}
	s.misses++
	for place := s.queue.Front(); place != nil && s.misses == patience; place = place.Next() {
		if waiting, _ := place.Value.(*unit); waiting.phase == deferred {
			s.requestRun(waiting)
		}
	}
	return false
}
