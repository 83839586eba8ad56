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
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"flate/internal/diag"
	"flate/internal/facts"
)

// ValidateUpdate is [Validate] for an object that replaces old.
func ValidateUpdate(old, obj metav1.Object, server Server) []diag.Diagnostic {
	before := newSite(server)
	before.addresses = distinct{}
	validateKind(before, old)

	s := newSite(server)
	s.updating, s.addresses = true, before.addresses
	found := validate(s, obj)

	// A cluster state may name an object without describing it. There is then nothing to compare with.
	if slices.ContainsFunc(*before.errs, func(err *field.Error) bool { return err.Type == field.ErrorTypeRequired }) {
		return found
	}
	return append(found, immutable(old, obj, server)...)
}

// immutable returns the changes between two results of [Decode] that the server
// refuses in an update. Its messages quote no values.
func immutable(old, obj metav1.Object, server Server) []diag.Diagnostic {
	s := newSite(server)
	for _, compare := range updateRules {
		compare(s, old, obj)
	}
	return Refusals(*s.errs)
}

// updateRules has a row for each kind of which an update cannot change everything.
var updateRules = []func(s site, old, obj any){
	onUpdate(statefulSetUpdate),
	onUpdate(jobUpdate),
	onUpdate(podUpdate),
	onUpdate(serviceUpdate),
	onUpdate(claimUpdate),
	onUpdate(volumeUpdate),
	onUpdate(secretUpdate),
	onUpdate(configMapUpdate),
	onUpdate(func(s site, a, b *appsv1.Deployment) {
		s.at("spec", "selector").fixed(a.Spec.Selector, b.Spec.Selector)
	}),
	onUpdate(func(s site, a, b *appsv1.DaemonSet) {
		s.at("spec", "selector").fixed(a.Spec.Selector, b.Spec.Selector)
	}),
	onUpdate(func(s site, a, b *appsv1.ReplicaSet) {
		s.at("spec", "selector").fixed(a.Spec.Selector, b.Spec.Selector)
	}),
	onUpdate(func(s site, a, b *appsv1.ControllerRevision) { s.at("data").fixed(a.Data, b.Data) }),
	onUpdate(func(s site, a, b *rbacv1.RoleBinding) { s.at("roleRef").fixed(a.RoleRef, b.RoleRef) }),
	onUpdate(func(s site, a, b *rbacv1.ClusterRoleBinding) { s.at("roleRef").fixed(a.RoleRef, b.RoleRef) }),
	onUpdate(func(s site, a, b *nodev1.RuntimeClass) { s.at("handler").fixed(a.Handler, b.Handler) }),
	onUpdate(func(s site, a, b *discoveryv1.EndpointSlice) {
		s.at("addressType").fixed(a.AddressType, b.AddressType)
	}),
	onUpdate(func(s site, a, b *corev1.ResourceQuota) {
		s.at("spec", "scopes").fixed(asSet(a.Spec.Scopes), asSet(b.Spec.Scopes))
	}),
	onUpdate(func(s site, a, b *corev1.Node) {
		if len(a.Spec.PodCIDRs) > 0 {
			s.at("spec", "podCIDRs").fixed(a.Spec.PodCIDRs, b.Spec.PodCIDRs)
		}
		if a.Spec.ProviderID != "" {
			s.at("spec", "providerID").fixed(a.Spec.ProviderID, b.Spec.ProviderID)
		}
	}),
	onUpdate(func(s site, a, b *networkingv1.IngressClass) {
		s.at("spec", "controller").fixed(a.Spec.Controller, b.Spec.Controller)
	}),
	onUpdate(func(s site, a, b *networkingv1.IPAddress) {
		s.at("spec", "parentRef").fixed(a.Spec.ParentRef, b.Spec.ParentRef)
	}),
	onUpdate(func(s site, a, b *networkingv1.ServiceCIDR) {
		// A range of the other family may be added.
		s.at("spec", "cidrs").fixed(a.Spec.CIDRs, b.Spec.CIDRs[:min(len(a.Spec.CIDRs), len(b.Spec.CIDRs))])
	}),
	onUpdate(func(s site, a, b *schedulingv1.PriorityClass) {
		s.at("value").fixed(a.Value, b.Value)
		s.at("preemptionPolicy").fixed(a.PreemptionPolicy, b.PreemptionPolicy)
	}),
	onUpdate(func(s site, a, b *storagev1.CSIDriver) {
		s.at("spec", "attachRequired").fixed(a.Spec.AttachRequired, b.Spec.AttachRequired)
		s.at("spec", "volumeLifecycleModes").fixed(a.Spec.VolumeLifecycleModes, b.Spec.VolumeLifecycleModes)
	}),
	onUpdate(func(s site, a, b *storagev1.StorageClass) {
		s.at("provisioner").fixed(a.Provisioner, b.Provisioner)
		s.at("parameters").fixed(a.Parameters, b.Parameters)
		s.at("reclaimPolicy").fixed(a.ReclaimPolicy, b.ReclaimPolicy)
		s.at("volumeBindingMode").fixed(a.VolumeBindingMode, b.VolumeBindingMode)
	}),
	onUpdate(func(s site, a, b *storagev1.VolumeAttributesClass) {
		s.at("driverName").fixed(a.DriverName, b.DriverName)
		s.at("parameters").fixed(a.Parameters, b.Parameters)
	}),
	onUpdate(func(s site, a, b *storagev1.CSIStorageCapacity) {
		s.at("nodeTopology").fixed(a.NodeTopology, b.NodeTopology)
		s.at("storageClassName").fixed(a.StorageClassName, b.StorageClassName)
	}),
	onUpdate(func(s site, a, b *storagev1.VolumeAttachment) { s.at("spec").fixed(a.Spec, b.Spec) }),
	onUpdate(func(s site, a, b *resourcev1.ResourceClaim) { s.at("spec").fixed(a.Spec, b.Spec) }),
	onUpdate(func(s site, a, b *resourcev1.ResourceClaimTemplate) { s.at("spec").fixed(a.Spec, b.Spec) }),
	onUpdate(func(s site, a, b *resourcev1.ResourceSlice) {
		s.at("spec", "driver").fixed(a.Spec.Driver, b.Spec.Driver)
		s.at("spec", "nodeName").fixed(a.Spec.NodeName, b.Spec.NodeName)
		s.at("spec", "pool", "name").fixed(a.Spec.Pool.Name, b.Spec.Pool.Name)
	}),
}

