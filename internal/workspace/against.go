package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"flate/internal/diag/suggest"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
	"flate/internal/workspace/config"
)

// against runs the clusters of the path and the one that they are compared with, which may lie anywhere in the repository.
func (w *Workspace) against(ctx context.Context, task Task) (*simulate.Result, error) {
	options, err := w.runOptions(w.Checkout, w.Dir, task)
	if err != nil {
		return nil, err
	}
	declared, err := w.declared(w.Checkout)
	if err != nil {
		return nil, err
	}
	all := discovery.Find(w.Checkout.Tree(), ".", declared).Entries
	dir, _ := w.Checkout.Rel(task.Against) // a name is no path
	named := config.Cluster{Name: path.Clean(task.Against)}
	i := slices.IndexFunc(all, func(e discovery.Entry) bool { return named.Names(e.Name, e.Dir) || e.Dir == dir })
	if i < 0 {
		names := namesOf(all)
		hint := cmp.Or(suggest.Hint(task.Against, names), "the clusters are "+strings.Join(names, ", "))
		return nil, fmt.Errorf("--against: there is no cluster %s\n  hint: %s", task.Against, hint)
	}
	others := slices.DeleteFunc(options.Entries, func(e discovery.Entry) bool { return e.Dir == all[i].Dir })
	if len(others) == 0 {
		const format = "--against: there is no other cluster than %s in %s\n  hint: name the path of the one to compare with it"
		return nil, fmt.Errorf(format, all[i].Name, w.Dir)
	}
	options.Entries = slices.Concat(others, all[i:i+1])
	result, err := simulate.Run(ctx, w.share(), options)
	if err != nil {
		return nil, err
	}
	return result.Against(), nil
}
