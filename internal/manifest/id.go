// Package manifest holds object identity, parsing and printing, and where an
// object came from. Make an [Object] with [New] or [Parse], and print it with
// [AppendYAML].
package manifest

import "strings"

// GroupKind names a kind of object at any API version.
type GroupKind struct{ Group, Kind string }

// The kinds that flate's controllers read or run.
var (
	Namespace         = GroupKind{"", "Namespace"}
	ConfigMap         = GroupKind{"", "ConfigMap"}
	Secret            = GroupKind{"", "Secret"}
	ServiceAccount    = GroupKind{"", "ServiceAccount"}
	Claim             = GroupKind{"", "PersistentVolumeClaim"}
	Deployment        = GroupKind{"apps", "Deployment"}
	CRD               = GroupKind{"apiextensions.k8s.io", "CustomResourceDefinition"}
	Kustomization     = GroupKind{"kustomize.toolkit.fluxcd.io", "Kustomization"}
	HelmRelease       = GroupKind{"helm.toolkit.fluxcd.io", "HelmRelease"}
	GitRepository     = GroupKind{SourceGroup, "GitRepository"}
	OCIRepository     = GroupKind{SourceGroup, "OCIRepository"}
	HelmRepository    = GroupKind{SourceGroup, "HelmRepository"}
	HelmChart         = GroupKind{SourceGroup, "HelmChart"}
	Bucket            = GroupKind{SourceGroup, "Bucket"}
	ExternalArtifact  = GroupKind{SourceGroup, "ExternalArtifact"}
	ArtifactGenerator = GroupKind{"source.extensions.fluxcd.io", "ArtifactGenerator"}
	ResourceSet       = GroupKind{OperatorGroup, "ResourceSet"}
	InputProvider     = GroupKind{OperatorGroup, "ResourceSetInputProvider"}
	FluxInstance      = GroupKind{OperatorGroup, "FluxInstance"}
)

// The API groups that hold several of Flux's kinds.
const (
	SourceGroup   = "source.toolkit.fluxcd.io"
	OperatorGroup = "fluxcd.controlplane.io"
)

// KindOf returns the GroupKind that an apiVersion and a kind name.
func KindOf(apiVersion, kind string) GroupKind {
	group, _, versioned := strings.Cut(apiVersion, "/")
	if !versioned {
		group = ""
	}
	return GroupKind{group, kind}
}

// Named returns the ID of an object of this kind.
func (k GroupKind) Named(namespace, name string) ID {
	return ID{Group: k.Group, Kind: k.Kind, Namespace: namespace, Name: name}
}

// ID identifies an object within one cluster. The API version plays no part.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// GroupKind returns the kind of the object.
func (id ID) GroupKind() GroupKind { return GroupKind{id.Group, id.Kind} }

// Is reports whether the object is of the given kind.
func (id ID) Is(kind GroupKind) bool { return id.GroupKind() == kind }

// IsFlux reports whether the object is of a kind of Flux or Flux Operator.
func (id ID) IsFlux() bool {
	return strings.HasSuffix(id.Group, ".toolkit.fluxcd.io") || strings.HasSuffix(id.Group, ArtifactGenerator.Group) ||
		strings.HasSuffix(id.Group, OperatorGroup)
}

// IsZero reports whether id names nothing.
func (id ID) IsZero() bool { return id == ID{} }

// NamespacedName returns "namespace/name", or the name alone without a namespace.
func (id ID) NamespacedName() string {
	if id.Namespace == "" {
		return id.Name
	}
	return id.Namespace + "/" + id.Name
}

// String returns "Kind namespace/name".
func (id ID) String() string { return id.Kind + " " + id.NamespacedName() }

// Compare orders IDs by kind, namespace, name and group.
func (id ID) Compare(other ID) int {
	switch { // cmp.Or would compare all four, and large clusters are sorted often
	case id.Kind != other.Kind:
		return strings.Compare(id.Kind, other.Kind)
	case id.Namespace != other.Namespace:
		return strings.Compare(id.Namespace, other.Namespace)
	case id.Name != other.Name:
		return strings.Compare(id.Name, other.Name)
	}
	return strings.Compare(id.Group, other.Group)
}
