package listing

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"text/tabwriter"

	"flate/internal/diag/terminal"
)

// A Pin is a row of the table that flate pin prints.
type Pin struct {
	State, Reference string
	// UsedBy names the Flux objects that follow the reference.
	UsedBy []string
	// Revision is the pin, and Was the one before if that differs.
	Revision, Was string
	HeldBy        string
}

var longHash = regexp.MustCompile(`\b([0-9a-f]{12})[0-9a-f]{28,}\b`)

// WritePins prints the table in a single write.
func WritePins(out io.Writer, pins []Pin) error {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "STATE\tUSED BY\tREFERENCE\tREVISION")
	for _, pin := range pins {
		users, revision := "", cmp.Or(pin.Revision, pin.Was)
		if len(pin.UsedBy) > 0 {
			users = pin.UsedBy[0]
		}
		if len(pin.UsedBy) > 1 {
			users += fmt.Sprintf(" and %d more", len(pin.UsedBy)-1)
		}
		if pin.Was != "" && pin.Revision != "" {
			revision = pin.Was + " -> " + pin.Revision
		}
		if pin.HeldBy != "" {
			revision += " (held by " + pin.HeldBy + ")"
		}
		row := terminal.Text(fmt.Sprintf("%s\t%s\t%s\t%s", pin.State, users, pin.Reference, revision))
		_, _ = fmt.Fprintln(table, longHash.ReplaceAllString(row, "$1"))
	}
	_ = table.Flush() // into memory
	_, err := out.Write(text.Bytes())
	return err
}
