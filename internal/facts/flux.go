package facts

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
)

// The minor versions of Flux 2 that are simulated.
const (
	OldestFlux = 6
	NewestFlux = 10
)

// LastPatch is the patch number of a Flux version that was given without one.
const LastPatch = 99

// A Feature is something that Flux does from one release on.
type Feature uint32

// The features, in the order in which they came.
const (
	// ExternalArtifacts can be the source of a Kustomization or a HelmRelease.
	ExternalArtifacts Feature = 1 << iota
	// HelmCommonMetadata is a HelmRelease's spec.commonMetadata.
	HelmCommonMetadata
	// SchemaDraft2020 is the draft of a values schema that names none. It was draft 7.
	SchemaDraft2020
	// Helm4 composes values, post-renders hooks and applies on the server.
	Helm4
	// ChartTags reads "_" as "+" in the tags of an OCIRepository that holds a chart.
	ChartTags
	// HooksSkipPostRender keeps hooks from the post-renderers, until [PostRenderStrategy].
	HooksSkipPostRender
	// Helm42 drops null values, and takes only CRDs from crds/.
	Helm42
	// StrictSubstitutions turns [GateStrictSubstitutions] on by default.
	StrictSubstitutions
	// PostRenderStrategy is a HelmRelease's spec.postRenderStrategy.
	PostRenderStrategy
	// MergedImages merges spec.images into the entries of a kustomization file. They were replaced.
	MergedImages
	// NegativeLength counts the length in ${NAME:1:-1} from the end. The controller used to crash.
	NegativeLength
	// CreateLeavesCRDs makes the policy Create leave a CRD that exists, also under server-side apply.
	CreateLeavesCRDs
	// ObjectIdentity retires [GateWorkloadIdentity], which is then always on.
	ObjectIdentity
	// ChartOfKindOCI is a HelmRelease's spec.chart.kind.
	ChartOfKindOCI
	// GeneratorTenancy gives an ArtifactGenerator other namespaces, optional copies and exported inputs.
	GeneratorTenancy
	// SOPSCommentRules decrypts an object whose rule is about comments, although the build has dropped those.
	SOPSCommentRules
	// EarlyCSIDrivers applies CSIDrivers in the first stage.
	EarlyCSIDrivers
	// NoRemoteSchemas refuses a values schema that refers to another document.
	NoRemoteSchemas
)

// A fluxRelease is one that changes a render or a verdict.
type fluxRelease struct {
	minor, patch uint64
	brings       Feature
	// helm is the version of Helm from here on, if that changes.
	helm string
	// kube is the minor version of Kubernetes whose Go types the controllers have from here on, if that changes.
	kube int
	// operator is N in the first release 0.N of Flux Operator whose manifests have this minor version.
	operator uint64
	// afterRecording marks a patch that is later than the recordings, for which a version without a patch number stands.
	afterRecording bool
}

// fluxReleases is in order. The kinds that each version serves are in package kinds.
var fluxReleases = []fluxRelease{
	{minor: 6, helm: "v3.17", kube: 33, operator: 21},
	{minor: 7, helm: "v3.19", kube: 34, operator: 30, brings: ExternalArtifacts | HelmCommonMetadata | SchemaDraft2020},
	{minor: 8, helm: "v4.1", kube: 35, operator: 42, brings: Helm4 | ChartTags},
	{minor: 8, patch: 6, brings: HooksSkipPostRender},
	{minor: 8, patch: 8, helm: "v4.2", brings: Helm42},
	{minor: 9, kube: 36, operator: 53, brings: StrictSubstitutions | PostRenderStrategy},
	{minor: 9, patch: 4, brings: MergedImages},
	{minor: 9, patch: 5, brings: NegativeLength},
	{minor: 9, patch: 6, brings: CreateLeavesCRDs, afterRecording: true},
	{
		minor: 10, helm: "v4.3", kube: 37, operator: 60, // at the earliest
		brings: ObjectIdentity | ChartOfKindOCI | GeneratorTenancy | SOPSCommentRules,
	},
	{minor: 10, patch: 2, brings: EarlyCSIDrivers | NoRemoteSchemas},
}

// releases returns those up to the cluster's.
func (f Facts) releases() []fluxRelease {
	later := slices.IndexFunc(fluxReleases, func(r fluxRelease) bool {
		isLaterPatch := r.patch > f.Flux.Patch() || r.afterRecording && f.Flux.Patch() == LastPatch
		return r.minor > f.Flux.Minor() || r.minor == f.Flux.Minor() && isLaterPatch
	})
	if later < 0 {
		return fluxReleases
	}
	return fluxReleases[:later]
}

// Has reports whether the cluster's Flux has a feature.
func (f Facts) Has(feature Feature) bool {
	return slices.ContainsFunc(f.releases(), func(r fluxRelease) bool { return r.brings&feature != 0 })
}

// HelmVersion returns that of the Helm inside helm-controller, such as "v4.2".
func (f Facts) HelmVersion() (version string) {
	for _, r := range f.releases() {
		if r.helm != "" {
			version = r.helm
		}
	}
	return version
}

// KubeTypes returns the minor version of Kubernetes through whose Go types the controllers pass an object.
func (f Facts) KubeTypes() (minor int) {
	for _, r := range f.releases() {
		minor = max(minor, r.kube)
	}
	return minor
}

// FirstOperator returns N in the first release 0.N of Flux Operator that can install Flux 2.minor, if that is known.
func FirstOperator(minor int) (n uint64, known bool) {
	for _, r := range fluxReleases {
		if int(r.minor) == minor && r.operator != 0 {
			return r.operator, true
		}
	}
	return 0, false
}

// FluxName returns the version of Flux as a person would write it.
func (f Facts) FluxName() string {
	if f.Flux.Patch() == LastPatch {
		return fmt.Sprintf("2.%d", f.Flux.Minor())
	}
	return f.Flux.String()
}

// setFlux takes the newest version for a later one, and for none.
func (f *Facts) setFlux(text string) error {
	f.Flux = semver.New(2, NewestFlux, LastPatch, "", "")
	if text == "" {
		return nil
	}
	v, err := semver.NewVersion(fmt.Sprintf("%s.%d", text, LastPatch))
	if err != nil {
		v, err = semver.NewVersion(text)
	}
	switch {
	case err != nil || v.Major() < 2 || v.Major() == 2 && v.Minor() < OldestFlux:
		return fmt.Errorf("cannot simulate Flux %q: give a version from 2.%d to 2.%d", text, OldestFlux, NewestFlux)
	case v.Major() > 2 || v.Minor() > NewestFlux:
		f.LaterFlux = text
	default:
		f.Flux = v
	}
	return nil
}
