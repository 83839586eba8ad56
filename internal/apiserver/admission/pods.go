package admission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/manifest"
)

var (
	podKind           = manifest.GroupKind{Kind: "Pod"}
	limitRangeKind    = manifest.GroupKind{Kind: "LimitRange"}
	priorityClassKind = manifest.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	runtimeClassKind  = manifest.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
)

// namespaceOf returns a namespace as policies see it. One that the store lacks has only its name.
func (b *batch) namespaceOf(name string) *corev1.Namespace {
	if o, known := b.r.Get(manifest.Namespace.Named("", name)); known {
		if namespace, ok := native.Decode(b.consult(o).Content()).(*corev1.Namespace); ok {
			return namespace
		}
	}
	namespace := &corev1.Namespace{}
	namespace.APIVersion, namespace.Kind, namespace.Name = "v1", manifest.Namespace.Kind, name
	namespace.Labels = map[string]string{corev1.LabelMetadataName: name}
	return namespace
}

func (b *batch) limitsIn(namespace string, kind corev1.LimitType) []corev1.LimitRangeItem {
	var items []corev1.LimitRangeItem
	for _, o := range b.consultAll(limitRangeKind, namespace) {
		if limits, ok := native.Decode(o.Content()).(*corev1.LimitRange); ok {
			items = append(items, limits.Spec.Limits...)
		}
	}
	return slices.DeleteFunc(items, func(item corev1.LimitRangeItem) bool { return item.Type != kind })
}

// newPod returns a bare Pod that is created, with the defaults of its namespace, or nil for any other object.
func (b *batch) newPod(s *subject) *corev1.Pod {
	if !s.ID.Is(podKind) || s.Over != nil {
		return nil
	}
	pod, ok := native.Decode(named(s, b.server)).(*corev1.Pod)
	if !ok {
		return nil
	}
	for _, item := range b.limitsIn(pod.Namespace, corev1.LimitTypeContainer) {
		for _, c := range native.Containers(&pod.Spec) {
			c.Resources.Limits = native.Underlay(c.Resources.Limits, item.Default)
			c.Resources.Requests = native.Underlay(c.Resources.Requests, item.DefaultRequest)
		}
	}
	return pod
}

// podAdmission takes the steps that only a bare Pod meets. A workload with the same template is accepted.
func (b *batch) podAdmission(s *subject) []diag.Diagnostic {
	pod := b.newPod(s)
	if pod == nil {
		return nil
	}
	found := b.downgrade(s, native.Validate(pod, b.server))
	if native.Refused(found) {
		return found
	}
	found = slices.Concat(found, b.podPriority(pod), b.podRuntime(pod), b.limitPod(pod))
	template := &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	violation := native.PodSecurity(b.namespaceOf(pod.Namespace).Labels, template, b.server)
	if violation != "" {
		const hint = "harden the pod, or lower the namespace's pod-security.kubernetes.io/enforce label"
		found = append(found, downgradeUnknown(s, refuse("spec", violation, hint))...)
	}
	return found
}

// class returns a class that a pod names, or else the report of its absence.
func (b *batch) class(id manifest.ID, field string) (*manifest.Object, []diag.Diagnostic) {
	if i := slices.IndexFunc(b.objects, func(o *manifest.Object) bool { return o.ID == id }); i >= 0 {
		return b.consult(b.objects[i]), nil
	}
	if class, known := b.r.Get(id); known {
		return b.consult(class), nil
	}
	if id.Is(priorityClassKind) && (id.Name == "system-cluster-critical" || id.Name == "system-node-critical") {
		return nil, nil // a spoke has them too
	}
	return nil, b.absent(diag.MissingObject, field, fmt.Sprintf("no %s with name %s was found", id.Kind, id.Name),
		"add it to the tree or, if it is made elsewhere, to --cluster-state")
}

// podPriority refuses a priority or preemption policy other than that of the pod's class.
func (b *batch) podPriority(pod *corev1.Pod) (found []diag.Diagnostic) {
	var class map[string]any
	if name := pod.Spec.PriorityClassName; name != "" {
		named, absence := b.class(priorityClassKind.Named("", name), "spec.priorityClassName")
		if named == nil {
			return absence
		}
		class = named.Content()
	} else if pod.Spec.Priority != nil || pod.Spec.PreemptionPolicy != nil {
		for _, o := range b.consultAll(priorityClassKind, "") {
			if isGlobalDefault(o) {
				class = o.Content()
			}
		}
	}
	differs := func(name string, given, computed any) {
		message := fmt.Sprintf("the value of %s (%v) must not be provided in pod spec; "+
			"priority admission controller computed %v from the given PriorityClass name", name, given, computed)
		if given != computed {
			found = append(found, refuse("spec."+name, message,
				"remove the field, and name a class in priorityClassName")...)
		}
	}
	if priority := pod.Spec.Priority; priority != nil {
		differs("priority", int64(*priority), manifest.Field[int64](class, "value"))
	}
	if policy := pod.Spec.PreemptionPolicy; policy != nil {
		computed := cmp.Or(manifest.Field[string](class, "preemptionPolicy"), string(corev1.PreemptLowerPriority))
		differs("preemptionPolicy", string(*policy), computed)
	}
	return found
}

