package flate

import (
	"context"

	"flate/internal/analysis/diff"
	"flate/internal/workspace"
	"flate/internal/workspace/config"
)

// A Review holds what flate diff -o json prints, and encodes to that JSON.
type Review diff.Review

// Diff lands the work tree on a cluster that runs a Git revision, and reviews what happens.
// An empty base is the merge base with the default branch. With [ErrIncomplete] it still returns the review.
func (w *Workspace) Diff(ctx context.Context, base string) (*Review, error) {
	var selection workspace.Selection
	var strip []string
	opened, err := w.open("diff", append(selection.Keys(), config.WordsKey("strip-attr", &strip))...)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if err := selection.Compile(); err != nil {
		return nil, err
	}
	sides, err := opened.Compare(ctx, workspace.Base{Revision: base}, workspace.Task{})
	if err != nil {
		return nil, err
	}
	review := diff.Compare(sides.Clusters, diff.Options{Keep: selection.Keeps, Strip: strip, ShowSecrets: opened.ShowSecrets})
	return (*Review)(review), incomplete(sides.After.Verdict())
}
