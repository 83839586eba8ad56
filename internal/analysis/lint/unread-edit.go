package lint

import (
	"io/fs"
	"path"
	"slices"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate/discovery"
)

// unreadEdit finds the manifests that a change adds or edits and that no cluster reads.
func unreadEdit(c *Cluster) {
	l := c.linter
	if l.result.Baseline == nil || !l.Whole || slices.ContainsFunc(l.clusters, (*Cluster).hasUnbuilt) {
		return
	}
	r := l.repository()
	for _, file := range r.files {
		if r.read[file] || discovery.Shelved(file) || l.isInput(file) || !r.isManifest(file) && r.kustomizations[path.Dir(file)] != file {
			continue
		}
		before, err := fs.ReadFile(l.result.Baseline.Checkout.Tree(), file)
		_, list := c.unlisted(file)
		// A new file is reported as unlisted, or has been named for later.
		isAccountedFor := err != nil && (list != "" || r.claims().listed[file])
		if !isAccountedFor && string(manifest.Text(before)) != r.text(file) {
			c.raise(diag.Diagnostic{
				Unit: c.Root, File: file, Line: 1, Message: "this change edits " + file + ", which no cluster reads",
				Hint: "the edit has no effect; look for the copy that is in use, or list this one",
			})
		}
	}
}

// hasUnbuilt reports whether the cluster may read files that no build has shown.
func (c *Cluster) hasUnbuilt() bool {
	return slices.ContainsFunc(c.Units, func(u *scheduler.Unit) bool {
		return u.Applies && !u.Complete && !u.ID.Is(manifest.HelmRelease)
	})
}
