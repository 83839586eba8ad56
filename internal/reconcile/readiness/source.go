package readiness

import (
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/store"
)

// Artifact returns the artifact of a source, or else the status with which its
// consumer stops. That is unknown if the source is, and otherwise pending: with
// the reason absent if there is no such source, and empty if it has no artifact.
// field is the consumer's reference to the source.
func Artifact(r *store.Reader, source manifest.ID, field, absent, empty string) (*artifact.Artifact, *store.Status) {
	if !r.Exists(source) {
		return nil, new(store.Wait(source, absent, "%s not found", source).At(field, ""))
	}
	status, _ := r.Status(source)
	if status.Artifact != nil {
		return status.Artifact, nil
	}
	blocked := store.Wait(source, empty, "%s has no artifact", source).At(field, "")
	switch status.State {
	case store.Unknown:
		blocked = blocked.Undecided()
	case store.Suspended:
		blocked = blocked.At(field, "it is suspended, so a fresh cluster never fetches it")
	case store.Ready:
		blocked = blocked.At(field,
			"if a controller outside Flux fills it in, --source "+source.Name+"=DIR stands in for it")
	default:
	}
	return nil, &blocked
}
