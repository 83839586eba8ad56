package review

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"

	"flate/internal/analysis/diff"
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
	var lines []line
	i, j := 0, 0
	for _, same := range append(commonLines(before, after), [2]int{len(before), len(after)}) {
		for ; i < same[0]; i++ {
			lines = append(lines, line{'-', before[i], i + 1, j})
		}
		for ; j < same[1]; j++ {
			lines = append(lines, line{'+', after[j], i, j + 1})
		}
		if i < len(before) {
			lines, i, j = append(lines, line{' ', before[i], i + 1, j + 1}), i+1, j+1
		}
	}
	return lines
}

// commonLines returns the positions, on both sides, of the lines that stay.
func commonLines(before, after []string) [][2]int {
	// The library compares runes, so each line becomes one. Those that only
	// one side has are left out, since its time grows with the differences.
	inBefore, runes, next := map[string]bool{}, map[string]rune{}, rune(0xe000) // beyond the surrogates
	for _, text := range before {
		inBefore[text] = true
	}
	for _, text := range after {
		if inBefore[text] && runes[text] == 0 && next <= utf8.MaxRune {
			runes[text], next = next, next+1
		}
	}
	var encoded [2][]rune
	var positions [2][]int
	for side, texts := range [][]string{before, after} {
		for i, text := range texts {
			if runes[text] != 0 {
				encoded[side], positions[side] = append(encoded[side], runes[text]), append(positions[side], i)
			}
		}
	}
	var common [][2]int
	// Only a text made for it meets the timeout. The comparison is then still right, but not the shortest.
	differ := diffmatchpatch.DiffMatchPatch{DiffTimeout: 20 * time.Second}
	for _, d := range differ.DiffMainRunes(encoded[0], encoded[1], false) {
		for range d.Text {
			if d.Type == diffmatchpatch.DiffEqual {
				common = append(common, [2]int{positions[0][0], positions[1][0]})
			}
			if d.Type != diffmatchpatch.DiffInsert {
				positions[0] = positions[0][1:]
			}
			if d.Type != diffmatchpatch.DiffDelete {
				positions[1] = positions[1][1:]
			}
		}
	}
	return common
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
	return "@@ -" + span('+', func(l line) int { return l.Before }) + " +" +
		span('-', func(l line) int { return l.After }) + " @@"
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
