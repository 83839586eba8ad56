package editor

import (
	"slices"
	"strings"

	"flate/internal/analysis/locate"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/views/stream"
)

// Hover returns plain text about what stands at a point and about the warnings on its line, or "".
func (v *View) Hover(f File, p Point) string {
	parts := []string{v.describe(f, p)}
	for _, finding := range v.Report.Findings {
		kind, isWarning := diag.Catalogue.Lookup(finding.ID)
		if at := finding.Place(); isWarning && at.File == f.Name && max(at.Line, 1)-1 == p.Line {
			parts = append(parts, strings.TrimSpace(kind.Guide()))
		}
	}
	return strings.TrimSpace(strings.Join(once(parts), "\n\n"))
}

func (v *View) describe(f File, p Point) string {
	if name, ok := f.variableAt(p); ok {
		return titled("${"+f.text(name)+"}", v.describeVariable(f.Name, f.text(name)))
	}
	at := f.cursorAt(p)
	if at == nil {
		return ""
	}
	if path, ok := at.valuePath(); ok {
		return titled(fieldOf(path), v.describeValue(at, path))
	}
	var lines []string
	for _, t := range v.referred(at) {
		lines = append(lines, v.describeState(t.cluster, t.Object.ID))
	}
	if at.field() == "kind" || at.field() == "metadata.name" {
		for _, r := range v.renderings(at) {
			lines = append(lines, v.describeState(r.cluster, r.ID))
		}
	}
	return strings.Join(once(lines), "\n")
}

func titled(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return title + "\n\n" + strings.Join(lines, "\n")
}

func (v *View) describeState(c *simulate.Cluster, id manifest.ID) string {
	line := v.inCluster(c.Name) + id.String()
	if u := c.Unit(id); u != nil {
		line += strings.TrimSuffix(" is "+string(u.Status.State)+": "+strings.TrimSpace(u.Status.Message), ": ")
	}
	return line
}

// Definitions returns the places in the user's files where what stands at a point is set or declared.
func (v *View) Definitions(f File, p Point) []locate.Position {
	var found []locate.Position
	if name, ok := f.variableAt(p); ok {
		found = v.variableDefinitions(f.Name, f.text(name))
	} else if at := f.cursorAt(p); at != nil {
		if base, isPath := at.pathBase(); isPath {
			found = v.fileAt(fromRoot(base, at.node.Value))
		}
		for _, t := range v.referred(at) {
			found = append(found, v.finder(t.cluster).Field(t.Owner, t.Object, "metadata.name"))
		}
	}
	return slices.DeleteFunc(once(found), func(p locate.Position) bool { return !p.Own() })
}

// A Completion is a word that may be typed. Suffix follows the label in the text.
type Completion struct{ Label, Suffix, Detail, Documentation string }

// Complete returns what may take the place of the word at a point, and the span of that.
func (v *View) Complete(f File, p Point) ([]Completion, Span) {
	if name, ok := f.variableAt(p); ok && p.Column >= name.From {
		return v.completeVariables(f.Name), name
	}
	word := f.wordAt(p)
	if p.Line >= len(f.Lines) {
		return nil, word
	}
	at := f.typing(word)
	if at == nil {
		return nil, word
	}
	if path, ok := at.valuePath(); ok {
		suffix := ": "
		if strings.HasPrefix(string([]rune(f.Line(p.Line))[word.To:]), ":") {
			suffix = ""
		}
		return v.completeValues(at, path, suffix), word
	}
	if base, isPath := at.pathBase(); isPath {
		return v.completePaths(base, f.text(word)), word
	}
	var found []Completion
	if ref, ok := at.reference(); ok {
		for _, t := range v.targets(at, ref) {
			if id := t.Object.ID; id.Kind != at.id().Kind || id.Name != at.id().Name {
				found = append(found, Completion{Label: t.written(), Detail: id.String()})
			}
		}
	}
	return once(found), word
}

// Render returns the objects that come from a file, with all that those apply, as flate build prints them.
func (v *View) Render(file string) string {
	var text strings.Builder
	var items []stream.Item
	for _, c := range v.Result.Clusters {
		from := v.finder(c).ComingFrom(c.Walk(), c.Root, file)
		for owner, o := range c.Applied() {
			if from[o.ID] {
				items = append(items, stream.Item{Object: o, Owner: owner.ID, Target: owner.Target, Cluster: c.Name})
			}
		}
	}
	_ = stream.Formats.Write(&text, "yaml", items) // a builder takes all
	return text.String()
}
