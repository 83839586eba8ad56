package export

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"flate/internal/controllers/kustomization"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/store"
)

// Items returns the selected objects of a cluster. Unless skipUnknown is set, a
// part of the tree that could not be rendered offline gives a [*RefusedError].
func Items(c *simulate.Cluster, selected func(*scheduler.Unit, *manifest.Object) bool, skipUnknown bool) ([]Item, error) {
	var refusals []Refusal
	for _, u := range c.Causes() {
		if u.Status.State == store.Unknown && !skipUnknown {
			refusals = append(refusals, Refusal{u.ID, "has the state unknown, so what it leads to would be missing", wayOutUnknown})
		}
	}
	if refusals != nil {
		return nil, &RefusedError{refusals}
	}
	var items []Item
	for u, o := range c.Applied() {
		// An owner that only makes sure of a Namespace gives way to one that applies it.
		if selected(u, o) && c.Store.Claims(store.Key{Target: u.Target, ID: o.ID})[0].Object.Role == o.Role {
			incomplete := slices.ContainsFunc(u.Warnings, func(d diag.Diagnostic) bool { return d.Code == diag.UnknownValues })
			items = append(items, Item{Object: o, Target: u.Target, Incomplete: incomplete})
		}
	}
	return items, nil
}

// Reader returns a Kustomization that would build a directory of the checkout once it is exported to, or nil.
func Reader(c *simulate.Cluster, dir string) *scheduler.Unit {
	leadsThere := func(file string) bool {
		return strings.HasPrefix(file, dir+"/") ||
			path.Dir(file) == path.Dir(dir) && slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(file))
	}
	for _, u := range c.Units {
		detail, ok := u.Detail.(*kustomization.Detail)
		if !ok {
			continue
		}
		if source := c.Unit(detail.Source); source == nil || source.Status.Artifact == nil || !source.Status.Artifact.Checkout {
			continue
		}
		if slices.ContainsFunc(detail.Files, leadsThere) || slices.Contains(detail.Dirs, path.Dir(dir)) || detail.Dir == dir {
			return u
		}
	}
	return nil
}
