// Package source is the fake source-controller: it gives each GitRepository,
// OCIRepository, Bucket and HelmRepository its status and artifact.
package source

import (
	"context"
	"fmt"
	"path/filepath"

	"flate/internal/cache"
	"flate/internal/cache/once"
	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/fetch/ignore"
	"flate/internal/files/artifact"
	"flate/internal/files/checkout"
	"flate/internal/files/filetree"
	"flate/internal/manifest"
	"flate/internal/reconcile/access"
	"flate/internal/scheduler"
	"flate/internal/store"
)

const (
	reasonSucceeded  = "Succeeded"
	reasonURLInvalid = "URLInvalid"
)

// A Controller reconciles the sources of one cluster.
type Controller struct {
	Client *fetch.Client
	Facts  facts.Facts
	// Checkout is the user's repository.
	Checkout *checkout.Checkout
	// Root is the source that Flux starts from. Whatever its kind and spec, it is the checkout.
	Root manifest.ID
	// Mappings give sources local files in place of what they would fetch.
	Mappings Mappings
	// Trees holds the files of artifacts by their digests. The clusters of one checkout can share it.
	Trees *once.Map[string, *filetree.Tree]
}

// Kinds lists what a [Controller] reconciles.
var Kinds = []manifest.GroupKind{
	manifest.GitRepository, manifest.OCIRepository, manifest.Bucket, manifest.HelmRepository, manifest.ExternalArtifact,
}

// Reconcile implements [scheduler.Controller].
func (c *Controller) Reconcile(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	if manifest.Field[bool](o.Content(), "spec", "suspend") && o.ID != c.Root {
		return scheduler.Stop(store.Suspend())
	}
	switch o.ID.GroupKind() {
	case manifest.GitRepository:
		return c.git(ctx, o, r)
	case manifest.HelmRepository:
		return c.helmRepository(ctx, o, r)
	}
	if local := c.local(o); local != nil {
		return scheduler.Stop(stored(c.localArtifact(o, local)))
	}
	switch o.ID.GroupKind() {
	case manifest.OCIRepository:
		return c.oci(ctx, o, r)
	case manifest.Bucket:
		return c.bucket(ctx, o, r)
	}
	return scheduler.Stop(c.externalArtifact(o, r))
}

func stored(a *artifact.Artifact) store.Status {
	status := store.Succeed(reasonSucceeded, "stored artifact for revision '%s'", a.Revision)
	status.Artifact = a
	return status
}

func invalid(err error) scheduler.Outcome {
	return scheduler.Stop(store.Fail("InvalidSpec", "%v", err))
}

// finish returns the outcome of a source that got as far as fetching.
func finish(a *access.Access, asUser bool, status store.Status) scheduler.Outcome {
	return scheduler.Outcome{Status: status, Warnings: a.Warnings(asUser)}
}

// digestOf names content by all that it is made from.
func digestOf(parts ...string) string { return cache.Digest(fmt.Appendf(nil, "%q", parts)) }

// filter applies the ignore rules. Sources that come to the same files share the work.
func (c *Controller) filter(tree *filetree.Tree, content string, spec *string) (*filetree.Tree, string) {
	patterns := ""
	if spec != nil {
		patterns = *spec
	}
	digest := digestOf(content, patterns)
	return c.Trees.Get(digest, func() *filetree.Tree { return ignore.Apply(tree, patterns) }), digest
}

// local returns the directory that stands for a source, or nil.
func (c *Controller) local(o *manifest.Object) *checkout.Checkout {
	if dir, ok := c.Mappings.lookup(o.ID); ok && dir != nil {
		return dir
	} else if ok || o.ID == c.Root {
		return c.Checkout
	}
	return nil
}

// partOf returns the path of a directory that lies below the root of the checkout, or "".
func (c *Controller) partOf(dir *checkout.Checkout) string {
	part, err := filepath.Rel(c.Checkout.Root, dir.Root)
	if err != nil || part == "." || !filepath.IsLocal(part) {
		return ""
	}
	return filepath.ToSlash(part)
}

// localArtifact makes a directory into the artifact of a source that is not a GitRepository.
func (c *Controller) localArtifact(o *manifest.Object, dir *checkout.Checkout) *artifact.Artifact {
	identity, immutable := dir.Identity()
	patterns := manifest.Field[string](o.Content(), "spec", "ignore")
	// The real digest exists only once the files are pushed. This one stays the same on both sides of a diff.
	a := &artifact.Artifact{Revision: digestOf(o.ID.String()), Immutable: immutable, Checkout: dir == c.Checkout}
	a.Part = c.partOf(dir)
	tree := dir.Tree()
	if o.ID.Is(manifest.Bucket) {
		prefix := manifest.Field[string](o.Content(), "spec", "prefix")
		a.FS, a.Digest = ignore.ApplyToBucket(tree, prefix, patterns), digestOf(identity, o.JSON())
		return a
	}
	// A pushed chart lies in a directory, and a person maps the chart itself.
	if _, err := tree.At("Chart.yaml"); err == nil {
		tree, identity = filetree.Empty(".").With("chart", tree), identity+" as a chart"
		a.Checkout, a.Part = false, ""
	}
	a.FS, a.Digest = c.filter(tree, identity, &patterns)
	a.Revision = "latest@" + a.Revision
	if a.Checkout && !a.Immutable {
		a.Layout = digestOf(o.JSON())
	}
	return a
}
