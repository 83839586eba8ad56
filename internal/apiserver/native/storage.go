package native

import (
	"path"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"flate/internal/facts"
)

func claim(s site, c *corev1.PersistentVolumeClaim) { claimSpec(s.at("spec"), &c.Spec) }

func accessModes(s site, modes []corev1.PersistentVolumeAccessMode) {
	s.requireIf(len(modes) == 0, "at least 1 access mode is required")
	for _, mode := range modes {
		enum(s, mode, "ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod")
	}
	other := func(mode corev1.PersistentVolumeAccessMode) bool { return mode != "ReadWriteOncePod" }
	s.forbidIf(slices.Contains(modes, "ReadWriteOncePod") && slices.ContainsFunc(modes, other),
		"may not use ReadWriteOncePod with other access modes")
}

func storageSize(s site, list corev1.ResourceList) {
	size, ok := list[corev1.ResourceStorage]
	s.key("storage").requireIf(!ok, "")
	s.key("storage").invalidIf(ok && size.Sign() <= 0, size.String(), "must be greater than zero")
}

func claimSpec(s site, spec *corev1.PersistentVolumeClaimSpec) {
	accessModes(s.at("accessModes"), spec.AccessModes)
	s.at("selector").selector(spec.Selector)
	storageSize(s.at("resources", "requests"), spec.Resources.Requests)
	s.at("storageClassName").may(ptr.Deref(spec.StorageClassName, ""), dnsSubdomain)
	enumIfSet(s.at("volumeMode"), spec.VolumeMode, "Block", "Filesystem")
	attributesClass(s, spec.VolumeAttributesClassName)
	ref, source := spec.DataSourceRef, spec.DataSource
	if ref != nil && ptr.Deref(ref.Namespace, "") == "" {
		s.at("dataSourceRef", "name").must(ref.Name)
		s.at("dataSourceRef", "kind").must(ref.Kind)
		s.at("dataSourceRef", "apiGroup").may(ptr.Deref(ref.APIGroup, ""), dnsSubdomain)
		s.at("dataSourceRef").invalidIf(ptr.Deref(ref.APIGroup, "") == "" && ref.Kind != "PersistentVolumeClaim", ref.Kind,
			"must be 'PersistentVolumeClaim' when referencing the default apiGroup")
		s.at("dataSource").forbidIf(source != nil && (source.Kind != ref.Kind || source.Name != ref.Name),
			"must match dataSourceRef")
	}
	if source != nil && canBeDataSource(source) {
		s.at("dataSource", "name").must(source.Name)
	}
}

// attributesClass checks a field that is dropped before 1.34.
func attributesClass(s site, name *string) {
	if s.has(facts.VolumeAttributesClass) {
		s.at("volumeAttributesClassName").may(ptr.Deref(name, ""), dnsSubdomain)
	}
}

