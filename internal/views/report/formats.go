package report

import (
	"io"

	"flate/internal/views/format"
)

// A Styled is a report as it is to be printed.
type Styled struct {
	*Report
	Style
}

// Formats holds the ways to print a report.
var Formats = format.Table[Styled]{
	format.Text("text", Styled.text),
	{Name: "json", Print: func(out io.Writer, s Styled) error { return format.JSON(out, s.Report) }},
	{Name: "junit", Print: func(out io.Writer, s Styled) error { return s.writeJUnit(out) }},
	{Name: "sarif", Print: func(out io.Writer, s Styled) error { return format.JSON(out, s.sarif()) }},
	format.Text("github", Styled.annotations),
}