// onUpdate returns a rule that calls compare if both objects are of its type.
func onUpdate[T any](compare func(s site, old, obj *T)) func(site, any, any) {
	return func(s site, old, obj any) {
		a, isA := old.(*T)
		b, isB := obj.(*T)
		if isA && isB {
			compare(s, a, b)
		}
	}
}

func asSet[T ~string](items []T) []T { return slices.Compact(slices.Sorted(slices.Values(items))) }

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

func statefulSetUpdate(s site, a, b *appsv1.StatefulSet) {
	s = s.at("spec")
	s.at("selector").fixed(a.Spec.Selector, b.Spec.Selector)
	s.at("serviceName").fixed(a.Spec.ServiceName, b.Spec.ServiceName)
	s.at("podManagementPolicy").fixed(a.Spec.PodManagementPolicy, b.Spec.PodManagementPolicy)
	s.at("volumeClaimTemplates").fixed(a.Spec.VolumeClaimTemplates, b.Spec.VolumeClaimTemplates)
}

func jobUpdate(s site, a, b *batchv1.Job) {
	s = s.at("spec")
	before, after := &a.Spec.Template, b.Spec.Template.DeepCopy()
	if ptr.Deref(a.Spec.Suspend, false) {
		// A Job that has never run can still be told where to run.
		after.Labels, after.Annotations = before.Labels, before.Annotations
		after.Spec.NodeSelector, after.Spec.Tolerations = before.Spec.NodeSelector, before.Spec.Tolerations
		after.Spec.SchedulingGates = before.Spec.SchedulingGates
		before = before.DeepCopy()
		dropNodeAffinity(&before.Spec)
		dropNodeAffinity(&after.Spec)
		if s.has(facts.MutablePodResourcesForSuspendedJobs) {
			dropResources(&before.Spec)
			dropResources(&after.Spec)
		}
	}
	s.at("template").fixed(before, after)
	elastic := *b.Spec.CompletionMode == "Indexed" && ptr.Equal(b.Spec.Completions, b.Spec.Parallelism)
	if !elastic {
		s.at("completions").fixed(a.Spec.Completions, b.Spec.Completions)
	}
	s.at("completionMode").fixed(a.Spec.CompletionMode, b.Spec.CompletionMode)
	s.at("podFailurePolicy").fixed(a.Spec.PodFailurePolicy, b.Spec.PodFailurePolicy)
	s.at("backoffLimitPerIndex").fixed(a.Spec.BackoffLimitPerIndex, b.Spec.BackoffLimitPerIndex)
	s.at("successPolicy").fixed(a.Spec.SuccessPolicy, b.Spec.SuccessPolicy)
	s.at("manualSelector").forbidIf(*a.Spec.ManualSelector && !*b.Spec.ManualSelector, "the selector is not generated")
	s.at("managedBy").fixed(a.Spec.ManagedBy, b.Spec.ManagedBy)
	s.at("selector").fixed(a.Spec.Selector, b.Spec.Selector)
}

func dropNodeAffinity(spec *corev1.PodSpec) {
	ifNil(&spec.Affinity, corev1.Affinity{}).NodeAffinity = nil
}

func dropResources(spec *corev1.PodSpec) {
	for _, c := range Containers(spec) {
		c.Resources = corev1.ResourceRequirements{}
	}
}

