package facts

import (
	"fmt"
	"math"

	"github.com/Masterminds/semver/v3"
)

// The version of Kubernetes that is assumed where nothing says otherwise, and the minor versions that are simulated.
const (
	DefaultKube = "1.34.3"
	OldestKube  = 30
	NewestKube  = 38
)

// A KubeFeature is something that the API server does from one minor version on.
type KubeFeature struct {
	// Since is the first version that has it by default.
	Since int
	// Gated is the first in which a feature gate can turn it on. It is set only for a feature that lifts a rule.
	Gated int
}

const never = math.MaxInt

// In reports whether a minor version has the feature: by default, or with allGates behind a gate.
func (k KubeFeature) In(minor int, allGates bool) bool {
	return minor >= k.Since || allGates && k.Gated != 0 && minor >= k.Gated
}

// What differs between the versions, by the name of its feature gate where it has one. A field whose
// feature is off is dropped unchecked. The kinds that each version serves are in package kinds.
var (
	CustomResourceFieldSelectors = KubeFeature{Since: 31}
	JobSuccessPolicy             = KubeFeature{Since: 31}
	MatchLabelKeysInPodAffinity  = KubeFeature{Since: 31}
	RecursiveReadOnlyMounts      = KubeFeature{Since: 31}
	ServiceTrafficDistribution   = KubeFeature{Since: 31}

	JobManagedBy                         = KubeFeature{Since: 32}
	RelaxedEnvironmentVariableValidation = KubeFeature{Since: 32, Gated: 30}

	CheckedNodeAffinityValues        = KubeFeature{Since: 33}
	CheckedStatefulSetServiceName    = KubeFeature{Since: 33}
	InPlacePodVerticalScaling        = KubeFeature{Since: 33}
	PodLifecycleSleepActionAllowZero = KubeFeature{Since: 33, Gated: 32}
	ProcMountType                    = KubeFeature{Since: 33}
	RelaxedDNSSearchValidation       = KubeFeature{Since: 33, Gated: 32}
	SELinuxChangePolicy              = KubeFeature{Since: 33}
	SupplementalGroupsPolicy         = KubeFeature{Since: 33}
	UserNamespacesSupport            = KubeFeature{Since: 33}

	CheckedScaleTargets           = KubeFeature{Since: 34}
	CheckedStatefulSetPods        = KubeFeature{Since: 34}
	ContainerRestartPolicyField   = KubeFeature{Since: 34}
	DynamicResourceAllocation     = KubeFeature{Since: 34}
	NoDevicesInUserNamespaces     = KubeFeature{Since: 34}
	PodLevelResources             = KubeFeature{Since: 34}
	PreferSameTrafficDistribution = KubeFeature{Since: 34, Gated: 33}
	VolumeAttributesClass         = KubeFeature{Since: 34}

	ApplyKeepsEmptiedFields        = KubeFeature{Since: 35}
	ContainerRestartRules          = KubeFeature{Since: 35}
	ImageVolume                    = KubeFeature{Since: 35}
	MutableCSINodeAllocatableCount = KubeFeature{Since: 35}

	MutablePodResourcesForSuspendedJobs = KubeFeature{Since: 36, Gated: 35}
	NumberFormatsInCRDSchemas           = KubeFeature{Since: 36}
	RelaxedServiceNameValidation        = KubeFeature{Since: 36, Gated: 34}
	StrictIPCIDRValidation              = KubeFeature{Since: 36}

	HPAScaleToZero            = KubeFeature{Since: 37, Gated: 16}
	MaxUnavailableStatefulSet = KubeFeature{Since: 37}
	SELinuxMount              = KubeFeature{Since: 37, Gated: 33}

	ContainerStopSignals        = KubeFeature{Since: 38}
	EmptyDirVolumeMode          = KubeFeature{Since: 38}
	GRPCContainerProbeTLS       = KubeFeature{Since: 38}
	H2CContainerProbe           = KubeFeature{Since: 38}
	StatefulSetRecreateStrategy = KubeFeature{Since: 38, Gated: 37}

	MutablePVNodeAffinity              = KubeFeature{Since: never, Gated: 35}
	TaintTolerationComparisonOperators = KubeFeature{Since: never, Gated: 35}
	UserNamespacesHostNetworkSupport   = KubeFeature{Since: never, Gated: 35}
)

// A KubeField is a field that the minor versions from Since up to but excluding Until have. Zero is no bound.
type KubeField struct{ Since, Until int }

// In reports whether a minor version has the field.
func (k KubeField) In(minor int) bool { return k.Since <= minor && (k.Until == 0 || minor < k.Until) }

