package source

import (
	"context"
	"errors"
	"net/url"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/fetch/transport"
	"flate/internal/files/artifact"
	"flate/internal/files/filetree"
	"flate/internal/manifest"
	"flate/internal/reconcile/access"
	"flate/internal/scheduler"
	"flate/internal/store"
)

func (c *Controller) oci(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	var repo sourcev1.OCIRepository
	if err := o.Decode(&repo); err != nil {
		return invalid(err)
	}
	ref := c.ociRef(&repo)
	hold, warnings := findHold(o, r, "digest")
	if hold != nil {
		ref.Digest = ""
		hold.Displaces, ref.Digest = fetch.OCIReference(repo.Spec.URL, ref), hold.Revision
		hold.Reference = fetch.OCIReference(repo.Spec.URL, ref)
	}
	return hold.describe(c.pull(ctx, &repo, ref, access.ForRegistry(r, c.Facts, o)), warnings)
}

func (c *Controller) pull(
	ctx context.Context, repo *sourcev1.OCIRepository, ref fetch.OCIRef, a *access.Access,
) scheduler.Outcome {
	if a.Denied != nil {
		return scheduler.Stop(*a.Denied)
	}
	image, err := c.Client.OCI(ctx, repo.Spec.URL, ref, a.Credentials)
	switch {
	case errors.Is(err, fetch.ErrInvalidURL):
		return failed(a, err, reasonURLInvalid, "URL validation failed", "spec.url")
	case errors.Is(err, fetch.ErrNoTag):
		return failed(a, err, sourcev1.ReadOperationFailedReason, "failed to determine the artifact tag", "spec.ref")
	case err != nil:
		return failed(a, err, sourcev1.OCIPullFailedReason, "failed to determine artifact digest", "spec.ref")
	}
	result, err := c.layer(ctx, repo, image)
	if err != nil {
		return failed(a, err, sourcev1.OCILayerOperationFailedReason, "failed to get the artifact's layer",
			"spec.layerSelector")
	}
	return finish(a, image.AsUser, stored(result))
}

// failed returns the outcome of a fetch that failed. It points at a field, unless the error has a cause of its own.
func failed(a *access.Access, err error, reason, what, field string) scheduler.Outcome {
	status := a.Failure(err, reason, what)
	if status.Causes == nil {
		status = status.At(field, "")
	}
	return finish(a, false, status)
}

func (c *Controller) ociRef(repo *sourcev1.OCIRepository) fetch.OCIRef {
	ref := repo.Spec.Reference
	if ref == nil {
		return fetch.OCIRef{}
	}
	return fetch.OCIRef{
		Digest: ref.Digest, SemVer: ref.SemVer, SemVerFilter: ref.SemverFilter, Tag: ref.Tag,
		ChartTags: c.Facts.Has(facts.ChartTags) && repo.GetLayerMediaType() == fetch.ChartMediaType,
	}
}

func (c *Controller) layer(
	ctx context.Context, repo *sourcev1.OCIRepository, image *fetch.Image,
) (*artifact.Artifact, error) {
	blob, err := image.Layer(ctx, repo.GetLayerMediaType())
	if err != nil {
		return nil, err
	}
	result := &artifact.Artifact{Revision: image.Revision(), Immutable: true, Metadata: image.Annotations}
	if repo.GetLayerOperation() == sourcev1.OCILayerCopy {
		result.FS, result.Archive, result.Digest = fetch.LazyUnpack(blob), blob.Bytes, blob.Digest
		return result, nil
	}
	tree, err := c.Client.Unpack(ctx, blob)
	if err != nil {
		return nil, err
	}
	result.FS, result.Digest = c.filter(tree, blob.Digest, repo.Spec.Ignore)
	return result, nil
}

