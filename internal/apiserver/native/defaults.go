package native

import (
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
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
	if spec, _ := PodOf(obj); spec != nil {
		defaultPodSpec(&spec.Spec)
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
		ifNil(&o.Spec.Replicas, 1)
		if len(o.Spec.Selector) == 0 && o.Spec.Template != nil {
			o.Spec.Selector = o.Spec.Template.Labels
		}
	case *batchv1.Job:
		defaultJob(&o.Spec)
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
	case *corev1.Secret:
		orElse(&o.Type, "Opaque")
		if o.Data == nil && len(o.StringData) > 0 {
			o.Data = map[string][]byte{}
		}
		for key, value := range o.StringData {
			o.Data[key] = []byte(value)
		}
		o.StringData = nil
	case *corev1.Namespace:
		metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
	case *corev1.PersistentVolumeClaim:
		ifNil(&o.Spec.VolumeMode, "Filesystem")
	case *corev1.PersistentVolume:
		orElse(&o.Spec.PersistentVolumeReclaimPolicy, "Retain")
		ifNil(&o.Spec.VolumeMode, "Filesystem")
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
		ifNil(&o.Spec.AttachRequired, true)
		if len(o.Spec.VolumeLifecycleModes) == 0 {
			o.Spec.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{"Persistent"}
		}
	case *schedulingv1.PriorityClass:
		ifNil(&o.PreemptionPolicy, "PreemptLowerPriority")
	case *autoscalingv1.HorizontalPodAutoscaler:
		ifNil(&o.Spec.MinReplicas, 1)
	case *autoscalingv2.HorizontalPodAutoscaler:
		ifNil(&o.Spec.MinReplicas, 1)
		if len(o.Spec.Metrics) == 0 {
			target := autoscalingv2.MetricTarget{Type: "Utilization", AverageUtilization: ptr.To[int32](80)}
			cpu := &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: target}
			o.Spec.Metrics = []autoscalingv2.MetricSpec{{Type: "Resource", Resource: cpu}}
		}
	case *networkingv1.NetworkPolicy:
		if len(o.Spec.PolicyTypes) == 0 {
			o.Spec.PolicyTypes = []networkingv1.PolicyType{"Ingress", "Egress"}[:1+min(len(o.Spec.Egress), 1)]
		}
	case *rbacv1.RoleBinding:
		defaultBinding(&o.RoleRef, o.Subjects)
	case *rbacv1.ClusterRoleBinding:
		defaultBinding(&o.RoleRef, o.Subjects)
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

// PodOf returns the template of a workload's pods and its field path, or nil.
// For a Pod it is a copy of its metadata and spec, at the path "".
func PodOf(obj metav1.Object) (*corev1.PodTemplateSpec, string) {
	switch o := obj.(type) {
	case *corev1.Pod:
		return &corev1.PodTemplateSpec{ObjectMeta: o.ObjectMeta, Spec: o.Spec}, ""
	case *corev1.PodTemplate:
		return &o.Template, "template"
	case *corev1.ReplicationController:
		return o.Spec.Template, "spec.template"
	case *appsv1.Deployment:
		return &o.Spec.Template, "spec.template"
	case *appsv1.DaemonSet:
		return &o.Spec.Template, "spec.template"
	case *appsv1.StatefulSet:
		return &o.Spec.Template, "spec.template"
	case *appsv1.ReplicaSet:
		return &o.Spec.Template, "spec.template"
	case *batchv1.Job:
		return &o.Spec.Template, "spec.template"
	case *batchv1.CronJob:
		return &o.Spec.JobTemplate.Spec.Template, "spec.jobTemplate.spec.template"
	}
	return nil, ""
}

func defaultPod(p *corev1.Pod) {
	defaultPodSpec(&p.Spec)
	ifNil(&p.Spec.EnableServiceLinks, true)
	for _, containers := range containerLists(&p.Spec) {
		for i := range containers {
			c := &containers[i]
			c.Resources.Requests = Underlay(c.Resources.Requests, c.Resources.Limits)
			for j := range c.Ports {
				if p.Spec.HostNetwork {
					orElse(&c.Ports[j].HostPort, c.Ports[j].ContainerPort)
				}
			}
		}
	}
}

func defaultPodSpec(spec *corev1.PodSpec) {
	orElse(&spec.RestartPolicy, "Always")
	orElse(&spec.DNSPolicy, "ClusterFirst")
	orElse(&spec.SchedulerName, corev1.DefaultSchedulerName)
	orElse(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	ifNil(&spec.SecurityContext, corev1.PodSecurityContext{})
	if grace := ifNil(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds); *grace < 0 {
		*grace = 1
	}
	for _, containers := range containerLists(spec) {
		for i := range containers {
			defaultContainer(&containers[i])
		}
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
}

func defaultContainer(c *corev1.Container) {
	name, _, digested := strings.Cut(c.Image[strings.LastIndex(c.Image, "/")+1:], "@")
	if _, tag, _ := strings.Cut(name, ":"); tag == "latest" || tag == "" && !digested {
		orElse(&c.ImagePullPolicy, "Always")
	}
	orElse(&c.ImagePullPolicy, "IfNotPresent")
	orElse(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	orElse(&c.TerminationMessagePolicy, "File")
	for i := range c.Ports {
		orElse(&c.Ports[i].Protocol, "TCP")
	}
	for _, env := range c.Env {
		if env.ValueFrom != nil {
			defaultFieldRef(env.ValueFrom.FieldRef)
		}
	}
	for _, p := range []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if p != nil {
			orElse(&p.TimeoutSeconds, 1)
			orElse(&p.PeriodSeconds, 10)
			orElse(&p.SuccessThreshold, 1)
			orElse(&p.FailureThreshold, 3)
			defaultGet(p.HTTPGet)
		}
	}
	if c.Lifecycle != nil {
		defaultGet(ptr.Deref(c.Lifecycle.PostStart, corev1.LifecycleHandler{}).HTTPGet)
		defaultGet(ptr.Deref(c.Lifecycle.PreStop, corev1.LifecycleHandler{}).HTTPGet)
	}
}

func defaultGet(get *corev1.HTTPGetAction) {
	if get != nil {
		orElse(&get.Path, "/")
		orElse(&get.Scheme, "HTTP")
	}
}

func defaultFieldRef(ref *corev1.ObjectFieldSelector) {
	if ref != nil {
		orElse(&ref.APIVersion, "v1")
	}
}

func defaultVolume(v *corev1.VolumeSource) {
	orElse(v, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	files := func(items []corev1.DownwardAPIVolumeFile) {
		for _, item := range items {
			defaultFieldRef(item.FieldRef)
		}
	}
	if v.HostPath != nil {
		ifNil(&v.HostPath.Type, "")
	}
	if v.Secret != nil {
		ifNil(&v.Secret.DefaultMode, 0o644)
	}
	if v.ConfigMap != nil {
		ifNil(&v.ConfigMap.DefaultMode, 0o644)
	}
	if v.DownwardAPI != nil {
		ifNil(&v.DownwardAPI.DefaultMode, 0o644)
		files(v.DownwardAPI.Items)
	}
	if v.Projected != nil {
		ifNil(&v.Projected.DefaultMode, 0o644)
		for _, source := range v.Projected.Sources {
			if source.DownwardAPI != nil {
				files(source.DownwardAPI.Items)
			}
		}
	}
}

func defaultDeployment(spec *appsv1.DeploymentSpec) {
	ifNil(&spec.Replicas, 1)
	ifNil(&spec.RevisionHistoryLimit, 10)
	ifNil(&spec.ProgressDeadlineSeconds, 600)
	if orElse(&spec.Strategy.Type, "RollingUpdate"); spec.Strategy.Type == "RollingUpdate" {
		rolling := ifNil(&spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
		ifNil(&rolling.MaxUnavailable, intstr.FromString("25%"))
		ifNil(&rolling.MaxSurge, intstr.FromString("25%"))
	}
}

func defaultDaemonSet(spec *appsv1.DaemonSetSpec) {
	ifNil(&spec.RevisionHistoryLimit, 10)
	if orElse(&spec.UpdateStrategy.Type, "RollingUpdate"); spec.UpdateStrategy.Type == "RollingUpdate" {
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
		ifNil(&ifNil(&spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	}
	retention := ifNil(&spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	orElse(&retention.WhenDeleted, "Retain")
	orElse(&retention.WhenScaled, "Retain")
	for i := range spec.VolumeClaimTemplates {
		claim := &spec.VolumeClaimTemplates[i]
		claim.TypeMeta, claim.Status = metav1.TypeMeta{}, corev1.PersistentVolumeClaimStatus{}
		ifNil(&claim.Spec.VolumeMode, "Filesystem")
	}
}

func defaultJob(spec *batchv1.JobSpec) {
	if spec.Parallelism == nil {
		ifNil(&spec.Completions, 1)
	}
	ifNil(&spec.Parallelism, 1)
	ifNil(&spec.BackoffLimit, 6)
	ifNil(&spec.CompletionMode, "NonIndexed")
	ifNil(&spec.Suspend, false)
	ifNil(&spec.ManualSelector, false)
}

func defaultService(spec *corev1.ServiceSpec) {
	orElse(&spec.Type, "ClusterIP")
	if orElse(&spec.SessionAffinity, "None"); spec.SessionAffinity == "ClientIP" {
		config := ifNil(&spec.SessionAffinityConfig, corev1.SessionAffinityConfig{})
		ifNil(&ifNil(&config.ClientIP, corev1.ClientIPConfig{}).TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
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

func defaultBinding(ref *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	orElse(&ref.APIGroup, rbacv1.GroupName)
	for i := range subjects {
		if subjects[i].Kind == "User" || subjects[i].Kind == "Group" {
			orElse(&subjects[i].APIGroup, rbacv1.GroupName)
		}
	}
}
