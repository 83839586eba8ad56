package cli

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

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"flate/internal/analysis/diff"
	"flate/internal/analysis/locate"
	"flate/internal/files/checkout"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
	"flate/internal/workspace/config"
)

// baselineFlags choose what the work tree is compared with.
type baselineFlags struct{ Revision, Dir string }

func (f *baselineFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.Revision, "base", "", "compare with the Git revision `REV` (default: the merge base with the default branch)")
	flags.StringVar(&f.Dir, "path-orig", "", "compare with PATH as it is in another checkout, at `DIR`")
	config.Forbid(flags, "base", "path-orig") // or a pull request could compare itself with itself
}

// A baseline is another state of the repository, and the directory in it that stands for the user's path.
type baseline struct {
	state *checkout.Checkout
	dir   string
}

// open finds the baseline. One that lies in the work tree is taken out of that.
func (f *baselineFlags) open(w *workspace) (*baseline, error) {
	given := func(name string) bool {
		flag := w.cmd.Flags().Lookup(name)
		return flag.Changed && config.Origin(flag) == ""
	}
	switch {
	case given("base") && given("path-orig"):
		return nil, errors.New("two baselines: give --base or --path-orig")
	case f.Dir != "" && !given("base"):
		b, err := baselineIn(w, f.Dir)
		if err != nil {
			return nil, fmt.Errorf("--path-orig: %w", err)
		}
		if b.state.Root != w.checkout.Root {
			w.checkout, b.state = w.checkout.Without(b.state), b.state.Without(w.checkout)
		}
		return b, nil
	case !w.checkout.IsGit():
		return nil, fmt.Errorf("%s is not in a Git repository, so it has no baseline\n  hint: name a directory with --path-orig", w.checkout.Root)
	}
	revision, err := f.Revision, error(nil)
	if revision == "" {
		if revision, err = w.checkout.MergeBase(); err != nil {
			return nil, err
		}
	}
	state, err := w.checkout.AtRevision(revision)
	return &baseline{state, w.dir}, err
}

// baselineIn accepts the user's path in another checkout, or the root of that.
func baselineIn(w *workspace, dir string) (*baseline, error) {
	state, err := openCheckout(dir)
	if err != nil {
		return nil, err
	}
	rel, err := state.Rel(dir)
	if err != nil {
		return nil, err
	}
	// A copy in the work tree that has no repository of its own is a checkout all the same.
	if state.Root == w.checkout.Root && rel != w.dir {
		root, isCopy := strings.CutSuffix(rel, "/"+w.dir)
		if _, err := os.Stat(filepath.Join(dir, w.dir)); isCopy || err == nil && rel != "." {
			if state, err = checkout.OpenRoot(filepath.Join(state.Root, root)); err != nil {
				return nil, err
			}
			rel = "."
		}
	}
	if _, err := fs.Stat(state.Tree(), w.dir); rel == "." && (err == nil || state.IsGit()) {
		rel = w.dir
	}
	return &baseline{state, rel}, nil
}

// simulateBoth renders the baseline and the work tree. With a cold cache the work
// tree goes first, since side by side each would wait for the other's renders.
// With a warm one the baseline runs while the few edited objects are rendered.
func (b *baseline) simulateBoth(ctx context.Context, w *workspace) (before, after *simulate.Result, err error) {
	w.preview = true
	sides, ctx := errgroup.WithContext(ctx)
	rendered := make(chan struct{})
	sides.Go(func() (err error) {
		if after, err = w.simulate(ctx); err == nil {
			close(rendered)
		}
		return err
	})
	sides.Go(func() (err error) {
		select {
		case <-w.share().Warm():
		case <-rendered:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if before, err = b.simulate(ctx, w); err != nil {
			return fmt.Errorf("in the baseline: %w", err)
		}
		return nil
	})
	err = sides.Wait()
	return before, after, err
}

// simulate renders the baseline. A cluster that it does not have is new, and no error.
func (b *baseline) simulate(ctx context.Context, w *workspace) (*simulate.Result, error) {
	options, err := w.options(b.state, b.dir)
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
func (b *baseline) pair(w *workspace, before, after *simulate.Result) []diff.Cluster {
	place := func(c *simulate.Cluster, dir string) string {
		rel, _ := filepath.Rel(dir, c.Path) // both are relative
		return path.Clean(filepath.ToSlash(rel))
	}
	var clusters []diff.Cluster
	rest := slices.Clone(before.Clusters)
	for _, c := range after.Clusters {
		pair := diff.Cluster{Name: c.Name, After: c, Finder: locate.New(c.Result, after.Checkout.Tree())}
		if i := slices.IndexFunc(rest, func(old *simulate.Cluster) bool {
			return place(old, b.dir) == place(c, w.dir) || len(before.Clusters)+len(after.Clusters) == 2 && len(rest) == 1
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
