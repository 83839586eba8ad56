package native

import (
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"flate/internal/facts"
)

func scaleBounds(s site, target autoscalingv2.CrossVersionObjectReference, low *int32, high int32, canWake bool) {
	if !s.has(facts.HPAScaleToZero) || !canWake || *low != 0 {
		atLeast(s.at("minReplicas"), low, 1)
	}
	atLeast(s.at("maxReplicas"), &high, 1)
	s.at("maxReplicas").invalidIf(high < *low, high, "must be greater than or equal to `minReplicas`")
	s = s.at("scaleTargetRef")
	scaledObject(s, target)
	lacksGroup := target.Kind != "ReplicationController" && !strings.Contains(target.APIVersion, "/")
	s.at("apiVersion").invalidIf(lacksGroup && s.has(facts.CheckedScaleTargets),
		target.APIVersion, "apiVersion must specify API group")
}

func scaledObject(s site, ref autoscalingv2.CrossVersionObjectReference) {
	s.at("kind").must(ref.Kind, pathSegment)
	s.at("name").must(ref.Name, pathSegment)
	s.at("apiVersion").invalidIf(strings.Count(ref.APIVersion, "/") > 1 && s.has(facts.CheckedScaleTargets),
		ref.APIVersion, "unexpected GroupVersion string")
}

func autoscalerV1(s site, h *autoscalingv1.HorizontalPodAutoscaler) {
	s = s.at("spec")
	scaleBounds(s, autoscalingv2.CrossVersionObjectReference(h.Spec.ScaleTargetRef), h.Spec.MinReplicas,
		h.Spec.MaxReplicas, false)
	atLeast(s.at("targetCPUUtilizationPercentage"), h.Spec.TargetCPUUtilizationPercentage, 1)
}

func autoscaler(s site, h *autoscalingv2.HorizontalPodAutoscaler) {
	s = s.at("spec")
	// The gate HPAScaleToZero needs a metric that exists without pods.
	canWake := slices.ContainsFunc(h.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool {
		return m.Type == "Object" || m.Type == "External"
	})
	scaleBounds(s, h.Spec.ScaleTargetRef, h.Spec.MinReplicas, h.Spec.MaxReplicas, canWake)
	for i := range h.Spec.Metrics {
		metric(s.at("metrics").index(i), &h.Spec.Metrics[i])
	}
	if b := h.Spec.Behavior; b != nil {
		scalingRules(s.at("behavior", "scaleUp"), b.ScaleUp)
		scalingRules(s.at("behavior", "scaleDown"), b.ScaleDown)
	}
}

func metric(s site, m *autoscalingv2.MetricSpec) {
	mustEnum(s.at("type"), m.Type, "ContainerResource", "External", "Object", "Pods", "Resource")
	source := func(kind autoscalingv2.MetricSourceType, name string, set bool) bool {
		return s.at(name).chosen(m.Type == kind, set)
	}
	if source("Resource", "resource", m.Resource != nil) {
		s.at("resource", "name").must(string(m.Resource.Name))
		utilizationTarget(s.at("resource", "target"), m.Resource.Target)
	}
	if source("ContainerResource", "containerResource", m.ContainerResource != nil) {
		s.at("containerResource", "name").must(string(m.ContainerResource.Name), containerResource)
		s.at("containerResource", "container").must(m.ContainerResource.Container, dnsLabel)
		utilizationTarget(s.at("containerResource", "target"), m.ContainerResource.Target)
	}
	if source("Pods", "pods", m.Pods != nil) {
		s.at("pods", "metric", "name").must(m.Pods.Metric.Name, pathSegment)
		metricTarget(s.at("pods", "target"), m.Pods.Target)
		s.at("pods", "target", "averageValue").requireIf(m.Pods.Target.AverageValue == nil,
			"must specify a positive target averageValue")
	}
	if source("Object", "object", m.Object != nil) {
		target := m.Object.Target
		scaledObject(s.at("object", "describedObject"), m.Object.DescribedObject)
		s.at("object", "metric", "name").must(m.Object.Metric.Name, pathSegment)
		metricTarget(s.at("object", "target"), target)
		s.at("object", "target", "averageValue").requireIf(target.Value == nil && target.AverageValue == nil,
			"must set either a target value or averageValue")
	}
	if source("External", "external", m.External != nil) {
		target := m.External.Target
		s.at("external", "metric", "name").must(m.External.Metric.Name, pathSegment)
		metricTarget(s.at("external", "target"), target)
		s.at("external", "target").exactlyOne("target value or averageValue", target.Value != nil,
			target.AverageValue != nil)
	}
}

func utilizationTarget(s site, t autoscalingv2.MetricTarget) {
	metricTarget(s, t)
	s.exactlyOne("target averageUtilization or averageValue", t.AverageUtilization != nil, t.AverageValue != nil)
}

func metricTarget(s site, t autoscalingv2.MetricTarget) {
	mustEnum(s.at("type"), t.Type, "Utilization", "Value", "AverageValue")
	positive := func(s site, q *resource.Quantity) {
		if q != nil && q.Sign() <= 0 {
			s.invalid(q.String(), "must be positive")
		}
	}
	positive(s.at("value"), t.Value)
	positive(s.at("averageValue"), t.AverageValue)
	atLeast(s.at("averageUtilization"), t.AverageUtilization, 1)
}

func scalingRules(s site, r *autoscalingv2.HPAScalingRules) {
	if r == nil {
		return
	}
	between(s.at("stabilizationWindowSeconds"), r.StabilizationWindowSeconds, 0, 3600)
	enumIfSet(s.at("selectPolicy"), r.SelectPolicy, "Disabled", "Max", "Min")
	s.at("policies").requireIf(len(r.Policies) == 0, "must specify at least one Policy")
	for i, policy := range r.Policies {
		s := s.at("policies").index(i)
		enum(s.at("type"), policy.Type, "Percent", "Pods")
		atLeast(s.at("value"), &policy.Value, 1)
		between(s.at("periodSeconds"), &policy.PeriodSeconds, 1, 1800)
	}
}

func disruptionBudget(s site, b *policyv1.PodDisruptionBudget) {
	s = s.at("spec")
	s.forbidIf(b.Spec.MinAvailable != nil && b.Spec.MaxUnavailable != nil,
		"minAvailable and maxUnavailable cannot be both set")
	s.at("minAvailable").countOrPercent(b.Spec.MinAvailable, true)
	s.at("maxUnavailable").countOrPercent(b.Spec.MaxUnavailable, true)
	s.at("selector").selector(b.Spec.Selector)
	enumIfSet(s.at("unhealthyPodEvictionPolicy"), b.Spec.UnhealthyPodEvictionPolicy, "AlwaysAllow", "IfHealthyBudget")
}
