package apply

import (
	"cmp"

	"flate/internal/manifest"
)

// Planned names the objects that would exist if these were applied: they themselves, and what an
// ArtifactGenerator publishes.
func Planned(objects ...*manifest.Object) []manifest.ID {
	ids := make([]manifest.ID, 0, len(objects))
	for _, o := range objects {
		ids = append(ids, o.ID)
		if !o.ID.Is(manifest.ArtifactGenerator) {
			continue
		}
		for _, artifact := range manifest.Field[[]any](o.Content(), "spec", "artifacts") {
			fields := manifest.Strings(artifact)
			ids = append(ids, manifest.ExternalArtifact.Named(cmp.Or(fields["namespace"], o.ID.Namespace), fields["name"]))
		}
	}
	return ids
}
