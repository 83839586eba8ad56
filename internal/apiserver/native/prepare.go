package native

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// PrepareCreate makes the changes that the server makes to a new object. A claim
// or an Ingress that names no class gets defaultClass, unless that is empty.
func PrepareCreate(obj metav1.Object, defaultClass string) {
	switch o := obj.(type) {
	case *corev1.Namespace:
		o.Spec.Finalizers = with(o.Spec.Finalizers, corev1.FinalizerKubernetes)
	case *corev1.PersistentVolume:
		o.Finalizers = with(o.Finalizers, "kubernetes.io/pv-protection")
	case *storagev1.VolumeAttributesClass:
		o.Finalizers = with(o.Finalizers, "kubernetes.io/vac-protection")
	case *corev1.PersistentVolumeClaim:
		o.Finalizers = with(o.Finalizers, "kubernetes.io/pvc-protection")
		matchDataSources(&o.Spec)
		if defaultClass != "" && !metav1.HasAnnotation(o.ObjectMeta, corev1.BetaStorageClassAnnotation) {
			ifNil(&o.Spec.StorageClassName, defaultClass)
		}
	case *networkingv1.Ingress:
		if defaultClass != "" && !metav1.HasAnnotation(o.ObjectMeta, ingressClassAnnotation) {
			ifNil(&o.Spec.IngressClassName, defaultClass)
		}
	}
}

// PrepareUpdate makes the changes that the server makes to an object that replaces old, which may be nil.
func PrepareUpdate(old, obj metav1.Object) {
	switch o := obj.(type) {
	case *corev1.Namespace:
		if before, ok := old.(*corev1.Namespace); ok {
			o.Spec.Finalizers = before.Spec.Finalizers
		}
	case *corev1.PersistentVolumeClaim:
		matchDataSources(&o.Spec)
	case *corev1.Service:
		if before, ok := old.(*corev1.Service); ok {
			prepareService(&before.Spec, &o.Spec)
		}
	}
}

func with[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// matchDataSources fills in the one of a claim's two ways to name its source that it leaves out.
func matchDataSources(spec *corev1.PersistentVolumeClaimSpec) {
	if ref := spec.DataSourceRef; ref != nil && ptr.Deref(ref.Namespace, "") == "" {
		ifNil(&spec.DataSource, corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name})
	}
	if source := spec.DataSource; source != nil && spec.DataSourceRef == nil {
		if canBeDataSource(source) {
			spec.DataSourceRef = &corev1.TypedObjectReference{
				APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name,
			}
		} else {
			spec.DataSource = nil
		}
	}
}

// canBeDataSource reports whether the server keeps a dataSource that has no dataSourceRef beside it.
func canBeDataSource(source *corev1.TypedLocalObjectReference) bool {
	group := ptr.Deref(source.APIGroup, "")
	return source.Kind == "PersistentVolumeClaim" && group == "" ||
		source.Kind == "VolumeSnapshot" && group == "snapshot.storage.k8s.io"
}

// prepareService keeps what was allocated, and drops what a new type has no use for unless the update changes it.
func prepareService(before, after *corev1.ServiceSpec) {
	switch {
	case before.Type == "ExternalName":
	case after.Type == "ExternalName":
		dropUnchanged(before.ClusterIP, &after.ClusterIP)
		dropUnchanged(before.ClusterIPs, &after.ClusterIPs)
		dropUnchanged(before.IPFamilies, &after.IPFamilies)
		dropUnchanged(before.IPFamilyPolicy, &after.IPFamilyPolicy)
		after.InternalTrafficPolicy = nil
	default:
		orElse(&after.ClusterIP, before.ClusterIP)
	}
	if onNodes(before) && !onNodes(after) {
		for i := range after.Ports {
			port := &after.Ports[i]
			if slices.ContainsFunc(before.Ports, func(p corev1.ServicePort) bool { return p.NodePort == port.NodePort }) {
				port.NodePort = 0
			}
		}
	}
	if before.Type == "LoadBalancer" && after.Type != "LoadBalancer" {
		dropUnchanged(before.AllocateLoadBalancerNodePorts, &after.AllocateLoadBalancerNodePorts)
		dropUnchanged(before.LoadBalancerClass, &after.LoadBalancerClass)
	}
	if checksHealth(before) && !checksHealth(after) {
		dropUnchanged(before.HealthCheckNodePort, &after.HealthCheckNodePort)
	}
	if external(before) && !external(after) {
		dropUnchanged(before.ExternalTrafficPolicy, &after.ExternalTrafficPolicy)
	}
}

func dropUnchanged[T any](before T, after *T) {
	if equality.Semantic.DeepEqual(before, *after) {
		var unset T
		*after = unset
	}
}
