package templatelimit

import "strings"

// Nodes estimates the nodes of a YAML or JSON text without parsing it, erring on the high side.
func Nodes(text string) int {
	n := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- "} {
		n += strings.Count(text, mark)
	}
	return n
}

// Admit counts what it takes to parse a template whose actions have these delimiters.
func (m *Meter) Admit(text, left, right string) error {
	if len(text) > maxTemplateSize || strings.Count(text, left) > maxActions {
		return errTemplateSize
	}
	for found := true; found; {
		if _, text, found = strings.Cut(text, left); found {
			var n int
			n, text = action(text, right)
			m.code += len(left) + n
		}
	}
	if m.code > maxCode {
		return errCode
	}
	return nil
}

// action returns the bytes of an action outside its strings and comments, and the text after it.
func action(text, right string) (code int, rest string) {
	for ; text != "" && !strings.HasPrefix(text, right); code++ {
		switch quote := text[0]; {
		case strings.HasPrefix(text, "/*"):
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
