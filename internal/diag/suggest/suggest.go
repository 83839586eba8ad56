// Package suggest finds the name that a person probably meant.
package suggest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Nearest returns the candidate that word is most likely a misspelling of, or
// "" if none is close. Ties go to the first in byte order.
func Nearest(word string, candidates []string) string {
	const longest = 256
	if len(word) > longest {
		return ""
	}
	best, least := "", min(1+len(word)/4, 3)+1
	for _, candidate := range candidates {
		gap := utf8.RuneCountInString(candidate) - utf8.RuneCountInString(word)
		if candidate == word || len(candidate) > longest || max(gap, -gap) > least {
			continue
		}
		d := distance([]rune(strings.ToLower(word)), []rune(strings.ToLower(candidate)))
		if d < len(word) && (d < least || d == least && best != "" && candidate < best) {
			best, least = candidate, d
		}
	}
	return best
}

// Hint returns `did you mean "name"?` for the nearest candidate, or "".
func Hint(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return ""
}

var hint = regexp.MustCompile(`did you mean ("(?:[^"\\]|\\.)*")\?`)

// Meant returns the name that a text suggests by a [Hint], or "".
func Meant(text string) string {
	match := hint.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	name, _ := strconv.Unquote(match[1]) // it was quoted
	return name
}

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	before, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		before, last, row = last, row, before
		row[0] = i + 1
		for j := range b {
			replace := last[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
