package native

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"flate/internal/manifest"
)

// Encode undoes [Decode].
func Encode(obj metav1.Object) map[string]any {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(obj) // the API's own types always convert
	return content
}

// Convert changes content to another version of its API. Of the kinds that
// Kubernetes serves in two, only the autoscaler has other fields in each.
func Convert(content map[string]any, apiVersion string) {
	const target = "targetCPUUtilizationPercentage"
	from, spec := content["apiVersion"], manifest.Field[map[string]any](content, "spec")
	content["apiVersion"] = apiVersion
	switch {
	case from == apiVersion || spec == nil:
	case apiVersion == autoscalingv2.SchemeGroupVersion.String():
		if percent, set := spec[target]; set {
			spec["metrics"] = []any{map[string]any{"type": "Resource", "resource": map[string]any{
				"name": "cpu", "target": map[string]any{"type": "Utilization", "averageUtilization": percent},
			}}}
		}
		delete(spec, target)
	case apiVersion == autoscalingv1.SchemeGroupVersion.String():
		for _, metric := range manifest.Field[[]any](spec, "metrics") {
			percent := manifest.Field[any](metric, "resource", "target", "averageUtilization")
			if percent != nil && manifest.Field[string](metric, "resource", "name") == string(corev1.ResourceCPU) {
				spec[target] = percent
			}
		}
		delete(spec, "metrics")
		delete(spec, "behavior")
	}
}
