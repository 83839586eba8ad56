// Package helm gives the objects of an install or an upgrade, as helm-controller would
// send them. Call [Renderer.Render].
//
// The work is done by the packages below: values composes a release's values,
// chart loads a chart and coalesces them, engine runs the templates, and
// postrender reads their output.
package helm

import (
	"context"

	"flate/internal/cache/memo"
	"flate/internal/diag"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/render/helm/chart"
	"flate/internal/render/helm/postrender"
	"flate/internal/render/helm/values"
)

// A Renderer is safe for concurrent use. All clusters, and both sides of a
// diff, should share one, since it keeps the loaded charts.
type Renderer struct {
	// Memo may be nil.
	Memo *memo.Table
	// Fetch returns a document that a values schema refers to. An error that
	// wraps [ErrUnreachable] leaves the values unchecked instead of failing.
	Fetch func(ctx context.Context, url string) ([]byte, error)
	// Charts keeps the charts that have been loaded.
	Charts chart.Library
}

// A Release is all that a render depends on, besides the chart and the answers
// of the cluster. Its JSON is part of the memo's key.
type Release struct {
	Name, Namespace string
	// Origin holds the labels that name the HelmRelease.
	Origin map[string]string
	Values values.Input

	// Place, if set, is the namespace of the objects that name none, where that is not Namespace.
	Place string
	// Upgrade is set unless this is an install. Revision is 1 if it is zero.
	Upgrade  bool
	Revision int
	// Defaults, if set, is the JSON of the values that replace the chart's own: see [Renderer.Defaults].
	Defaults string

	// Build replaces the build metadata of the chart's version, unless it is empty.
	Build string
	// Tag is that of an OCIRepository. If it is a version, it must be the chart's.
	Tag string

	KubeVersion, HelmVersion string
	// DNS tells that getHostByName would resolve names.
	DNS bool
	// KeepNulls keeps the nulls among a chart's defaults, as Helm does before 4.2.
	KeepNulls bool
	// NoRemoteSchemas refuses a values schema that refers to a document on the web.
	NoRemoteSchemas bool
	// Draft7 is the draft of a values schema that names none.
	Draft7     bool
	SkipSchema bool
	SkipCRDs   bool
	SkipHooks  bool
	RunTests   bool
	// AnyInCRDs keeps the objects in crds/ that are not CRDs.
	AnyInCRDs  bool
	PostRender postrender.Options

	// Private keeps the result off the disk, because secret values go into it.
	Private bool
	// Lenient renders what it can, for a twin: the values are not checked, the chart
	// cannot refuse them, and a template that fails prints nothing.
	Lenient bool
}

// A Cluster is the API server that a chart is installed to.
type Cluster interface {
	// Has reports whether "group/version" or "group/version/Kind" is served.
	Has(api string) bool
	// APIVersions returns, sorted, all that Has is true of.
	APIVersions() []string
	// Lookup returns an object, a list if name is empty, or an empty map. The
	// caller may change it.
	Lookup(apiVersion, kind, namespace, name string) Found
}

// Found is the answer to a lookup.
type Found struct {
	Content map[string]any
	// Items are added to those of a list. They stay objects until a template needs them, since a remembered render does not.
	Items []*manifest.Object `json:"-"`
	// Unserved tells that the API version does not exist, which fails a template.
	Unserved bool
	// Forbidden is the denial of the account that asks, which fails a template too.
	Forbidden string
	// Secret tells that Content holds secret values.
	Secret bool
}

// A Result holds the objects of a release in the order in which they are
// applied. After a failure only CRDs may be set.
type Result struct {
	Account
	CRDs, Pre, Objects, Post, Tests []*manifest.Object
	// Later holds the hooks that a later uninstall, rollback or test may run.
	// SkippedCRDs holds what an upgrade leaves of crds/.
	Later, SkippedCRDs []*manifest.Object
	// Rendered is false for a result that was remembered.
	Rendered bool
}

// Groups returns all lists of objects.
func (r *Result) Groups() []*[]*manifest.Object {
	return []*[]*manifest.Object{&r.CRDs, &r.Pre, &r.Objects, &r.Post, &r.Tests, &r.Later, &r.SkippedCRDs}
}

// An Account is what there is to say about a render besides its objects.
type Account struct {
	// Chart is zero if it could not be loaded.
	Chart   ChartInfo
	Failure *Failure
	// Unchecked says why the values were not, or not wholly, checked against the schema.
	Unchecked []string
	// Unplaced names the objects whose templates give no namespace, so that they got the release's.
	Unplaced []manifest.ID
	// Unmatched names the patches and images entries of the post-renderers that match nothing.
	Unmatched []string
}

// ChartInfo names the chart of a release.
type ChartInfo struct {
	Name string
	// Version is that of Chart.yaml, and Effective what the templates see.
	Version, Effective string
	AppVersion         string
}

// A Stage is the step at which a render failed.
type Stage string

// The stages, in order.
const (
	StageValues    Stage = "values"
	StageLoad      Stage = "load"
	StageVersion   Stage = "version"
	StageCRDs      Stage = "crds"
	StageSchema    Stage = "schema"
	StageCheck     Stage = "check"
	StageTemplates Stage = "templates"
	StageOutput    Stage = "output"
	StageRecord    Stage = "record"
)

// A Failure says why a release cannot be installed. Its File is a path in the
// chart, such as "app/templates/a.yaml", and its Field one in the HelmRelease.
type Failure struct {
	diag.Diagnostic
	Stage Stage
	// Inherent tells that no other values could have avoided it.
	Inherent bool
	// Deliberate tells that the chart called fail or required.
	Deliberate bool
	// NotFound is what the failing template had looked up in vain.
	NotFound string
	// Unserved is the last API that the templates had asked for in vain.
	Unserved string

	// cause is set where it may be flate's own trouble. It is not remembered.
	cause error
}

// Values returns the values that the templates of a release see, each with its origin.
func (r *Renderer) Values(a *artifact.Artifact, release Release) ([]values.Leaf, error) {
	own, err := values.Compose(release.Values)
	if err != nil {
		return nil, err
	}
	loaded, err := r.Charts.Load(a)
	if err != nil {
		return nil, err
	}
	resolved, err := loaded.Resolve(release.chartSettings(own))
	if err != nil {
		return nil, err
	}
	leaves := values.Leaves(release.Values, resolved.Values)
	for _, u := range r.Unread(context.Background(), a, release) {
		for i, leaf := range leaves {
			leaves[i].Unread = leaf.Unread || leaf.Field != "" && u.Covers(leaf.Path)
		}
	}
	return leaves, nil
}
