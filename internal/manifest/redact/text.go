package redact

import (
	"encoding/base64"
	"regexp"
	"strings"

	"flate/internal/manifest/placeholder"
)

var (
	// word matches base64, or else a run of letters and digits.
	word = regexp.MustCompile(`[A-Za-z0-9+/]{20,}=*|[\pL\pN]+`)
	// token matches a word, or any other character.
	token = regexp.MustCompile(word.String() + `|(?s:.)`)
	// splitMask matches the masks of one hash or encoding that punctuation happens to cut in pieces.
	splitMask = regexp.MustCompile(regexp.QuoteMeta(Mask) + `([-_./+]+` + regexp.QuoteMeta(Mask) + `)+`)
	// repeatedMask matches masks that nothing sets apart.
	repeatedMask = regexp.MustCompile(`(` + regexp.QuoteMeta(Mask) + `)+`)
)

// common returns text with masks for all that is not in twin. What it shows is taken from twin.
func common(text, twin string) string {
	if text == twin || isUnknown(text) {
		return text
	}
	shown := withoutDecoys(twin, text)
	if _, fits := match(text, strings.Split(shown, Mask)); fits {
		return shown
	}
	lines, twinLines := strings.Split(text, "\n"), strings.Split(twin, "\n")
	if len(lines) == 1 || len(lines) != len(twinLines) {
		return commonEnds(text, twin)
	}
	for i := range lines {
		lines[i] = common(lines[i], twinLines[i])
	}
	return strings.Join(lines, "\n")
}

// withoutDecoys masks the decoys in twin. A word that text lacks is a decoy in some encoding.
func withoutDecoys(twin, text string) string {
	words := map[string]bool{}
	for _, w := range word.FindAllString(text, -1) {
		words[w] = true
	}
	parts := decoyPattern.Split(twin, -1)
	for i, part := range parts {
		parts[i] = word.ReplaceAllStringFunc(part, func(w string) string {
			if words[w] || len(parts) > 1 && strings.Contains(text, w) {
				return w
			}
			return Mask
		})
		parts[i] = splitMask.ReplaceAllLiteralString(parts[i], Mask)
	}
	return repeatedMask.ReplaceAllLiteralString(strings.Join(parts, Mask), Mask)
}

// commonEnds keeps the whole words with which both texts start and end.
func commonEnds(text, twin string) string {
	own, other := token.FindAllString(text, -1), token.FindAllString(twin, -1)
	start, end, most := 0, 0, min(len(own), len(other))
	for start < most && own[start] == other[start] {
		start++
	}
	for start+end < most && own[len(own)-1-end] == other[len(other)-1-end] {
		end++
	}
	return strings.Join(own[:start], "") + Mask + strings.Join(own[len(own)-end:], "")
}

// match returns what lies between the known parts in text, if it is made of them in this order.
func match(text string, known []string) (hidden []string, fits bool) {
	if len(known) == 1 {
		return nil, text == known[0]
	}
	rest, starts := strings.CutPrefix(text, known[0])
	rest, ends := strings.CutSuffix(rest, known[len(known)-1])
	if !starts || !ends {
		return nil, false
	}
	for _, part := range known[1 : len(known)-1] {
		before, after, found := strings.Cut(rest, part)
		if !found {
			return nil, false
		}
		hidden, rest = append(hidden, before), after
	}
	return append(hidden, rest), true
}

// split returns the parts of text that are in shown, and those between them. If shown does not fit, all is hidden.
func split(text, shown string) (known, hidden []string) {
	known = strings.Split(shown, Mask)
	hidden, fits := match(text, known)
	if !fits {
		return []string{"", ""}, []string{text}
	}
	return known, hidden
}

// isUnknown reports whether text is a placeholder, which is no secret, as it is or in base64.
func isUnknown(text string) bool { return placeholder.Is(text) || placeholder.Is(decoded(text)) }

// encodedMask stands for a value in the data of a Secret.
var encodedMask = encoded(Mask)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// decoded returns text itself if it is not base64.
func decoded(text string) string {
	plain, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return text
	}
	return string(plain)
}
