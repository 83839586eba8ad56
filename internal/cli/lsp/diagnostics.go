package lsp

import (
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"flate/internal/diag"
	"flate/internal/views/editor"
	"flate/internal/views/report"
)

// A publication is all that is wrong in one file.
type publication = protocol.PublishDiagnosticsParams

// diagnose returns the publications of the files with findings and of those that are open, by path.
func (r *runner) diagnose(ctx context.Context, view *editor.View, documents map[string]*document) map[string]publication {
	root := view.Result.Checkout.Root
	all, files := map[string]publication{}, map[string]editor.File{}
	for path, d := range documents {
		if name := nameIn(root, path); name != "" {
			all[path], files[path] = publication{URI: d.uri, Version: protocol.NewOptional(d.version)}, editor.NewFile(name, d.text)
		}
	}
	for _, f := range view.Report.Findings {
		name := f.Place().File
		if name == "" {
			r.say(ctx, protocol.MessageTypeWarning, view.Report.Note(f))
			continue
		}
		path := filepath.Join(root, name)
		p, known := all[path]
		if !known {
			text, _ := fs.ReadFile(view.Result.Checkout.Tree(), name) // without it the range is empty
			p.URI, files[path] = uri.File(path), editor.NewFile(name, text)
		}
		p.Diagnostics = append(p.Diagnostics, diagnosticOf(view.Report, f, files[path]))
		all[path] = p
	}
	// The findings in a file that does not parse are those of an earlier text.
	for path, d := range documents {
		if p, file := all[path], files[path]; d.fault != nil && (len(p.Diagnostics) > 0 || view.Reads(file.Name)) {
			p.Diagnostics = []protocol.Diagnostic{{
				Range: rangeOf(file, file.Whole(max(d.fault.Line, 1)-1)), Severity: protocol.DiagnosticSeverityError,
				Source: protocol.NewOptional("flate"), Message: protocol.String(d.fault.Error()),
			}}
			all[path] = p
		}
	}
	return all
}

func diagnosticOf(r *report.Report, f report.Finding, file editor.File) protocol.Diagnostic {
	d := protocol.Diagnostic{
		Range: rangeOf(file, file.Whole(max(f.Place().Line, 1)-1)), Severity: protocol.DiagnosticSeverityWarning,
		Code: protocol.String(f.ID), Source: protocol.NewOptional("flate"), Message: protocol.String(r.Note(f)),
	}
	if f.Severity == diag.Error {
		d.Severity = protocol.DiagnosticSeverityError
	}
	return d
}

// publish sends what differs from the last time, and clears the files that have nothing left.
func (r *runner) publish(ctx context.Context, all map[string]publication) {
	news := map[string]publication{}
	for path, old := range r.published {
		if _, stays := all[path]; !stays {
			news[path] = publication{URI: old.URI}
		}
	}
	for path, p := range all {
		if !reflect.DeepEqual(p, r.published[path]) {
			news[path] = p
		}
	}
	for _, path := range slices.Sorted(maps.Keys(news)) {
		p := news[path]
		p.Diagnostics = append([]protocol.Diagnostic{}, p.Diagnostics...)
		_ = r.client.PublishDiagnostics(ctx, &p) // if the client has gone, the connection ends anyway
	}
	r.published = all
}
