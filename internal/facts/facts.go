// Package facts holds what is known about a cluster apart from its objects:
// versions, feature gates and controller flags. They are constant during a run.
package facts

import (
	"github.com/Masterminds/semver/v3"
)

// Facts describe one cluster.
type Facts struct {
	// Kube is the version of the API server, with any vendor suffix.
	Kube *semver.Version
	// Flux is the version of Flux. A version given without a patch number
	// stands for the last patch, and has [LastPatch].
	Flux *semver.Version
	// KubeAssumed and FluxAssumed are set where neither the user nor the tree gave the version.
	KubeAssumed, FluxAssumed bool
	// LaterFlux is the cluster's version of Flux if that is newer than any that is simulated. Flux is then the newest.
	LaterFlux string
	// Namespace is the one that Flux runs in.
	Namespace string
	// Strict closes the world: what the tree does not hold does not exist.
	Strict bool
	// APIVersions declares what is served although no CRD is known, as
	// "group/version" or "group/version/Kind".
	APIVersions []string

	// Kustomize, Helm, Source and Operator hold the flags of kustomize-controller,
	// helm-controller, source-controller with source-watcher, and Flux Operator.
	Kustomize, Helm, Source, Operator Flags
}

// Flags are the arguments of one controller that change a render.
type Flags struct {
	// Gates holds the feature gates that are on, defaults included.
	Gates map[string]bool
	// Chosen lists the gates that an argument sets.
	Chosen []string

	NoCrossNamespaceRefs  bool
	NoRemoteBases         bool
	DefaultServiceAccount string
	SOPSAgeSecret         string
	// CustomStageKinds lists "group/Kind" for the apply stage that precedes the last.
	CustomStageKinds []string
	// MaxIndexSize and MaxChartSize are in bytes. Zero is the controller's default.
	MaxIndexSize, MaxChartSize int64
}

// The feature gates that change a render.
const (
	GateStrictSubstitutions = "StrictPostBuildSubstitutions"
	GateExternalArtifact    = "ExternalArtifact"
	GateAdditiveCEL         = "AdditiveCELDependencyCheck"
	GateWorkloadIdentity    = "ObjectLevelWorkloadIdentity"
	GateHelm3Defaults       = "UseHelm3Defaults"
	GateNoDigestTracking    = "DisableChartDigestTracking"
	GateDNSLookups          = "AllowDNSLookups"
)

// Gates lists them. No other gate is kept.
var Gates = []string{
	GateStrictSubstitutions, GateExternalArtifact, GateAdditiveCEL, GateWorkloadIdentity,
	GateHelm3Defaults, GateNoDigestTracking, GateDNSLookups,
}

// New returns the facts of a default installation. An empty version means the default one.
func New(fluxVersion, kubeVersion string) (Facts, error) {
	f := Facts{Namespace: "flux-system"}
	err := f.setFlux(fluxVersion)
	if err != nil {
		return f, err
	}
	f.Kube, err = parseKube(kubeVersion)
	if err != nil {
		return f, err
	}
	external := f.Has(ExternalArtifacts)
	f.Kustomize.Gates = map[string]bool{GateExternalArtifact: external, GateStrictSubstitutions: f.Has(StrictSubstitutions)}
	f.Helm.Gates = map[string]bool{GateExternalArtifact: external}
	f.Source.Gates, f.Operator.Gates = map[string]bool{}, map[string]bool{}
	return f, nil
}

// Default returns the facts that are assumed when nothing is known.
func Default() Facts {
	f, _ := New("", "") // the default versions parse
	return f
}
