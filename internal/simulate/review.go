package simulate

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"slices"

	"flate/internal/controllers/kustomization"
	"flate/internal/controllers/source"
	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/simulate/discovery"
	"flate/internal/store"
)

// review adds to a finished cluster what no single controller can see.
func (r *run) review(c *Cluster) {
	r.reviewAssumed(c)
	c.dropUnfetchedWarnings()
	if c.Unit(c.Root) != nil { // a merge may delete it
		r.checkRoot(c)
		r.checkCopies(c)
	}
	r.checkShards(c)
	if !c.Admitted {
		c.checkFluxKinds()
	}
	explainAbsent(c)
	c.maskMessages()
}

func (c *Cluster) warn(unit manifest.ID, code, field, message, hint string) {
	c.Diagnostics = append(c.Diagnostics, diag.Diagnostic{
		Severity: diag.Warning, Unit: unit, Code: code, Field: field, Message: message, Hint: hint,
	})
}

// checkRoot says when Flux does not start where the user did.
func (r *run) checkRoot(c *Cluster) {
	root := c.Unit(c.Root)
	if _, syncs := r.syncs(root.Object); !syncs {
		const format = "the root builds %s and not %s, so that is what was rendered"
		c.warn(c.Root, diag.RootPathDiffers, "spec.path", fmt.Sprintf(format, pathOf(root.Object), c.Path),
			"a cluster that was copied from another needs its own spec.path")
	} else if stated := r.installation.Root; stated != nil {
		if _, syncs := r.syncs(stated); !syncs {
			const format = "the FluxInstance syncs %s and not %s, so what is applied above this path is left out"
			c.warn(c.Root, diag.RootPathDiffers, "", fmt.Sprintf(format, pathOf(stated), c.Path),
				"name the FluxInstance's path, or none")
		}
	}
	if !root.Status.Failed() || root.Object.Role.Printed() || r.entry.Start() != "directory" || len(root.Status.Causes) == 0 {
		return
	}
	// It may have failed only because the path is no entry point.
	found := discovery.All(r.checkout.Tree())
	isEntry := slices.ContainsFunc(found, func(e discovery.Entry) bool { return e.Dir == c.Path })
	if !isEntry && !discovery.HoldsFlux(r.checkout.Tree(), c.Path) {
		root.Status.Causes[0].Hint = fmt.Sprintf("no Flux objects in %s: %s", c.Path, whereElse(c.Path, found))
	}
}

// isNoCluster reports whether the whole repository was built for want of a cluster,
// and has failed on a file that is none of Flux's.
func (r *run) isNoCluster(c *Cluster) bool {
	root := c.Unit(c.Root)
	if !r.entry.IsLastResort || r.Strict || root == nil || !root.Object.Assumed || len(root.Status.Causes) == 0 {
		return false
	}
	cause := root.Status.Causes[0]
	text, _ := fs.ReadFile(r.checkout.Tree(), cause.File) // not every failure has a file
	return root.Status.State == store.Degraded && cause.Object == nil && !bytes.Contains(text, []byte("fluxcd"))
}

// checkCopies finds the sources that Kustomizations build from their hosts although
// they seem to be the checkout: an artifact that was pushed from it, or in a fork
// the repository that it was forked from. A change would be invisible there.
func (r *run) checkCopies(c *Cluster) {
	var own []string
	if detail, ok := c.Unit(c.Root).Detail.(*kustomization.Detail); ok && !c.usesRootSource(c.Units) {
		own = detail.Files
	}
	checked := map[manifest.ID]bool{c.RootSource: true}
	for _, u := range c.Units {
		detail, ok := u.Detail.(*kustomization.Detail)
		if !ok || checked[detail.Source] || r.mapped(detail.Source) {
			continue
		}
		checked[detail.Source] = true
		from := c.Unit(detail.Source)
		a, url := from.Status.Artifact, manifest.Field[string](from.Object.Content(), "spec", "url")
		lacks := func(file string) bool {
			_, err := fs.Stat(a.FS, file)
			return err != nil
		}
		isOtherGit := from.ID.Is(manifest.GitRepository) && !a.Checkout && !r.checkout.Matches(url)
		isUpstream := isOtherGit && len(own) > 0 && !slices.ContainsFunc(own, lacks)
		if isUpstream || r.checkout.Matches(a.Metadata["org.opencontainers.image.source"]) {
			c.warn(from.ID, diag.CopyOfCheckout, "spec.url",
				"it seems to hold this repository, but was read from its host, so your edits are not seen there",
				fmt.Sprintf("pass --source %[1]s, or --source %[1]s=DIR if it holds one directory", from.ID.Name))
		}
	}
}

// checkFluxKinds does the one part of admission without which the output would
// silently lack something: no controller runs a misspelt HelmRelease.
func (c *Cluster) checkFluxKinds() {
	cluster := c.Store.Reader(manifest.ID{})
	for owner, o := range c.Applied() {
		if !o.ID.IsFlux() || owner.Target != "" || c.Unit(o.ID) != nil {
			continue
		}
		if _, served := c.Kinds.Lookup(cluster, o.APIVersion, o.ID.Kind); !served {
			c.Diagnostics = append(c.Diagnostics, diag.Diagnostic{
				Severity: diag.Warning, Code: diag.UnknownKind, Unit: owner.ID, Object: o, Field: "kind",
				Message: fmt.Sprintf("Flux %s has no kind %q in version %q, so nothing reconciles it",
					c.Facts.FluxName(), o.ID.Kind, o.APIVersion),
				Hint: cmp.Or(c.Kinds.Absence(cluster, o.APIVersion, o.ID.Kind).Hint, "check the spelling of the kind"),
			})
		}
	}
}

// checkShards finds the objects that no controller would pick up.
func (r *run) checkShards(c *Cluster) {
	key := r.installation.ShardKey
	if key == "" {
		return
	}
	for _, u := range c.Units {
		shard, isSharded := u.Object.Labels()[key]
		if isSharded && u.ID.IsFlux() && !slices.Contains(r.installation.Shards, shard) {
			c.warn(u.ID, diag.UnknownShard, "metadata.labels."+key,
				fmt.Sprintf("the FluxInstance has no shard %q, so no controller would reconcile it", shard),
				cmp.Or(suggest.Hint(shard, r.installation.Shards), "add the shard to spec.sharding.shards"))
		}
	}
}

// warnOfUnusedMappings reports a --source that names nothing in any cluster,
// since the source that was meant is then fetched from its host.
func warnOfUnusedMappings(runs []*run, clusters []*Cluster) {
	var names []string
	var sources []manifest.ID
	for _, c := range clusters {
		for _, u := range c.Units {
			if u.ID.Group == manifest.SourceGroup {
				sources, names = append(sources, u.ID), append(names, u.ID.Name)
			}
		}
	}
	var warned []source.Mapping
	for i, r := range runs {
		for _, m := range r.Mappings {
			m.Dir = nil
			if !slices.ContainsFunc(sources, m.Names) && !slices.Contains(warned, m) {
				warned = append(warned, m)
				message := fmt.Sprintf("--source %s names no source of the tree", m.Name)
				clusters[i].warn(clusters[i].Root, diag.UnusedSource, "", message, suggest.Hint(m.Name, names))
			}
		}
	}
}