func (c *Controller) bucket(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	var bucket sourcev1.Bucket
	if err := o.Decode(&bucket); err != nil {
		return invalid(err)
	}
	spec := &bucket.Spec
	a := access.ForBucket(r, c.Facts, o)
	if a.Denied != nil {
		return scheduler.Stop(*a.Denied)
	}
	ref := fetch.BucketRef{Endpoint: spec.Endpoint, Bucket: spec.BucketName, Region: spec.Region, Prefix: spec.Prefix}
	if spec.Ignore != nil {
		ref.Ignore = *spec.Ignore
	}
	switch spec.Provider {
	case sourcev1.BucketProviderAzure:
		const message = "flate does not read Azure Blob Storage, so this bucket is not checked"
		status := store.Fail(sourcev1.BucketOperationFailedReason, message)
		return scheduler.Stop(status.At("spec.provider", "--source "+o.ID.Name+"=DIR stands in for it").Undecided())
	case sourcev1.BucketProviderGoogle:
		// Flux ignores the endpoint. This one speaks S3, and serves public buckets to anyone.
		ref.Endpoint, ref.Region = "storage.googleapis.com", "auto"
	}
	objects, err := c.Client.Bucket(ctx, ref, a.Credentials)
	if err != nil {
		return failed(a, err, sourcev1.BucketOperationFailedReason, "failed to read the bucket", "spec.bucketName")
	}
	digest := digestOf(spec.Endpoint, spec.BucketName, objects.Revision)
	return finish(a, objects.AsUser, stored(&artifact.Artifact{
		FS: objects.Tree, Revision: objects.Revision, Digest: digest,
	}))
}

// helmRepository checks the index. Its charts are fetched by the HelmCharts that name it.
func (c *Controller) helmRepository(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	var repo sourcev1.HelmRepository
	if err := o.Decode(&repo); err != nil {
		return invalid(err)
	}
	if repo.Spec.Type == sourcev1.HelmRepositoryTypeOCI {
		return scheduler.Stop(store.Succeed(reasonSucceeded, "Helm repository is Ready"))
	}
	if at, err := url.Parse(repo.Spec.URL); err != nil || at.Scheme == "oci" {
		status := store.Fail(reasonURLInvalid, "invalid Helm repository URL '%s'", transport.Redact(repo.Spec.URL))
		return scheduler.Stop(status.At("spec.url", "an oci:// URL needs spec.type: oci"))
	}
	a := access.ForHelmRepository(r, c.Facts, o)
	if a.Denied != nil {
		return scheduler.Stop(*a.Denied)
	}
	index, err := c.Client.ChartIndex(ctx, a.ChartRepository(repo.Spec.URL), a.Credentials)
	switch {
	case errors.Is(err, fetch.ErrInvalidIndex):
		return failed(a, err, sourcev1.IndexationFailedReason, "failed to load Helm repository from index YAML",
			"spec.url")
	case err != nil:
		return failed(a, err, "Failed", "failed to fetch Helm repository index", "spec.url")
	}
	result := &artifact.Artifact{FS: filetree.Empty("."), Revision: index.Name, Digest: index.Name, Immutable: true}
	return finish(a, index.AsUser, stored(result))
}

// externalArtifact passes on what a generator made. Nothing fills in one that was written by hand.
func (c *Controller) externalArtifact(o *manifest.Object, r *store.Reader) store.Status {
	ref := manifest.Strings(manifest.Field[any](o.Content(), "spec", "sourceRef"))
	if o.Role == manifest.Internal {
		maker := manifest.ArtifactGenerator.Named(ref["namespace"], ref["name"])
		made, _ := r.Status(maker)
		a := made.Artifacts[o.ID.NamespacedName()]
		if a == nil {
			return store.Wait(maker, "NoArtifact", "%s has not published it", maker)
		}
		status := stored(a)
		if a.Inputs != nil {
			status.Fields = store.FieldsOf(map[string]any{"exportedInputs": a.Inputs})
		}
		return status
	}
	const message = "no Flux controller gives this ExternalArtifact an artifact"
	if c.Facts.Strict {
		return store.Succeed("NoArtifact", message) // only its consumers fail (rs-step-with-bare-artifact)
	}
	hint := "if another controller does, --source " + o.ID.Name + "=DIR stands in for it"
	return store.Fail("NoArtifact", message).At("spec", hint).Undecided()
}
