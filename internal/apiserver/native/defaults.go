package native

import (
	"maps"
	"math"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// orElse gives a field that has its zero value a default.
func orElse[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

// ifNil gives an optional field a default, and returns it.
func ifNil[T any](field **T, value T) *T {
	if *field == nil {
		*field = &value
	}
	return *field
}

// setDefaults fills in what the server does: rules rely on it, and policies see it.
func setDefaults(obj metav1.Object) {
	if template, _ := PodOf(obj); template != nil {
		defaultPodSpec(&template.Spec)
	}
	switch o := obj.(type) {
	case *corev1.Pod:
		defaultPod(o)
	case *appsv1.Deployment:
		defaultDeployment(&o.Spec)
	case *appsv1.DaemonSet:
		defaultDaemonSet(&o.Spec)
	case *appsv1.StatefulSet:
		defaultStatefulSet(&o.Spec)
	case *appsv1.ReplicaSet:
		ifNil(&o.Spec.Replicas, 1)
	case *corev1.ReplicationController:
		defaultReplicationController(o)
	case *batchv1.Job:
		defaultJob(o)
	case *batchv1.CronJob:
		orElse(&o.Spec.ConcurrencyPolicy, "Allow")
		ifNil(&o.Spec.Suspend, false)
		ifNil(&o.Spec.SuccessfulJobsHistoryLimit, 3)
		ifNil(&o.Spec.FailedJobsHistoryLimit, 1)
	case *corev1.Service:
		defaultService(&o.Spec)
	case *corev1.Endpoints: //nolint:staticcheck // it is still served
		for _, subset := range o.Subsets {
			for i := range subset.Ports {
				orElse(&subset.Ports[i].Protocol, "TCP")
			}
		}
	case *discoveryv1.EndpointSlice:
		for i := range o.Ports {
			ifNil(&o.Ports[i].Name, "")
			ifNil(&o.Ports[i].Protocol, "TCP")
		}
	case *networkingv1.IngressClass:
		if o.Spec.Parameters != nil {
			ifNil(&o.Spec.Parameters.Scope, "Cluster")
		}
	case *networkingv1.NetworkPolicy:
		defaultNetworkPolicy(&o.Spec)
	case *corev1.Secret:
		defaultSecret(o)
	case *corev1.Namespace:
		metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
	case *corev1.PersistentVolumeClaim:
		ifNil(&o.Spec.VolumeMode, "Filesystem")
	case *corev1.PersistentVolume:
		defaultPersistentVolume(&o.Spec)
	case *corev1.LimitRange:
		for i := range o.Spec.Limits {
			if item := &o.Spec.Limits[i]; item.Type == "Container" {
				item.Default = Underlay(item.Default, item.Max)
				item.DefaultRequest = Underlay(Underlay(item.DefaultRequest, item.Default), item.Min)
			}
		}
	case *storagev1.StorageClass:
		ifNil(&o.ReclaimPolicy, "Delete")
		ifNil(&o.VolumeBindingMode, "Immediate")
	case *storagev1.CSIDriver:
		defaultCSIDriver(&o.Spec)
	case *schedulingv1.PriorityClass:
		ifNil(&o.PreemptionPolicy, "PreemptLowerPriority")
	case *autoscalingv1.HorizontalPodAutoscaler:
		ifNil(&o.Spec.MinReplicas, 1)
	case *autoscalingv2.HorizontalPodAutoscaler:
		defaultAutoscaler(&o.Spec)
	case *rbacv1.RoleBinding:
		defaultBinding(&o.RoleRef, o.Subjects)
	case *rbacv1.ClusterRoleBinding:
		defaultBinding(&o.RoleRef, o.Subjects)
	default:
		defaultExtension(obj)
	}
}

// Underlay returns list with the entries of defaults that it lacks.
func Underlay(list, defaults corev1.ResourceList) corev1.ResourceList {
	if len(defaults) == 0 {
		return list
	}
	merged := maps.Clone(defaults)
	maps.Copy(merged, list)
	return merged
}

func defaultDeployment(spec *appsv1.DeploymentSpec) {
	ifNil(&spec.Replicas, 1)
	ifNil(&spec.RevisionHistoryLimit, 10)
	ifNil(&spec.ProgressDeadlineSeconds, 600)
	orElse(&spec.Strategy.Type, "RollingUpdate")
	if spec.Strategy.Type == "RollingUpdate" {
		rolling := ifNil(&spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
		ifNil(&rolling.MaxUnavailable, intstr.FromString("25%"))
		ifNil(&rolling.MaxSurge, intstr.FromString("25%"))
	}
}

func defaultDaemonSet(spec *appsv1.DaemonSetSpec) {
	ifNil(&spec.RevisionHistoryLimit, 10)
	orElse(&spec.UpdateStrategy.Type, "RollingUpdate")
	if spec.UpdateStrategy.Type == "RollingUpdate" {
		rolling := ifNil(&spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		ifNil(&rolling.MaxUnavailable, intstr.FromInt32(1))
		ifNil(&rolling.MaxSurge, intstr.FromInt32(0))
	}
}

func defaultStatefulSet(spec *appsv1.StatefulSetSpec) {
	ifNil(&spec.Replicas, 1)
	ifNil(&spec.RevisionHistoryLimit, 10)
	orElse(&spec.PodManagementPolicy, "OrderedReady")
	if spec.UpdateStrategy.Type == "" {
		spec.UpdateStrategy.Type = "RollingUpdate"
		ifNil(&spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil && spec.UpdateStrategy.Type == "RollingUpdate" {
		ifNil(&rolling.Partition, 0)
	}
	retention := ifNil(&spec.PersistentVolumeClaimRetentionPolicy,
		appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	orElse(&retention.WhenDeleted, "Retain")
	orElse(&retention.WhenScaled, "Retain")
	for i := range spec.VolumeClaimTemplates {
		claim := &spec.VolumeClaimTemplates[i]
		claim.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
		orElse(&claim.Status.Phase, "Pending")
		ifNil(&claim.Spec.VolumeMode, "Filesystem")
	}
}

func defaultReplicationController(r *corev1.ReplicationController) {
	ifNil(&r.Spec.Replicas, 1)
	if r.Spec.Template == nil {
		return
	}
	if len(r.Spec.Selector) == 0 {
		r.Spec.Selector = r.Spec.Template.Labels
	}
	if len(r.Labels) == 0 {
		r.Labels = r.Spec.Template.Labels
	}
}

func defaultJob(job *batchv1.Job) {
	spec := &job.Spec
	if len(job.Labels) == 0 {
		job.Labels = spec.Template.Labels
	}
	if spec.Parallelism == nil {
		ifNil(&spec.Completions, 1)
	}
	ifNil(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		ifNil(&spec.BackoffLimit, math.MaxInt32)
	}
	ifNil(&spec.BackoffLimit, 6)
	ifNil(&spec.CompletionMode, "NonIndexed")
	ifNil(&spec.Suspend, false)
	ifNil(&spec.ManualSelector, false)
	if spec.PodFailurePolicy != nil {
		ifNil(&spec.PodReplacementPolicy, "Failed")
		for _, rule := range spec.PodFailurePolicy.Rules {
			for i := range rule.OnPodConditions {
				orElse(&rule.OnPodConditions[i].Status, "True")
			}
		}
	}
	ifNil(&spec.PodReplacementPolicy, "TerminatingOrFailed")
}

func defaultService(spec *corev1.ServiceSpec) {
	orElse(&spec.Type, "ClusterIP")
	orElse(&spec.SessionAffinity, "None")
	switch spec.SessionAffinity {
	case "None":
		spec.SessionAffinityConfig = nil
	case "ClientIP":
		config := ifNil(&spec.SessionAffinityConfig, corev1.SessionAffinityConfig{})
		ifNil(&ifNil(&config.ClientIP, corev1.ClientIPConfig{}).TimeoutSeconds,
			corev1.DefaultClientIPServiceAffinitySeconds)
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		orElse(&port.Protocol, "TCP")
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	if external(spec) {
		orElse(&spec.ExternalTrafficPolicy, "Cluster")
	}
	if spec.Type != "ExternalName" {
		ifNil(&spec.InternalTrafficPolicy, "Cluster")
	}
	if spec.Type == "LoadBalancer" {
		ifNil(&spec.AllocateLoadBalancerNodePorts, true)
	}
}

func defaultNetworkPolicy(spec *networkingv1.NetworkPolicySpec) {
	if len(spec.PolicyTypes) == 0 {
		spec.PolicyTypes = []networkingv1.PolicyType{"Ingress", "Egress"}[:1+min(len(spec.Egress), 1)]
	}
	ports := func(list []networkingv1.NetworkPolicyPort) {
		for i := range list {
			ifNil(&list[i].Protocol, "TCP")
		}
	}
	for _, rule := range spec.Ingress {
		ports(rule.Ports)
	}
	for _, rule := range spec.Egress {
		ports(rule.Ports)
	}
}

func defaultSecret(secret *corev1.Secret) {
	orElse(&secret.Type, "Opaque")
	if secret.Data == nil && len(secret.StringData) > 0 {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
	for key, value := range secret.Data {
		if value == nil {
			secret.Data[key] = []byte{}
		}
	}
}

func defaultCSIDriver(spec *storagev1.CSIDriverSpec) {
	ifNil(&spec.AttachRequired, true)
	ifNil(&spec.PodInfoOnMount, false)
	ifNil(&spec.StorageCapacity, false)
	ifNil(&spec.RequiresRepublish, false)
	ifNil(&spec.SELinuxMount, false)
	ifNil(&spec.FSGroupPolicy, "ReadWriteOnceWithFSType")
	if len(spec.VolumeLifecycleModes) == 0 {
		spec.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{"Persistent"}
	}
}

func defaultAutoscaler(spec *autoscalingv2.HorizontalPodAutoscalerSpec) {
	ifNil(&spec.MinReplicas, 1)
	if len(spec.Metrics) == 0 {
		target := autoscalingv2.MetricTarget{Type: "Utilization", AverageUtilization: ptr.To[int32](80)}
		cpu := &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: target}
		spec.Metrics = []autoscalingv2.MetricSpec{{Type: "Resource", Resource: cpu}}
	}
	if spec.Behavior == nil {
		return
	}
	rules := func(field **autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy) {
		r := ifNil(field, autoscalingv2.HPAScalingRules{})
		ifNil(&r.SelectPolicy, "Max")
		if r.Policies == nil {
			r.Policies = policies
		}
	}
	all := autoscalingv2.HPAScalingPolicy{Type: "Percent", Value: 100, PeriodSeconds: 15}
	rules(&spec.Behavior.ScaleDown, all)
	rules(&spec.Behavior.ScaleUp, autoscalingv2.HPAScalingPolicy{Type: "Pods", Value: 4, PeriodSeconds: 15}, all)
	ifNil(&spec.Behavior.ScaleUp.StabilizationWindowSeconds, 0)
}

func defaultBinding(ref *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	orElse(&ref.APIGroup, rbacv1.GroupName)
	for i := range subjects {
		if subjects[i].Kind == "User" || subjects[i].Kind == "Group" {
			orElse(&subjects[i].APIGroup, rbacv1.GroupName)
		}
	}
}
