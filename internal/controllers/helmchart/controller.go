// Package helmchart is source-controller's reconciler of HelmCharts: it pulls a
// chart from a repository or packages one from a directory, and merges valuesFiles.
package helmchart

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/fetch/transport"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/reconcile/access"
	"flate/internal/reconcile/readiness"
	"flate/internal/render/helm/chart"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// Flux's reasons.
const (
	reasonPulled       = "ChartPullSucceeded"
	reasonPackaged     = "ChartPackageSucceeded"
	reasonNoSource     = "SourceUnavailable"
	reasonNoArtifact   = "NoSourceArtifact"
	reasonBadReference = "InvalidChartReference"
	reasonPull         = "ChartPullError"
	reasonValuesFiles  = "ValuesFilesError"
	reasonDependency   = "DependencyBuildError"
	reasonPackage      = "ChartPackageError"
	reasonVerification = "ChartVerificationError"
	reasonUnknown      = "Unknown"
)

// validName matches the names that Flux pulls (hr-chart-name-pattern).
var validName = regexp.MustCompile(`^([a-z0-9-]+/?\.?)+$`)

// unmeasured is the limit on a chart that Flux unpacks at once, and never holds to --helm-chart-max-size.
const unmeasured = math.MaxInt64

// A Controller reconciles the HelmCharts of one cluster.
type Controller struct {
	Client *fetch.Client
	Charts *chart.Library
	Facts  facts.Facts
}

// A build is one reconciliation.
type build struct {
	*Controller
	reader   *store.Reader
	object   *manifest.Object
	spec     sourcev1.HelmChartSpec
	source   manifest.ID
	warnings []diag.Diagnostic
}

// Reconcile implements [scheduler.Controller].
func (c *Controller) Reconcile(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	var decoded sourcev1.HelmChart
	if err := o.Decode(&decoded); err != nil {
		return scheduler.Stop(store.Fail(reasonBadReference, "%v", err))
	}
	if decoded.Spec.Suspend {
		return scheduler.Stop(store.Suspend())
	}
	ref := decoded.Spec.SourceRef
	b := &build{Controller: c, reader: r, object: o, spec: decoded.Spec}
	b.source = manifest.GroupKind{Group: manifest.SourceGroup, Kind: ref.Kind}.Named(o.ID.Namespace, ref.Name)
	var status store.Status
	if b.source.Is(manifest.HelmRepository) {
		status = b.pull(ctx)
	} else {
		status = b.keepPackaged(b.pack(ctx))
	}
	if status.Failed() && placeholder.In(fmt.Sprint(b.spec.Chart, b.spec.Version, ref.Name, b.spec.ValuesFiles)) {
		status = status.Undecided()
	}
	return scheduler.Outcome{Status: status, Warnings: b.warnings}
}

