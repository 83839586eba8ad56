package native

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"
)

// The server types an object by an OpenAPI schema that is generated from the Go
// types. Reading the Go types directly saves parsing that schema at start-up;
// the two tables here hold what reflection cannot see.

const newestMinor = 37

// listKeys names the lists whose items must differ, and the fields that identify an item.
// A set has no such fields.
var listKeys = map[string][]listKey{
	"Container.env": byName, "EphemeralContainerCommon.env": byName,
	"Container.ports": byContainerPort, "EphemeralContainerCommon.ports": byContainerPort,
	"Container.volumeMounts": {{"mountPath", ""}}, "EphemeralContainerCommon.volumeMounts": {{"mountPath", ""}},
	"Container.volumeDevices": {{"devicePath", ""}}, "EphemeralContainerCommon.volumeDevices": {{"devicePath", ""}},
	"PodSpec.containers": byName, "PodSpec.initContainers": byName, "PodSpec.ephemeralContainers": byName,
	"PodSpec.imagePullSecrets": byName, "PodSpec.resourceClaims": byName, "PodSpec.schedulingGates": byName,
	"PodSpec.volumes": byName, "PodSpec.hostAliases": {{"ip", ""}},
	"PodSpec.topologySpreadConstraints":     {{"topologyKey", ""}, {"whenUnsatisfiable", ""}},
	"ResourceRequirements.claims":           byName,
	"ServiceAccount.secrets":                {{"name", nil}},
	"ServiceSpec.ports":                     {{"port", int64(0)}, {"protocol", "TCP"}},
	"ObjectMeta.ownerReferences":            {{"uid", ""}},
	"CSINodeSpec.drivers":                   byName,
	"MutatingWebhookConfiguration.webhooks": byName, "ValidatingWebhookConfiguration.webhooks": byName,
	"MutatingWebhook.matchConditions": byName, "ValidatingWebhook.matchConditions": byName,
	"MutatingAdmissionPolicySpec.matchConditions": byName, "ValidatingAdmissionPolicySpec.matchConditions": byName,
	"ValidatingAdmissionPolicySpec.variables": byName, "JSONSchemaProps.x-kubernetes-validations": {{"rule", ""}},

	"ObjectMeta.finalizers": {}, "NodeSpec.podCIDRs": {}, "Endpoint.addresses": {}, "CSIDriverSpec.volumeLifecycleModes": {},
	"ContainerRestartRuleOnExitCodes.values": {}, "PodFailurePolicyOnExitCodesRequirement.values": {},
	"ValidatingAdmissionPolicyBindingSpec.validationActions": {},
	"NonResourcePolicyRule.nonResourceURLs":                  {}, "NonResourcePolicyRule.verbs": {},
	"ResourcePolicyRule.apiGroups": {}, "ResourcePolicyRule.namespaces": {}, "ResourcePolicyRule.resources": {}, "ResourcePolicyRule.verbs": {},
}

// A listKey is a field that identifies an item, and its value where it is left out.
type listKey struct {
	name     string
	fallback any
}

var (
	byName          = []listKey{{"name", ""}}
	byContainerPort = []listKey{{"containerPort", int64(0)}, {"protocol", "TCP"}}
)

// addedIn gives the minor version that brought a field, where that is after 1.30.
var addedIn = map[string]int{
	"LeaseSpec.preferredHolder": 31, "LeaseSpec.strategy": 31, "ResourceClaim.request": 31, "VolumeSource.image": 31,
	"PodResourceClaim.resourceClaimName": 31, "PodResourceClaim.resourceClaimTemplateName": 31,
	"PodSecurityContext.supplementalGroupsPolicy": 31,

	"PodSecurityContext.seLinuxChangePolicy": 32, "PodSpec.resources": 32,

	"HPAScalingRules.tolerance": 33, "Lifecycle.stopSignal": 33, "EndpointHints.forNodes": 33,
	"CSIDriverSpec.nodeAllocatableUpdatePeriodSeconds": 33,

	"Container.restartPolicyRules": 34, "EnvVarSource.fileKeyRef": 34, "PodSpec.hostnameOverride": 34, "VolumeProjection.podCertificate": 34,

	"PodCertificateProjection.userAnnotations": 35, "CSIDriverSpec.serviceAccountTokenInSecrets": 35,

	"PodSpec.schedulingGroup": 36, "CSIDriverSpec.preventPodSchedulingIfMissing": 36,

	"JobSpec.scheduling": 37, "PodSpec.evictionResponders": 37, "NodeSpec.podPreemptionPolicy": 37,
	"GRPCAction.mode": 37, "HTTPGetAction.protocol": 37, "EmptyDirVolumeSource.mode": 37,
	"VolumeMount.bindMountOptions": 37, "KeyToPath.user": 37, "DownwardAPIVolumeFile.user": 37,
	"ClusterTrustBundleProjection.user": 37, "PodCertificateProjection.user": 37, "ServiceAccountTokenProjection.user": 37,
	"ConfigMapVolumeSource.defaultUser": 37, "SecretVolumeSource.defaultUser": 37,
	"DownwardAPIVolumeSource.defaultUser": 37, "ProjectedVolumeSource.defaultUser": 37,
	"ExactDeviceRequest.derivedAttributes": 37, "DeviceSubRequest.derivedAttributes": 37,
}

// onlyIn names the fields that one minor version has and the Go types have lost.
var onlyIn = map[string]int{"PodResourceClaim.source": 30, "PodSpec.workloadRef": 35}

// A shape is what typing needs to know of a Go type.
type shape struct {
	// opaque is set for a type that decodes itself.
	opaque bool
	fields map[string]*member
}

type member struct {
	typ   reflect.Type
	since int
	// keys is nil unless the field is a keyed list or a set.
	keys []listKey
}

var shapes sync.Map // reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		s, _ := known.(*shape)
		return s
	}
	s := &shape{opaque: reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()), fields: map[string]*member{}}
	if !s.opaque {
		s.collect(t)
	}
	shapes.Store(t, s)
	return s
}

func (s *shape) collect(t reflect.Type) {
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch id := t.Name() + "." + name; {
		case name == "" && f.Anonymous:
			s.collect(f.Type)
		case name != "" && name != "-":
			s.fields[name] = &member{f.Type, addedIn[id], listKeys[id]}
		}
	}
}
