// Package report turns a result into verdicts and findings, and prints them for
// people and for CI systems. Make a [Report] with [New].
//
// Every text of a Report has been masked, so no format can leak a secret value by escaping it.
package report

import (
	"slices"

	"flate/internal/analysis/lint"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/store"
)

// A Report is all that flate test has to say. Its JSON form is a stable interface.
type Report struct {
	Objects  []Verdict `json:"objects"`
	Findings []Finding `json:"findings"`
	Clusters []Cluster `json:"clusters"`
	Summary  Summary   `json:"summary"`

	verdict simulate.Verdict
}

// A Verdict says whether one Flux object would become ready.
type Verdict struct {
	simulate.Status
	// Standing marks one that is not ready for a reason which the baseline has too.
	Standing bool `json:"standing,omitempty"`

	// id is the object's name in findings, and detail what its line says besides the state.
	id, detail string
}

// A Cluster says what one was taken to be.
type Cluster struct {
	Name        string   `json:"name"`
	Path        string   `json:"path"`
	KubeVersion string   `json:"kubeVersion"`
	FluxVersion string   `json:"fluxVersion"`
	Strict      bool     `json:"strict"`
	Assumptions []string `json:"assumptions,omitempty"`
}

// Options say how to judge, and what to show.
type Options struct {
	// Levels holds those of each cluster, by name.
	Levels map[string]lint.Levels
	Lint   lint.Options
	// Verbose lists each warning of bootstrap-order, which are otherwise summed up in one.
	Verbose bool
	// Selected, if set, narrows the report to some units, with what they apply and what holds them back.
	Selected func(*scheduler.Unit) bool
	// Complete says that the selection names its units, so that no failure can be hiding more of them.
	Complete bool
	// OnlyNew leaves out what the baseline of a merge has too.
	OnlyNew bool
}

// New checks a result, and gathers what there is to say about it.
func New(result *simulate.Result, options Options) *Report {
	r := &Report{Objects: []Verdict{}, Findings: []Finding{}, verdict: result.BaselineVerdict()}
	linter := lint.New(result, options.Lint)
	var baseline *lint.Linter
	if result.Baseline != nil {
		baseline = lint.New(result.Baseline, options.Lint)
	}
	for _, c := range result.Clusters {
		v := view{Cluster: c, Options: options, linter: linter, shown: scope(c, options)}
		if options.OnlyNew {
			v.stood, v.standing = standing(c, baseline)
		}
		r.Clusters = append(r.Clusters, Cluster{
			c.Name, c.Path, c.Facts.Kube.String(), c.Facts.FluxName(), c.Facts.Strict, c.Assumptions,
		})
		r.Objects = append(r.Objects, v.verdicts()...)
		v.addFindings(r, result.Checkout.Tree())
		v.count(&r.Summary)
	}
	r.Findings = merge(r.Findings)
	if !options.Verbose {
		r.Findings = sumUpOrder(r.Findings)
	}
	r.total()
	return r
}

// Verdict returns that on what the report shows, with the warnings that were made errors.
func (r *Report) Verdict() simulate.Verdict { return r.verdict }

// Unreachable reports whether a part of what the report shows is missing, whatever else has failed.
func (r *Report) Unreachable() bool {
	return r.verdict == simulate.Incomplete || slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.unreachable })
}

// A view is the part of one cluster that is reported.
type view struct {
	*simulate.Cluster
	Options
	linter *lint.Linter
	// shown is nil if all units are.
	shown map[manifest.ID]bool
	// stood holds the warnings of the baseline, and standing the units that only its failures keep from being ready.
	stood    map[diag.Identity]bool
	standing map[manifest.ID]bool
}

func (v view) shows(id manifest.ID) bool { return v.shown == nil || v.shown[id] || v.Unit(id) == nil }

func scope(c *simulate.Cluster, options Options) map[manifest.ID]bool {
	if options.Selected == nil {
		return nil
	}
	shown := map[manifest.ID]bool{}
	for u := range c.Walk() {
		owner := u.Applies && !u.ID.Is(manifest.HelmRelease)
		unrendered := u.Status.Failed() || u.Status.State == store.Unknown
		if options.Selected(u) || shown[u.Parent] || !options.Complete && owner && unrendered {
			shown[u.ID] = true
		}
	}
	for _, u := range c.Causes() {
		if slices.ContainsFunc(u.Blocks, func(id manifest.ID) bool { return shown[id] }) {
			shown[u.ID] = true
		}
	}
	return shown
}

func (v view) verdicts() (verdicts []Verdict) {
	for _, u := range v.Listed() {
		if !v.shows(u.ID) {
			continue
		}
		s := u.Status
		verdict := Verdict{Status: v.StatusOf(u), Standing: v.standing[u.ID], id: u.ID.String(), detail: s.Reason}
		if verdict.Ready {
			verdict.detail = ""
			if u.Detail != nil && u.ID.Is(manifest.HelmRelease) {
				verdict.detail = u.Detail.Summary()
			}
		} else if len(s.WaitsFor) > 0 {
			verdict.detail = "waits for " + s.WaitsFor[0].String()
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}
