package manifest

import (
	"bytes"
	"regexp"
	"sort"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A SyntaxError says where a text stops being YAML, and why.
type SyntaxError struct {
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return "invalid YAML: " + e.Message }

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// habits are the usual causes, each of which the parser reports as something else.
var habits = []struct {
	sign  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile(`(?m)^(<<<<<<<|=======|>>>>>>>)`), "a merge conflict is still in the file"},
	{regexp.MustCompile("(?m)^ *```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)^ *\t`), "YAML is indented with spaces, not tabs"},
	{regexp.MustCompile(`(?m)(^[ -]*|:)[\x{a0}\x{3000}]`), "there is a no-break or wide space where a plain one belongs"},
	{regexp.MustCompile(`(?m)^ *\{\{`), "this looks like a template"},
}

// Syntax explains the error that go.yaml.in/yaml/v3 gave for a stream. That error
// names, roughly, where the enclosing map or list starts, so the line is found as
// the first at which the text gives the same one.
func Syntax(data []byte, fault error) *SyntaxError {
	ends := []int{0}
	for line := range bytes.Lines(data) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	line := 1 + sort.Search(len(ends)-2, func(i int) bool {
		for stream := yaml.NewDecoder(bytes.NewReader(data[:ends[i+1]])); ; {
			if err := stream.Decode(new(yaml.Node)); err != nil {
				return err.Error() == fault.Error()
			}
		}
	})
	e := &SyntaxError{Line: line, Message: libraryPrefix.ReplaceAllString(fault.Error(), "")}
	near := data[ends[max(line-2, 0)]:ends[min(line, len(ends)-1)]]
	if !utf8.Valid(near) {
		e.Message += "; save the file as UTF-8"
	}
	for _, habit := range habits {
		if habit.sign.Match(near) {
			e.Message += "; " + habit.cause
			break
		}
	}
	return e
}
