package editor

import (
	"bytes"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"flate/internal/manifest"
)

// A File is the text that an editor shows. Name is its slash path in the checkout.
type File struct {
	Name  string
	Lines []string
}

// NewFile returns the file of a text.
func NewFile(name string, text []byte) File {
	return File{name, strings.Split(string(manifest.Text(text)), "\n")}
}

// Line returns a line, or "" beyond the file.
func (f File) Line(n int) string {
	if n < 0 || n >= len(f.Lines) {
		return ""
	}
	return f.Lines[n]
}

// A Point lies in a file. Both count from 0, and Column counts characters.
type Point struct{ Line, Column int }

// A Span lies within a line, from one column up to another.
type Span struct{ Line, From, To int }

// Whole returns the span of a line without its indentation.
func (f File) Whole(line int) Span {
	text := f.Line(line)
	length := utf8.RuneCountInString(text)
	return Span{line, length - utf8.RuneCountInString(strings.TrimLeftFunc(text, unicode.IsSpace)), length}
}

// Syntax returns why the text of a file is not the YAML that its name promises, or nil.
func Syntax(name string, text []byte) *manifest.SyntaxError {
	isTemplate := slices.Contains(strings.Split(name, "/"), "templates") && bytes.Contains(text, []byte("{{"))
	if isTemplate || !slices.Contains([]string{".yaml", ".yml"}, path.Ext(name)) {
		return nil
	}
	text = manifest.Text(text)
	for stream := yaml.NewDecoder(bytes.NewReader(text)); ; {
		err := stream.Decode(new(yaml.Node))
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return manifest.Syntax(text, err)
		}
	}
}

// documentAt returns the lines of the document that holds one: the first, and that after the last.
func (f File) documentAt(line int) (first, end int) {
	separates := func(n int) bool { return strings.HasPrefix(f.Lines[n], "---") }
	first = min(max(line, 0), len(f.Lines)-1)
	end = first + 1
	for first > 0 && !separates(first) {
		first--
	}
	for end < len(f.Lines) && !separates(end) {
		end++
	}
	return first, end
}

// with returns the file with a text in place of a span.
func (f File) with(s Span, text string) File {
	line := []rune(f.Line(s.Line))
	f.Lines = slices.Clone(f.Lines)
	f.Lines[s.Line] = string(line[:s.From]) + text + string(line[s.To:])
	return f
}

// wordAt returns the span of the name or path around a point.
func (f File) wordAt(p Point) Span {
	line := []rune(f.Line(p.Line))
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-./", r) }
	s := Span{p.Line, min(p.Column, len(line)), min(p.Column, len(line))}
	for s.From > 0 && inWord(line[s.From-1]) {
		s.From--
	}
	for s.To < len(line) && inWord(line[s.To]) {
		s.To++
	}
	return s
}

func (f File) text(s Span) string { return string([]rune(f.Line(s.Line))[s.From:s.To]) }
