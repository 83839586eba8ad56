package readiness

import (
	"maps"

	"flate/internal/manifest"
	"flate/internal/store"
)

// Live returns an object as the API server would show it in its first
// generation: with the status that its controller has written, if any. Below
// the top level and metadata, the result shares its maps with the object.
func Live(o *manifest.Object, status store.Status) map[string]any {
	live := maps.Clone(o.Content())
	metadata := maps.Clone(manifest.Field[map[string]any](live, "metadata"))
	if metadata == nil {
		metadata = map[string]any{}
	}
	metadata["generation"], live["metadata"] = int64(1), metadata
	switch {
	case o.Defines != nil:
		live["status"] = map[string]any{"conditions": []any{
			condition("NamesAccepted", "True", "NoConflicts", ""), condition("Established", "True", "InitialNamesAccepted", ""),
		}}
	case o.ID.Is(manifest.Namespace):
		live["status"] = map[string]any{"phase": "Active"}
	case status.State == store.Suspended:
		live["status"] = map[string]any{"observedGeneration": int64(-1)}
	case status.State != "":
		live["status"] = liveStatus(status)
	}
	return live
}

func liveStatus(status store.Status) map[string]any {
	ready := "True"
	if status.Failed() {
		ready = "False"
	}
	fields := map[string]any{
		"observedGeneration": int64(1),
		"conditions":         []any{condition("Ready", ready, status.Reason, status.Message)},
	}
	if a := status.Artifact; a != nil {
		metadata := map[string]any{}
		for key, value := range a.Metadata {
			metadata[key] = value
		}
		fields["artifact"] = map[string]any{"revision": a.Revision, "metadata": metadata}
	}
	maps.Copy(fields, status.Fields)
	return fields
}

func condition(kind, status, reason, message string) map[string]any {
	return map[string]any{"type": kind, "status": status, "reason": reason, "message": message, "observedGeneration": int64(1)}
}

// live reads an object and its status. An object whose controller has not run
// yet is not found, so that no expression is judged on a status still to come.
func (c *Checker) live(r *store.Reader, id manifest.ID) (map[string]any, bool) {
	o, ok := r.Get(id)
	if !ok {
		return nil, false
	}
	var status store.Status
	if r.Target() == "" && c.Reconciled(id.GroupKind()) {
		if status, ok = r.Status(id); !ok {
			return nil, false
		}
	}
	return Live(o, status), true
}
