package workspace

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

// Entries returns the entry points of the clusters that a run is about.
func (w *Workspace) Entries() ([]discovery.Entry, error) { return w.entries(w.Checkout, w.Dir) }

// declared returns the clusters that the file gives a path, in one state of the repository.
func (w *Workspace) declared(state *checkout.Checkout) (declared []discovery.Entry, _ error) {
	for _, c := range w.File.Clusters {
		if c.Dir == "" {
			continue
		}
		if _, err := fs.Stat(state.Tree(), c.Dir); err == nil {
			declared = append(declared, discovery.Entry{Name: c.Name, Dir: c.Dir})
		} else if state == w.Checkout {
			return nil, fmt.Errorf("%s:%d: the path %s of cluster %s does not exist", w.File.Path, c.Line, c.Dir, c.Name)
		}
	}
	return declared, nil
}

func namesOf(entries []discovery.Entry) (names []string) {
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

// entries returns the entry points at or below a directory, in one state of the repository.
func (w *Workspace) entries(state *checkout.Checkout, dir string) ([]discovery.Entry, error) {
	declared, err := w.declared(state)
	if err != nil {
		return nil, err
	}
	found := w.find(state, dir, declared)
	entries := slices.Clone(found.Entries)
	chosen := slices.DeleteFunc(slices.Clone(entries), func(e discovery.Entry) bool { return !w.chooses(e) })
	if state != w.Checkout {
		return chosen, nil
	}
	w.found = found
	info, err := fs.Stat(state.Tree(), dir)
	if err == nil && !info.IsDir() && !found.Applied {
		return nil, fmt.Errorf("%s is a file that no cluster applies\n  hint: name the directory that Flux starts from, or none", dir)
	}
	if err := w.checkNames(entries); err != nil {
		return nil, err
	}
	// The file's choice does not hide a cluster whose path the user has named.
	if len(chosen) == 0 {
		return entries, nil
	}
	return chosen, nil
}

// checkNames looks for the clusters that the file and the caller name among those that there are.
func (w *Workspace) checkNames(entries []discovery.Entry) error {
	names := namesOf(entries)
	exists := func(c config.Cluster) bool {
		return slices.ContainsFunc(entries, func(e discovery.Entry) bool { return c.Names(e.Name, e.Dir) })
	}
	hint := func(name string) string {
		return cmp.Or(suggest.Hint(name, names), "the clusters are "+strings.Join(names, ", "))
	}
	for _, c := range w.File.Clusters {
		if w.Dir == "." && !exists(c) {
			w.note("%s:%d: there is no cluster %s, so its settings are not used; %s", w.File.Path, c.Line, c.Name, hint(c.Name))
		}
	}
	for _, name := range w.Clusters {
		if w.given("cluster") && !exists(config.Cluster{Name: name}) {
			return fmt.Errorf("no cluster %s below %s\n  hint: %s", name, w.Dir, hint(name))
		}
	}
	return nil
}

func (w *Workspace) chooses(e discovery.Entry) bool {
	names := func(name string) bool { return config.Cluster{Name: name}.Names(e.Name, e.Dir) }
	return len(w.Clusters) == 0 || slices.ContainsFunc(w.Clusters, names)
}

// InScope reports whether a run would be about the cluster at a path, if one were there.
func (w *Workspace) InScope(cluster string) bool {
	return len(w.Clusters) == 0 && (w.Dir == "." || cluster == w.Dir || strings.HasPrefix(cluster, w.Dir+"/"))
}
