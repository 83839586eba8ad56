package native

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"flate/internal/diag"
)

// Immutable returns the changes between two results of [Decode] that the server
// refuses in an update. Its messages quote no values.
func Immutable(before, after metav1.Object) []diag.Diagnostic {
	s := site{errs: &field.ErrorList{}}
	_ = update(s, before, after, deploymentUpdate) || update(s, before, after, statefulSetUpdate) ||
		update(s, before, after, jobUpdate) || update(s, before, after, podUpdate) || update(s, before, after, serviceUpdate) ||
		update(s, before, after, claimUpdate) || update(s, before, after, volumeUpdate) ||
		update(s, before, after, secretUpdate) || update(s, before, after, configMapUpdate) || update(s, before, after, definitionUpdate) ||
		update(s, before, after, func(s site, a, b *appsv1.DaemonSet) { s.at("spec", "selector").fixed(a.Spec.Selector, b.Spec.Selector) }) ||
		update(s, before, after, func(s site, a, b *appsv1.ReplicaSet) {
			s.at("spec", "selector").fixed(a.Spec.Selector, b.Spec.Selector)
		}) ||
		update(s, before, after, func(s site, a, b *rbacv1.RoleBinding) { s.at("roleRef").fixed(a.RoleRef, b.RoleRef) }) ||
		update(s, before, after, func(s site, a, b *rbacv1.ClusterRoleBinding) { s.at("roleRef").fixed(a.RoleRef, b.RoleRef) }) ||
		update(s, before, after, func(s site, a, b *nodev1.RuntimeClass) { s.at("handler").fixed(a.Handler, b.Handler) }) ||
		update(s, before, after, func(s site, a, b *discoveryv1.EndpointSlice) { s.at("addressType").fixed(a.AddressType, b.AddressType) }) ||
		update(s, before, after, func(s site, a, b *corev1.ResourceQuota) {
			s.at("spec", "scopes").fixed(slices.Sorted(slices.Values(a.Spec.Scopes)), slices.Sorted(slices.Values(b.Spec.Scopes)))
		}) ||
		update(s, before, after, func(s site, a, b *networkingv1.IngressClass) {
			s.at("spec", "controller").fixed(a.Spec.Controller, b.Spec.Controller)
		}) ||
		update(s, before, after, func(s site, a, b *schedulingv1.PriorityClass) {
			s.at("value").fixed(a.Value, b.Value)
			s.at("preemptionPolicy").fixed(a.PreemptionPolicy, b.PreemptionPolicy)
		}) ||
		update(s, before, after, func(s site, a, b *storagev1.CSIDriver) {
			s.at("spec", "attachRequired").fixed(a.Spec.AttachRequired, b.Spec.AttachRequired)
			s.at("spec", "volumeLifecycleModes").fixed(a.Spec.VolumeLifecycleModes, b.Spec.VolumeLifecycleModes)
		}) ||
		update(s, before, after, func(s site, a, b *storagev1.StorageClass) {
			s.at("provisioner").fixed(a.Provisioner, b.Provisioner)
			s.at("parameters").fixed(a.Parameters, b.Parameters)
			s.at("reclaimPolicy").fixed(a.ReclaimPolicy, b.ReclaimPolicy)
			s.at("volumeBindingMode").fixed(a.VolumeBindingMode, b.VolumeBindingMode)
		})
	return Refusals(*s.errs)
}

// update calls compare if both objects are of its type.
func update[T any](s site, before, after any, compare func(site, *T, *T)) bool {
	a, isA := before.(*T)
	b, isB := after.(*T)
	if isA && isB {
		compare(s, a, b)
	}
	return isA && isB
}

func (s site) fixed(before, after any) {
	s.forbidIf(!equality.Semantic.DeepEqual(before, after), "field is immutable")
}

// fixedOnceSet is for a field that the cluster fills in where the manifest leaves it out.
func fixedOnceSet[T comparable](s site, before, after T) {
	var unset T
	if before != unset && after != unset {
		s.fixed(before, after)
	}
}

func deploymentUpdate(s site, a, b *appsv1.Deployment) {
	s.at("spec", "selector").fixed(a.Spec.Selector, b.Spec.Selector)
}

func statefulSetUpdate(s site, a, b *appsv1.StatefulSet) {
	s = s.at("spec")
	s.at("selector").fixed(a.Spec.Selector, b.Spec.Selector)
	s.at("serviceName").fixed(a.Spec.ServiceName, b.Spec.ServiceName)
	s.at("podManagementPolicy").fixed(a.Spec.PodManagementPolicy, b.Spec.PodManagementPolicy)
	s.at("volumeClaimTemplates").fixed(a.Spec.VolumeClaimTemplates, b.Spec.VolumeClaimTemplates)
}

