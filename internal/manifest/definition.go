package manifest

// A Definition is what a CustomResourceDefinition adds to the API, short of its
// schemas. Reading it does not decode the object.
type Definition struct {
	Group, Kind, Plural string
	Namespaced          bool
	// Versions lists the versions that are served.
	Versions []string
}

func define(crd map[string]any) *Definition {
	d := &Definition{
		Group:      Field[string](crd, "spec", "group"),
		Kind:       Field[string](crd, "spec", "names", "kind"),
		Plural:     Field[string](crd, "spec", "names", "plural"),
		Namespaced: Field[string](crd, "spec", "scope") != "Cluster",
	}
	for _, version := range Field[[]any](crd, "spec", "versions") {
		if Field[bool](version, "served") {
			d.Versions = append(d.Versions, Field[string](version, "name"))
		}
	}
	return d
}

// IsHolder reports whether an object is a Namespace or a CRD.
func (o *Object) IsHolder() bool { return o.ID.Is(Namespace) || o.Defines != nil }

// Holds reports whether Kubernetes deletes another object with this one.
func (o *Object) Holds(id ID) bool {
	if d := o.Defines; d != nil {
		return id.Group == d.Group && id.Kind == d.Kind
	}
	return o.ID.Is(Namespace) && id.Namespace == o.ID.Name
}
