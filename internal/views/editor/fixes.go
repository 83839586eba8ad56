package editor

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"flate/internal/analysis/lint"
	"flate/internal/diag/suggest"
	"flate/internal/manifest/redact"
	"flate/internal/views/report"
)

// A Fix puts a text in place of a span.
type Fix struct {
	Title string
	Span  Span
	Text  string
}

// Fixes returns the edits of a file that may end a finding in it.
func Fixes(f File, finding report.Finding) (found []Fix) {
	line := max(finding.Place().Line, 1) - 1
	for _, find := range []func(File, int, report.Finding) (Fix, bool){respell, silence} {
		if fix, ok := find(f, line, finding); ok {
			found = append(found, fix)
		}
	}
	return found
}

// words matches the names on a line, each way of cutting it finer than the one before.
var words = []*regexp.Regexp{regexp.MustCompile(`[\w./-]+`), regexp.MustCompile(`[\w.-]+`), regexp.MustCompile(`[\w-]+`)}

// respell applies a "did you mean". What is meant may be a whole path, of which the line has only the end.
func respell(f File, line int, finding report.Finding) (Fix, bool) {
	meant, text := suggest.Meant(finding.Message+" "+finding.Hint), f.Line(line)
	if meant == "" || strings.Contains(meant, redact.Mask) {
		return Fix{}, false
	}
	for _, word := range []string{meant, path.Base(meant), meant[strings.LastIndex(meant, ".")+1:]} {
		for _, pattern := range words {
			written := pattern.FindAllString(text, -1)
			wrong := suggest.Nearest(word, written)
			if wrong == "" {
				continue
			}
			offset := pattern.FindAllStringIndex(text, -1)[slices.Index(written, wrong)][0]
			if rest, dotted := strings.CutPrefix(wrong, "./"); dotted && !strings.HasPrefix(word, "./") {
				wrong, offset = rest, offset+len("./")
			}
			from := utf8.RuneCountInString(text[:offset])
			return Fix{fmt.Sprintf("Change %s to %s", wrong, word), Span{line, from, from + len(wrong)}, word}, true
		}
	}
	return Fix{}, false
}

// silence annotates the document of a warning, if that is its object or its owner.
func silence(f File, line int, finding report.Finding) (Fix, bool) {
	at := f.parse(line)
	if at == nil || !finding.IsWarning() {
		return Fix{}, false
	}
	kind := at.id().Kind + " "
	metadata := child(at.root, "metadata")
	if metadata == nil || !strings.HasPrefix(finding.Owner, kind) && !strings.HasPrefix(finding.Object, kind) {
		return Fix{}, false
	}
	entry := lint.SilenceAnnotation + ": " + finding.ID
	fix := Fix{Title: "Silence " + finding.ID + " for this " + at.id().Kind}
	var ok bool
	switch annotations := child(metadata, "annotations"); {
	case child(annotations, lint.SilenceAnnotation) != nil:
		ids := child(annotations, lint.SilenceAnnotation)
		fix.Span = Span{at.lineOf(ids), ids.Column - 1, ids.Column - 1 + len(ids.Value)}
		if ids.Style != 0 {
			fix.Span.To += len(`""`)
		}
		fix.Text = strconv.Quote(ids.Value + "," + finding.ID)
		ok = fix.Span.To <= f.Whole(fix.Span.Line).To && strings.Trim(f.text(fix.Span), `"'`) == ids.Value
	case annotations != nil:
		fix.Span, fix.Text, ok = at.prepend(annotations, entry, entry)
	default:
		fix.Span, fix.Text, ok = at.prepend(metadata, "annotations:\n  "+entry, "annotations: {"+entry+"}")
	}
	return fix, ok
}

// prepend returns the edit that gives a map a new first entry, in the style that the map has.
func (at *cursor) prepend(mapping *yaml.Node, block, flow string) (Span, string, bool) {
	if mapping.Kind != yaml.MappingNode || len(mapping.Content) == 0 {
		return Span{}, "", false
	}
	first := mapping.Content[0]
	span := Span{at.lineOf(first), first.Column - 1, first.Column - 1}
	if mapping.Style == yaml.FlowStyle {
		return span, flow + ", ", true
	}
	return span, strings.ReplaceAll(block+"\n", "\n", "\n"+strings.Repeat(" ", span.From)), true
}