// podRuntime refuses an overhead or node selector other than that of the pod's RuntimeClass.
func (b *batch) podRuntime(pod *corev1.Pod) []diag.Diagnostic {
	class := &nodev1.RuntimeClass{}
	if name := pod.Spec.RuntimeClassName; name != nil {
		named, absence := b.class(runtimeClassKind.Named("", *name), "spec.runtimeClassName")
		if named == nil || named.Decode(class) != nil {
			return absence
		}
	}
	overhead := ptr.Deref(class.Overhead, nodev1.Overhead{}).PodFixed
	if len(pod.Spec.Overhead) > 0 && !equality.Semantic.DeepEqual(pod.Spec.Overhead, overhead) {
		return refuse("spec.overhead", "Pod's Overhead doesn't match RuntimeClass's defined Overhead", "remove the field")
	}
	selector := ptr.Deref(class.Scheduling, nodev1.Scheduling{}).NodeSelector
	if labels.Conflicts(selector, pod.Spec.NodeSelector) {
		return refuse("spec.nodeSelector", "it conflicts with the scheduling.nodeSelector of the RuntimeClass", "")
	}
	return nil
}

func (b *batch) limitPod(pod *corev1.Pod) (found []diag.Diagnostic) {
	for _, item := range b.limitsIn(pod.Namespace, corev1.LimitTypeContainer) {
		for i, c := range pod.Spec.Containers {
			found = append(found, bounds(fmt.Sprintf("spec.containers[%d].resources", i), item, c.Resources.Requests,
				c.Resources.Limits)...)
		}
		for i, c := range pod.Spec.InitContainers {
			found = append(found, bounds(fmt.Sprintf("spec.initContainers[%d].resources", i), item,
				c.Resources.Requests, c.Resources.Limits)...)
		}
	}
	for _, item := range b.limitsIn(pod.Namespace, corev1.LimitTypePod) {
		found = append(found, bounds("spec.containers", item,
			podresource.PodRequests(pod, podresource.PodResourcesOptions{}),
			podresource.PodLimits(pod, podresource.PodResourcesOptions{}))...)
	}
	return found
}

// bounds compares requests and limits with one item of a LimitRange.
func bounds(field string, item corev1.LimitRangeItem, requests, limits corev1.ResourceList) (found []diag.Diagnostic) {
	type test func(bound resource.Quantity, request, limit *resource.Quantity) string
	each := func(bounds corev1.ResourceList, what string, broken test) {
		for _, name := range slices.Sorted(maps.Keys(bounds)) {
			bound := bounds[name]
			if but := broken(bound, amount(requests, name), amount(limits, name)); but != "" {
				found = append(found,
					refuse(field, fmt.Sprintf(what+" per %s is %s, but %s", name, item.Type, bound.String(), but),
						"a LimitRange of the namespace sets this bound")...)
			}
		}
	}
	each(item.Min, "minimum %s usage", func(bound resource.Quantity, request, limit *resource.Quantity) string {
		switch {
		case request == nil:
			return "no request is specified"
		case request.Cmp(bound) < 0:
			return "request is " + request.String()
		case limit != nil && limit.Cmp(bound) < 0:
			return "limit is " + limit.String()
		}
		return ""
	})
	each(item.Max, "maximum %s usage", func(bound resource.Quantity, request, limit *resource.Quantity) string {
		switch {
		case limit == nil:
			return "no limit is specified"
		case request != nil && request.Cmp(bound) > 0:
			return "request is " + request.String()
		case limit.Cmp(bound) > 0:
			return "limit is " + limit.String()
		}
		return ""
	})
	each(item.MaxLimitRequestRatio, "%s max limit to request ratio",
		func(bound resource.Quantity, request, limit *resource.Quantity) string {
			if request == nil || request.IsZero() || limit == nil || limit.IsZero() {
				return "the request or the limit is not specified"
			}
			ratio := float64(limit.MilliValue()) / float64(request.MilliValue())
			if ratio*1000 > float64(bound.MilliValue()) {
				return fmt.Sprintf("provided ratio is %.3f", ratio)
			}
			return ""
		})
	return found
}

func amount(list corev1.ResourceList, name corev1.ResourceName) *resource.Quantity {
	if q, ok := list[name]; ok {
		return &q
	}
	return nil
}
