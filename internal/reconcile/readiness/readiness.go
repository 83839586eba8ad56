// Package readiness answers the questions with which Flux's controllers wait
// for one another: is the source there, are the dependencies met, is what was
// applied healthy. Workloads count as healthy as soon as they are applied.
package readiness

import (
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/store"
)

// A Checker is shared by the controllers of one cluster.
type Checker struct {
	// Strict closes the world, so that what cannot be known to be ready is not.
	Strict bool
	// Reconciled reports whether a kind has a controller here, and so a status.
	Reconciled func(manifest.GroupKind) bool
	// Applier reaches the API server.
	Applier *apply.Applier
}

// A Verdict is the result of a check.
type Verdict struct {
	// Blocked is the status to stop with. It is nil if the check has passed.
	Blocked  *store.Status
	Warnings []diag.Diagnostic
}

// The reasons of Flux that this package gives.
const (
	ReasonDependency = "DependencyNotReady"
	reasonInvalidCEL = "InvalidCELExpression"
	ReasonHealth     = "HealthCheckFailed"
)

func (v Verdict) block(status store.Status) Verdict {
	v.Blocked = &status
	return v
}

func (v *Verdict) warn(code, field, message, hint string) {
	v.Warnings = append(v.Warnings, diag.Diagnostic{Code: code, Field: field, Message: message, Hint: hint})
}

// hasController reports whether something here writes the status of an object.
func (c *Checker) hasController(r *store.Reader, id manifest.ID) bool {
	return r.Target() == "" && c.Reconciled(id.GroupKind())
}

// state returns the state of an object that exists, and depends on nothing more
// of its status. Without a controller an object is ready.
func (c *Checker) state(r *store.Reader, id manifest.ID) store.State {
	if !c.hasController(r, id) {
		return store.Ready
	}
	return store.Ask(r, func(r *store.Reader) store.State {
		status, ok := r.Status(id)
		if !ok {
			return store.Pending
		}
		return status.State
	})
}

// current is [Checker.ready] for those who judge by kstatus, to which an object without conditions is healthy.
func (c *Checker) current(r *store.Reader, v *Verdict, id manifest.ID, field string) bool {
	if observesWhileSuspended(id) && c.state(r, id) == store.Suspended {
		return true // rs-step-with-suspended-release
	}
	return c.ready(r, v, id, field)
}

// ready reports whether whoever waits for id goes on. In an open world a
// suspended object may well have been ready when it was suspended.
func (c *Checker) ready(r *store.Reader, v *Verdict, id manifest.ID, field string) bool {
	switch c.state(r, id) {
	case store.Ready, store.Unknown:
		return true
	case store.Suspended:
		if id.Group == manifest.OperatorGroup || id.Is(manifest.ArtifactGenerator) {
			return true // these report Ready while they are disabled
		}
		if !c.Strict {
			message := "it waits for " + id.String() + ", which is suspended: a fresh cluster would wait for ever"
			v.warn(diag.SuspendedDependency, field, message, "resume it, or stop waiting for it")
		}
		return !c.Strict
	default:
		return false
	}
}
