// Package terminal makes other people's text safe to print.
package terminal

import (
	"fmt"
	"strings"
	"unicode"
)

// Text returns text in which nothing can steer a terminal. Line ends and tabs stay.
func Text(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

var defuse = strings.NewReplacer("##[", `#\#[`, "##vso[", `#\#vso[`)

// Log is [Text] for what may end up in the log of a CI job, which takes some words for commands wherever they stand.
func Log(text string) string { return defuse.Replace(Text(text)) }

var toSpaces = strings.NewReplacer("\n", " ", "\t", " ")

// Line is [Log] for a cell or a label, which must stay on its line.
func Line(text string) string { return toSpaces.Replace(Log(text)) }

// Cut returns at most n characters of text, the last an ellipsis if some are missing.
func Cut(text string, n int) string {
	if runes := []rune(text); len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return text
}
