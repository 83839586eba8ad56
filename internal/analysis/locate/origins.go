package locate

import (
	"iter"
	"slices"
	"strings"

	"flate/internal/controllers/kustomization"
	"flate/internal/manifest"
	"flate/internal/scheduler"
)

// Variable returns the position at which a variable gets its value.
func (f *Finder) Variable(name string, v kustomization.Variable) Position {
	if v.From.Is(manifest.Kustomization) {
		return f.Unit(v.From, "spec.postBuild.substitute["+name+"]")
	}
	return f.Unit(v.From, "data["+name+"]")
}

// ComingFrom returns the objects that are made from a file or directory of the checkout, and all that those apply.
// units yields each owner before what it applies.
func (f *Finder) ComingFrom(units iter.Seq[*scheduler.Unit], root manifest.ID, name string) map[manifest.ID]bool {
	ids := map[manifest.ID]bool{}
	isThere := func(file string) bool { return file == name || strings.HasPrefix(file, name+"/") }
	for u := range units {
		// A root applies itself, and is no part of what it builds.
		whole := ids[u.ID] && u.ID != root
		_, builds := u.Detail.(*kustomization.Detail)
		if !whole && builds && !slices.ContainsFunc(f.OwnFiles(u), isThere) {
			continue
		}
		for _, child := range u.Children {
			if whole || slices.ContainsFunc(f.OwnInputs(u, child), isThere) {
				ids[child.ID] = true
			}
		}
	}
	return ids
}
