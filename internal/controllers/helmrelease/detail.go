package helmrelease

import (
	"flate/internal/files/artifact"
	"flate/internal/manifest/redact"
	"flate/internal/render/helm"
	"flate/internal/render/helm/values"
)

// Detail is the account of a release that got as far as its chart.
type Detail struct {
	Chart helm.ChartInfo
	// Release, Namespace and StorageNamespace identify the release to Helm. If
	// one changes, Flux uninstalls it and installs it again.
	Release, Namespace, StorageNamespace string
	// Rendered is false if the result was remembered.
	Rendered bool
	// Unread holds the values that the chart does not read, if objects are judged. It is never masked.
	Unread []helm.Unread
	// Unmatched names the patches and images entries of the post-renderers that match nothing.
	Unmatched []string

	renderer *helm.Renderer
	artifact *artifact.Artifact
	settings helm.Release
	// twin holds settings with decoys, if a secret value went into them.
	twin   *helm.Release
	masked bool
	// quotes holds the secrets of a masked account.
	quotes redact.Quotes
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
func (d *Detail) Values() ([]values.Leaf, error) {
	leaves, err := d.renderer.Values(d.artifact, d.settings)
	for i := range leaves {
		for _, origin := range []*string{&leaves[i].Object.Namespace, &leaves[i].Object.Name, &leaves[i].Key} {
			*origin = d.quotes.Text(*origin)
		}
	}
	if err != nil || d.twin == nil || !d.masked {
		return leaves, err
	}
	twins, _ := d.renderer.Values(d.artifact, *d.twin) // without a twin all is masked
	return values.Masked(leaves, twins), nil
}

// Masked returns the account as it may be shown. quotes holds the secrets of the HelmRelease and of its sources.
func (d *Detail) Masked(quotes redact.Quotes) *Detail {
	masked := *d
	masked.masked, masked.quotes = true, quotes
	chart := &masked.Chart
	for _, text := range []*string{
		&chart.Name, &chart.Version, &chart.Effective, &masked.Release, &masked.Namespace, &masked.StorageNamespace,
	} {
		*text = quotes.Text(*text)
	}
	return &masked
}
