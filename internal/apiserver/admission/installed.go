package admission

import (
	"slices"
	"strings"

	"flate/internal/apiserver/kinds"
	"flate/internal/apiserver/rbac"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
)

var serviceCIDRKind = manifest.GroupKind{Group: "networking.k8s.io", Kind: "ServiceCIDR"}

// Get returns an object of the store, or else one that Kubernetes or Flux brings.
func (s *Server) Get(r *store.Reader, id manifest.ID) (*manifest.Object, bool) {
	if o, found := r.Get(id); found {
		return o, true
	}
	o := s.Installed(r, id)
	return o, o != nil
}

// List is [Server.Get] for the objects of a kind in a namespace, or in all if that is empty. They are sorted.
func (s *Server) List(r *store.Reader, kind manifest.GroupKind, namespace string) []*manifest.Object {
	inNamespace := func(o *manifest.Object) bool { return namespace == "" || o.ID.Namespace == namespace }
	all := r.List(kind, inNamespace)
	for _, o := range s.installed(r, kind.Named(namespace, "")) {
		if o.ID.Is(kind) && inNamespace(o) {
			all = append(all, o)
		}
	}
	slices.SortStableFunc(all, func(a, b *manifest.Object) int { return a.ID.Compare(b.ID) })
	return slices.CompactFunc(all, func(a, b *manifest.Object) bool { return a.ID == b.ID })
}

// Installed returns an object that Kubernetes or Flux brings and that is not seeded into the store, or nil.
func (s *Server) Installed(r *store.Reader, id manifest.ID) *manifest.Object {
	for _, o := range s.installed(r, id) {
		if o.ID == id {
			return o
		}
	}
	return nil
}

// installed returns at least those of the installed objects that fit an ID, in which the name may be empty.
func (s *Server) installed(r *store.Reader, like manifest.ID) []*manifest.Object {
	switch kind := like.GroupKind(); {
	case kind == rbac.ClusterRole, kind == rbac.Role:
		return rbac.Installed()
	case kind == manifest.CRD && r.Target() == "":
		return s.fluxDefinitions(r, like.Name)
	case kind == serviceCIDRKind && s.Kinds.Describe(r, kind).Provider == kinds.Kubernetes:
		spec := map[string]any{"cidrs": []any{placeholder.For("ServiceCIDR", "cidr")}}
		return builtIn(kind.Named("", "kubernetes"), "spec", spec)
	case !s.isOpen(r):
		return nil // what follows is made by the controller manager and the distribution
	case kind == serviceKind:
		ports := []any{map[string]any{"name": "dns", "port": int64(53), "protocol": "UDP"}}
		return builtIn(kind.Named("kube-system", "kube-dns"), "spec", map[string]any{"ports": ports})
	case kind == manifest.ServiceAccount && like.Name == "default" && hasNamespace(r, like):
		return builtIn(like, "secrets", nil)
	case kind == manifest.ConfigMap && like.Name == "kube-root-ca.crt" && hasNamespace(r, like):
		return builtIn(like, "data", map[string]any{"ca.crt": placeholder.For("cluster", "ca.crt")})
	}
	return nil
}

func hasNamespace(r *store.Reader, id manifest.ID) bool {
	return r.Exists(manifest.Namespace.Named("", id.Namespace))
}

// builtIn returns the one object of version v1 that has an ID and a field.
func builtIn(id manifest.ID, field string, value any) []*manifest.Object {
	o, _ := manifest.New(map[string]any{ // the content is plain JSON
		"apiVersion": strings.TrimPrefix(id.Group+"/v1", "/"), "kind": id.Kind, field: value,
		"metadata": map[string]any{"name": id.Name, "namespace": id.Namespace},
	})
	o.Role = manifest.Preexisting
	return []*manifest.Object{o}
}

// fluxDefinitions returns the CRD of Flux that has a name, or all of them if that is empty.
func (s *Server) fluxDefinitions(r *store.Reader, name string) (crds []*manifest.Object) {
	for _, known := range s.Kinds.FluxDefinitions() {
		if name != "" && name != known {
			continue
		}
		plural, group, _ := strings.Cut(known, ".")
		if crd := s.fluxDefinition(r, plural, group); crd != nil {
			crds = append(crds, crd)
		}
	}
	return crds
}

// MayServe reports whether the real cluster may serve a kind at an API version.
func (s *Server) MayServe(r *store.Reader, apiVersion, kind string) bool {
	if _, served := s.Kinds.Lookup(r, apiVersion, kind); served || !s.isOpen(r) {
		return served
	}
	switch kinds.EverServed(apiVersion, kind) {
	case kinds.Kubernetes:
		return s.Facts.KubeAssumed
	case kinds.Flux:
		return s.Facts.FluxAssumed
	default:
		return s.Kinds.Absence(r, apiVersion, kind).Possible
	}
}
