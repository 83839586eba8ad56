package workspace

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"flate/internal/analysis/locate"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
)

// comingFrom returns the objects that are made from a file or directory, and all that those apply.
func comingFrom(name string, result *simulate.Result) map[manifest.ID]bool {
	ids := map[manifest.ID]bool{}
	if result.Baseline != nil {
		ids = comingFrom(name, result.Baseline)
	}
	for _, c := range result.Clusters {
		maps.Copy(ids, locate.New(c.Result, result.Checkout.Tree()).ComingFrom(c.Walk(), c.Root, name))
	}
	return ids
}

// notePart says which clusters ran for a path that is none.
func (w *Workspace) notePart(result *simulate.Result) {
	var names []string
	for _, c := range result.Clusters {
		names = append(names, c.Name)
	}
	w.noteOnce(fmt.Sprintf("%s is no cluster, so this is what comes from there in %s", w.Dir, strings.Join(names, ", ")))
}

// noteUnreached tells of the Flux objects in files that no cluster has read, since nothing checks those.
func (w *Workspace) noteUnreached(result *simulate.Result) {
	if len(w.Clusters) > 0 || len(w.found.Unreached) == 0 {
		return
	}
	counts := maps.Clone(w.found.Unreached)
	for _, c := range result.Clusters {
		finder := locate.New(c.Result, result.Checkout.Tree())
		for _, u := range c.Units {
			for _, file := range finder.OwnFiles(u) {
				delete(counts, file)
			}
		}
	}
	total := 0
	for _, count := range counts {
		total += count
	}
	if total == 0 {
		return
	}
	const named = 3
	files := discovery.InUseFirst(slices.Sorted(maps.Keys(counts)))
	if more := len(files) - named; more > 0 {
		files = append(files[:named], fmt.Sprintf("and %d more", more))
	}
	objects := fmt.Sprintf("%d Flux objects", total)
	if total == 1 {
		objects = "1 Flux object"
	}
	w.noteOnce(fmt.Sprintf("no cluster reaches %s, in %s; to check what is applied by hand, "+
		"pass its file with --cluster-state, or list its directory under clusters in .flate.yaml",
		objects, strings.Join(files, ", ")))
}

// noteOnce does not repeat itself when a command runs the tree again.
func (w *Workspace) noteOnce(text string) {
	if !slices.Contains(w.said, text) {
		w.said = append(w.said, text)
		w.note("%s", text)
	}
}
