package admission

import "flate/internal/manifest"

// The field managers of the controllers that apply objects.
const (
	KustomizeManager = "kustomize-controller"
	HelmManager      = "helm-controller"
	OperatorManager  = "flux-operator"
)

// A Request says who applies, and how.
type Request struct {
	// Manager is the field manager, which is also the name of the controller's own account.
	Manager string
	// ServiceAccount is the account that is impersonated. It is zero for the
	// controller's own, which may do anything.
	ServiceAccount manifest.ID
	// ClientSide is set for Helm's client-side create and patch, under which the
	// server drops an unknown field instead of refusing it.
	ClientSide bool
}

// Sent returns a copy of an object as the request lands it on live, which is nil for a creation.
func (r Request) Sent(o, live *manifest.Object) *manifest.Object {
	sent := *o
	sent.Manager, sent.ClientSide, sent.Over, sent.Mutation = r.Manager, r.ClientSide, live, nil
	return &sent
}

// once reports whether the objects are sent once, and not again at every reconciliation.
func (r Request) once() bool { return r.Manager == HelmManager }
