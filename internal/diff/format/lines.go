package format

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"

	"flate/internal/diff"
	"flate/internal/manifest"
)

// A line is one of a comparison by lines. Before and After are its numbers on
// the two sides; a side that lacks it has that of the line before.
type line struct {
	// Op is ' ', '-' or '+'.
	Op            byte
	Text          string
	Before, After int
}

// compareLines returns all lines of both sides.
func compareLines(before, after []string) []line {
	// The library compares runes, so each distinct line becomes one.
	const firstRune = 0xe000 // beyond the surrogates
	runes, texts := map[string]rune{}, []string{}
	encode := func(lines []string) []rune {
		encoded := make([]rune, len(lines))
		for i, text := range lines {
			if runes[text] == 0 {
				runes[text], texts = firstRune+rune(len(texts)), append(texts, text)
			}
			encoded[i] = runes[text]
		}
		return encoded
	}
	var lines []line
	var at line
	add := func(op byte, text string) {
		if at.Op, at.Text = op, text; op != '+' {
			at.Before++
		}
		if op != '-' {
			at.After++
		}
		lines = append(lines, at)
	}
	a, b := encode(before), encode(after)
	if firstRune+len(texts) > utf8.MaxRune {
		for _, text := range before {
			add('-', text)
		}
		for _, text := range after {
			add('+', text)
		}
		return lines
	}
	// Past the timeout the comparison is still right, but not the shortest.
	differ := diffmatchpatch.DiffMatchPatch{DiffTimeout: 5 * time.Second}
	for _, d := range differ.DiffMainRunes(a, b, false) {
		for _, r := range d.Text {
			add("- +"[d.Type+1], texts[r-firstRune])
		}
	}
	return lines
}

// hunks returns the runs of changed lines, each with its context.
func hunks(lines []line, context int) [][]line {
	var found [][]line
	start, end := 0, 0
	for i, l := range lines {
		if l.Op == ' ' {
			continue
		}
		if end > 0 && i-context > end {
			found = append(found, lines[start:end])
		}
		if end == 0 || i-context > end {
			start = max(i-context, 0)
		}
		end = min(i+1+context, len(lines))
	}
	if end > 0 {
		found = append(found, lines[start:end])
	}
	return found
}

// hunkHeader is that of a unified diff.
func hunkHeader(hunk []line) string {
	span := func(other byte, number func(line) int) string {
		first, n := number(hunk[0]), 0
		for _, l := range hunk {
			if l.Op != other {
				if n++; n == 1 {
					first = number(l)
				}
			}
		}
		return fmt.Sprintf("%d,%d", first, n)
	}
	return "@@ -" + span('+', func(l line) int { return l.Before }) + " +" + span('-', func(l line) int { return l.After }) + " @@"
}

func yamlLines(value any) []string {
	text, _ := manifest.AppendValueYAML(nil, value) // it has been JSON
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

// objectHunks compares the whole YAML of a change.
func objectHunks(c diff.Change, context int) [][]line {
	var before, after []string
	if c.Before != nil {
		before = yamlLines(c.Before)
	}
	if c.After != nil {
		after = yamlLines(c.After)
	}
	return hunks(compareLines(before, after), context)
}

// editHunks compares the two values of an edit: texts of several lines as they are, and all else as YAML.
func editHunks(e diff.Edit, context int) [][]line {
	from, fromText := e.From.(string)
	to, toText := e.To.(string)
	var before, after []string
	switch {
	case fromText && toText && strings.Contains(from+to, "\n"):
		if strings.HasSuffix(from, "\n") && strings.HasSuffix(to, "\n") {
			from, to = from[:len(from)-1], to[:len(to)-1]
		}
		before, after = strings.Split(from, "\n"), strings.Split(to, "\n")
	case e.Type == diff.Added:
		after = yamlLines(e.To)
	case e.Type == diff.Removed:
		before = yamlLines(e.From)
	default:
		before, after = yamlLines(e.From), yamlLines(e.To)
	}
	return hunks(compareLines(before, after), context)
}
