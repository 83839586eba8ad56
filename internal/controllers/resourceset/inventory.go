package resourceset

import (
	"strings"

	"flate/internal/apiserver/admission"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/render/settemplate"
	"flate/internal/scheduler"
	"flate/internal/store"
)

func disabled(o *manifest.Object) bool {
	return strings.EqualFold(o.Annotations()[settemplate.Reconcile], "disabled")
}

// Resume implements [scheduler.Binding.Resume].
func Resume(content map[string]any) {
	delete(manifest.Field[map[string]any](content, "metadata", "annotations"), settemplate.Reconcile)
}

// client returns the request by which it reaches the API server.
func (s *reconciliation) client() admission.Request {
	flags := s.Facts.Operator
	return apply.As(admission.OperatorManager, s.object.ID.Namespace, s.spec.ServiceAccountName,
		flags.DefaultServiceAccount)
}

func (s *reconciliation) inventory() apply.Inventory {
	force := apply.Mark{Key: manifest.OperatorGroup + "/force", Value: "enabled"}
	return apply.Inventory{
		Applier: s.Applier, Owner: s.object.ID, As: s.client(), Labels: ownerPrefix,
		Force: force, ForceAll: force.On(s.object),
		Keep: []apply.Mark{{Key: manifest.OperatorGroup + "/prune", Value: "disabled"}},
	}
}

// Finalize implements [scheduler.Binding.Finalize].
func (c *Controller) Finalize(object *manifest.Object, r *store.Reader) scheduler.Outcome {
	s := &reconciliation{Controller: c, object: object}
	s.spec.ServiceAccountName = manifest.Field[string](object.Content(), "spec", "serviceAccountName")
	return apply.Finalize(r, s.client(), disabled(object), s.inventory().Prune)
}
