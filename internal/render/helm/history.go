package helm

import (
	"reflect"

	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/manifest/quickyaml"
	"flate/internal/render/helm/chart"
	"flate/internal/render/helm/values"
)

func (release Release) chartSettings(own map[string]any) chart.Settings {
	settings := chart.Settings{
		Values: own, Helm3: release.PostRender.Helm3, KeepNulls: release.KeepNulls, AppliesCRDs: !release.SkipCRDs,
	}
	if release.Defaults != "" {
		settings.Defaults, _ = quickyaml.Unmarshal(release.Defaults) // it was written by Defaults
	}
	return settings
}

// Identify returns what a render would say of the chart. It is zero if the render would not get that far.
func (r *Renderer) Identify(a *artifact.Artifact, release Release) ChartInfo {
	in := &install{Release: release, library: &r.Charts}
	if in.compose() != nil || in.load(a) != nil || in.setVersion() != nil {
		return ChartInfo{}
	}
	return in.result.Chart
}

// SameFiles reports whether two artifacts hold the same chart.
func SameFiles(a, b *artifact.Artifact) bool {
	if a.Digest == b.Digest {
		return true
	}
	one, err := chart.FromArtifact(a)
	other, otherErr := chart.FromArtifact(b)
	return err == nil && otherErr == nil && one.Digest() == other.Digest()
}

// SameValues reports whether two releases set the same values, however those are put together.
func SameValues(a, b values.Input) bool {
	a.Preserved, b.Preserved = nil, nil
	if reflect.DeepEqual(a, b) {
		return true
	}
	one, err := values.Compose(a)
	other, otherErr := values.Compose(b)
	return err == nil && otherErr == nil && (len(one)+len(other) == 0 || reflect.DeepEqual(one, other))
}

// Defaults returns those that a release had, for an upgrade that preserves them (merge-hr-preserve-values).
func (r *Renderer) Defaults(a *artifact.Artifact, release Release) string {
	loaded, err := r.Charts.Load(a)
	if err != nil {
		return ""
	}
	resolved, err := loaded.Resolve(release.chartSettings(nil))
	if err != nil {
		return ""
	}
	return manifest.ScalarText(map[string]any(resolved.Values))
}
