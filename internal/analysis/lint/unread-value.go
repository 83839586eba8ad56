package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flate/internal/analysis/locate"
	"flate/internal/controllers/helmrelease"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/render/helm/reads"
	"flate/internal/scheduler"
)

// unreadValue reports the values that the render of a release has found its chart not to read.
func unreadValue(c *Cluster) {
	for _, u := range c.Units {
		detail, ok := u.Detail.(*helmrelease.Detail)
		if !ok {
			continue
		}
		for _, value := range detail.Unread {
			d := diag.Diagnostic{
				Unit: u.ID, Field: value.Field + stepsOf(value.Path), Hint: explainUnread(value, detail.Chart),
				Message: fmt.Sprintf("chart %s does not read the value %s", detail.Chart.Name, reads.Name(value.Path)),
			}
			at := c.finder.Diagnostic(d)
			isForAnchor := value.Meant == nil && value.ReadBy == "" && c.finder.HoldsAnchor(at, value.Path[len(value.Path)-1])
			if !unknown(d.Field) && !isForAnchor && !c.linter.isReadElsewhere(value, at) {
				c.raise(d)
			}
		}
	}
}

func stepsOf(path []string) string {
	var text strings.Builder
	for _, step := range path {
		switch {
		case strings.HasPrefix(step, "["):
			text.WriteString(step)
		case strings.Contains(step, "."):
			text.WriteString("[" + step + "]")
		default:
			text.WriteString("." + step)
		}
	}
	return text.String()
}

func explainUnread(value helm.Unread, chart helm.ChartInfo) string {
	hint := "it has no effect: remove it, or look for its place in the chart's values.yaml"
	last := len(value.Path) - 1
	switch {
	case len(value.Meant) == len(value.Path):
		hint = fmt.Sprintf("did you mean %q?", value.Meant[last])
	case value.Meant != nil:
		hint = "it may be indented wrongly: the chart reads " + reads.Name(value.Meant)
	}
	if value.ReadBy != "" {
		hint = fmt.Sprintf("version %s read it, and %s no longer does; %s", value.ReadBy, chart.Version, hint)
	}
	return hint
}

// isReadElsewhere reports whether the line that sets a value also gives it to a release that reads it,
// as a shared ConfigMap or a patch for every release does.
func (l *Linter) isReadElsewhere(value helm.Unread, at locate.Position) bool {
	key := at.String() + reads.Name(value.Path)
	if isRead, known := l.readElsewhere[key]; known {
		return isRead
	}
	l.readElsewhere[key] = slices.ContainsFunc(l.clusters, func(c *Cluster) bool {
		return slices.ContainsFunc(c.Units, func(u *scheduler.Unit) bool {
			return u.ID.Is(manifest.HelmRelease) && c.mayRead(u, value, at)
		})
	})
	return l.readElsewhere[key]
}

// mayRead reports whether a release gets a value from a position, and is not known to ignore it.
func (c *Cluster) mayRead(u *scheduler.Unit, value helm.Unread, at locate.Position) bool {
	detail, _ := u.Detail.(*helmrelease.Detail)
	if detail != nil && slices.ContainsFunc(detail.Unread, func(own helm.Unread) bool { return own.Covers(value.Path) }) {
		return false
	}
	if value.Object.IsZero() {
		field := "spec.values" + stepsOf(value.Path)
		_, isSet := manifest.ValueAt(u.Object.Content(), field)
		return isSet && c.finder.Unit(u.ID, field) == at
	}
	return slices.ContainsFunc(manifest.Field[[]any](u.Object.Content(), "spec", "valuesFrom"), func(entry any) bool {
		from := manifest.Strings(entry)
		return from["name"] == value.Object.Name && from["kind"] == value.Object.Kind &&
			cmp.Or(from["valuesKey"], "values.yaml") == value.Key
	})
}