// KubeFields holds, as Type.field of k8s.io/api, those that not every version has.
// One that the Go types lack is accepted unchecked.
var KubeFields = map[string]KubeField{
	"PodResourceClaim.source": {Until: 31},

	"LeaseSpec.preferredHolder":                   {Since: 31},
	"LeaseSpec.strategy":                          {Since: 31},
	"PodResourceClaim.resourceClaimName":          {Since: 31},
	"PodResourceClaim.resourceClaimTemplateName":  {Since: 31},
	"PodSecurityContext.supplementalGroupsPolicy": {Since: 31},
	"ResourceClaim.request":                       {Since: 31},
	"VolumeSource.image":                          {Since: 31},

	"PodSecurityContext.seLinuxChangePolicy": {Since: 32},
	"PodSpec.resources":                      {Since: 32},

	"CSIDriverSpec.nodeAllocatableUpdatePeriodSeconds": {Since: 33},
	"EndpointHints.forNodes":                           {Since: 33},
	"HPAScalingRules.tolerance":                        {Since: 33},
	"Lifecycle.stopSignal":                             {Since: 33},

	"Container.restartPolicyRules":    {Since: 34},
	"EnvVarSource.fileKeyRef":         {Since: 34},
	"PodSpec.hostnameOverride":        {Since: 34},
	"VolumeProjection.podCertificate": {Since: 34},

	"CSIDriverSpec.serviceAccountTokenInSecrets": {Since: 35},
	"PodCertificateProjection.userAnnotations":   {Since: 35},
	"PodSpec.workloadRef":                        {Since: 35, Until: 36},

	"CSIDriverSpec.preventPodSchedulingIfMissing": {Since: 36},
	"PodSpec.schedulingGroup":                     {Since: 36},

	"ClusterTrustBundleProjection.user":    {Since: 37},
	"ConfigMapVolumeSource.defaultUser":    {Since: 37},
	"DeviceSubRequest.derivedAttributes":   {Since: 37},
	"DownwardAPIVolumeFile.user":           {Since: 37},
	"DownwardAPIVolumeSource.defaultUser":  {Since: 37},
	"EmptyDirVolumeSource.mode":            {Since: 37},
	"ExactDeviceRequest.derivedAttributes": {Since: 37},
	"GRPCAction.mode":                      {Since: 37},
	"HTTPGetAction.protocol":               {Since: 37},
	"JobSpec.scheduling":                   {Since: 37},
	"KeyToPath.user":                       {Since: 37},
	"NodeSpec.podPreemptionPolicy":         {Since: 37},
	"PodCertificateProjection.user":        {Since: 37},
	"PodSpec.evictionResponders":           {Since: 37},
	"ProjectedVolumeSource.defaultUser":    {Since: 37},
	"SecretVolumeSource.defaultUser":       {Since: 37},
	"ServiceAccountTokenProjection.user":   {Since: 37},
	"VolumeMount.bindMountOptions":         {Since: 37},

	"CSINodeSpec.driverRegistrations":         {Since: 38},
	"Container.hostCgroupNamespace":           {Since: 38},
	"DeploymentSpec.scheduling":               {Since: 38},
	"DeviceClassSpec.extendedResourceRequest": {Since: 38},
	"DeviceTaintSelector.all":                 {Since: 38},
	"PodFailurePolicyRule.name":               {Since: 38},
	"PodSpec.podNetwork":                      {Since: 38},
	"SeccompProfile.oci":                      {Since: 38},
	"SecurityContext.cgroupOptions":           {Since: 38},
}

// KubeMinor returns the minor version of Kubernetes that is simulated: the newest, if the cluster's is later.
func (f Facts) KubeMinor() int { return min(int(f.Kube.Minor()), NewestKube) }

// KubeIsLater reports whether the cluster's Kubernetes is newer than any that is simulated.
func (f Facts) KubeIsLater() bool { return f.Kube.Minor() > NewestKube }

// KubeHas reports whether the cluster's Kubernetes has a feature by default.
func (f Facts) KubeHas(feature KubeFeature) bool { return feature.In(f.KubeMinor(), false) }

func parseKube(text string) (*semver.Version, error) {
	if text == "" {
		text = DefaultKube
	}
	v, err := semver.NewVersion(text)
	if err != nil || v.Major() != 1 || v.Minor() < OldestKube {
		return nil, fmt.Errorf("cannot simulate Kubernetes %q: give a version from 1.%d to 1.%d", text, OldestKube, NewestKube)
	}
	return v, nil
}
