package helmrelease

import (
	"context"
	"fmt"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// A plan is the install or upgrade that a reconciliation attempts.
type plan struct {
	upgrade  bool
	revision int
	// base is what an upgrade starts from.
	base *rendered
	// retries is the record of an attempt at the same, if this is a second one.
	retries *record
}

func (p plan) verb() string {
	if p.upgrade {
		return upgrade
	}
	return install
}

// decide compares what the HelmRelease asks for with what Helm has stored, and takes the action that follows.
func (rel *release) decide(ctx context.Context, r *store.Reader, from chartOrigin) scheduler.Outcome {
	g, blocked := rel.gather(r)
	if blocked != nil {
		return rel.stop(*blocked)
	}
	rights := rel.listRecords(r)
	if blocked := rights.Forbidden("StateError",
		"Could not determine release state: reading Helm's storage"); blocked != nil {
		return rel.stop(*blocked)
	}
	g.warnings = append(g.warnings, rights.Warnings...)
	own, rec := ownRecord(r), rel.stored(r)
	same := false
	if own != nil && own.target == rel.target {
		wanted := rel.describe(from.artifact, plan{})
		wanted.Values = g.Input
		chart := rel.identify(own.attempt, from, wanted)
		if why := rel.retargeted(own, chart); why != "" {
			return rel.reinstall(r, own, why)
		}
		same = rec == own && chart == own.attempt.Chart && rel.asksTheSame(own, from, wanted)
	}
	var p plan
	switch {
	case same && (rec.state == deployed || rec.state == unhealthy || !rel.retries(r, rec)):
		return scheduler.Outcome{Then: rel.keep(rec), Warnings: g.warnings}
	case same && rec.commit == r.Commit() && rec.state == failed:
		p = rec.attempt.plan // what was in its way may have been only the order of this run
	case rec != nil && rec.state != uninstalled:
		p = plan{upgrade: true, revision: rec.revision + 1, base: rec.base}
	}
	if same {
		p.retries = rec
	}
	if rec != nil && rec.owner.ID != rel.object.ID && r.Exists(rec.owner.ID) {
		g.warnings = append(g.warnings, diag.Diagnostic{
			Code: diag.TwoOwners, Field: "spec.releaseName", Hint: "give one of them another releaseName or storageNamespace",
			Message: "its release is stored under the same name as that of " + rec.owner.ID.String() +
				", so each upgrades the other",
		})
	}
	return rel.render(ctx, r, from, g, p)
}

// identify returns the chart that a HelmRelease asks for. It is zero if that cannot be installed.
func (rel *release) identify(last *rendered, from chartOrigin, wanted helm.Release) helm.ChartInfo {
	if from.artifact.Digest == last.chart.Digest && wanted.Build == last.settings.Build && wanted.Tag == last.settings.Tag {
		return last.Chart
	}
	return rel.Renderer.Identify(from.artifact, wanted)
}

// asksTheSame reports whether nothing has changed that makes an upgrade, the chart's version apart
// (merge-hr-what-upgrades).
func (rel *release) asksTheSame(rec *record, from chartOrigin, wanted helm.Release) bool {
	// A directory that stands for an artifact has no digest to put in the version.
	sameDigest := wanted.Build == "" || helm.SameFiles(rec.attempt.chart, from.artifact)
	return sameDigest && helm.SameValues(rec.attempt.settings.Values, wanted.Values) &&
		manifest.SameField(rec.owner, rel.object, "spec", "postRenderers") &&
		manifest.SameField(rec.owner, rel.object, "spec", "commonMetadata")
}

// retries reports whether a failed attempt is made again. One of an earlier commit has used up its retries.
func (rel *release) retries(r *store.Reader, rec *record) bool {
	endless := rel.remediation(rec.attempt.upgrade).GetRetries() < 0 || rel.retriesOnFailure(rec.attempt.upgrade)
	return endless || rec.commit == r.Commit() || rec.generation != r.Past().GenerationOf(rel.object)
}

// retargeted says what makes helm-controller take a release for another one, or returns "".
func (rel *release) retargeted(rec *record, chart helm.ChartInfo) string {
	if chart.Name == "" || rec.state == uninstalled {
		return ""
	}
	was := rec.attempt
	if rel.hr.GetUpgrade().ChartNameChangeStrategy == helmv2.ChartNameChangeStrategyInPlaceUpdate {
		chart = was.Chart
	}
	var changes []string
	for _, field := range [][3]string{
		{"release name", rec.id.Name, ReleaseName(rel.hr)},
		{"namespace", was.place(), rel.hr.GetReleaseNamespace()},
		{"storage namespace", rec.id.Namespace, rel.hr.GetStorageNamespace()},
		{"chart", was.Chart.Name, chart.Name},
	} {
		if field[1] != field[2] {
			changes = append(changes, fmt.Sprintf("its %s changes from %s to %s", field[0], field[1], field[2]))
		}
	}
	return strings.Join(changes, " and ")
}
