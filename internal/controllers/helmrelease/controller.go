// Package helmrelease is helm-controller: it installs, upgrades and uninstalls
// the release of a HelmRelease. A reconciliation checks what the release waits for,
// decides by Helm's record whether to act, renders, applies, and waits for what it applied.
package helmrelease

import (
	"context"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/apiserver/kinds"
	"flate/internal/cache/once"
	"flate/internal/facts"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/reconcile/readiness"
	"flate/internal/render/helm"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// Flux's reasons, where its API has no constant.
const (
	reasonAccessDenied   = "AccessDenied"
	reasonSourceNotReady = "SourceNotReady"
	reasonValues         = "ValuesError"
	reasonChartMutate    = "ChartMutateError"
	reasonState          = "StateError"
	reasonClient         = "RESTClientError"
)

// A Controller reconciles the HelmReleases of one cluster.
type Controller struct {
	Renderer *helm.Renderer
	Facts    facts.Facts
	Kinds    *kinds.Catalog
	Applier  *apply.Applier
	Checker  *readiness.Checker

	converted once.Map[listedKey, *manifest.Object]
}

// A release is what the steps of a reconciliation know of their object. No
// step changes it.
type release struct {
	*Controller
	object *manifest.Object
	hr     *helmv2.HelmRelease
	target string
	// generated holds the HelmChart or OCIRepository of spec.chart, which exists whatever else happens.
	generated []*manifest.Object
	health    readiness.Expressions
}

// Reconcile implements [scheduler.Controller].
func (c *Controller) Reconcile(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	rel := &release{Controller: c, object: o, hr: &helmv2.HelmRelease{}}
	if err := o.Decode(rel.hr); err != nil {
		return scheduler.Stop(store.Fail(helmv2.InstallFailedReason, "%v", err))
	}
	spec := &rel.hr.Spec
	if (spec.Chart == nil) == (spec.ChartRef == nil) {
		return scheduler.Stop(store.Fail(helmv2.ArtifactFailedReason, "either chart or chartRef must be set").At("spec", ""))
	}
	if spec.Suspend {
		return scheduler.Stop(store.Suspend())
	}
	rel.target = apply.Target(o.ID.Namespace, spec.KubeConfig)
	var blocked *store.Status
	rel.health, blocked = readiness.Compile(spec.HealthCheckExprs)
	if blocked != nil {
		return scheduler.Stop(*blocked)
	}
	if spec.Chart != nil {
		blocked = rel.checkAccess()
		if blocked != nil {
			return scheduler.Stop(*blocked)
		}
		source, err := rel.generatedSource()
		if err != nil {
			return scheduler.Stop(store.Fail(helmv2.ArtifactFailedReason, "%v", err))
		}
		rel.generated = []*manifest.Object{source}
	}
	verdict := c.Checker.Dependencies(ctx, r, o, spec.DependsOn, c.Facts.Helm.Gates[facts.GateAdditiveCEL])
	outcome := scheduler.Outcome{Then: rel.fetch}
	if verdict.Blocked != nil {
		outcome = rel.stop(*verdict.Blocked)
	}
	outcome.Warnings = verdict.Warnings
	return outcome
}

// stop ends a reconciliation that has applied the given objects.
func (rel *release) stop(status store.Status, applied ...*manifest.Object) scheduler.Outcome {
	return scheduler.Outcome{Status: status, Target: rel.target, Children: slices.Concat(rel.generated, applied)}
}

// fetch waits for the chart and the client.
func (rel *release) fetch(_ context.Context, r *store.Reader) scheduler.Outcome {
	if blocked := rel.checkAccess(); blocked != nil {
		return rel.stop(*blocked)
	}
	id, field := rel.chartSource()
	a, blocked := readiness.Artifact(r, id, field, helmv2.ArtifactFailedReason, reasonSourceNotReady)
	if blocked == nil && rel.outdated(r, id) {
		blocked = new(store.Wait(id, reasonSourceNotReady, "%s is not ready", id).At(field, ""))
	}
	if blocked != nil {
		if blocked.Failed() && rel.hr.Spec.Chart != nil {
			blocked.Reason = reasonSourceNotReady // it is about to exist
		}
		return rel.stop(rel.doubt(*blocked))
	}
	if blocked := rel.checkKubeConfig(r); blocked != nil {
		return rel.stop(*blocked)
	}
	from := chartOrigin{artifact: a}
	if id.Is(manifest.HelmChart) {
		from.locate(r, id)
	}
	return scheduler.Outcome{
		Then: func(ctx context.Context, r *store.Reader) scheduler.Outcome { return rel.decide(ctx, r, from) },
	}
}

// outdated reports whether the artifact of a source is that of an earlier spec.
func (rel *release) outdated(r *store.Reader, source manifest.ID) bool {
	if old := r.Own(source); old != nil && len(rel.generated) > 0 && old.JSON() != rel.generated[0].JSON() {
		if now, _ := r.Get(source); now != nil && now.JSON() == old.JSON() {
			return true // it gets its new spec with this outcome
		}
	}
	status, _ := r.Status(source)
	return status.Outdated
}

// checkKubeConfig wants the kubeconfig only in a closed world: it is rarely in
// Git, and a render does not need it.
func (rel *release) checkKubeConfig(r *store.Reader) *store.Status {
	id := apply.KubeConfig(rel.hr.Namespace, rel.hr.Spec.KubeConfig)
	if !rel.Facts.Strict || id.IsZero() || r.Exists(id) {
		return nil
	}
	return new(store.Wait(id, reasonClient, "could not get KubeConfig: %s not found", id).At("spec.kubeConfig", ""))
}

// A chartOrigin is a release's chart and, for one that is a directory of a
// source, where its files are.
type chartOrigin struct {
	artifact *artifact.Artifact
	source   manifest.ID
	dir      string
}
