package locate

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Line is one line of a file.
type Line struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
}

var (
	mentionsSecret = regexp.MustCompile(`kind["']?\s*:\s*["']?Secret\b`)
	mentionsData   = regexp.MustCompile(`\bdata["']?\s*:|/data\b`)
	// secretWords are those that only a Secret, its generator or an encrypted file has.
	secretWords = []string{"stringData", "secretGenerator", "SecretGenerator", "ENC["}
)

func mayHoldSecret(document string) bool {
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(document, word) }) ||
		mentionsSecret.MatchString(document) && mentionsData.MatchString(document)
}

// Excerpt returns the line of a position and up to two before it. It returns
// none from a document that may hold the data of a Secret, which it judges by
// the text alone, since the document may be malformed.
func (f *Finder) Excerpt(p Position) []Line {
	const before = 2
	switch path.Ext(p.File) {
	case ".yaml", ".yml", ".json", ".tpl":
	default:
		return nil
	}
	lines := strings.Split(string(f.read(p)), "\n")
	if p.Line < 1 || p.Line > len(lines) {
		return nil
	}
	first, last := p.Line-1, p.Line
	for first > 0 && !strings.HasPrefix(lines[first-1], "---") {
		first--
	}
	for last < len(lines) && !strings.HasPrefix(lines[last], "---") {
		last++
	}
	if mayHoldSecret(strings.Join(lines[first:last], "\n")) {
		return nil
	}
	var excerpt []Line
	for i := max(first, p.Line-1-before); i < p.Line; i++ {
		excerpt = append(excerpt, Line{i + 1, lines[i]})
	}
	return excerpt
}
