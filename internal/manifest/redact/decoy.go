package redact

import (
	"crypto/sha256"
	"regexp"
	"strings"
	"unicode"

	"flate/internal/manifest"
)

// Decoys makes the inputs of a twin. Equal secrets get equal decoys, so that what
// names another thing still does. The zero value gives a word that is valid in
// YAML and in any name, and that tells nothing of the secret.
type Decoys struct {
	// alike keeps the form of a text, for a reader that parses it.
	alike bool
	// Public, if set, tells the texts that the reader itself spells out, such as the
	// choices of a chart. They stay if the first twin went another way without them.
	Public func(text string) bool
}

// Object returns o with decoys in its marked fields.
func (d Decoys) Object(o *manifest.Object) *manifest.Object {
	if len(o.Secrets) == 0 {
		return o
	}
	return rewriteObject(o, d.Value(o.Content(), o.Secrets))
}

// Value returns raw YAML with decoys in its marked parts, each of the type that it replaces. It shares
// the rest with value. Booleans, zeros and empty values stay: they decide what there is to print.
func (d Decoys) Value(value any, marks []manifest.Mark) any {
	return rewrite(value, marks, 0, func(m manifest.Mark, part any) any {
		text, isText := part.(string)
		switch {
		case !isText:
			return d.all(part)
		case m.Shown == encodedMask:
			return encoded(d.Text(decoded(text), Mask))
		}
		return d.Text(text, m.Shown)
	})
}

// Text returns text with a decoy for each part that a mask stands for in shown.
func (d Decoys) Text(text, shown string) string {
	if text == shown {
		return text
	}
	known, hidden := split(text, shown)
	var twin strings.Builder
	twin.WriteString(known[0])
	for i, secret := range hidden {
		twin.WriteString(d.decoy(secret) + known[i+1])
	}
	return twin.String()
}

// Documents returns a YAML stream with decoys for the data of the Secrets in it. If
// patch is set, the stream is taken as a patch for a Secret.
func (d Decoys) Documents(text string, patch bool) string {
	return rewriteDocuments(text, patch, d.Value)
}

func (d Decoys) all(value any) any {
	switch v := value.(type) {
	case string:
		return d.decoy(v)
	case int64:
		return otherNumber(v)
	case float64:
		return otherNumber(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = d.all(item)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(v))
		for key, item := range v {
			entries[key] = d.all(item)
		}
		return entries
	}
	return value
}

func (d Decoys) decoy(secret string) string {
	switch {
	case secret == "", isUnknown(secret), d.alike && d.Public != nil && d.Public(secret):
		return secret
	case d.alike && !strings.Contains(secret, "{{") && shifted(secret) != secret:
		return shifted(secret)
	}
	sum := sha256.Sum256([]byte(secret))
	letters := sum[:12]
	for i, b := range letters {
		letters[i] = 'a' + b%26
	}
	return "zq" + string(letters) + "qz"
}

// decoyPattern matches a decoy in any letter case.
var decoyPattern = regexp.MustCompile(`(?i)zq[a-z]{12}qz`)

// cycles gives each character's successor. Hexadecimal stays so, and no number comes to start with 0.
var cycles = []string{"01234567891", "abcdefa", "ghijklmnopqrstuvwxyzg", "ABCDEFA", "GHIJKLMNOPQRSTUVWXYZG"}

// shifted changes each letter and digit, and keeps the punctuation and the v of a version.
func shifted(text string) string {
	if len(text) > 1 && text[0] == 'v' && unicode.IsDigit(rune(text[1])) {
		return "v" + shifted(text[1:])
	}
	return strings.Map(func(r rune) rune {
		for _, cycle := range cycles {
			if i := strings.IndexRune(cycle, r); i >= 0 {
				return rune(cycle[i+1])
			}
		}
		if r > unicode.MaxASCII {
			return 'x'
		}
		return r
	}, text)
}

// otherNumber keeps a small number small, since a template may count up to it.
func otherNumber[N int64 | float64](n N) N {
	const small, large, firstLarge = 7, 27391, 100
	switch {
	case n == 0:
		return 0
	case n == small:
		return small - 1
	case n < firstLarge:
		return small
	case n == large:
		return large - 11111
	}
	return large
}
