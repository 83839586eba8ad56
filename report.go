package flate

import (
	"context"

	"flate/internal/simulate"
	"flate/internal/views/report"
	"flate/internal/workspace"
)

// A Report holds the Objects, Findings, Clusters and Summary of flate test -o json, and encodes to that JSON.
type Report report.Report

// Failed reports whether a Flux object would not become ready, or a warning was made an error.
func (r *Report) Failed() bool { return (*report.Report)(r).Verdict() == simulate.Red }

// Test has a simulated API server judge every object, and says of each Flux object whether it would
// become ready. A red tree is no error: see [Report.Failed]. With [ErrIncomplete] it still returns the report.
func (w *Workspace) Test(ctx context.Context) (*Report, error) {
	var selection workspace.Selection
	opened, result, err := w.run(ctx, "test", workspace.Task{Admit: true}, &selection)
	if err != nil {
		return nil, err
	}
	options := report.Options{Levels: opened.Levels(), Lint: opened.Lint()}
	options.Selected, err = selection.Reported(result)
	if err != nil {
		return nil, err
	}
	r := report.New(result, options)
	return (*Report)(r), incomplete(r.Unreachable())
}
