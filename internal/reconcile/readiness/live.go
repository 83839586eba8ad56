package readiness

import (
	"maps"
	"strings"

	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
)

// Live returns an object as a client reads it at an API version, in its first generation: as the
// API server shows it, with the status that its controller has written. It reports false while that
// controller has not run, so that nothing is judged on a status still to come. The caller owns the result.
func (c *Checker) Live(r *store.Reader, o *manifest.Object, apiVersion string) (content map[string]any, settled bool) {
	content = c.Applier.Server.Served(r, o, apiVersion)
	if !c.hasController(r, o.ID) {
		return content, true
	}
	status, settled := r.Status(o.ID)
	if settled {
		manifest.Field[map[string]any](content, "metadata")["generation"] = int64(1)
		content["status"] = statusOf(o.ID, status)
	}
	return content, settled
}

// live is [Checker.Live] for an object that may be absent.
func (c *Checker) live(r *store.Reader, id manifest.ID) (map[string]any, bool) {
	o, found := c.Applier.Server.Get(r, id)
	if !found {
		return nil, false
	}
	return c.Live(r, o, o.APIVersion)
}

// statusOf returns the .status of an object as raw YAML.
func statusOf(id manifest.ID, status store.Status) map[string]any {
	fields := map[string]any{}
	if hasObservedGeneration(id) {
		fields["observedGeneration"] = int64(1)
	}
	if id.Is(manifest.ExternalArtifact) && status.Artifact == nil {
		return fields
	}
	if status.State == store.Suspended && status.Reason == "" {
		if !observesWhileSuspended(id) {
			fields["observedGeneration"] = int64(-1)
		}
		return fields
	}
	ready := Condition("Ready", status.Reason, status.Message)
	if status.Failed() {
		ready["status"] = "False"
	}
	conditions := []any{ready}
	if a := status.Artifact; a != nil {
		metadata := map[string]any{}
		for key, value := range a.Metadata {
			metadata[key] = value
		}
		fields["artifact"] = map[string]any{
			"revision": a.Revision, "metadata": metadata, "digest": Digest(id), "lastUpdateTime": conditionTime,
			"path": placeholder.For(id.String(), "path"), "url": "http://" + placeholder.For(id.String(), "url"),
		}
		if !id.Is(manifest.ExternalArtifact) {
			conditions = append(conditions, Condition("ArtifactInStorage", "Succeeded", status.Message))
		}
	}
	maps.Copy(fields, status.Fields.Copy())
	fields["conditions"] = append(conditions, manifest.Field[[]any](fields, "conditions")...)
	return fields
}

// hasObservedGeneration reports whether the status of a kind has that field (rs-status-has-no-generation).
func hasObservedGeneration(id manifest.ID) bool {
	return id.Group != manifest.OperatorGroup && !id.Is(manifest.ArtifactGenerator) && !id.Is(manifest.ExternalArtifact)
}

// observesWhileSuspended reports whether a controller notes the generation of an object that is created
// suspended, which makes that healthy (rs-step-with-suspended-release). Only helm-controller does.
func observesWhileSuspended(id manifest.ID) bool { return id.Is(manifest.HelmRelease) }

// conditionTime stands for the times in a status.
const conditionTime = "2000-01-01T00:00:00Z"

// Condition returns one that is true. Those under "conditions" in [store.Status.Fields] follow Ready.
func Condition(kind, reason, message string) map[string]any {
	return map[string]any{
		"type": kind, "status": "True", "reason": reason, "message": message,
		"observedGeneration": int64(1), "lastTransitionTime": conditionTime,
	}
}

// Digest stands for a checksum in the status of an object, whose value is not known.
func Digest(id manifest.ID) string { return "sha256:" + placeholder.For(id.String(), "digest") }

// Inventory returns the status.inventory of a controller that has applied objects.
func Inventory(objects []*manifest.Object) map[string]any {
	entries := make([]any, len(objects))
	for i, o := range objects {
		name := strings.ReplaceAll(o.ID.Name, ":", "__")
		entries[i] = map[string]any{
			"id": o.ID.Namespace + "_" + name + "_" + o.ID.Group + "_" + o.ID.Kind,
			"v":  o.APIVersion[strings.Index(o.APIVersion, "/")+1:],
		}
	}
	return map[string]any{"entries": entries}
}
