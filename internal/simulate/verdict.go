package simulate

import (
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/manifest"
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

// Unreachable reports whether a part is missing from any cluster, or from the baseline.
func (r *Result) Unreachable() bool {
	return slices.ContainsFunc(r.Clusters, (*Cluster).Unreachable) || r.Baseline != nil && r.Baseline.Unreachable()
}

// BaselineVerdict returns [Incomplete] for a merge whose baseline is, since what it does is then not known.
func (r *Result) BaselineVerdict() Verdict {
	if r.Baseline != nil && r.Baseline.Unreachable() {
		return Incomplete
	}
	return Green
}

// Verdict returns that on all clusters.
func (r *Result) Verdict() Verdict {
	verdict := r.BaselineVerdict()
	for _, c := range r.Clusters {
		verdict = max(verdict, c.Verdict())
	}
	return verdict
}

// A Status says whether one Flux object would become ready. Its JSON form is a stable interface.
type Status struct {
	Cluster   string      `json:"cluster"`
	Kind      string      `json:"kind"`
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	State     store.State `json:"state"`
	Ready     bool        `json:"ready"`
	Suspended bool        `json:"suspended"`
	Reason    string      `json:"reason"`
	Message   string      `json:"message"`
}

// StatusOf returns that of one of the cluster's units.
func (c *Cluster) StatusOf(u *scheduler.Unit) Status {
	s := u.Status
	return Status{
		Cluster: c.Name, Kind: u.ID.Kind, Namespace: u.ID.Namespace, Name: u.ID.Name, State: s.State,
		Ready: s.State == store.Ready, Suspended: s.State == store.Suspended,
		Reason: s.Reason, Message: strings.TrimSpace(s.Message),
	}
}

// Stood reports whether the baseline of a merge had the same cause of a failure, and that holds back nothing that
// was ready.
func (c *Cluster) Stood(cause diag.Diagnostic) bool {
	if c.Before == nil || c.Before.Unit(cause.Unit) == nil {
		return false
	}
	wasReady := func(id manifest.ID) bool {
		return c.Before.Unit(id) != nil && c.Before.Unit(id).Status.State == store.Ready
	}
	same := func(old diag.Diagnostic) bool { return old.Identity() == cause.Identity() }
	hadIt := slices.ContainsFunc(c.Before.Unit(cause.Unit).Status.Causes, same)
	return hadIt && !slices.ContainsFunc(c.Unit(cause.Unit).Blocks, wasReady)
}
