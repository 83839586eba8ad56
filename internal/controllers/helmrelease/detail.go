package helmrelease

import (
	"flate/internal/files/artifact"
	"flate/internal/render/helm"
	"flate/internal/render/helm/values"
)

// Detail is the account of a release that got as far as its chart.
type Detail struct {
	Chart helm.ChartInfo
	// ChartDigest identifies the chart's files.
	ChartDigest string
	// ClientSide tells that Helm does not use server-side apply.
	ClientSide bool
	// Release, Namespace and StorageNamespace identify the release to Helm. If
	// one changes, Flux uninstalls it and installs it again.
	Release, Namespace, StorageNamespace string
	// Rendered is false if the result was remembered.
	Rendered bool

	renderer *helm.Renderer
	artifact *artifact.Artifact
	settings helm.Release
}

// Summary implements scheduler.Detail.
func (d *Detail) Summary() string {
	if d.Chart.Name == "" {
		return ""
	}
	return d.Chart.Name + " " + d.Chart.Version
}

// Values returns the values that the templates saw, the chart's defaults
// included, each with its origin. It loads the chart if the render did not.
func (d *Detail) Values() ([]values.Leaf, error) { return d.renderer.Values(d.artifact, d.settings) }
