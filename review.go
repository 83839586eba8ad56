package flate

import (
	"context"
	"fmt"

	"flate/internal/analysis/diff"
	"flate/internal/workspace"
	"flate/internal/workspace/config"
)

// A Review holds what flate diff -o json prints, and encodes to that JSON.
type Review diff.Review

// Failed reports whether the change turns something red. A failure that the baseline
// has too does not count, nor does a source that was not reached: see [ErrIncomplete].
func (r *Review) Failed() bool { return len((*diff.Review)(r).Broken()) > 0 }

// Diff lands the work tree on a cluster that runs a Git revision, and reviews what happens.
// An empty base is the merge base with the default branch. With [ErrIncomplete] it still returns the review.
func (w *Workspace) Diff(ctx context.Context, base string) (*Review, error) {
	var selection workspace.Selection
	options := diff.Options{Keep: selection.Keeps}
	task := workspace.Task{Base: &workspace.Base{Revision: base}, Review: true}
	var hidden []string
	opened, result, err := w.run(ctx, "diff", task, &selection,
		config.WordsKey("strip-attr", &options.Strip), config.WordsKey("hide-path", &hidden),
		config.WordsKey("accept-danger", &options.Accept), config.WordsKey("data-kinds", &options.DataKinds))
	if err != nil {
		return nil, err
	}
	options.Hide, err = diff.ParseHidden(hidden)
	if err != nil {
		return nil, fmt.Errorf("hide-path: %w", err)
	}
	options.ShowSecrets = opened.ShowSecrets
	return (*Review)(diff.Compare(result, options)), incomplete(result.Unreachable())
}
