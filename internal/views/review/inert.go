package review

import (
	"slices"
	"strings"
	"unicode"

	"flate/internal/diag/terminal"
)

// oldCommand starts a workflow command anywhere in a line.
const oldCommand = "##["

// inert returns one line in which nothing steers a terminal, runs as a workflow
// command, or ends a code fence that someone has put around the output.
func inert(line string) string {
	line = strings.ReplaceAll(terminal.Log(line), "\n", `\n`)
	rest := strings.TrimLeftFunc(line, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
	indent := line[:len(line)-len(rest)]
	command := strings.HasPrefix(rest, "::") && strings.Contains(rest[2:], "::")
	if fence := strings.HasPrefix(rest, "```") || strings.HasPrefix(rest, "~~~"); command || fence && len(indent) < 4 {
		return indent + `\` + rest
	}
	return line
}

// prose returns text as Markdown that shows just that text. Whatever is not a
// plain word goes into a code span, where it cannot link, mention or format.
func prose(text string) string {
	var out, span []string
	flush := func(ending string) {
		if len(span) > 0 {
			out, span = append(out, code(strings.Join(span, " "))+ending), nil
		}
	}
	words := strings.Fields(text)
	for i, word := range words {
		bare := strings.TrimRight(word, ",;.")
		if !isSetting(words[i:]) {
			bare = strings.TrimSuffix(bare, ":")
		}
		endsSetting := len(span) > 0 && isSetting(words[i-1:])
		switch {
		case isPlain(word, i == 0) && !endsSetting && !isSetting(words[i:]):
			flush("")
			out = append(out, word)
		case bare == "" || bare == word:
			span = append(span, word)
		default:
			span = append(span, bare)
			flush(word[len(bare):])
		}
	}
	flush("")
	return strings.Join(out, " ")
}

// settingValues holds the values of the settings that hints name.
var settingValues = []string{
	"true", "false", "enabled", "disabled", "keep", "Orphan", "IfNotPresent", "Ignore", "Skip", "Revision",
}

// isSetting reports whether some words start with a key and its value, which then share a code span.
func isSetting(words []string) bool {
	if len(words) < 2 || !strings.HasSuffix(words[0], ":") {
		return false
	}
	endsPhrase := len(words) == 2 || strings.ContainsAny(words[1], ",;.")
	return endsPhrase && slices.Contains(settingValues, strings.TrimRight(words[1], ",;."))
}

// isPlain reports whether a word means nothing to Markdown. At the start of a line, "1." would begin a list.
func isPlain(word string, first bool) bool {
	letters := strings.TrimPrefix(strings.TrimRight(word, ",;.:)"), "(")
	return word == arrow || letters != "" && (!first || letters == word) &&
		!strings.ContainsFunc(letters, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// code returns text as a code span on one line.
func code(text string) string {
	text = inert(strings.Join(strings.Fields(text), " "))
	ticks := fenceFor(text, 1)
	if strings.HasPrefix(text, "`") || strings.HasSuffix(text, "`") {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// fenceFor returns more backticks than text has in a row.
func fenceFor(text string, least int) string {
	run := 0
	for _, c := range []byte(text) {
		if run++; c != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
