package scheduler

import (
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
)

// judged returns a failure as Unknown if an unknown value can have caused each of its causes.
func judged(status store.Status, unit manifest.ID) store.Status {
	if !status.Failed() {
		return status
	}
	causes := status.Causes
	if len(causes) == 0 {
		causes = []diag.Diagnostic{{Message: status.Message}}
	}
	certain := func(d diag.Diagnostic) bool {
		if d.Certainty != diag.Unjudged {
			return d.Certainty == diag.Certain
		}
		if len(status.WaitsFor) > 0 {
			return !placeholder.In(d.Message)
		}
		// That the message names its subject says nothing about the cause.
		d.Unit = unit
		id := d.Subject()
		return !placeholder.In(strings.NewReplacer(id.NamespacedName(), "", id.Name, "").Replace(d.Message))
	}
	if slices.ContainsFunc(causes, certain) {
		return status
	}
	return status.Undecided()
}
