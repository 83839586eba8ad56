package simulate

import (
	"reflect"
	"slices"
	"sync"

	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/manifest"
	"flate/internal/scheduler"
)

// A Memory lets the runs of one workspace skip the reconciliations that an earlier one has made. Its owner
// tells it of every edit of the work tree, and makes a new one when files come or go or the [Shared] is renewed.
// It serves one [Run] or [Merge] at a time. The zero value is ready.
type Memory struct {
	mu    sync.Mutex
	kept  []*recollection
	round int
}

// A recollection holds the reconciliations that were made on one premise.
type recollection struct {
	premise
	scheduler.Memory
	round int
}

// A premise is all that the controllers of an attempt know without reading the store or a file.
type premise struct {
	// objects holds those of the settings, and the seeds, with a nil after each list.
	objects []*manifest.Object
	plain   plainPremise
}

type plainPremise struct {
	cluster, checkout, within string
	settings                  Settings
	facts                     facts.Facts
	pins                      fetch.Answers
	running, dormant, preview bool
}

func (r *run) premise(f facts.Facts, from start) premise {
	p := premise{plain: plainPremise{
		cluster: r.entry.Dir, checkout: r.checkout.Revision(), within: from.within, settings: r.Settings, facts: f, pins: r.pins,
		running: r.running, dormant: r.dormant, preview: r.preview,
	}}
	for _, list := range [][]*manifest.Object{r.State, r.StandIns, r.Policies, r.assumed, {from.source, from.root}} {
		p.objects = append(append(p.objects, list...), nil)
	}
	s := &p.plain.settings
	s.State, s.StandIns, s.Policies = nil, nil, nil
	s.Catalogues, s.Kyverno = nil, nil // They are asked afterwards.
	return p
}

func (p premise) equal(other premise) bool {
	return p.plain.cluster == other.plain.cluster && reflect.DeepEqual(p.plain, other.plain) &&
		slices.EqualFunc(p.objects, other.objects, (*manifest.Object).Equal)
}

// recollect returns the reconciliations of an attempt, or nil if it cannot have any.
func (r *run) recollect(f facts.Facts, from start) *scheduler.Memory {
	m := r.memory
	if m == nil {
		return nil
	}
	p := r.premise(f, from)
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(m.kept, func(old *recollection) bool { return old.equal(p) })
	if i < 0 {
		i, m.kept = len(m.kept), append(m.kept, &recollection{premise: p})
	}
	m.kept[i].round = m.round
	return &m.kept[i].Memory
}

// Next prepares for a run, before which some files of the work tree were edited.
// It drops the premises that the last few have had no use for.
func (m *Memory) Next(edited []string) {
	const patience = 3 // as many as a caller has ways to ask: build, test and diff
	m.round++
	m.kept = slices.DeleteFunc(m.kept, func(old *recollection) bool { return old.round < m.round-patience })
	for _, old := range m.kept {
		old.Forget(edited)
	}
}
