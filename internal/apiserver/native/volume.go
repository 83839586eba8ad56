package native

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"flate/internal/facts"
)

// A volumeSet holds the volumes that containers can mount, and whether each is a claim.
type volumeSet map[string]bool

// podVolumes checks the volumes of a pod. A claim template takes the place of a
// volume of its name, which is then not looked at.
func podVolumes(s site, volumes []corev1.Volume, claims []string) volumeSet {
	set, names := volumeSet{}, distinct{}
	for i := range volumes {
		s, v := s.index(i), &volumes[i]
		if slices.Contains(claims, v.Name) {
			continue
		}
		if v.Image != nil && !s.has(facts.ImageVolume) {
			set[v.Name] = false // it is dropped, with its mounts
			continue
		}
		s.at("name").must(v.Name, dnsLabel)
		names.add(s.at("name"), v.Name)
		volumeSource(s, &v.VolumeSource)
		if v.ISCSI != nil && v.ISCSI.InitiatorName != nil {
			s.at("name").is(v.Name+":"+v.ISCSI.TargetPortal, maxLength(64))
		}
		set[v.Name] = v.PersistentVolumeClaim != nil || v.Ephemeral != nil
	}
	for _, name := range claims {
		set[name] = true
	}
	return set
}

// setFields returns the names, as in YAML, of the fields that a pointer to a struct has set.
func setFields(pointer any) (names []string) {
	for f, value := range reflect.ValueOf(pointer).Elem().Fields() {
		empty := value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
		if !empty {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// oneSource checks a *corev1.VolumeSource or *corev1.PersistentVolumeSource as a whole.
func oneSource(s site, source any) {
	names := setFields(source)
	s.requireIf(len(names) == 0, "must specify a volume type")
	s.forbidIf(len(names) > 1, "may not specify more than 1 volume type")
	if len(names) == 1 && (requiredOfDisk[names[0]] != nil || diskRules[names[0]] != nil) {
		disks(s, source)
	}
}

func volumeSource(s site, v *corev1.VolumeSource) {
	oneSource(s, v)
	if v.EmptyDir != nil && v.EmptyDir.SizeLimit != nil {
		s.at("emptyDir", "sizeLimit").notNegative(*v.EmptyDir.SizeLimit)
	}
	if v.EmptyDir != nil && s.has(facts.EmptyDirVolumeMode) {
		between(s.at("emptyDir", "mode"), v.EmptyDir.Mode, 0, 0o1777)
	}
	hostPath(s.at("hostPath"), v.HostPath)
	nfs(s.at("nfs"), v.NFS)
	if v.PersistentVolumeClaim != nil {
		s.at("persistentVolumeClaim", "claimName").must(v.PersistentVolumeClaim.ClaimName)
	}
	if v.Secret != nil {
		s.at("secret", "secretName").must(v.Secret.SecretName)
		fileMode(s.at("secret", "defaultMode"), v.Secret.DefaultMode)
		keyFiles(s.at("secret"), v.Secret.Items, nil)
	}
	if v.ConfigMap != nil {
		s.at("configMap", "name").must(v.ConfigMap.Name)
		fileMode(s.at("configMap", "defaultMode"), v.ConfigMap.DefaultMode)
		keyFiles(s.at("configMap"), v.ConfigMap.Items, nil)
	}
	if v.DownwardAPI != nil {
		fileMode(s.at("downwardAPI", "defaultMode"), v.DownwardAPI.DefaultMode)
		downwardFiles(s.at("downwardAPI"), v.DownwardAPI.Items, nil)
	}
	if v.Projected != nil {
		projected(s.at("projected"), v.Projected)
	}
	if v.CSI != nil {
		s.at("csi", "driver").must(v.CSI.Driver, csiDriverName)
		if v.CSI.NodePublishSecretRef != nil {
			s.at("csi", "nodePublishSecretRef", "name").must(v.CSI.NodePublishSecretRef.Name, dnsSubdomain)
		}
	}
	if v.Ephemeral != nil {
		s := s.at("ephemeral", "volumeClaimTemplate")
		if t := v.Ephemeral.VolumeClaimTemplate; t == nil {
			s.required("")
		} else {
			claimTemplateMetadata(s.at("metadata"), &t.ObjectMeta)
			claimSpec(s.at("spec"), &t.Spec)
		}
	}
	if v.Image != nil {
		mayEnum(s.at("image", "pullPolicy"), v.Image.PullPolicy, "Always", "IfNotPresent", "Never")
		s.at("image", "reference").requireIf(s.inPod && v.Image.Reference == "", "")
	}
}

func claimTemplateMetadata(s site, meta *metav1.ObjectMeta) {
	s.at("labels").labels(meta.Labels)
	s.add(apivalidation.ValidateAnnotations(meta.Annotations, s.at("annotations").path)...)
	for _, name := range setFields(meta) {
		s.at(name).forbidIf(name != "labels" && name != "annotations", "cannot be set")
	}
}

func csiDriverName(name string) []string {
	return append(maxLength(63)(name), anyCase(dnsSubdomain)(name)...)
}

func hostPath(s site, v *corev1.HostPathVolumeSource) {
	if v != nil {
		s.at("path").must(v.Path, noBacksteps)
		mayEnum(s.at("type"), ptr.Deref(v.Type, ""), "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate",
			"File", "FileOrCreate", "Socket")
	}
}

func nfs(s site, v *corev1.NFSVolumeSource) {
	if v != nil {
		s.at("server").must(v.Server)
		s.at("path").must(v.Path, absolutePath)
	}
}

func fileMode(s site, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		s.invalid(*mode, "must be a number between 0 and 0777 (octal), both inclusive")
	}
}

// filePath checks the name of a file in a volume. Where paths is not nil, names must differ.
func filePath(s site, path string, paths distinct) {
	s.must(path, descendingPath)
	s.invalidIf(strings.HasPrefix(path, "..") && !strings.HasPrefix(path, "../"), path, "must not start with '..'")
	if paths != nil {
		paths.add(s, path)
	}
}

func keyFiles(s site, items []corev1.KeyToPath, paths distinct) {
	for i, item := range items {
		s := s.at("items").index(i)
		s.at("key").must(item.Key)
		filePath(s.at("path"), item.Path, paths)
		fileMode(s.at("mode"), item.Mode)
	}
}

func downwardFiles(s site, items []corev1.DownwardAPIVolumeFile, paths distinct) {
	for i, item := range items {
		s := s.at("items").index(i)
		filePath(s.at("path"), item.Path, paths)
		fileMode(s.at("mode"), item.Mode)
		s.exactlyOne("`fieldRef` or `resourceFieldRef`", item.FieldRef != nil, item.ResourceFieldRef != nil)
		fieldRef(s.at("fieldRef"), item.FieldRef, "metadata.annotations", "metadata.labels", "metadata.name",
			"metadata.namespace", "metadata.uid")
		resourceFieldRef(s.at("resourceFieldRef"), item.ResourceFieldRef)
		if item.ResourceFieldRef != nil {
			s.at("resourceFieldRef", "containerName").must(item.ResourceFieldRef.ContainerName)
		}
	}
}

func projected(s site, v *corev1.ProjectedVolumeSource) {
	fileMode(s.at("defaultMode"), v.DefaultMode)
	paths := distinct{}
	for i, source := range v.Sources {
		s := s.at("sources").index(i)
		s.forbidIf(len(setFields(&source)) > 1, "may not specify more than 1 volume type per source")
		if p := source.Secret; p != nil {
			s.at("secret", "name").must(p.Name)
			keyFiles(s.at("secret"), p.Items, paths)
		}
		if p := source.ConfigMap; p != nil {
			s.at("configMap", "name").must(p.Name)
			keyFiles(s.at("configMap"), p.Items, paths)
		}
		if p := source.DownwardAPI; p != nil {
			downwardFiles(s.at("downwardAPI"), p.Items, paths)
		}
		if p := source.ServiceAccountToken; p != nil {
			between(s.at("serviceAccountToken", "expirationSeconds"), p.ExpirationSeconds, 600, 1<<32)
			filePath(s.at("serviceAccountToken", "path"), p.Path, nil)
		}
	}
}
