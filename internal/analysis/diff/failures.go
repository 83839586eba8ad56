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

// concerns reports whether the failure of a cause belongs in the review.
func (c *comparison) concerns(side *simulate.Cluster, u *scheduler.Unit) bool {
	return c.Keep(u, nil) || slices.ContainsFunc(u.Blocks, func(id manifest.ID) bool { return c.Keep(side.Unit(id), nil) }) ||
		slices.ContainsFunc(c.review.Notes, func(f Finding) bool { return f.Code == NoteNotCompared && f.Object == u.ID })
}

func (c *comparison) failure(u *scheduler.Unit, cause diag.Diagnostic) Failure {
	f := Failure{
		Object: c.unitName(u), Reason: u.Status.Reason, Message: cause.Message, Blocks: len(u.Blocks), Scope: c.scope(nil),
		Unchecked: !u.Status.Failed(),
	}
	if cause.Subject() != u.ID {
		f.Message = c.name(cmp.Or(cause.Object, u.Object)).String() + ": " + f.Message
	}
	return f
}

// findFailures sorts failures into new, standing and repaired ones.
func (c *comparison) findFailures() {
	for _, u := range c.After.Causes() {
		if !failing(u) || !c.concerns(c.After, u) {
			continue
		}
		i := slices.IndexFunc(u.Status.Causes, func(d diag.Diagnostic) bool { return !c.After.Stood(d) })
		cause := u.Status.Causes[max(i, 0)]
		f := c.failure(u, cause)
		f.Hint, f.Location = cause.Hint, c.finder.Diagnostic(cause).String()
		if i < 0 {
			c.review.StandingFailures = append(c.review.StandingFailures, f)
		} else {
			c.review.NewFailures = append(c.review.NewFailures, f)
		}
	}
	for _, u := range c.Before.Causes() {
		now := c.After.Unit(u.ID)
		if u.Status.Failed() && c.concerns(c.Before, u) && (now == nil || now.Status.State == store.Ready) {
			c.review.Repaired = append(c.review.Repaired, c.failure(u, u.Status.Causes[0]))
		}
	}
}
