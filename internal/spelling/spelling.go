// Package spelling finds the name that a misspelt one was meant to be.
package spelling

import (
	"strings"

	"github.com/texttheater/golang-levenshtein/levenshtein"
)

// Nearest returns the candidate that is closest to word, letter case aside, or
// "" if none is close. Of equally close ones it returns the first in byte order.
func Nearest(word string, candidates []string) string {
	const longest = 128 // keeps the quadratic comparison cheap
	if len(word) > longest {
		return ""
	}
	best, least := "", min(1+len(word)/4, 3)
	for _, candidate := range candidates {
		if candidate == word || len(candidate) > longest {
			continue
		}
		distance := levenshtein.DistanceForStrings([]rune(strings.ToLower(word)), []rune(strings.ToLower(candidate)), levenshtein.DefaultOptionsWithSub)
		if distance < least || distance == least && (best == "" || candidate < best) {
			best, least = candidate, distance
		}
	}
	return best
}

// Hint returns a question that names the nearest candidate, or "".
func Hint(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); nearest != "" {
		return `did you mean "` + nearest + `"?`
	}
	return ""
}
