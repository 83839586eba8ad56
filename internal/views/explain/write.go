package explain

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"flate/internal/diag/terminal"
	"flate/internal/manifest"
	"flate/internal/views/format"
)

// Formats holds the ways to print explanations.
var Formats = format.Table[[]Explanation]{
	format.Text("text", text),
	{Name: "json", Print: format.JSON[[]Explanation]},
}

func text(explanations []Explanation) string {
	var out bytes.Buffer
	several := slices.ContainsFunc(explanations, func(e Explanation) bool { return e.Cluster != explanations[0].Cluster })
	for i, e := range explanations {
		if i > 0 {
			out.WriteString("\n")
		}
		e.writeText(&out, several)
	}
	return out.String()
}

func (e Explanation) writeText(out *bytes.Buffer, nameCluster bool) {
	title := e.Object.String()
	if nameCluster {
		title += " in cluster " + e.Cluster
	}
	if e.Target != "" {
		title += " on " + e.Target
	}
	for _, part := range []string{string(e.State), e.Remark} {
		if part != "" {
			title += ": " + part
		}
	}
	out.WriteString(terminal.Line(title) + "\n")
	if e.Field != nil {
		section(out, "Field", valueRows([]Value{*e.Field}))
	}
	section(out, "Applied by", linkRows(e.Owners))
	if e.At != "" || e.Template != "" {
		section(out, "Written in", [][]string{{e.At, strings.TrimSuffix("template "+e.Template, "template ")}})
	}
	section(out, "Changed by", linkRows(e.Edits))
	section(out, "Variables", valueRows(e.Variables))
	section(out, "Values", valueRows(e.Values))
	section(out, "Waits for", linkRows(e.Waits))
	var causes [][]string
	for _, cause := range e.Causes {
		causes = append(causes, []string{cause.Message})
		for _, line := range []string{cause.At, strings.TrimSuffix("hint: "+cause.Hint, "hint: ")} {
			if line != "" {
				causes = append(causes, []string{"  " + line})
			}
		}
	}
	section(out, "Cause", causes)
}

func linkRows(links []Link) (rows [][]string) {
	for _, link := range links {
		rows = append(rows, []string{link.Name, link.State, link.At})
	}
	return rows
}

func valueRows(values []Value) (rows [][]string) {
	for _, v := range values {
		text, _ := manifest.AppendJSON(nil, v.Value) // it was parsed from YAML
		if origin := strings.Trim(v.From+", "+v.At, ", "); origin != "" {
			text = fmt.Appendf(text, "  (%s)", origin)
		}
		if v.Unread {
			text = append(text, "  not read by the chart"...)
		}
		rows = append(rows, []string{v.Name + " = " + string(text)})
	}
	return rows
}

var trailingSpace = regexp.MustCompile(`(?m) +$`)

// section prints a heading and its rows, if there are any.
func section(out *bytes.Buffer, heading string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns)
	for _, row := range rows {
		for i := range row {
			row[i] = terminal.Line(row[i])
		}
		_, _ = fmt.Fprintf(table, "  %s\n", strings.Join(row, "\v")) // a buffer takes all
	}
	_ = table.Flush()
	fmt.Fprintf(out, "\n%s\n%s", heading, trailingSpace.ReplaceAll(text.Bytes(), nil))
}
