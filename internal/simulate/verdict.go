package simulate

import (
	"slices"

	"flate/internal/diag"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// A Verdict says how a run ends. Of several, the greatest counts.
type Verdict int

const (
	// Green means that Flux would be.
	Green Verdict = iota
	// Incomplete means that a part of the tree is missing, because a host did not answer or flate met trouble of its own.
	Incomplete
	// Red means that a Flux object would not become ready, or that a finding is an error.
	Red
)

// Judge returns the verdict on some units, and on the findings that are not the causes of their states.
func Judge(units []*scheduler.Unit, findings []diag.Diagnostic) Verdict {
	verdict := Green
	for _, u := range units {
		if u.Status.Failed() {
			return Red
		}
		if unreachable(u) {
			verdict = Incomplete
		}
	}
	if slices.ContainsFunc(findings, func(d diag.Diagnostic) bool { return d.Severity == diag.Error }) {
		return Red
	}
	return verdict
}

func unreachable(u *scheduler.Unit) bool {
	return u.Status.State == store.Unknown && u.Status.Unreachable
}

// Unreachable reports whether a part is missing as for [Incomplete], whatever else has failed.
func (c *Cluster) Unreachable() bool { return slices.ContainsFunc(c.Units, unreachable) }

// Verdict returns that on the whole cluster.
func (c *Cluster) Verdict() Verdict { return Judge(c.Units, c.Diagnostics) }

// Verdict returns that on all clusters.
func (r *Result) Verdict() (verdict Verdict) {
	for _, c := range r.Clusters {
		verdict = max(verdict, c.Verdict())
	}
	return verdict
}
