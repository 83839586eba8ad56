package native

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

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
	for _, c := range Containers(&p.Spec) {
		c.Resources.Requests = Underlay(c.Resources.Requests, c.Resources.Limits)
		for i := range c.Ports {
			if p.Spec.HostNetwork {
				orElse(&c.Ports[i].HostPort, c.Ports[i].ContainerPort)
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
	for _, c := range Containers(spec) {
		defaultContainer(c)
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
}

func defaultContainer(c *corev1.Container) {
	name, _, digested := strings.Cut(c.Image[strings.LastIndex(c.Image, "/")+1:], "@")
	_, tag, _ := strings.Cut(name, ":")
	if tag == "latest" || tag == "" && !digested {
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
			if p.GRPC != nil {
				ifNil(&p.GRPC.Service, "")
			}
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
	defaultAzureDisk(v.AzureDisk)
	if v.ISCSI != nil {
		orElse(&v.ISCSI.ISCSIInterface, "default")
	}
	if v.RBD != nil {
		defaultRBD(&v.RBD.RBDPool, &v.RBD.RadosUser, &v.RBD.Keyring)
	}
	if v.ScaleIO != nil {
		defaultScaleIO(&v.ScaleIO.StorageMode, &v.ScaleIO.FSType)
	}
	if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
		ifNil(&v.Ephemeral.VolumeClaimTemplate.Spec.VolumeMode, "Filesystem")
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
			if source.ServiceAccountToken != nil {
				ifNil(&source.ServiceAccountToken.ExpirationSeconds, 3600)
			}
		}
	}
}

func defaultPersistentVolume(spec *corev1.PersistentVolumeSpec) {
	orElse(&spec.PersistentVolumeReclaimPolicy, "Retain")
	ifNil(&spec.VolumeMode, "Filesystem")
	defaultAzureDisk(spec.AzureDisk)
	if spec.HostPath != nil {
		ifNil(&spec.HostPath.Type, "")
	}
	if spec.ISCSI != nil {
		orElse(&spec.ISCSI.ISCSIInterface, "default")
	}
	if spec.RBD != nil {
		defaultRBD(&spec.RBD.RBDPool, &spec.RBD.RadosUser, &spec.RBD.Keyring)
	}
	if spec.ScaleIO != nil {
		defaultScaleIO(&spec.ScaleIO.StorageMode, &spec.ScaleIO.FSType)
	}
}

func defaultRBD(pool, user, keyring *string) {
	orElse(pool, "rbd")
	orElse(user, "admin")
	orElse(keyring, "/etc/ceph/keyring")
}

func defaultScaleIO(mode, fileSystem *string) {
	orElse(mode, "ThinProvisioned")
	orElse(fileSystem, "xfs")
}

func defaultAzureDisk(disk *corev1.AzureDiskVolumeSource) {
	if disk != nil {
		ifNil(&disk.CachingMode, "ReadWrite")
		ifNil(&disk.Kind, "Shared")
		ifNil(&disk.FSType, "ext4")
		ifNil(&disk.ReadOnly, false)
	}
}
