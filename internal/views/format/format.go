// Package format is how a view lists the ways in which it prints.
package format

import (
	"encoding/json"
	"fmt"
	"io"
)

// A Format prints a T. Name is what a user gives to --output.
type Format[T any] struct {
	Name  string
	Print func(io.Writer, T) error
}

// A Table holds the formats of one view, the default first.
type Table[T any] []Format[T]

// Names returns those of the formats.
func (t Table[T]) Names() []string {
	names := make([]string, len(t))
	for i, f := range t {
		names[i] = f.Name
	}
	return names
}

// Write prints a value in the format of a name.
func (t Table[T]) Write(out io.Writer, name string, value T) error {
	for _, f := range t {
		if f.Name == name {
			return f.Print(out, value)
		}
	}
	return fmt.Errorf("there is no format %q", name)
}

// Text returns the format that prints what a function returns.
func Text[T any](name string, text func(T) string) Format[T] {
	return Format[T]{name, func(out io.Writer, value T) error {
		_, err := io.WriteString(out, text(value))
		return err
	}}
}

// JSON prints a value with indentation, and leaves HTML's characters as they are.
func JSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
