package admission

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"flate/internal/apiserver/kinds"
	"flate/internal/manifest"
	"flate/internal/store"
)

// A kind is what the cluster knows of the type of an object.
type kind struct {
	gvk schema.GroupVersionKind
	// info is zero for a kind that is not served.
	info kinds.Info
	// crd is nil for a kind of Kubernetes, or one whose CRD is not known.
	crd *manifest.Object
	// defaultClass is the class that a new claim or Ingress gets if it names none.
	defaultClass string
}

func (s *Server) kindOf(r *store.Reader, o *manifest.Object) kind {
	k := kind{gvk: schema.FromAPIVersionAndKind(o.APIVersion, o.ID.Kind)}
	k.info, _ = s.Kinds.Lookup(r, o.APIVersion, o.ID.Kind)
	switch k.info.Provider {
	case kinds.Defined:
		k.crd = kinds.Definition(r, o.ID.GroupKind())
	case kinds.Flux:
		k.crd = s.fluxDefinition(r, k.info.Plural, o.ID.Group)
	default:
		k.defaultClass = s.defaultClass(r, o.ID.GroupKind())
	}
	return k
}

// isOpen reports whether the cluster may hold more than the store does. Of a
// spoke the tree shows too little for its world to be closed.
func (s *Server) isOpen(r *store.Reader) bool { return !s.Facts.Strict || r.Target() != "" }

// fluxDefinition returns the CRD of one of Flux's kinds. Unless the tree rules it out, Flux Operator has installed it.
func (s *Server) fluxDefinition(r *store.Reader, plural, group string) *manifest.Object {
	minor := int(s.Facts.Flux.Minor())
	hasInstance := func(r *store.Reader) bool { return len(r.List(manifest.FluxInstance, nil)) > 0 }
	widened := s.Cache.flux.ByOperator(minor, plural, group)
	if widened != nil && (s.isOpen(r) || store.Ask(r, hasInstance)) {
		return widened
	}
	return s.Cache.flux.Get(minor, plural, group)
}

var (
	storageClassKind = manifest.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
	ingressKind      = manifest.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
)

// classes holds, for each kind that gets a default class, the kind of class and the annotation that marks the default.
var classes = map[manifest.GroupKind]struct {
	kind manifest.GroupKind
	mark string
}{
	manifest.Claim: {storageClassKind, "storageclass.kubernetes.io/is-default-class"},
	ingressKind: {
		manifest.GroupKind{Group: ingressKind.Group, Kind: "IngressClass"},
		"ingressclass.kubernetes.io/is-default-class",
	},
}

func (s *Server) defaultClass(r *store.Reader, of manifest.GroupKind) string {
	class, hasClass := classes[of]
	if !hasClass {
		return ""
	}
	return store.Ask(r, func(r *store.Reader) string {
		for _, o := range r.List(class.kind, nil) {
			if s.Standing(r, o).Annotations()[class.mark] == "true" {
				return o.ID.Name
			}
		}
		return ""
	})
}
