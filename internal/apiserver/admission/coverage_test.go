package admission_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"flate/internal/apiserver/native"
)

// unsettable names the fields that the valid objects need not set, as Type.field.
var unsettable = strings.Fields(`
	ObjectMeta.uid ObjectMeta.selfLink ObjectMeta.resourceVersion ObjectMeta.generation ObjectMeta.managedFields
	ObjectMeta.creationTimestamp ObjectMeta.deletionTimestamp ObjectMeta.deletionGracePeriodSeconds
	PodSpec.ephemeralContainers PriorityLevelConfigurationSpec.exempt`)

// gated names the fields that Kubernetes 1.34 lacks, or drops while a feature gate is off.
var gated = strings.Fields(`
	PodSpec.schedulingGroup EnvVarSource.fileKeyRef VolumeProjection.clusterTrustBundle VolumeProjection.podCertificate
	CSIDriverSpec.serviceAccountTokenInSecrets CSIDriverSpec.preventPodSchedulingIfMissing
	ExactDeviceRequest.tolerations ExactDeviceRequest.capacity DeviceSubRequest.tolerations DeviceSubRequest.capacity
	DeviceConstraint.distinctAttribute ExactDeviceRequest.derivedAttributes DeviceSubRequest.derivedAttributes
	JobSpec.scheduling PodSpec.evictionResponders GRPCAction.mode HTTPGetAction.protocol EmptyDirVolumeSource.mode
	VolumeMount.bindMountOptions KeyToPath.user DownwardAPIVolumeFile.user ServiceAccountTokenProjection.user
	ConfigMapVolumeSource.defaultUser SecretVolumeSource.defaultUser DownwardAPIVolumeSource.defaultUser
	ProjectedVolumeSource.defaultUser`)

// noteFields adds each field of t to set, as true if value or an earlier one has it.
func noteFields(t reflect.Type, value any, set map[string]bool) {
	switch t.Kind() {
	case reflect.Pointer:
		noteFields(t.Elem(), value, set)
	case reflect.Slice:
		items, _ := value.([]any)
		for _, item := range items {
			noteFields(t.Elem(), item, set)
		}
	case reflect.Struct:
		if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
			return
		}
		fields, _ := value.(map[string]any)
		for f := range t.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if name == "" {
				noteFields(f.Type, value, set)
			} else if name != "status" {
				id := t.Name() + "." + name
				set[id] = set[id] || fields[name] != nil
				if fields[name] != nil {
					noteFields(f.Type, fields[name], set)
				}
			}
		}
	default:
	}
}

func TestTheValidObjectsSetEveryFieldOfTheirKinds(t *testing.T) {
	set := map[string]bool{}
	for _, o := range valid(t) {
		// CRDs are judged by the server's own library.
		if typed := native.Decode(o.Content()); typed != nil && o.Defines == nil {
			noteFields(reflect.TypeOf(typed), o.Content(), set)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(set)) {
		if !set[id] && !slices.Contains(unsettable, id) && !slices.Contains(gated, id) {
			t.Errorf("no object in testdata/valid sets %s", id)
		}
	}
}
