package postrender

import (
	"fmt"
	"strings"
	"unicode"
)

// A text is one YAML document of a template's output.
type text struct {
	template string
	body     string
	// before is all that the template printed ahead of it.
	before string
}

// fail locates an error, whose own line numbers count from the document's start.
func (t text) fail(err error) error {
	if line := strings.Count(t.before, "\n") + 1; line > 1 {
		err = fmt.Errorf("in the document that starts at line %d of its output: %w", line, err)
	}
	return &Error{t.template, err}
}

// split cuts at each "---" that starts a line, whatever follows it there.
func split(template, output string, helm3 bool) []text {
	var texts []text
	for pos := 0; pos < len(output); {
		if pos == 0 {
			pos = len(output) - len(strings.TrimPrefix(strings.TrimLeftFunc(output, unicode.IsSpace), "---"))
		}
		end, next := len(output), len(output)
		if n := strings.Index(output[pos:], "\n---"); n >= 0 {
			end, next = pos+n+1, pos+n+len("\n---")
		}
		if body := strings.TrimLeftFunc(output[pos:end], unicode.IsSpace); body != "" {
			t := text{template, body, output[:end-len(body)]}
			if helm3 {
				t.body = strings.TrimRightFunc(body, unicode.IsSpace) + "\n"
			}
			texts = append(texts, t)
		}
		pos = next
	}
	return texts
}
