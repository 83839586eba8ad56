package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/diag/terminal"
	"flate/internal/store"
)

// A Style says how text for people looks. The other formats always hold everything.
type Style struct {
	Colour bool
	// Verbose prints every finding, and not only the first few of each kind.
	Verbose bool
}

// few is how many of a kind are shown before the rest are counted.
const few = 5

func (s Styled) text() string {
	out := &page{Style: s.Style}
	s.writeVerdicts(out)
	s.writeFindings(out)
	return out.String() + s.closing()
}

// WriteProblems prints only the findings, for a command whose result is something else.
func (r *Report) WriteProblems(w io.Writer, style Style) error {
	out := &page{Style: style}
	r.writeFindings(out)
	_, err := w.Write(out.Bytes())
	return err
}

// Errors returns the text of the findings that are errors.
func (r *Report) Errors() string {
	var texts []string
	for _, f := range r.Findings[:r.Summary.Errors] {
		texts = append(texts, f.text(len(r.Clusters) > 1))
	}
	return strings.TrimSpace(strings.Join(texts, ""))
}

// A page collects output, so that it is written whole.
type page struct {
	bytes.Buffer
	Style
}

var colours = map[string]int{
	string(store.Ready): 32, string(store.Degraded): 31, string(diag.Error): 31,
	string(store.Pending): 33, string(diag.Warning): 33, string(store.Unknown): 36, string(store.Suspended): 36,
}

// word returns a state or a severity in its colour.
func (p *page) word(word string) string {
	if !p.Colour {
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

// writeFindings puts the tree's own errors last, where a person looks first in a terminal or a log.
func (r *Report) writeFindings(out *page) {
	var unreached, own []Finding
	for _, f := range r.Findings[:r.Summary.Errors] {
		if f.unreachable {
			unreached = append(unreached, f)
		} else {
			own = append(own, f)
		}
	}
	r.writeWarnings(out, r.Findings[r.Summary.Errors:])
	r.writeUnreached(out, unreached)
	r.writeAll(out, own)
}

func (r *Report) writeAll(out *page, findings []Finding) {
	for _, f := range findings {
		out.WriteString(out.word(string(f.Severity)) + ": " + f.text(len(r.Clusters) > 1) + "\n")
	}
}

func (r *Report) writeWarnings(out *page, warnings []Finding) {
	var unshown []string
	if !out.Verbose {
		warnings, unshown = r.abridge(warnings)
	}
	r.writeAll(out, warnings)
	if unshown != nil {
		fmt.Fprintf(out, "more warnings, which flate test -v prints: %s\n\n", strings.Join(unshown, ", "))
	}
}

func (r *Report) writeUnreached(out *page, unreached []Finding) {
	if out.Verbose || len(unreached) <= few {
		r.writeAll(out, unreached)
		return
	}
	r.writeAll(out, unreached[:few])
	var others []string
	for _, f := range unreached[few:] {
		others = append(others, f.Owner)
	}
	fmt.Fprintf(out, "more that could not be checked, which flate test -v explains: %s\n\n", terminal.Line(some(others)))
}

// abridge returns the warnings that are worth a first look, by id, and counts the others.
func (r *Report) abridge(warnings []Finding) (shown []Finding, unshown []string) {
	var ids []string
	for _, f := range warnings {
		ids = union(ids, f.ID)
	}
	for _, id := range ids {
		most := few
		// What a failed owner would have applied is missed by others too.
		if r.Summary.States[store.Degraded]+r.Summary.States[store.Pending] > 0 && slices.Contains(consequences, id) {
			most = 0
		}
		var ofKind []Finding
		left := 0
		for _, f := range warnings {
			same := slices.IndexFunc(ofKind, func(first Finding) bool { return first.related == f.related && !f.related.IsZero() })
			switch {
			case f.ID != id:
			case same >= 0:
				first := &ofKind[same]
				first.Also = slices.DeleteFunc(union(slices.Clone(first.Also), f.Owner), func(owner string) bool {
					return owner == first.Owner
				})
				first.Clusters = union(slices.Clone(first.Clusters), f.Clusters...)
			case len(ofKind) < most:
				ofKind = append(ofKind, f)
			default:
				left++
			}
		}
		shown = append(shown, ofKind...)
		if left > 0 {
			unshown = append(unshown, fmt.Sprintf("%d %s", left, id))
		}
	}
	return shown, unshown
}

// consequences holds the ids of the warnings that something is absent.
var consequences = []string{
	diag.MissingNamespace, diag.UnknownKind, diag.MissingPermission, diag.MissingObject, diag.DanglingReference,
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
	if len(names) <= few+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}