func persistentVolume(s site, v *corev1.PersistentVolume) {
	s, spec := s.at("spec"), &v.Spec
	accessModes(s.at("accessModes"), spec.AccessModes)
	storageSize(s.at("capacity"), spec.Capacity)
	s.at("capacity").forbidIf(len(spec.Capacity) > 1, "may hold only storage")
	enum(s.at("persistentVolumeReclaimPolicy"), spec.PersistentVolumeReclaimPolicy, "Delete", "Recycle", "Retain")
	s.at("storageClassName").may(spec.StorageClassName, dnsSubdomain)
	enumIfSet(s.at("volumeMode"), spec.VolumeMode, "Block", "Filesystem")
	attributesClass(s, spec.VolumeAttributesClassName)
	if class := spec.VolumeAttributesClassName; class != nil && s.has(facts.VolumeAttributesClass) {
		s.at("volumeAttributesClassName").must(*class)
		s.at("csi").requireIf(spec.CSI == nil, "has to be specified when using volumeAttributesClassName")
	}
	oneSource(s, &spec.PersistentVolumeSource)
	recyclesRoot := spec.PersistentVolumeReclaimPolicy == "Recycle" && spec.HostPath != nil &&
		path.Clean(spec.HostPath.Path) == "/"
	s.at("persistentVolumeReclaimPolicy").forbidIf(recyclesRoot, "may not be 'recycle' for a hostPath mount of '/'")
	hostPath(s.at("hostPath"), spec.HostPath)
	nfs(s.at("nfs"), spec.NFS)
	if spec.Local != nil {
		s.at("local", "path").must(spec.Local.Path, noBacksteps)
		s.at("nodeAffinity").requireIf(spec.NodeAffinity == nil, "Local volume requires node affinity")
	}
	if spec.NodeAffinity != nil {
		s.at("nodeAffinity", "required").requireIf(spec.NodeAffinity.Required == nil,
			"must specify required node constraints")
		nodeSelector(s.at("nodeAffinity", "required"), spec.NodeAffinity.Required)
	}
	if csi := spec.CSI; csi != nil {
		s.at("csi", "driver").must(csi.Driver, csiDriverName)
		s.at("csi", "volumeHandle").must(csi.VolumeHandle)
		secret := func(name string, ref *corev1.SecretReference) {
			if ref != nil {
				s.at("csi", name, "name").must(ref.Name, dnsSubdomain)
				s.at("csi", name, "namespace").must(ref.Namespace, dnsLabel)
			}
		}
		secret("controllerPublishSecretRef", csi.ControllerPublishSecretRef)
		secret("controllerExpandSecretRef", csi.ControllerExpandSecretRef)
		secret("nodePublishSecretRef", csi.NodePublishSecretRef)
		secret("nodeExpandSecretRef", csi.NodeExpandSecretRef)
	}
}

func storageClass(s site, c *storagev1.StorageClass) {
	s.at("provisioner").must(c.Provisioner, anyCase(qualifiedName))
	mayEnum(s.at("reclaimPolicy"), ptr.Deref(c.ReclaimPolicy, ""), "Delete", "Retain")
	enumIfSet(s.at("volumeBindingMode"), c.VolumeBindingMode, "Immediate", "WaitForFirstConsumer")
	_, unnamed := c.Parameters[""]
	s.at("parameters").invalidIf(unnamed, "", "field can not be empty.")
	for i, term := range c.AllowedTopologies {
		s, keys := s.at("allowedTopologies").index(i).at("matchLabelExpressions"), distinct{}
		s.requireIf(len(term.MatchLabelExpressions) == 0, "")
		s.forbidIf(slices.ContainsFunc(c.AllowedTopologies[:i], func(earlier corev1.TopologySelectorTerm) bool {
			return reflect.DeepEqual(earlier, term)
		}), "repeats an earlier term")
		for j, r := range term.MatchLabelExpressions {
			s, values := s.index(j), distinct{}
			s.at("key").is(r.Key, qualifiedName)
			keys.add(s.at("key"), r.Key)
			s.at("values").requireIf(len(r.Values) == 0, "")
			for k, value := range r.Values {
				values.add(s.at("values").index(k), value)
			}
		}
	}
}

func csiDriver(s site, d *storagev1.CSIDriver) {
	s = s.at("spec")
	enumIfSet(s.at("fsGroupPolicy"), d.Spec.FSGroupPolicy, "File", "None", "ReadWriteOnceWithFSType")
	for _, mode := range d.Spec.VolumeLifecycleModes {
		enum(s.at("volumeLifecycleModes"), mode, "Persistent", "Ephemeral")
	}
	if s.has(facts.MutableCSINodeAllocatableCount) {
		atLeast(s.at("nodeAllocatableUpdatePeriodSeconds"), d.Spec.NodeAllocatableUpdatePeriodSeconds, 10)
	}
	audiences := distinct{}
	for i, request := range d.Spec.TokenRequests {
		audiences.add(s.at("tokenRequests").index(i).at("audience"), request.Audience)
		between(s.at("tokenRequests").index(i).at("expirationSeconds"), request.ExpirationSeconds, 600, 1<<32)
	}
}

func volumeAttributesClass(s site, c *storagev1.VolumeAttributesClass) {
	s.at("driverName").must(c.DriverName, anyCase(qualifiedName))
	s.at("parameters").requireIf(len(c.Parameters) == 0, "must contain at least one key/value pair")
	_, unnamed := c.Parameters[""]
	s.at("parameters").invalidIf(unnamed, "", "field can not be empty.")
}
