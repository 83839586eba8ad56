package diff

import (
	"cmp"
	"slices"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/store"
)

func failing(u *scheduler.Unit) bool { return u.Status.Failed() || u.Status.Unreachable }

// failures returns the causes of a side's failures that concern the review, by their IDs.
func (c *comparison) failures(side *simulate.Cluster) map[manifest.ID]Failure {
	found := map[manifest.ID]Failure{}
	for _, u := range side.Causes() {
		concerned := c.Keep(u, nil) || slices.ContainsFunc(u.Blocks, func(id manifest.ID) bool { return c.Keep(side.Unit(id), nil) }) ||
			slices.ContainsFunc(c.review.Notes, func(f Finding) bool { return f.Code == NoteNotCompared && f.Object == u.ID })
		if !failing(u) || !concerned {
			continue
		}
		cause := u.Status.Causes[0]
		f := Failure{Object: c.unitName(u), Reason: u.Status.Reason, Message: cause.Message, Hint: cause.Hint, Blocks: len(u.Blocks), Scope: c.scope(nil)}
		if cause.Subject() != u.ID {
			f.Message = c.name(cmp.Or(cause.Object, u.Object)).String() + ": " + f.Message
		}
		if side == c.After && c.Finder != nil {
			f.Location = c.Finder.Diagnostic(cause).String()
		}
		found[u.ID] = f
	}
	for _, d := range side.Diagnostics {
		if d.Severity == diag.Error {
			found[d.Unit] = Failure{Object: d.Unit, Reason: d.Code, Message: d.Message, Hint: d.Hint, Scope: c.scope(nil)}
		}
	}
	return found
}

// findFailures sorts failures into new, standing and repaired ones.
func (c *comparison) findFailures() {
	before, after := c.failures(c.Before), c.failures(c.After)
	for id, f := range after {
		if was, failed := before[id]; failed && was.Reason == f.Reason && was.Message == f.Message {
			c.review.StandingFailures = append(c.review.StandingFailures, f)
		} else {
			c.review.NewFailures = append(c.review.NewFailures, f)
		}
	}
	for id, f := range before {
		was := c.Before.Unit(id)
		if now := c.After.Unit(id); now != nil && !failing(now) && now.Status.State != store.Suspended ||
			now == nil && was != nil && unrendered(item{was.Object, was}, c.Before, c.After) == nil {
			f.Hint = ""
			c.review.Repaired = append(c.review.Repaired, f)
		}
	}
}
