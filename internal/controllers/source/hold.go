package source

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/fetch"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// A Hold says that someone has fixed a source at a commit or digest. It is the source's [scheduler.Detail].
type Hold struct {
	// Manager is the field manager that owns it in the cluster, or "" if the manifest states it.
	Manager string
	// Revision is the commit or digest, and Reference the whole of what is fetched.
	Revision  string
	Reference fetch.Reference
	// Displaces is what the manifest follows, if a manager holds it.
	Displaces fetch.Reference
}

// Summary implements [scheduler.Detail].
func (h *Hold) Summary() string { return "held by " + h.Holder() }

// Holder names who can end the hold.
func (h *Hold) Holder() string {
	if h.Manager == "" {
		return "its manifest"
	}
	return "the field manager " + h.Manager
}

// findHold returns the hold on a key of spec.ref, or nil, and what to say about it.
// Server-side apply leaves alone a field that a manifest omits and another manager owns.
func findHold(o *manifest.Object, r *store.Reader, key string) (*Hold, []diag.Diagnostic) {
	stated := manifest.Field[string](o.Content(), "spec", "ref", key)
	if stated != "" && o.Role != manifest.Preexisting {
		return &Hold{Revision: stated}, nil
	}
	live, ok := r.Preexisting(o.ID)
	if !ok {
		return nil, nil
	}
	revision := manifest.Field[string](live.Content(), "spec", "ref", key)
	managers := manifest.Field[[]any](live.Content(), "metadata", "managedFields")
	owner := slices.IndexFunc(managers, func(entry any) bool {
		_, owns := manifest.Field[map[string]any](entry, "fieldsV1", "f:spec", "f:ref")["f:"+key]
		return owns && outlastsApply(manifest.Field[string](entry, "manager"))
	})
	warning := diag.Diagnostic{Severity: diag.Warning, Code: diag.HeldInCluster, Field: "spec.ref"}
	switch {
	case revision == "":
	case owner >= 0:
		hold := &Hold{Manager: manifest.Field[string](managers[owner], "manager"), Revision: revision}
		warning.Message = fmt.Sprintf("%s holds spec.ref.%s at %s in the cluster, so that is what is rendered",
			hold.Manager, key, revision)
		return hold, []diag.Diagnostic{warning}
	case stated != "":
		return &Hold{Revision: stated}, nil
	case len(managers) == 0:
		const format = "the cluster state has spec.ref.%s but does not say who owns it, " +
			"so Flux's apply is taken to remove it"
		warning.Message = fmt.Sprintf(format, key)
		warning.Hint = "export the object with kubectl get --show-managed-fields"
		return nil, []diag.Diagnostic{warning}
	}
	return nil, nil
}

// outlastsApply reports whether a manager's field survives. Flux drops its own, and takes over those that kubectl set.
func outlastsApply(manager string) bool {
	replaced := []string{"", "before-first-apply", "kustomize-controller", "helm-controller", "flux-operator"}
	return !strings.HasPrefix(manager, "kubectl") && !slices.Contains(replaced, manager)
}

// describe adds a hold, which may be nil, to the outcome of its source.
func (h *Hold) describe(outcome scheduler.Outcome, warnings []diag.Diagnostic) scheduler.Outcome {
	outcome.Warnings = append(outcome.Warnings, warnings...)
	if h == nil {
		return outcome
	}
	outcome.Detail = h
	if h.Manager == "" {
		h.Displaces = fetch.Reference{}
	}
	return outcome
}
