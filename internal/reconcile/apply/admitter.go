// Package apply sends rendered objects to the simulated API server as Flux
// does: in stages, each of which is admitted as a whole or not at all.
package apply

import (
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/store"
)

// A Request says who applies, and how.
type Request struct {
	// ServiceAccount is the account that is impersonated. It is zero for the
	// controller's own, which may do anything.
	ServiceAccount manifest.ID
	// ClientSide is set for Helm's client-side create, under which the server
	// drops an unknown field instead of refusing it.
	ClientSide bool
}

// Scopes knows which kinds live in a namespace.
type Scopes interface {
	// Namespaced returns the scope of a kind, and whether the kind is known.
	Namespaced(r *store.Reader, apiVersion, kind string) (namespaced, known bool)
}

// An Admitter is the API server's judgement.
type Admitter interface {
	// Admit dry-runs objects, none of which sees another, against the cluster
	// that r shows. A diagnostic of severity Error is a refusal, and any other a
	// warning. Each has Object set.
	Admit(r *store.Reader, request Request, objects []*manifest.Object) []diag.Diagnostic
}
