package editor

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"flate/internal/analysis/ordering"
	"flate/internal/diag/terminal"
	"flate/internal/manifest"
	"flate/internal/render/helm/chart"
	"flate/internal/views/explain"
)

// manuals returns those of the charts that the release at a cursor resolves to.
func (v *View) manuals(at *cursor) (found []*chart.Manual) {
	for _, r := range v.renderings(at) {
		release := r.cluster.Unit(r.ID)
		if release == nil {
			continue
		}
		source := ordering.Source(release)
		for _, o := range release.Children {
			if o.ID.Is(manifest.HelmChart) && o.Role == manifest.Internal {
				source = o.ID
			}
		}
		u := r.cluster.Unit(source)
		if u == nil || u.Status.Artifact == nil {
			continue
		}
		if manual, err := r.cluster.Charts.Manual(u.Status.Artifact); err == nil { // the release reports a broken chart
			found = append(found, manual)
		}
	}
	return once(found)
}

func asJSON(value any) string {
	const longest = 200
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it has been JSON
	return terminal.Cut(strings.TrimSpace(text.String()), longest)
}

// describeValue says what the chart says of a value, and what it comes to in each cluster.
func (v *View) describeValue(at *cursor, path []string) (lines []string) {
	for _, manual := range v.manuals(at) {
		entry, found := manual.Entry(path)
		switch {
		case !found:
			lines = append(lines, manual.Name+" does not document it")
		case entry.HasDefault:
			lines = append(lines, entry.Description, "default in "+manual.Name+": "+asJSON(entry.Default))
		default:
			lines = append(lines, entry.Description, "no default in "+manual.Name)
		}
		if entry.Choices != nil {
			lines = append(lines, "one of "+strings.Join(entry.Choices, ", "))
		}
	}
	for _, r := range v.renderings(at) {
		query := explain.Query{Kind: r.ID.Kind + "." + r.ID.Group, Namespace: r.ID.Namespace, Name: r.ID.Name}
		explanations, _ := explain.Explain(v.Result, query, explain.Options{Field: at.field()}) // what is gone has no value
		for _, e := range explanations {
			if len(e.Values) != 1 {
				continue
			}
			value, origin := e.Values[0], ""
			if value.At != fmt.Sprint(at.file.Name, ":", at.lineOf(at.node)+1) {
				origin = ", set by " + strings.TrimSuffix(value.From+" at "+value.At, " at ")
			}
			lines = append(lines, v.inCluster(e.Cluster)+"comes to "+asJSON(value.Value)+origin)
		}
	}
	return slices.DeleteFunc(once(lines), func(line string) bool { return line == "" })
}

func (v *View) completeValues(at *cursor, path []string, suffix string) (found []Completion) {
	for _, manual := range v.manuals(at) {
		if !at.onKey {
			entry, _ := manual.Entry(path)
			for _, choice := range entry.Choices {
				found = append(found, Completion{Label: choice})
			}
			continue
		}
		for _, entry := range manual.Entries(path[:len(path)-1]) {
			if child(at.parents[len(at.parents)-1], entry.Key) != nil {
				continue
			}
			item := Completion{Label: entry.Key, Suffix: suffix, Detail: entry.Type, Documentation: entry.Description}
			if _, isMap := entry.Default.(map[string]any); entry.HasDefault && !isMap {
				item.Detail = asJSON(entry.Default)
			}
			found = append(found, item)
		}
	}
	return once(found)
}