// pull fetches the chart from a HelmRepository.
func (b *build) pull(ctx context.Context) store.Status {
	repository, ok := b.reader.Get(b.source)
	if !ok || !isOCI(repository) { // a registry has no index to wait for
		_, blocked := readiness.Artifact(b.reader, b.source, "spec.sourceRef", reasonNoSource, reasonNoArtifact)
		if blocked != nil {
			return *blocked
		}
	}
	a := access.ForHelmRepository(b.reader, b.Facts, repository)
	if a.Denied != nil {
		return about(repository, *a.Denied)
	}
	from := a.ChartRepository(repositoryURL(repository))
	if isOCI(repository) && !strings.HasPrefix(from.URL, "oci://") {
		status := store.Fail(reasonUnknown, "invalid OCI registry URL: %s", transport.Redact(from.URL))
		return about(repository, status.At("spec.url", "write an oci:// URL, or leave out spec.type"))
	}
	if !validName.MatchString(b.spec.Chart) {
		const rule = "Flux takes only lower-case letters and digits, with dashes, slashes or periods between them"
		return store.Fail(reasonBadReference, "invalid chart reference: invalid chart name '%s'", b.spec.Chart).
			At("spec.chart", rule)
	}
	if len(b.valuesFiles()) > 0 {
		from.MaxChart = unmeasured
	}
	pulled, err := b.Client.Chart(ctx, from, b.spec.Chart, b.spec.Version, a.Credentials)
	switch {
	case errors.Is(err, fetch.ErrNoVersion):
		return a.Failure(err, reasonBadReference, "invalid chart reference").At("spec.version", "")
	case err != nil:
		status := about(repository, a.Failure(err, reasonPull, "chart pull error"))
		if status.Causes == nil {
			status = status.At("spec.version", "")
		}
		return status
	}
	if isOCI(repository) { // otherwise the repository has said it itself
		for _, warning := range a.Warnings(pulled.AsUser) {
			warning.Object = repository
			b.warnings = append(b.warnings, warning)
		}
		signature := access.ForSignature(b.reader, b.Facts, b.object, reasonVerification)
		b.warnings = append(b.warnings, signature.Warnings(false)...)
		if signature.Denied != nil {
			return *signature.Denied
		}
	}
	if len(b.valuesFiles()) > 0 {
		return b.repack(pulled)
	}
	status := store.Succeed(reasonPulled, "pulled '%s' chart with version '%s'", b.spec.Chart, pulled.Version)
	status.Artifact = &artifact.Artifact{
		FS: fetch.LazyUnpack(pulled.Blob), Archive: pulled.Bytes,
		Revision: pulled.Version, Digest: pulled.Digest, Immutable: true,
	}
	return status
}

// repack gives a pulled chart other defaults, and the version that its repository lists (hr-index-version-differs).
func (b *build) repack(pulled *fetch.Chart) store.Status {
	var loaded *chart.Chart
	files, err := unpack(pulled)
	if err == nil {
		loaded, err = b.Charts.LoadFiles(files)
	}
	if err != nil {
		return store.Fail(reasonPackage, "failed to load downloaded chart: %v", err)
	}
	files, err = loaded.Package()
	if err != nil {
		return packageFailure(err)
	}
	if failure := b.mergeValuesFiles(files, loaded.ReadValues); failure != nil {
		return *failure
	}
	return b.publish(files, loaded.Metadata().Name, pulled.Version, strconv.Itoa(b.generation()))
}

func unpack(pulled *fetch.Chart) (chart.Files, error) {
	data, err := pulled.Bytes()
	if err != nil {
		return nil, err
	}
	return chart.FromArchive(data)
}

// about points the causes of a status at the repository, whose fields they name.
func about(repository *manifest.Object, status store.Status) store.Status {
	for i := range status.Causes {
		status.Causes[i].Object = repository
	}
	return status
}

func isOCI(repository *manifest.Object) bool {
	return manifest.Field[string](repository.Content(), "spec", "type") == sourcev1.HelmRepositoryTypeOCI
}

func repositoryURL(repository *manifest.Object) string {
	return strings.TrimRight(manifest.Field[string](repository.Content(), "spec", "url"), "/")
}

// generation is that of the HelmChart, which valuesFiles put in the version.
func (b *build) generation() int { return b.reader.Past().GenerationOf(b.object) }

// keepPackaged returns a status with the earlier artifact, if the chart still has its version (merge-hr-git-chart-edited).
func (b *build) keepPackaged(status store.Status) store.Status {
	past := b.reader.Past()
	was, is := past.Status.Artifact, status.Artifact
	isEdited := was != nil && is != nil && was.Revision == is.Revision && was.Digest != is.Digest
	if !isEdited || b.generation() != past.Generation {
		return status
	}
	b.warnings = append(b.warnings, diag.Diagnostic{
		Code: diag.StaleChart, Field: "spec.chart",
		Message: "the edits to its chart are not applied, since the version stays the same",
		Hint:    "raise the version in Chart.yaml, or set spec.chart.spec.reconcileStrategy: Revision",
	})
	status.Artifact = was
	return status
}
