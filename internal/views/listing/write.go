package listing

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"flate/internal/diag/terminal"
	"flate/internal/manifest"
	"flate/internal/store"
	"flate/internal/views/format"
)

// Formats holds the ways to print a list.
var Formats = format.Table[List]{
	format.Text("table", func(list List) string { return table(list.rows(false)) }),
	format.Text("wide", func(list List) string { return table(list.rows(true)) }),
	{Name: "yaml", Print: writeYAML},
	{Name: "json", Print: writeJSON},
	format.Text("name", nameLines),
}

// A List is something that the [Formats] can print.
type List interface {
	data() any
	names() []string
	// rows starts with the heading.
	rows(wide bool) [][]string
}

// Empty reports whether a list has no items.
func Empty(list List) bool { return len(list.names()) == 0 }

func writeJSON(out io.Writer, list List) error {
	if _, forMatrix := list.(ClusterList); forMatrix { // a CI system takes it as one line
		return json.NewEncoder(out).Encode(list.data())
	}
	return format.JSON(out, list.data())
}

func writeYAML(out io.Writer, list List) error {
	text, err := manifest.AppendValueYAML(nil, list.data())
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

func nameLines(list List) string {
	var out strings.Builder
	for _, name := range list.names() {
		out.WriteString(terminal.Line(name) + "\n")
	}
	return out.String()
}

// table leaves out the columns that are empty in every row.
func table(rows [][]string) string {
	if len(rows) == 1 {
		return ""
	}
	var used []int
	for i := range rows[0] {
		if slices.ContainsFunc(rows[1:], func(row []string) bool { return row[i] != "" }) {
			used = append(used, i)
		}
	}
	var out strings.Builder
	aligned := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(used))
		for i, column := range used {
			cells[i] = cmp.Or(terminal.Line(row[column]), "-")
		}
		_, _ = io.WriteString(aligned, strings.Join(cells, "\t")+"\n") // a buffer takes all
	}
	_ = aligned.Flush()
	return out.String()
}

// An ObjectList holds Flux objects.
type ObjectList struct {
	Items []Object
	// clusters and kinds tell whether there may be several.
	clusters, kinds bool
}

func (l ObjectList) data() any { return l.Items }

// names gives each object as explain takes it, once.
func (l ObjectList) names() (names []string) {
	seen := map[string]bool{}
	for _, o := range l.Items {
		if name := strings.ToLower(o.Kind) + "/" +
			(manifest.ID{Namespace: o.Namespace, Name: o.Name}).NamespacedName(); !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	return names
}

// digest matches a hash, and holds its first digits.
var digest = regexp.MustCompile(`(sha\d+:[0-9a-f]{8})[0-9a-f]+`)

func (l ObjectList) rows(wide bool) [][]string {
	rows := [][]string{{
		"CLUSTER", "KIND", "NAMESPACE", "NAME", "STATE", "READY", "CHART", "REVISION",
		"SOURCE", "PATH", "OWNER", "DEPENDS ON", "TIMEOUT", "REMEDIATION", "BECAUSE", "MESSAGE",
	}}
	when := func(shown bool, text string) string {
		if !shown {
			return ""
		}
		return text
	}
	for _, o := range l.Items {
		var ready, chart, message string
		if o.Components != nil {
			ready = fmt.Sprintf("%d/%d", o.Components.Ready, o.Components.Total)
		}
		if o.Chart != nil {
			chart = o.Chart.Name
		}
		if len(o.Conditions) > 0 && (wide || o.State != store.Ready) {
			message = o.Conditions[0].Reason + ": " + o.Conditions[0].Message
		}
		recovery := cmp.Or(o.Recovery, &Recovery{})
		if !wide {
			o.Revision, message = when(o.Because == "", digest.ReplaceAllString(o.Revision, "$1")), terminal.Cut(message, 120)
		}
		rows = append(rows, []string{
			when(l.clusters, o.Cluster), when(l.kinds, o.Kind), o.Namespace, o.Name, string(o.State), ready, chart, o.Revision,
			when(wide, o.Source), when(wide, o.Path), when(wide, o.Owner), when(wide, strings.Join(o.DependsOn, ", ")),
			recovery.Timeout, recovery.Remediation, o.Because, message,
		})
	}
	return rows
}
