package manifest

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// AppendJSON appends value as canonical JSON: compact, with sorted keys, and
// escaping only what JSON requires. Types that YAML does not yield take the way
// through encoding/json.
func AppendJSON(out []byte, value any) ([]byte, error) {
	var err error
	switch v := value.(type) {
	case nil:
		return append(out, "null"...), nil
	case string:
		return appendString(out, v), nil
	case bool:
		return strconv.AppendBool(out, v), nil
	case int64:
		return strconv.AppendInt(out, v, 10), nil
	case int:
		return strconv.AppendInt(out, int64(v), 10), nil
	case float64:
		text, err := json.Marshal(v)
		return append(out, text...), err
	case []any:
		if v == nil {
			return append(out, "null"...), nil
		}
		out = append(out, '[')
		for i, item := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out, err = AppendJSON(out, item)
			if err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	case map[string]any:
		if v == nil {
			return append(out, "null"...), nil
		}
		var room [16]string
		keys := slices.AppendSeq(room[:0], maps.Keys(v))
		slices.Sort(keys)
		out = append(out, '{')
		for i, key := range keys {
			if i > 0 {
				out = append(out, ',')
			}
			out, err = AppendJSON(append(appendString(out, key), ':'), v[key])
			if err != nil {
				return nil, err
			}
		}
		return append(out, '}'), nil
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return AppendJSON(out, (&decoder{text: string(text)}).value())
}

func appendString(out []byte, s string) []byte {
	if !utf8.ValidString(s) {
		s = string([]rune(s)) // one U+FFFD for each bad byte, as in encoding/json
	}
	const hex = "0123456789abcdef"
	out = append(out, '"')
	start := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out = append(out, s[start:i]...)
		start = i + 1
		switch c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, '\\', 'n')
		case '\t':
			out = append(out, '\\', 't')
		case '\r':
			out = append(out, '\\', 'r')
		default:
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
	}
	return append(append(out, s[start:]...), '"')
}

// A decoder reads valid, compact JSON, and nothing else: it only ever sees what
// an encoder wrote. Strings share memory with the text.
type decoder struct {
	text string
	at   int
}

func (d *decoder) value() any {
	switch d.text[d.at] {
	case '"':
		return d.string()
	case '{':
		object := map[string]any{}
		for d.next('}') {
			object[d.key()] = d.value()
		}
		return object
	case '[':
		list := []any{}
		for d.next(']') {
			list = append(list, d.value())
		}
		return list
	}
	switch word := d.word(); word {
	case "null":
		return nil
	case "true", "false":
		return word == "true"
	default:
		if whole, err := strconv.ParseInt(word, 10, 64); err == nil {
			return whole
		}
		number, _ := strconv.ParseFloat(word, 64)
		return number
	}
}

// next steps over an opening bracket or a comma and reports whether an item
// follows. If none does, it steps over end.
func (d *decoder) next(end byte) bool {
	if d.text[d.at] != end {
		d.at++
	}
	if d.text[d.at] == end {
		d.at++
		return false
	}
	return true
}

func (d *decoder) key() string {
	key := d.string()
	d.at++
	return key
}

func (d *decoder) word() string {
	start := d.at
	for d.at < len(d.text) && d.text[d.at] != ',' && d.text[d.at] != '}' && d.text[d.at] != ']' {
		d.at++
	}
	return d.text[start:d.at]
}

func (d *decoder) string() string {
	rest := d.literal()
	rest = rest[1 : len(rest)-1]
	plain := strings.IndexByte(rest, '\\')
	if plain < 0 {
		return rest
	}
	var text strings.Builder
	text.Grow(len(rest))
	for ; plain >= 0; plain = strings.IndexByte(rest, '\\') {
		text.WriteString(rest[:plain])
		var r rune
		r, _, rest, _ = strconv.UnquoteChar(rest[plain:], '"')
		text.WriteRune(r)
	}
	text.WriteString(rest)
	return text.String()
}

// literal steps over a string, and returns it as it is written.
func (d *decoder) literal() string {
	start := d.at
	for isEscaped := true; isEscaped; {
		d.at += 1 + strings.IndexByte(d.text[d.at+1:], '"')
		isEscaped = false
		for i := d.at - 1; d.text[i] == '\\'; i-- {
			isEscaped = !isEscaped
		}
	}
	d.at++
	return d.text[start:d.at]
}