func podUpdate(s site, a, b *corev1.Pod) {
	s = s.at("spec")
	for _, old := range a.Spec.Tolerations {
		kept := slices.ContainsFunc(b.Spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&old) })
		s.at("tolerations").forbidIf(!kept, "existing tolerations cannot be changed")
	}
	for _, gate := range b.Spec.SchedulingGates {
		s.at("schedulingGates").forbidIf(!slices.Contains(a.Spec.SchedulingGates, gate), "only deletion is allowed")
	}
	if before, after := a.Spec.ActiveDeadlineSeconds, b.Spec.ActiveDeadlineSeconds; before != nil {
		s.at("activeDeadlineSeconds").forbidIf(after == nil || *after > *before, "may only be lowered")
	}
	for key, value := range a.Spec.NodeSelector {
		s.at("nodeSelector").key(key).fixed(value, b.Spec.NodeSelector[key])
	}
	gated := len(a.Spec.SchedulingGates) > 0
	rest := func(p *corev1.Pod) *corev1.PodSpec {
		spec := p.Spec.DeepCopy()
		spec.Tolerations, spec.ActiveDeadlineSeconds, spec.SchedulingGates = nil, nil, nil
		spec.Priority, spec.PreemptionPolicy = nil, nil // the server has set them from the class
		if gated {
			spec.NodeSelector = nil
			dropNodeAffinity(spec)
		}
		for _, c := range Containers(spec) {
			c.Image = ""
		}
		return spec
	}
	s.forbidIf(!equality.Semantic.DeepEqual(rest(a), rest(b)), "pod updates may change only images and add tolerations")
}

func serviceUpdate(s site, a, b *corev1.Service) {
	s = s.at("spec")
	if a.Spec.Type != "ExternalName" && b.Spec.Type != "ExternalName" {
		// An address that the manifest left out has been assigned.
		if b.Spec.ClusterIP == "None" {
			s.at("clusterIP").fixed(a.Spec.ClusterIP, b.Spec.ClusterIP)
		}
		fixedOnceSet(s.at("clusterIP"), a.Spec.ClusterIP, b.Spec.ClusterIP)
		if len(a.Spec.IPFamilies) > 0 && len(b.Spec.IPFamilies) > 0 && b.Spec.ClusterIP != "None" {
			s.at("ipFamilies").index(0).fixed(a.Spec.IPFamilies[0], b.Spec.IPFamilies[0])
		}
	}
	if a.Spec.Type == "LoadBalancer" && b.Spec.Type == "LoadBalancer" {
		s.at("loadBalancerClass").fixed(a.Spec.LoadBalancerClass, b.Spec.LoadBalancerClass)
	}
	fixedOnceSet(s.at("healthCheckNodePort"), a.Spec.HealthCheckNodePort, b.Spec.HealthCheckNodePort)
}

// claimUpdate takes the claim to be bound.
func claimUpdate(s site, a, b *corev1.PersistentVolumeClaim) {
	s = s.at("spec")
	s.at("accessModes").fixed(a.Spec.AccessModes, b.Spec.AccessModes)
	s.at("volumeMode").fixed(a.Spec.VolumeMode, b.Spec.VolumeMode)
	s.at("selector").fixed(a.Spec.Selector, b.Spec.Selector)
	// This stands for dataSourceRef too, but for one into another namespace, which is behind a gate.
	s.at("dataSource").fixed(a.Spec.DataSource, b.Spec.DataSource)
	s.at("resources").fixed(lessSize(a.Spec.Resources), lessSize(b.Spec.Resources))
	if a.Spec.StorageClassName != nil {
		s.at("storageClassName").fixed(a.Spec.StorageClassName, b.Spec.StorageClassName)
	}
	if a.Spec.VolumeName != "" {
		s.at("volumeName").fixed(a.Spec.VolumeName, b.Spec.VolumeName)
	}
	shrinks := b.Spec.Resources.Requests.Storage().Cmp(*a.Spec.Resources.Requests.Storage()) < 0
	s.at("resources", "requests", "storage").forbidIf(shrinks, "field can not be less than previous value")
}

func lessSize(resources corev1.VolumeResourceRequirements) *corev1.VolumeResourceRequirements {
	rest := resources.DeepCopy()
	delete(rest.Requests, corev1.ResourceStorage)
	return rest
}

func volumeUpdate(s site, a, b *corev1.PersistentVolume) {
	s = s.at("spec")
	before, after := a.Spec.PersistentVolumeSource, b.Spec.PersistentVolumeSource.DeepCopy()
	if before.CSI != nil && after.CSI != nil && before.CSI.ControllerExpandSecretRef == nil {
		after.CSI.ControllerExpandSecretRef = nil // it may be added
	}
	s.forbidIf(!equality.Semantic.DeepEqual(before, *after), "the source of a volume is immutable")
	s.at("volumeMode").fixed(a.Spec.VolumeMode, b.Spec.VolumeMode)
	losesClass := a.Spec.VolumeAttributesClassName != nil && b.Spec.VolumeAttributesClassName == nil
	s.at("volumeAttributesClassName").forbidIf(losesClass && s.has(facts.VolumeAttributesClass), "cannot be unset")
	if a.Spec.NodeAffinity != nil && !s.has(facts.MutablePVNodeAffinity) {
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
