package cli

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"flate/internal/diag/suggest"
	"flate/internal/files/checkout"
	"flate/internal/simulate/discovery"
	"flate/internal/workspace/config"
)

// entries returns the clusters that the command is about, in one state of the repository.
func (w *workspace) entries(state *checkout.Checkout, dir string) ([]discovery.Entry, error) {
	var declared []discovery.Entry
	for _, c := range w.config.Clusters {
		if c.Dir == "" {
			continue
		}
		if _, err := fs.Stat(state.Tree(), c.Dir); err == nil {
			declared = append(declared, discovery.Entry{Name: c.Name, Dir: c.Dir})
		} else if state == w.checkout {
			return nil, fmt.Errorf("%s:%d: the path %s of cluster %s does not exist", w.config.Path, c.Line, c.Dir, c.Name)
		}
	}
	entries := discovery.FindWith(state.Tree(), dir, declared)
	if state != w.checkout {
		return w.chosen(entries), nil
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	for _, c := range w.config.Clusters {
		if w.dir == "." && !slices.ContainsFunc(entries, func(e discovery.Entry) bool { return c.Names(e.Name, e.Dir) }) {
			w.env.note("%s:%d: there is no cluster %s, so its settings are not used; %s", w.config.Path, c.Line, c.Name, knownClusters(c.Name, names))
		}
	}
	for _, name := range w.flags.Clusters {
		if !slices.ContainsFunc(entries, isCluster(name)) && config.Given(w.cmd.Flags().Lookup("cluster")) {
			return nil, fmt.Errorf("no cluster %s below %s\n  hint: %s", name, w.dir, knownClusters(name, names))
		}
	}
	// The file's choice does not hide a cluster whose path the user has named.
	if chosen := w.chosen(entries); len(chosen) > 0 {
		return chosen, nil
	}
	return entries, nil
}

func (w *workspace) chosen(entries []discovery.Entry) []discovery.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e discovery.Entry) bool {
		return len(w.flags.Clusters) > 0 && !slices.ContainsFunc(w.flags.Clusters, func(name string) bool { return isCluster(name)(e) })
	})
}

func isCluster(name string) func(discovery.Entry) bool {
	return func(e discovery.Entry) bool { return config.Cluster{Name: name}.Names(e.Name, e.Dir) }
}

func knownClusters(name string, names []string) string {
	return cmp.Or(suggest.Hint(name, names), "the clusters are "+strings.Join(names, ", "))
}
