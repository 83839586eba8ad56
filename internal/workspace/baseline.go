package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"flate/internal/apiserver/managed"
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

// merge settles the baseline of a task, and lands the work tree on it.
func (w *Workspace) merge(ctx context.Context, task Task) (*simulate.Result, error) {
	go managed.Prepare() // while the baseline is read, which takes one core
	b, err := w.openBaseline(*task.Base)
	if err != nil {
		return nil, err
	}
	task.Admit = true // what is refused decides what stands afterwards
	work, err := w.runOptions(w.Checkout, w.Dir, task)
	if err != nil {
		return nil, err
	}
	if w.found.Applied { // The baseline need not have the path.
		work.Dir, b.dir = ".", "."
	}
	baseline, err := w.runOptions(b.state, b.dir, task)
	if err != nil {
		return nil, fmt.Errorf("in the baseline: %w", err)
	}
	// A cluster that the baseline does not have is new, and no error.
	baseline.Entries = slices.DeleteFunc(baseline.Entries, func(e discovery.Entry) bool {
		_, err := fs.Stat(b.state.Tree(), e.Dir)
		isIt := func(other discovery.Entry) bool { return other.Dir == e.Dir }
		return errors.Is(err, fs.ErrNotExist) || w.found.Applied && !slices.ContainsFunc(work.Entries, isIt)
	})
	result, err := simulate.Merge(ctx, w.share(), baseline, work, task.Review)
	if err != nil {
		return nil, err
	}
	w.noteUnread(result.Baseline)
	return result, nil
}

// noteUnread names the first few sources of a baseline that could not be read.
func (w *Workspace) noteUnread(baseline *simulate.Result) {
	const most = 3
	var unread []string
	for _, c := range w.shown(baseline).Clusters {
		for _, u := range c.Causes() {
			cause := fmt.Sprintf("%s: %s", u.ID, u.Status.Message)
			if u.Status.Unreachable && !slices.Contains(unread, cause) {
				unread = append(unread, cause)
			}
		}
	}
	if len(unread) > most {
		unread = append(unread[:most], fmt.Sprintf("and %d more", len(unread)-most))
	}
	if len(unread) > 0 {
		w.note("the baseline cannot be read whole, so the exit code is 2: %s", strings.Join(unread, "; "))
	}
}

// openBaseline finds the baseline. One that lies in the work tree is taken out of that.
func (w *Workspace) openBaseline(base Base) (b *baseline, err error) {
	if base.Dir != "" {
		b, err = baselineIn(w, base.Dir)
		if err != nil {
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
		base.Revision, err = w.Checkout.MergeBase()
		if err != nil {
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
			state, err = checkout.OpenRoot(filepath.Join(state.Root, root))
			if err != nil {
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
