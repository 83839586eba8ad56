// Package review prints a [diff.Review] for a terminal, a comment, a program
// or a browser. Call [Write].
//
// All that a review quotes comes from a pull request. So no format lets it end
// a code fence or an element, steer a terminal, or run as a workflow command.
package review

import (
	"bytes"
	"io"
	"strings"

	"flate/internal/analysis/diff"
	"flate/internal/diag/terminal"
	"flate/internal/views/format"
)

// The formats.
const (
	// Text is keyed by path, for a terminal.
	Text = "text"
	// Unified compares the YAML of whole objects by line.
	Unified = "diff"
	// GitHub is keyed by path, for a code block of the language "diff". It has no fence of its own.
	GitHub = "github"
	// Markdown is a whole comment.
	Markdown = "markdown"
	JSON     = "json"
	// HTML is one page that loads nothing.
	HTML = "html"
)

// A Job is a review, and how to print it.
type Job struct {
	*diff.Review
	Options
}

// Formats holds the ways to print a review.
var Formats = format.Table[Job]{
	format.Text(Text, plain),
	format.Text(Unified, plain),
	format.Text(GitHub, plain),
	format.Text(Markdown, markdown),
	{Name: JSON, Print: func(out io.Writer, j Job) error { return writeJSON(out, j.Review) }},
	{Name: HTML, Print: writeHTML},
}

// The bounds on [Options.Limit] for Markdown. The default leaves room in GitHub's 65,536 characters.
const (
	DefaultLimit = 65_000
	LeastLimit   = 500
)

// Options say how to print.
type Options struct {
	Format string
	// Context is the number of unchanged lines around a changed one.
	Context int
	// Limit bounds the bytes of a Markdown comment, and of each object in Text, Unified and GitHub. 0 is none.
	Limit int
	// Color is for Text, Unified and GitHub.
	Color bool
}

// Write prints a review, and nothing at all for an empty one. The JSON of a strict one is never empty, since it has
// the statuses.
func Write(out io.Writer, r *diff.Review, o Options) error {
	if r.Empty() && (o.Format != JSON || !r.Strict) {
		return nil
	}
	return Formats.Write(out, o.Format, Job{r, o})
}

// WriteImages prints the new images of a review: as a JSON list, or else one a line.
func WriteImages(out io.Writer, r *diff.Review, name string) error {
	if name == JSON {
		return writeJSON(out, r.NewImages)
	}
	for _, image := range r.NewImages {
		if _, err := io.WriteString(out, inert(image)+"\n"); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON[T any](out io.Writer, value T) error {
	var text bytes.Buffer
	if err := format.JSON(&text, value); err != nil {
		return err
	}
	// The escapes of terminal.Text are JSON's too.
	_, err := io.WriteString(out, strings.ReplaceAll(terminal.Text(text.String()), oldCommand, `#\u0023[`))
	return err
}
