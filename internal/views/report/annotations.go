package report

import (
	"fmt"
	"path/filepath"
	"strings"

	"flate/internal/diag/terminal"
)

// Note returns the text of a finding that is shown beside its anchor.
func (r *Report) Note(f Finding) string {
	text := f.subject() + ": " + f.Message
	if f.at != "" && (f.Source != "" || f.File != f.anchor.File) {
		text += "\nat " + f.at
	}
	if f.Hint != "" {
		text += "\nhint: " + f.Hint
	}
	if len(f.Blocks) > 0 {
		text += "\nblocks " + some(f.Blocks)
	}
	if len(r.Clusters) > 1 {
		text += "\ncluster: " + strings.Join(f.Clusters, ", ")
	}
	return terminal.Text(text)
}

var (
	escapeData     = strings.NewReplacer("%", "%25", "\n", "%0A", "\r", "%0D")
	escapeProperty = strings.NewReplacer("%", "%25", "\n", "%0A", "\r", "%0D", ":", "%3A", ",", "%2C")
)

// annotations returns the workflow commands of GitHub Actions.
func (r *Report) annotations() string {
	var out strings.Builder
	for _, f := range r.Findings {
		properties := "title=" + escapeProperty.Replace(f.ID)
		if f.anchor.File != "" {
			file := escapeProperty.Replace(terminal.Text(filepath.ToSlash(f.anchor.File)))
			properties = fmt.Sprintf("file=%s,line=%d,%s", file, max(f.anchor.Line, 1), properties)
		}
		fmt.Fprintf(&out, "::%s %s::%s\n", f.Severity, properties, escapeData.Replace(r.Note(f)))
	}
	return out.String() + r.closing()
}
