package lint

import (
	"io/fs"
	"path"
	"regexp"
	"slices"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
)

// sample matches the paths of files that are meant to be read by people or by other tools.
var sample = regexp.MustCompile(`(?i)example|sample|template|fixture|(^|/)(docs?|tests?|bootstrap)/`)

// unreadEdit finds the manifests that a change adds or edits and that no cluster reads.
func unreadEdit(c *Cluster) {
	l := c.linter
	if l.result.Baseline == nil || !l.Whole || slices.ContainsFunc(l.clusters, (*Cluster).hasUnbuilt) {
		return
	}
	r := l.repository()
	for _, file := range r.unread {
		isKustomization := r.kustomizations[path.Dir(file)] == file
		if sample.MatchString(file) || l.isInput(file) || !isKustomization && !r.isManifest(file) {
			continue
		}
		before, err := fs.ReadFile(l.result.Baseline.Checkout.Tree(), file)
		_, list := c.unlisted(file)
		// A new file is reported as unlisted, or has been put aside for later.
		isAccountedFor := err != nil && (list != "" || r.claims().listed[file] || isSetAside(file))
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
