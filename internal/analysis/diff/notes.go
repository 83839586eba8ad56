package diff

import (
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/store"
)

// The codes of notes.
const (
	NoteLeftBehind  = "left-behind"
	NoteRestart     = "restart"
	NoteRecreated   = "recreated"
	NoteDeleted     = "deleted"
	NoteMoved       = "moved"
	NoteRace        = "race"
	NoteNotApplied  = "not-applied"
	NoteNotCompared = "not-compared"
)

func (c *comparison) note(code string, f Finding) {
	f.Code = code
	c.review.Notes = append(c.review.Notes, f)
}

func (c *comparison) findNotes() {
	removed := map[store.Key]bool{}
	for _, p := range c.pairs {
		if p.before.exists() && (!p.after.exists() || p.renamed()) {
			removed[p.before.key()] = true
		}
	}
	for _, e := range c.effects {
		c.noteEffect(e, removed[e.Key])
	}
	c.findReloads()
	for _, u := range c.After.Units {
		c.noteUnapplied(u)
	}
	c.noteUndecided()
}

// noteEffect says what neither a danger nor the change of an object does. removed tells that it leaves the tree.
func (c *comparison) noteEffect(e simulate.Effect, removed bool) {
	switch {
	case e.Destroys() && (c.holdsData(e.Before) || c.reinstalled[e.Key]): // a danger says it
	case e.Type == simulate.Orphaned:
		c.note(NoteLeftBehind, c.about(e, c.fate(e), ""))
	case e.Type == simulate.Recreated && e.Race:
		c.note(NoteMoved, c.about(e, c.fate(e), c.rescue(e.Removal)))
	case e.Type == simulate.Recreated:
		c.note(NoteRecreated, c.about(e, c.fate(e), ""))
	case e.Type == simulate.Deleted && (e.Race || !removed):
		c.note(NoteDeleted, c.about(e, c.fate(e), c.rescue(e.Removal)))
	case e.Race:
		c.note(NoteRace, c.about(e,
			"could be "+string(e.Type)+" or not: it is a race, which the order of reconciliations decides", ""))
	case restarts(e):
		c.note(NoteRestart, c.about(e, "would restart", ""))
	}
}

// noteUnapplied names the edits that a controller passes over on purpose.
func (c *comparison) noteUnapplied(u *scheduler.Unit) {
	for _, skip := range u.Skipped {
		if c.Keep(u, skip.Object) {
			c.note(NoteNotApplied, c.finding(c.name(skip.Object), u, "would not be updated, because of "+skip.Setting, ""))
		}
	}
	for _, id := range u.Reads {
		chart := c.After.Unit(id)
		if chart == nil || !u.Applies || !c.Keep(u, nil) {
			continue
		}
		if i := slices.IndexFunc(chart.Warnings, func(d diag.Diagnostic) bool { return d.Code == diag.StaleChart }); i >= 0 {
			const message = "would not get the edits to its chart, whose version stays the same"
			c.note(NoteNotApplied, c.finding(c.unitName(u), nil, message, chart.Warnings[i].Hint))
		}
	}
}

// noteUndecided names the owners whose objects the review may be silent about.
func (c *comparison) noteUndecided() {
	causes := c.After.Causes()
	for _, u := range c.Is.Units {
		was := c.Was.Unit(u.ID)
		// What waited before too may well work in the running cluster.
		waited := slices.Contains(causes, c.After.Unit(u.ID)) && !c.After.Facts.Strict && was != nil && was.Status.Failed()
		switch {
		case !u.Applies || u.Complete || !c.Keep(u, nil) && !slices.ContainsFunc(u.Children, c.keeps(u)):
		case was != nil && was.Complete:
			c.notCompared(u, afterChange)
		case simulate.Undecided(u) && (u.Status.State == store.Unknown || waited):
			c.note(NoteNotCompared, c.finding(c.unitName(u), nil,
				"has the state unknown, so what the change does to its objects is not known",
				"flate test says what is missing"))
		}
	}
	for _, u := range c.Was.Units {
		is := c.Is.Unit(u.ID)
		if simulate.Undecided(u) && u.Status.State == store.Unknown &&
			(is == nil || is.Status.State != store.Unknown) && c.Keep(u, nil) {
			c.notCompared(u, inBaseline)
		}
	}
}

func (c *comparison) keeps(owner *scheduler.Unit) func(*manifest.Object) bool {
	return func(o *manifest.Object) bool { return o.Role.Printed() && c.Keep(owner, o) }
}

// The two sides of a comparison.
const (
	inBaseline  = "in the baseline"
	afterChange = "after the change"
)

func (c *comparison) notCompared(u *scheduler.Unit, where string) {
	if c.Against != "" {
		where = map[string]string{inBaseline: "in " + c.Against, afterChange: "in " + c.Name}[where]
	}
	message := "cannot be rendered " + where + ", which leaves objects uncompared"
	c.note(NoteNotCompared, c.finding(c.unitName(u), nil, message, ""))
}

// remark adds to a change what its edits do not say.
func (c *comparison) remark(p pair, change Change) Change {
	var remarks []string
	it := p.latest()
	if u := c.After.Unit(it.ID); u != nil && u.ID.IsFlux() && p.after.exists() && it.owner.Target == "" {
		change.State = u.Status.State
	}
	effect, holder, failed := c.effectOn[it.key()], c.heldBy(p), c.failedOwner(it.owner.ID)
	switch {
	case c.Against != "":
	case holder != nil:
		remarks = append(remarks, "held back while "+c.unitName(holder).String()+" is suspended")
	case effect.Type == "" && failed != nil:
		remarks = append(remarks, "not applied while "+c.unitName(failed).String()+" is not ready")
	case effect.Type == simulate.Deleted:
		change.State, remarks = Deleted, append(remarks, "pruned")
	case effect.Type == simulate.Recreated:
		remarks = append(remarks, "made anew")
	case !p.after.exists():
		remarks = append(remarks, "left behind")
	}
	if effect.Race {
		remarks = append(remarks, "a race")
	}
	if p.moved() {
		remarks = append(remarks, "moved from "+change.PreviousOwner.String())
	} else if len(change.Edits) == 0 {
		remarks = append(remarks, "only masked values change")
	}
	if p.both() && p.after.Seeded {
		remarks = append(remarks, "holds random values")
	}
	change.Remark = strings.Join(remarks, "; ")
	return change
}

// failedOwner returns the nearest of an owner and those above it that cannot apply, or nil.
func (c *comparison) failedOwner(owner manifest.ID) *scheduler.Unit {
	for _, id := range slices.Backward(slices.Concat(c.Was.Owners(owner), c.Is.Owners(owner), []manifest.ID{owner})) {
		if u := c.After.Unit(id); u != nil && u.Status.Failed() && !u.Complete {
			return u
		}
	}
	return nil
}
