package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AppendYAML appends the object as one YAML document, with sorted keys and no
// folded lines. YAML 1.1 and 1.2 parsers both read it back as the same value.
func AppendYAML(out []byte, o *Object) []byte { return appendYAML(out, o.body.json) }

// AppendValueYAML is [AppendYAML] for any value that [AppendJSON] accepts.
func AppendValueYAML(out []byte, value any) ([]byte, error) {
	text, err := AppendJSON(nil, value)
	if err != nil {
		return nil, err
	}
	return appendYAML(out, string(text)), nil
}

func appendYAML(out []byte, json string) []byte {
	p := printer{decoder: decoder{text: json}, out: out}
	p.node(0, 2)
	return p.out
}

// A printer turns canonical JSON into YAML in one pass, without building values.
type printer struct {
	decoder
	out []byte
}

// longestSimpleKey is below the 1024 characters that YAML allows a key without "?".
const longestSimpleKey = 1000

// node prints the next value from the current column on. Further entries of a
// collection start at indent, and the lines of a text block at textIndent.
func (p *printer) node(indent, textIndent int) {
	switch {
	case !p.atCollection():
		p.scalar(textIndent)
	case p.text[p.at] == '[':
		for first := true; p.next(']'); first = false {
			p.pad(indent, !first)
			p.out = append(p.out, "- "...)
			p.node(indent+2, indent+2)
		}
	default:
		for first := true; p.next('}'); first = false {
			p.pad(indent, !first)
			p.entry(indent)
		}
	}
}

func (p *printer) entry(indent int) {
	start := len(p.out)
	p.out = appendInline(p.out, p.key())
	if len(p.out)-start > longestSimpleKey {
		p.out = append(slices.Insert(p.out, start, '?', ' '), '\n')
		p.pad(indent, true)
	}
	if !p.atCollection() {
		p.out = append(p.out, ": "...)
		p.scalar(indent + 2)
		return
	}
	if p.text[p.at] == '{' {
		indent += 2
	}
	p.out = append(p.out, ":\n"...)
	p.pad(indent, true)
	p.node(indent, indent+2)
}

// atCollection reports whether the next value is a map or a list with something in it.
func (p *printer) atCollection() bool {
	c := p.text[p.at]
	return c == '{' && p.text[p.at+1] != '}' || c == '[' && p.text[p.at+1] != ']'
}

func (p *printer) pad(indent int, wanted bool) {
	const spaces = "                                "
	for ; wanted && indent > 0; indent -= len(spaces) {
		p.out = append(p.out, spaces[:min(indent, len(spaces))]...)
	}
}

func (p *printer) scalar(indent int) {
	switch p.text[p.at] {
	case '{', '[':
		p.out = append(p.out, p.text[p.at:p.at+2]...)
		p.at += 2
	case '"':
		text := p.string()
		if fitsBlock(text) {
			p.block(text, indent)
			return
		}
		p.out = appendInline(p.out, text)
	default:
		p.out = append(p.out, p.word()...)
	}
	p.out = append(p.out, '\n')
}

func (p *printer) block(text string, indent int) {
	switch {
	case strings.HasSuffix(text, "\n\n"):
		p.out = append(p.out, "|+\n"...)
	case strings.HasSuffix(text, "\n"):
		p.out = append(p.out, "|\n"...)
	default:
		p.out = append(p.out, "|-\n"...)
	}
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		p.pad(indent, line != "")
		p.out = append(append(p.out, line...), '\n')
	}
}

// fitsBlock reports whether text has several lines and survives as a literal
// block with no indentation indicator.
func fitsBlock(text string) bool {
	if !strings.Contains(text, "\n") {
		return false
	}
	if first := strings.TrimLeft(text, "\n"); first == "" || first[0] == ' ' || first[0] == '\t' {
		return false
	}
	return allVisible(text, "\n\t")
}

// allVisible reports whether a text has only characters that print, and some others.
func allVisible(text, others string) bool {
	for i := 0; i < len(text); i++ {
		if text[i]-' ' < 0x7f-' ' { // nearly all text is ASCII
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if (r <= 0xa0 || !unicode.IsPrint(r)) && !strings.ContainsRune(others, r) {
			return false
		}
		i += size - 1
	}
	return true
}

// appendInline appends text on one line, in quotes if it could be read as anything else.
func appendInline(out []byte, text string) []byte {
	if fitsPlain(text) {
		return append(out, text...)
	}
	return strconv.AppendQuote(out, text) // Go's escapes are a subset of YAML's
}

// numberLike covers every spelling of a number, a date or a time in YAML 1.1 and 1.2.
var numberLike = regexp.MustCompile(`(?i)^[-+]?(\.(inf|nan)|0_*[box][-+0-9a-f_.p]*|[0-9_:]*\.?[0-9_]*(e[-+_]*[0-9_]+)?|\d{4}-\d\d?-\d\d?([t ].*)?)$`)

func fitsPlain(text string) bool {
	if text == "" {
		return false
	}
	if len(text) <= len("false") {
		switch strings.ToLower(text) {
		case "y", "n", "yes", "no", "on", "off", "true", "false", "null", "~", "=", "<<":
			return false
		}
	}
	switch first := text[0]; {
	case strings.IndexByte("?:,[]{}#&*!|>'\"%@` ", first) >= 0:
		return false
	case first == '-' || first == '+' || first == '.' || first >= '0' && first <= '9':
		if strings.HasPrefix(text, "- ") || strings.HasPrefix(text, "---") || strings.HasPrefix(text, "...") ||
			numberLike.MatchString(text) {
			return false
		}
	}
	last := text[len(text)-1]
	hasIndicator := strings.IndexByte(text, ' ') >= 0 && (strings.Contains(text, ": ") || strings.Contains(text, " #"))
	return last != ' ' && last != ':' && !hasIndicator && allVisible(text, "")
}
