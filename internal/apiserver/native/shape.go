package native

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"

	"flate/internal/facts"
)

// The server types an object by an OpenAPI schema that is generated from the Go
// types. Reading the Go types directly saves parsing that schema at start-up;
// listKeys and [facts.KubeFields] hold what reflection cannot see.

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

	"ObjectMeta.finalizers": {}, "NodeSpec.podCIDRs": {}, "Endpoint.addresses": {},
	"CSIDriverSpec.volumeLifecycleModes":     {},
	"ContainerRestartRuleOnExitCodes.values": {}, "PodFailurePolicyOnExitCodesRequirement.values": {},
	"ValidatingAdmissionPolicyBindingSpec.validationActions": {},
	"NonResourcePolicyRule.nonResourceURLs":                  {}, "NonResourcePolicyRule.verbs": {},
	"ResourcePolicyRule.apiGroups": {}, "ResourcePolicyRule.namespaces": {},
	"ResourcePolicyRule.resources": {}, "ResourcePolicyRule.verbs": {},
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

// shapes maps a reflect.Type to its *shape. It is derived from the program alone, and bounded by its types.
var shapes sync.Map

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
			s.fields[name] = &member{f.Type, facts.KubeFields[id].Since, listKeys[id]}
		}
	}
}

// dropLater removes from a value of type t the fields that came after a minor version.
func dropLater(value any, t reflect.Type, minor int) {
	switch t.Kind() {
	case reflect.Pointer:
		dropLater(value, t.Elem(), minor)
	case reflect.Slice:
		items, _ := value.([]any)
		for _, item := range items {
			dropLater(item, t.Elem(), minor)
		}
	case reflect.Struct:
		fields, _ := value.(map[string]any)
		members := shapeOf(t).fields
		for name, entry := range fields {
			if m := members[name]; m != nil && m.since > minor {
				delete(fields, name)
			} else if m != nil {
				dropLater(entry, m.typ, minor)
			}
		}
	default:
	}
}
