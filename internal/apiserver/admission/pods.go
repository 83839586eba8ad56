package admission

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"

	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/manifest"
)

var (
	podKind           = manifest.GroupKind{Kind: "Pod"}
	claimKind         = manifest.GroupKind{Kind: "PersistentVolumeClaim"}
	limitRangeKind    = manifest.GroupKind{Kind: "LimitRange"}
	priorityClassKind = manifest.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	runtimeClassKind  = manifest.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
)

// namespaceOf returns a namespace as policies see it. One that the store lacks has only its name.
func (b *batch) namespaceOf(name string) *corev1.Namespace {
	if o, known := b.r.Get(manifest.Namespace.Named("", name)); known {
		if namespace, ok := native.Decode(o.Content()).(*corev1.Namespace); ok {
			return namespace
		}
	}
	namespace, _ := native.Decode(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}).(*corev1.Namespace)
	return namespace
}

func (b *batch) limitsIn(namespace string, kind corev1.LimitType) []corev1.LimitRangeItem {
	var items []corev1.LimitRangeItem
	for _, o := range b.r.List(limitRangeKind, func(o *manifest.Object) bool { return o.ID.Namespace == namespace }) {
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
		for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
			for i := range containers {
				r := &containers[i].Resources
				r.Limits, r.Requests = native.Underlay(r.Limits, item.Default), native.Underlay(r.Requests, item.DefaultRequest)
			}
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
	class := func(kind manifest.GroupKind, field, name string) {
		if id := kind.Named("", name); name != "" && !b.applies(id) && !b.r.Exists(id) && name != "system-cluster-critical" && name != "system-node-critical" {
			found = append(found, b.absent(diag.MissingObject, field, fmt.Sprintf("no %s with name %s was found", kind.Kind, name),
				"add it to the tree or, if it is made elsewhere, to --cluster-state")...)
		}
	}
	class(priorityClassKind, "spec.priorityClassName", pod.Spec.PriorityClassName)
	if name := pod.Spec.RuntimeClassName; name != nil {
		class(runtimeClassKind, "spec.runtimeClassName", *name)
	}
	found = append(found, b.limitPod(pod)...)
	namespace := b.namespaceOf(pod.Namespace)
	if violation := native.PodSecurity(namespace.Labels, &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, b.server); violation != "" {
		found = append(found, downgradeUnknown(s, refuse("spec", violation, "harden the pod, or lower the namespace's pod-security.kubernetes.io/enforce label"))...)
	}
	return found
}

func (b *batch) limitPod(pod *corev1.Pod) (found []diag.Diagnostic) {
	for _, item := range b.limitsIn(pod.Namespace, corev1.LimitTypeContainer) {
		for i, c := range pod.Spec.Containers {
			found = append(found, bounds(fmt.Sprintf("spec.containers[%d].resources", i), item, c.Resources.Requests, c.Resources.Limits)...)
		}
		for i, c := range pod.Spec.InitContainers {
			found = append(found, bounds(fmt.Sprintf("spec.initContainers[%d].resources", i), item, c.Resources.Requests, c.Resources.Limits)...)
		}
	}
	for _, item := range b.limitsIn(pod.Namespace, corev1.LimitTypePod) {
		found = append(found, bounds("spec.containers", item,
			podresource.PodRequests(pod, podresource.PodResourcesOptions{}), podresource.PodLimits(pod, podresource.PodResourcesOptions{}))...)
	}
	return found
}

// bounds compares requests and limits with one item of a LimitRange.
func bounds(field string, item corev1.LimitRangeItem, requests, limits corev1.ResourceList) (found []diag.Diagnostic) {
	each := func(bounds corev1.ResourceList, what string, broken func(bound resource.Quantity, request, limit *resource.Quantity) string) {
		for _, name := range slices.Sorted(maps.Keys(bounds)) {
			bound := bounds[name]
			if but := broken(bound, amount(requests, name), amount(limits, name)); but != "" {
				found = append(found, refuse(field, fmt.Sprintf(what+" per %s is %s, but %s", name, item.Type, bound.String(), but),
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
	each(item.MaxLimitRequestRatio, "%s max limit to request ratio", func(bound resource.Quantity, request, limit *resource.Quantity) string {
		if request == nil || request.IsZero() || limit == nil || limit.IsZero() {
			return "the request or the limit is not specified"
		}
		if ratio := float64(limit.MilliValue()) / float64(request.MilliValue()); ratio*1000 > float64(bound.MilliValue()) {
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
