package listing

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"flate/internal/controllers/helmrelease"
	"flate/internal/controllers/kustomization"
	"flate/internal/diag/terminal"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
)

// WriteTimings lists the units that took longest, and the sum for each kind.
func WriteTimings(out io.Writer, result *simulate.Result) {
	const shown = 15
	type timed struct {
		*scheduler.Unit
		cluster string
	}
	var units []timed
	for _, c := range result.Clusters {
		for _, u := range c.Units {
			units = append(units, timed{u, c.Name})
		}
	}
	slices.SortStableFunc(units, func(a, b timed) int { return cmp.Compare(b.Spent, a.Spent) })
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "TIME\tWORK\tCLUSTER\tOBJECT")
	spent, count := map[string]time.Duration{}, map[string]int{}
	for i, u := range units {
		work := workOf(u.Unit)
		spent[work], count[work] = spent[work]+u.Spent, count[work]+1
		if i < shown {
			_, _ = fmt.Fprintf(table, "%d ms\t%s\t%s\t%s\n", u.Spent.Milliseconds(), work, u.cluster, u.ID)
		}
	}
	_ = table.Flush() // into memory
	for _, work := range slices.Sorted(maps.Keys(spent)) {
		fmt.Fprintf(&text, "%s: %d in %d ms\n", work, count[work], spent[work].Milliseconds())
	}
	_, _ = io.WriteString(out, terminal.Text(text.String()))
}

// workOf says in a word what a unit spent its time on.
func workOf(u *scheduler.Unit) string {
	rendered := u.Applies
	switch detail := u.Detail.(type) {
	case *kustomization.Detail:
		rendered = detail.Rendered
	case *helmrelease.Detail:
		rendered = detail.Rendered
	}
	switch {
	case u.Recalled, u.Applies && !rendered:
		return "remembered"
	case rendered:
		return "rendered"
	case u.ID.Group == manifest.SourceGroup, u.ID.Is(manifest.InputProvider):
		return "fetched"
	}
	return "reconciled"
}
