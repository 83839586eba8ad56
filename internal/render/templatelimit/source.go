package templatelimit

import (
	"strings"

	"flate/internal/trouble"
)

// Nodes estimates the nodes of a YAML or JSON text without parsing it, erring on the high side.
func Nodes(text string) int {
	n := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- "} {
		n += strings.Count(text, mark)
	}
	return n
}

// A Size says how much it takes to parse a template.
type Size struct{ bytes, actions, code int }

// SizeOf measures a template whose actions have these delimiters.
func SizeOf(text, left, right string) Size {
	size := Size{bytes: len(text)}
	for found := true; found; {
		_, text, found = strings.Cut(text, left)
		if found {
			var code int
			code, text = action(text, right)
			size.actions, size.code = size.actions+1, size.code+len(left)+code
		}
	}
	return size
}

// Admit counts a template that is about to be parsed.
func (m *Meter) Admit(size Size) error {
	m.code += size.code
	switch {
	case size.bytes > maxTemplateSize || size.actions > maxActions:
		return trouble.Note(m.ctx, errTemplateSize)
	case m.code > maxCode:
		return trouble.Note(m.ctx, errCode)
	}
	return nil
}

// action returns the bytes of an action outside its strings and comments, and the text after it.
func action(text, right string) (code int, rest string) {
	for ; text != "" && (text[0] != right[0] || !strings.HasPrefix(text, right)); code++ {
		switch quote := text[0]; {
		case quote == '/' && strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[2:], "*/")
		case quote == '"' || quote == '\'' || quote == '`':
			end := 1
			for ; end < len(text) && text[end] != quote; end++ {
				if text[end] == '\\' && quote != '`' {
					end++
				}
			}
			text = text[min(end+1, len(text)):]
		default:
			text = text[1:]
		}
	}
	return code, text
}
