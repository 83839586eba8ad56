package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
)

// A Summary counts what was found, what was checked and what was not.
type Summary struct {
	// States counts the Flux objects in each state.
	States   map[store.State]int `json:"states"`
	Errors   int                 `json:"errors"`
	Warnings int                 `json:"warnings"`
	Silenced int                 `json:"silenced"`
	// Standing counts the findings that are left out because the baseline has them too.
	Standing int `json:"standing,omitempty"`

	// Checked counts the objects that were judged by their kind's rules or schema.
	Checked int `json:"checked"`
	// WithoutSchema counts those of which only the metadata was, and
	// WithUnknownValues those that hold a placeholder.
	WithoutSchema     int `json:"withoutSchema"`
	WithUnknownValues int `json:"withUnknownValues"`
	// NotRendered counts the owners that have applied nothing, and NotSelected the Flux objects that were left out.
	NotRendered int `json:"notRendered"`
	NotSelected int `json:"notSelected"`
	// Webhooks counts the webhook configurations, which a real server would consult.
	Webhooks int `json:"webhooks"`
	// KyvernoPolicies counts those that were not applied, and GatekeeperConstraints all of these.
	KyvernoPolicies       int `json:"kyvernoPolicies,omitempty"`
	GatekeeperConstraints int `json:"gatekeeperConstraints,omitempty"`
}

var unconsulted = []string{"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"}

func (v view) count(s *Summary) {
	for _, u := range v.Listed() {
		if !v.shows(u.ID) {
			s.NotSelected++
		} else if u.Applies && u.Status.State != store.Ready &&
			!slices.ContainsFunc(u.Children, func(o *manifest.Object) bool { return o.Role.Printed() }) &&
			!slices.ContainsFunc(u.Status.Causes, aboutAnObject) {
			s.NotRendered++
		}
	}
	if !v.Admitted {
		return
	}
	type targetType struct{ target, apiVersion, kind string }
	hasSchema := map[targetType]bool{}
	for u, o := range v.Applied() {
		// A policy judges the selection from wherever it is applied.
		if v.LeavesOut(o) {
			s.KyvernoPolicies++
		} else if o.ID.Group == "constraints.gatekeeper.sh" {
			s.GatekeeperConstraints++
		}
		if !v.shows(u.ID) {
			continue
		}
		t := targetType{u.Target, o.APIVersion, o.ID.Kind}
		if _, asked := hasSchema[t]; !asked {
			hasSchema[t] = v.HasSchema(u.Target, o)
		}
		if hasSchema[t] {
			s.Checked++
		} else {
			s.WithoutSchema++
		}
		if holdsUnknown(o) {
			s.WithUnknownValues++
		}
		if slices.Contains(unconsulted, o.ID.Kind) {
			s.Webhooks++
		}
	}
	for _, u := range v.Units {
		refused := map[manifest.ID]bool{}
		for _, cause := range u.Status.Causes {
			if aboutAnObject(cause) && v.shows(u.ID) {
				refused[cause.Object.ID] = true
			}
		}
		s.Checked += len(refused)
	}
}

var holdsUnknown = manifest.Derive(func(o *manifest.Object) bool { return o.Defines == nil && placeholder.In(o.JSON()) })

func aboutAnObject(d diag.Diagnostic) bool { return d.Object != nil }

func (r *Report) total() {
	r.Summary.States = map[store.State]int{}
	for _, o := range r.Objects {
		r.Summary.States[o.State]++
	}
	for _, f := range r.Findings {
		if f.isError() {
			r.Summary.Errors++
		} else {
			r.Summary.Warnings++
		}
	}
}

// counted returns "1 thing" or "n things".
func counted(n int, noun string) string {
	return fmt.Sprintf("%d %s", n, english.PluralWord(n, noun, ""))
}

// closing returns the last lines of a report for people.
func (r *Report) closing() string {
	s := r.Summary
	var states, versions, unchecked []string
	for _, state := range []store.State{store.Ready, store.Degraded, store.Pending, store.Suspended, store.Unknown} {
		if s.States[state] > 0 {
			states = append(states, fmt.Sprintf("%d %s", s.States[state], state))
		}
	}
	text := counted(len(r.Objects), "Flux object")
	if len(r.Clusters) > 1 {
		text += " in " + counted(len(r.Clusters), "cluster")
	}
	text = strings.TrimSuffix(text+": "+strings.Join(states, ", "), ": ") + "; " + counted(s.Errors, "error") + ", " +
		counted(s.Warnings, "warning")
	if s.Silenced > 0 {
		text += fmt.Sprintf(", %d silenced", s.Silenced)
	}
	if s.Standing > 0 {
		text += "\nleft out: " + counted(s.Standing, "finding") + " that the baseline has too"
	}
	for _, c := range r.Clusters {
		versions = union(versions, fmt.Sprintf("Kubernetes %s with Flux %s", c.KubeVersion, c.FluxVersion))
	}
	text += fmt.Sprintf("\nchecked: %s, against %s\n", counted(s.Checked, "object"), strings.Join(versions, " and "))
	for _, part := range []struct {
		n            int
		noun, format string
	}{
		{s.NotSelected, "Flux object", "%s outside the selection"},
		{s.NotRendered, "Flux object", "what %s would apply"},
		{s.WithoutSchema, "object", "%s without a schema"},
		{s.WithUnknownValues, "object", "unknown values in %s"},
		{s.Webhooks, "admission webhook", "%s"},
		{s.KyvernoPolicies, "Kyverno policy", "%s (--kyverno)"},
		{s.GatekeeperConstraints, "Gatekeeper constraint", "%s"},
	} {
		if part.n > 0 {
			unchecked = append(unchecked, fmt.Sprintf(part.format, counted(part.n, part.noun)))
		}
	}
	return text + "not checked: " + strings.Join(append(unchecked, "whether pods run"), "; ") + "\n"
}
