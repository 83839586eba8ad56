package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"flate/internal/analysis/diff"
	"flate/internal/analysis/locate"
	"flate/internal/files/checkout"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
)

// A baseline is another state of the repository, and the directory in it that stands for the user's path.
type baseline struct {
	state *checkout.Checkout
	dir   string
}

// A Base names what the work tree is compared with: a Git revision or another checkout.
// With neither it is the merge base with the default branch.
type Base struct{ Revision, Dir string }

// Compare simulates a baseline and the work tree, and pairs their clusters.
func (w *Workspace) Compare(ctx context.Context, base Base, task Task) (*Comparison, error) {
	b, err := w.openBaseline(base)
	if err != nil {
		return nil, err
	}
	task.Preview = true
	after, err := w.Run(ctx, task)
	if err != nil {
		return nil, err
	}
	before, err := b.simulate(ctx, w, task)
	if err != nil {
		return nil, fmt.Errorf("in the baseline: %w", err)
	}
	return &Comparison{w.shown(before), after, b.pair(w, before, after.Unmasked())}, nil
}

// A Comparison holds the two sides of a change.
type Comparison struct {
	Before, After *simulate.Result
	// Clusters is not masked, since a diff must see what has changed behind a mask.
	Clusters []diff.Cluster
}

// openBaseline finds the baseline. One that lies in the work tree is taken out of that.
func (w *Workspace) openBaseline(base Base) (b *baseline, err error) {
	if base.Dir != "" {
		if b, err = baselineIn(w, base.Dir); err != nil {
			return nil, fmt.Errorf("--path-orig: %w", err)
		}
		if b.state.Root != w.Checkout.Root {
			w.Checkout, b.state = w.Checkout.Without(b.state), b.state.Without(w.Checkout)
		}
		return b, nil
	}
	if !w.Checkout.IsGit() {
		const format = "%s is not in a Git repository, so it has no baseline\n  hint: name a directory with --path-orig"
		return nil, fmt.Errorf(format, w.Checkout.Root)
	}
	if base.Revision == "" {
		if base.Revision, err = w.Checkout.MergeBase(); err != nil {
			return nil, err
		}
	}
	state, err := w.Checkout.AtRevision(base.Revision)
	return &baseline{state, w.Dir}, err
}

// baselineIn accepts the user's path in another checkout, or the root of that.
func baselineIn(w *Workspace, dir string) (*baseline, error) {
	state, err := openCheckout(dir)
	if err != nil {
		return nil, err
	}
	rel, err := state.Rel(dir)
	if err != nil {
		return nil, err
	}
	// A copy in the work tree that has no repository of its own is a checkout all the same.
	if state.Root == w.Checkout.Root && rel != w.Dir {
		root, isCopy := strings.CutSuffix(rel, "/"+w.Dir)
		if _, err := os.Stat(filepath.Join(dir, w.Dir)); isCopy || err == nil && rel != "." {
			if state, err = checkout.OpenRoot(filepath.Join(state.Root, root)); err != nil {
				return nil, err
			}
			rel = "."
		}
	}
	if _, err := fs.Stat(state.Tree(), w.Dir); rel == "." && (err == nil || state.IsGit()) {
		rel = w.Dir
	}
	return &baseline{state, rel}, nil
}

// simulate renders the baseline. A cluster that it does not have is new, and no error.
func (b *baseline) simulate(ctx context.Context, w *Workspace, task Task) (*simulate.Result, error) {
	options, err := w.runOptions(b.state, b.dir, task)
	if err != nil {
		return nil, err
	}
	options.Entries = slices.DeleteFunc(options.Entries, func(e discovery.Entry) bool {
		_, err := fs.Stat(b.state.Tree(), e.Dir)
		return errors.Is(err, fs.ErrNotExist)
	})
	result, err := simulate.Run(ctx, w.share(), options)
	if _, empty := errors.AsType[*simulate.NoFluxError](err); empty {
		return &simulate.Result{}, nil
	}
	return result, err
}

// pair matches the clusters of the two sides by their place below the user's path.
func (b *baseline) pair(w *Workspace, before, after *simulate.Result) []diff.Cluster {
	place := func(c *simulate.Cluster, dir string) string {
		rel, _ := filepath.Rel(dir, c.Path) // both are relative
		return path.Clean(filepath.ToSlash(rel))
	}
	var clusters []diff.Cluster
	rest := slices.Clone(before.Clusters)
	for _, c := range after.Clusters {
		pair := diff.Cluster{Name: c.Name, After: c, Finder: locate.New(c.Result, after.Checkout.Tree())}
		if i := slices.IndexFunc(rest, func(old *simulate.Cluster) bool {
			return place(old, b.dir) == place(c, w.Dir) || len(before.Clusters)+len(after.Clusters) == 2 && len(rest) == 1
		}); i >= 0 {
			pair.Before = rest[i]
			rest = slices.Delete(rest, i, i+1)
		}
		clusters = append(clusters, pair)
	}
	for _, c := range rest {
		clusters = append(clusters, diff.Cluster{Name: c.Name, Before: c})
	}
	return clusters
}
