package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/store"
	"flate/internal/terminal"
)

// Formats lists those that [Report.Write] knows, the default first.
var Formats = []string{"text", "json", "junit", "sarif", "github"}

// Write prints the report in one of the [Formats]. colour counts only for text.
func (r *Report) Write(w io.Writer, format string, colour bool) (err error) {
	out := &page{colour: colour}
	switch format {
	case "json":
		err = writeJSON(out, r)
	case "junit":
		err = r.writeJUnit(out)
	case "sarif":
		err = writeJSON(out, r.sarif())
	case "github":
		r.writeAnnotations(out)
	default:
		r.writeVerdicts(out)
		r.writeFindings(out)
		out.WriteString(r.closing())
	}
	if err == nil {
		_, err = w.Write(out.Bytes())
	}
	return err
}

// WriteProblems prints only the findings, for a command whose result is something else.
func (r *Report) WriteProblems(w io.Writer, colour bool) error {
	out := &page{colour: colour}
	r.writeFindings(out)
	_, err := w.Write(out.Bytes())
	return err
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// A page collects output, so that it is written whole.
type page struct {
	bytes.Buffer
	colour bool
}

var colours = map[string]int{
	string(store.Ready): 32, string(store.Degraded): 31, string(diag.Error): 31,
	string(store.Pending): 33, string(diag.Warning): 33, string(store.Unknown): 36, string(store.Suspended): 36,
}

// word returns a state or a severity in its colour.
func (p *page) word(word string) string {
	if !p.colour {
		return word
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", colours[word], word)
}

func (r *Report) writeVerdicts(out *page) {
	for _, c := range r.Clusters {
		if len(r.Clusters) > 1 {
			fmt.Fprintf(out, "cluster %s (%s)\n", terminal.Line(c.Name), terminal.Line(c.Path))
		}
		for _, o := range r.Objects {
			if o.Cluster == c.Name {
				padding := strings.Repeat(" ", len(store.Suspended)-len(o.State)+1)
				fmt.Fprintln(out, out.word(string(o.State))+padding+terminal.Line(strings.TrimSpace(o.id+"  "+o.detail)))
			}
		}
		out.WriteString("\n")
	}
}

// writeFindings puts the errors last, where a person looks first in a terminal or a log.
func (r *Report) writeFindings(out *page) {
	errors := r.Summary.Errors
	for _, f := range slices.Concat(r.Findings[errors:], r.Findings[:errors]) {
		out.WriteString(out.word(string(f.Severity)) + ": " + f.text(len(r.Clusters) > 1) + "\n")
	}
}

// text returns all of a finding but its severity, as whole lines.
func (f Finding) text(nameClusters bool) string {
	var text strings.Builder
	// The bar keeps a line of someone's message from reading as a command to a CI system.
	line := func(format string, args ...any) {
		text.WriteString(strings.ReplaceAll(terminal.Log(fmt.Sprintf(format, args...)), "\n", "\n  | ") + "\n")
	}
	line("%s: %s [%s]", f.subject(), f.Message, f.ID)
	if place := strings.Trim(f.at+": "+f.Field, ": "); place != "" {
		line("  %s", place)
	}
	excerpt := f.excerpt
	if !f.isError() && len(excerpt) > 0 {
		excerpt = excerpt[len(excerpt)-1:]
	}
	for i, quoted := range excerpt {
		mark := " "
		if i == len(excerpt)-1 {
			mark = ">"
		}
		line("  %s %*d | %s", mark, len(fmt.Sprint(f.Line)), quoted.Number, terminal.Cut(quoted.Text, 160))
	}
	if f.Hint != "" {
		line("  hint: %s", f.Hint)
	}
	if len(f.Blocks) > 0 {
		line("  blocks %s: %s", counted(len(f.Blocks), "object"), some(f.Blocks))
	}
	if len(f.Also) > 0 {
		line("  also in %s", some(f.Also))
	}
	if nameClusters {
		line("  cluster: %s", strings.Join(f.Clusters, ", "))
	}
	return text.String()
}

// some lists the first of names, and counts the rest.
func some(names []string) string {
	const shown = 5
	if len(names) <= shown+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
