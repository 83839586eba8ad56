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
