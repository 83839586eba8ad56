package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"flate/internal/manifest"
)

// Quotes holds the secret texts that one message may quote. The API server and the
// libraries word their own messages, which cannot all be computed twice. Such a message is
// masked by the values of what it is about, and never by those of anything else.
type Quotes []string

// distinctive is the length from which a text does not occur by chance.
// A shorter one, such as "1" or "true", is masked only as a whole word.
const distinctive = 6

// Field returns the texts behind the marks that o carries at or below a path. o may be nil.
func Field(o *manifest.Object, path ...string) Quotes {
	if o == nil || len(o.Secrets) == 0 {
		return nil
	}
	return InValue(o.Content(), Moved(o.Secrets, path, path))
}

// InValue returns the texts behind the marks on raw YAML.
func InValue(value any, marks []manifest.Mark) Quotes {
	var quotes Quotes
	rewrite(value, marks, 0, func(m manifest.Mark, part any) any {
		manifest.Leaves(part, func(_ string, leaf any) bool {
			if leaf != nil {
				quotes = append(quotes, InText(manifest.ScalarText(leaf), m.Shown)...)
			}
			return true
		})
		return part
	})
	return quotes
}

// InText returns the parts of text that are masked in shown.
func InText(text, shown string) Quotes {
	_, hidden := split(text, shown)
	switch {
	case shown == encodedMask:
		return Quotes{text, decoded(text)}
	case len(Quotes(hidden).Distinctive()) < len(hidden):
		return append(hidden, text) // a short part is told by the text around it
	}
	return hidden
}

// InDocuments returns the data of the Secrets in a YAML stream. If patch is set,
// the stream is taken as a patch for a Secret.
func InDocuments(text string, patch bool) Quotes {
	var quotes Quotes
	rewriteDocuments(text, patch, func(content any, marks []manifest.Mark) any {
		quotes = append(quotes, InValue(content, marks)...)
		return content
	})
	return quotes
}

// About returns what a message about one field of o may quote: the secret texts
// of that field, and those of the rest of o that would not occur by chance. So it may of the versions that o replaces.
func About(o *manifest.Object, field string) (quotes Quotes) {
	for ; o != nil; o = o.Over {
		marks := Marks(o)
		if len(marks) == 0 {
			continue
		}
		path := manifest.PathKeys(o.Content(), field)
		near := slices.DeleteFunc(slices.Clone(marks), func(m manifest.Mark) bool { return !m.Overlaps(path) })
		quotes = slices.Concat(quotes, InValue(o.Content(), marks).Distinctive(), InValue(o.Content(), near))
	}
	return quotes
}

// Keys returns the secret texts in the map keys of o, which the path of a field may quote.
func Keys(o *manifest.Object) Quotes {
	var quotes Quotes
	for _, m := range o.Secrets {
		if m.Key {
			quotes = append(quotes, InText(m.Path[len(m.Path)-1], m.Shown)...)
		}
	}
	return quotes
}

// Marks returns those of the strings in raw YAML that hold one of the texts. It is for an object that is put
// together from pieces of its owner, with no template between them.
func (q Quotes) Marks(value any, path ...string) (marks []manifest.Mark) {
	switch value := value.(type) {
	case string:
		if shown := q.Text(value); shown != value {
			return []manifest.Mark{{Path: path, Shown: shown}}
		}
	case []any:
		for i, item := range value {
			marks = append(marks, q.Marks(item, extend(path, strconv.Itoa(i))...)...)
		}
	case map[string]any:
		for _, key := range sortedKeys(value) {
			marks = append(marks, q.Marks(value[key], extend(path, key)...)...)
		}
	}
	return marks
}

// Distinctive returns those of the texts that would not occur by chance.
func (q Quotes) Distinctive() Quotes {
	return slices.DeleteFunc(slices.Clone(q), func(text string) bool { return len(text) < distinctive })
}

// Text returns message without the texts, whether it gives them as they are, escaped, in base64 or line by line.
func (q Quotes) Text(message string) string {
	if message == "" {
		return ""
	}
	for _, form := range q.forms() {
		switch {
		case len(form) >= distinctive:
			message = strings.ReplaceAll(message, form, Mask)
		case form != "" && strings.Contains(message, form):
			message = replaceWord(message, form)
		}
	}
	return message
}

// forms puts the longest first, so that a text which holds another is masked whole.
func (q Quotes) forms() []string {
	var forms []string
	for _, text := range q {
		if isUnknown(text) {
			continue
		}
		trimmed := strings.TrimSpace(text)
		inJSON, _ := manifest.AppendJSON(nil, trimmed) // a string always encodes
		inGo := strconv.Quote(trimmed)
		forms = append(forms, trimmed, string(inJSON[1:len(inJSON)-1]), inGo[1:len(inGo)-1])
		parts := Quotes{strings.Join(strings.Fields(text), " "), encoded(text)}
		for line := range strings.Lines(text) {
			parts = append(parts, strings.TrimSpace(line))
		}
		forms = append(forms, parts.Distinctive()...)
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(forms)
}

// replaceWord masks text where it is not a part of a longer word, or of a mask.
func replaceWord(message, text string) string {
	if strings.Contains(Mask, text) {
		return message
	}
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(text, ""))
	if isWordByte(text[0]) {
		pattern = `\b` + pattern
	}
	if isWordByte(text[len(text)-1]) {
		pattern += `\b`
	}
	return regexp.MustCompile(pattern).ReplaceAllLiteralString(message, Mask)
}

func isWordByte(c byte) bool { return c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' }

// quoted matches what a parser or a library quotes of its input. A single
// character is one that it expected, and an apostrophe within a word is no quote.
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)+"|\B'[^' ][^']+'\B|` + "`[^`]+`")

// Common returns a message with masks for all that is not in twin, which was raised in the same place.
func Common(message, twin string) string { return common(message, twin) }

// Pieces masks the message of a failure that one of the secrets may have caused, and which may so quote any piece of it.
func (q Quotes) Pieces(message string) string {
	message = quoted.ReplaceAllStringFunc(q.Text(message), func(part string) string {
		return part[:1] + Mask + part[:1]
	})
	var words Quotes
	for _, text := range q {
		words = append(words, word.FindAllString(text, -1)...)
	}
	return words.Distinctive().Text(message)
}

// Only returns message with masks for the words that are not public.
func Only(message string, public func(word string) bool) string {
	return word.ReplaceAllStringFunc(message, func(w string) string {
		if public(w) || strings.Contains(Mask, w) {
			return w
		}
		return Mask
	})
}
