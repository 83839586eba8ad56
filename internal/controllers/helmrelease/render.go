package helmrelease

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/diag"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/render/helm/values"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// maxAssumedAPIs bounds the renders spent on a chart that refuses to do without an API.
const maxAssumedAPIs = 8

// rendered is the result of the render step.
type rendered struct {
	helm.Result
	plan
	settings   helm.Release
	clientSide bool
	detail     *Detail
	// remarks holds the warnings of the render.
	remarks []diag.Diagnostic
	// twin holds settings with decoys, if the render read a secret.
	twin *helm.Release
	// failure is the status that a failed render ends with, once its CRDs are applied.
	failure *store.Status
	// promised tells that a lookup found an object of which only a part is known,
	// and incomplete that a whole file of values was left out.
	promised, incomplete bool
	// chart is the artifact that was rendered.
	chart *artifact.Artifact
}

func (rel *release) render(ctx context.Context, r *store.Reader, from chartOrigin, g gathered, p plan) scheduler.Outcome {
	out := rendered{plan: p, settings: rel.describe(from.artifact, p), clientSide: rel.clientSide(p)}
	out.settings.Values, out.settings.Private = g.Input, g.private
	if p.upgrade && p.base.settings.Namespace != out.settings.Namespace {
		// Helm keeps the namespace that it has stored (field-two-releases-one-record).
		out.settings.Namespace, out.settings.Place = p.base.settings.Namespace, out.settings.Namespace
	}
	if p.upgrade && rel.hr.GetUpgrade().PreserveValues {
		out.settings.Values.Preserved = &p.base.settings.Values
		out.settings.Defaults = rel.Renderer.Defaults(p.base.chart, p.base.settings)
		out.settings.Private = g.private || p.base.settings.Private
	}
	c := rel.newCluster(r.In(rel.target).WithoutOwn())
	out.Result = rel.renderAssuming(ctx, from, out.settings, c)
	rel.traceSecrets(ctx, from.artifact, &out, c)
	out.chart = from.artifact
	out.promised, out.incomplete = c.promised, slices.ContainsFunc(g.From, values.Reference.Unknown)
	if out.Failure != nil {
		out.failure = new(rel.renderFailure(out, from))
	}
	for _, group := range out.Groups() {
		*group = from.attribute(*group)
	}
	out.remarks = renderWarnings(out.Result, c)
	out.detail = &Detail{
		Chart: out.Chart, Release: out.settings.Name, Namespace: out.settings.Namespace, StorageNamespace: rel.hr.GetStorageNamespace(),
		Rendered: out.Rendered, Unmatched: out.Unmatched,
		renderer: rel.Renderer, artifact: from.artifact, settings: out.settings, twin: out.twin,
	}
	if rel.Applier.Admit && out.Failure == nil {
		out.detail.Unread = rel.unread(ctx, &out)
	}
	return scheduler.Outcome{
		Then:     func(ctx context.Context, r *store.Reader) scheduler.Outcome { return rel.attempt(ctx, r, &out) },
		Warnings: g.warnings, Detail: out.detail,
	}
}

// renderAssuming renders a release. In an open world, a chart that refuses to
// do without an API gets it, if that is all that keeps it from rendering.
func (rel *release) renderAssuming(ctx context.Context, from chartOrigin, settings helm.Release, c *cluster) helm.Result {
	first := rel.Renderer.Render(ctx, from.artifact, settings, c)
	next := first
	for next.Failure != nil {
		api := next.Failure.Unserved
		if !next.Failure.Deliberate || api == "" || len(c.assumed) == maxAssumedAPIs || !c.possible(api) {
			c.assumed = nil
			return first
		}
		c.assumed = append(c.assumed, api)
		next = rel.Renderer.Render(ctx, from.artifact, settings, c)
	}
	return next
}

// attribute points the objects of a chart in a source to their template files.
func (from chartOrigin) attribute(objects []*manifest.Object) []*manifest.Object {
	if from.source.IsZero() {
		return objects
	}
	objects = slices.Clone(objects)
	for i, o := range objects {
		if file := from.file(o.Origin.Template); file != "" {
			objects[i] = new(*o)
			objects[i].Origin.Source, objects[i].Origin.Files = from.source, []string{file}
		}
	}
	return objects
}

func (rel *release) renderFailure(out rendered, from chartOrigin) store.Status {
	f := out.Failure
	var status store.Status
	switch f.Stage {
	case helm.StageValues:
		status = store.Fail(reasonValues, "%s", f.Message)
	case helm.StageLoad:
		status = store.Fail(helmv2.ArtifactFailedReason, "%s", f.Message)
	case helm.StageVersion:
		status = store.Fail(reasonChartMutate, "%s", f.Message)
	default:
		status = store.Fail(failedReasons[out.verb()], "%s: %s", out.failed(out.verb()), f.Message)
	}
	cause := f.Diagnostic
	cause.File, cause.Line = "", 0
	if file := from.file(f.File); file != "" {
		cause.Source, cause.File, cause.Line = from.source, file, f.Line
	} else if cause.Field == "" || f.Stage == helm.StageVersion {
		_, cause.Field = rel.chartSource()
	}
	switch {
	case f.Inherent:
	case f.Certainty == diag.InDoubt, out.promised:
		cause.Certainty, cause.Hint = diag.InDoubt, "some values are not known offline, and the real ones may not fail; a stand-in in the file of --cluster-state decides it"
	case f.NotFound != "" && !rel.Facts.Strict:
		cause.Certainty, cause.Hint = diag.InDoubt, fmt.Sprintf("the template looked up %s in vain; if that is made outside Git, add it to the file of --cluster-state", f.NotFound)
	}
	status.Causes = []diag.Diagnostic{cause}
	return status
}

// place returns the namespace that the HelmRelease has named.
func (out rendered) place() string { return cmp.Or(out.settings.Place, out.settings.Namespace) }

// failed starts Flux's message about a failed action.
func (out rendered) failed(action string) string {
	return fmt.Sprintf("Helm %s failed for release %s/%s with chart %s@%s", action, out.settings.Namespace,
		out.settings.Name, out.Chart.Name, out.Chart.Effective)
}

func renderWarnings(result helm.Result, c *cluster) []diag.Diagnostic {
	warnings := c.warnings
	for _, why := range result.Unchecked {
		warnings = append(warnings, diag.Diagnostic{
			Code: diag.UncheckedValues, Field: "spec.values", Message: "it is unknown whether the values meet the chart's schema: " + why,
		})
	}
	for _, api := range slices.Concat(c.assumed, c.guessed) {
		warnings = append(warnings, diag.Diagnostic{
			Code: diag.AssumedAPI, Message: fmt.Sprintf("the chart needs the API %s, which nothing in the tree defines, so it is taken as served", api),
			Hint: "if it is installed outside Git, declare it with --api-versions " + api,
		})
	}
	var seeded []*manifest.Object
	for _, o := range slices.Concat(result.Pre, result.Objects, result.Post, result.Tests) {
		if o.Seeded && !slices.Contains(seeded, o) {
			seeded = append(seeded, o)
		}
	}
	if len(seeded) > 0 {
		subject := seeded[0].ID.String() + " holds"
		if len(seeded) > 1 {
			subject = fmt.Sprintf("%s and %d more hold", seeded[0].ID, len(seeded)-1)
		}
		warnings = append(warnings, diag.Diagnostic{
			Code: diag.SeededValues, Message: subject +
				" random, time or key values, which are predictable here and must not be applied",
			Hint: "Flux draws others, and anew at each upgrade unless the chart looks the old ones up",
		})
	}
	return warnings
}