func jobUpdate(s site, a, b *batchv1.Job) {
	s = s.at("spec")
	before, after := a.Spec.Template, b.Spec.Template
	if ptr.Deref(a.Spec.Suspend, false) {
		// A Job that has never run can still be told where to.
		after.ObjectMeta, after.Spec.Affinity, after.Spec.NodeSelector = before.ObjectMeta, before.Spec.Affinity, before.Spec.NodeSelector
		after.Spec.Tolerations, after.Spec.SchedulingGates = before.Spec.Tolerations, before.Spec.SchedulingGates
	}
	s.at("template").fixed(before, after)
	if elastic := *b.Spec.CompletionMode == "Indexed" && ptr.Equal(b.Spec.Completions, b.Spec.Parallelism); !elastic {
		s.at("completions").fixed(a.Spec.Completions, b.Spec.Completions)
	}
	s.at("completionMode").fixed(a.Spec.CompletionMode, b.Spec.CompletionMode)
	s.at("podFailurePolicy").fixed(a.Spec.PodFailurePolicy, b.Spec.PodFailurePolicy)
	s.at("selector").fixed(a.Spec.Selector, b.Spec.Selector)
}

func podUpdate(s site, a, b *corev1.Pod) {
	for _, toleration := range a.Spec.Tolerations {
		kept := slices.ContainsFunc(b.Spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) })
		s.at("spec", "tolerations").forbidIf(!kept, "existing tolerations cannot be changed")
	}
	rest := func(p *corev1.Pod) *corev1.PodSpec {
		spec := p.Spec.DeepCopy()
		spec.Tolerations, spec.ActiveDeadlineSeconds, spec.SchedulingGates = nil, nil, nil
		for _, containers := range containerLists(spec) {
			for i := range containers {
				containers[i].Image = ""
			}
		}
		return spec
	}
	s.at("spec").forbidIf(!equality.Semantic.DeepEqual(rest(a), rest(b)), "pod updates may change only images and add tolerations")
}

func serviceUpdate(s site, a, b *corev1.Service) {
	s = s.at("spec")
	// An address that the manifest left out has been assigned.
	if a.Spec.Type != "ExternalName" && b.Spec.Type != "ExternalName" {
		if b.Spec.ClusterIP == "None" {
			s.at("clusterIP").fixed(a.Spec.ClusterIP, b.Spec.ClusterIP)
		}
		fixedOnceSet(s.at("clusterIP"), a.Spec.ClusterIP, b.Spec.ClusterIP)
	}
	s.at("type").forbidIf(a.Spec.ClusterIP == "None" && (b.Spec.Type == "LoadBalancer" || b.Spec.Type == "NodePort"),
		"a headless Service cannot get an address")
	if a.Spec.Type == "LoadBalancer" && b.Spec.Type == "LoadBalancer" {
		s.at("loadBalancerClass").fixed(a.Spec.LoadBalancerClass, b.Spec.LoadBalancerClass)
	}
	fixedOnceSet(s.at("healthCheckNodePort"), a.Spec.HealthCheckNodePort, b.Spec.HealthCheckNodePort)
}

func claimUpdate(s site, a, b *corev1.PersistentVolumeClaim) {
	s = s.at("spec")
	s.at("accessModes").fixed(a.Spec.AccessModes, b.Spec.AccessModes)
	s.at("volumeMode").fixed(a.Spec.VolumeMode, b.Spec.VolumeMode)
	s.at("selector").fixed(a.Spec.Selector, b.Spec.Selector)
	s.at("dataSourceRef").fixed(a.Spec.DataSourceRef, b.Spec.DataSourceRef)
	if a.Spec.StorageClassName != nil {
		s.at("storageClassName").fixed(a.Spec.StorageClassName, b.Spec.StorageClassName)
	}
	fixedOnceSet(s.at("volumeName"), a.Spec.VolumeName, b.Spec.VolumeName)
	s.at("resources", "requests", "storage").forbidIf(b.Spec.Resources.Requests.Storage().Cmp(*a.Spec.Resources.Requests.Storage()) < 0,
		"field can not be less than previous value")
}

func volumeUpdate(s site, a, b *corev1.PersistentVolume) {
	s = s.at("spec")
	s.forbidIf(!equality.Semantic.DeepEqual(a.Spec.PersistentVolumeSource, b.Spec.PersistentVolumeSource), "the source of a volume is immutable")
	s.at("volumeMode").fixed(a.Spec.VolumeMode, b.Spec.VolumeMode)
	if a.Spec.NodeAffinity != nil {
		s.at("nodeAffinity").fixed(a.Spec.NodeAffinity, b.Spec.NodeAffinity)
	}
}

func secretUpdate(s site, a, b *corev1.Secret) {
	s.at("type").fixed(a.Type, b.Type)
	if ptr.Deref(a.Immutable, false) {
		s.at("immutable").fixed(a.Immutable, b.Immutable)
		s.at("data").fixed(a.Data, b.Data)
	}
}

func configMapUpdate(s site, a, b *corev1.ConfigMap) {
	if ptr.Deref(a.Immutable, false) {
		s.at("immutable").fixed(a.Immutable, b.Immutable)
		s.at("data").fixed(a.Data, b.Data)
		s.at("binaryData").fixed(a.BinaryData, b.BinaryData)
	}
}

func definitionUpdate(s site, a, b *extensionsv1.CustomResourceDefinition) {
	s = s.at("spec")
	s.at("scope").fixed(a.Spec.Scope, b.Spec.Scope)
	s.at("names", "kind").fixed(a.Spec.Names.Kind, b.Spec.Names.Kind)
	for _, version := range a.Spec.Versions {
		kept := slices.ContainsFunc(b.Spec.Versions, func(v extensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version.Name })
		s.at("versions").forbidIf(version.Storage && !kept, version.Name+" has been the storage version, and must remain until its objects are migrated")
	}
}
