package native

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"flate/internal/manifest"
)

// requiredOfDisk names the fields that each kind of network disk must have, in a pod and in a PersistentVolume.
var requiredOfDisk = map[string][]string{
	"awsElasticBlockStore": {"volumeID"},
	"azureDisk":            {"diskName", "diskURI"},
	"azureFile":            {"secretName", "shareName"},
	"cephfs":               {"monitors"},
	"cinder":               {"volumeID"},
	"flexVolume":           {"driver"},
	"gcePersistentDisk":    {"pdName"},
	"gitRepo":              {"repository"},
	"glusterfs":            {"endpoints", "path"},
	"iscsi":                {"targetPortal", "iqn"},
	"photonPersistentDisk": {"pdID"},
	"portworxVolume":       {"volumeID"},
	"quobyte":              {"registry", "volume"},
	"rbd":                  {"monitors", "image"},
	"scaleIO":              {"gateway", "system", "volumeName"},
	"storageos":            {"volumeName"},
	"vsphereVolume":        {"volumePath"},
}

// A disk is the raw YAML of a volume's source. Pods and PersistentVolumes have other Go types for the same fields.
type disk struct {
	site
	fields map[string]any
	// persistent is set in a PersistentVolume, where a Secret has a namespace.
	persistent bool
}

func (d disk) text(path ...string) string { return manifest.Field[string](d.fields, path...) }

func (d disk) has(name string) bool {
	items, isList := d.fields[name].([]any)
	return d.fields[name] != nil && d.fields[name] != "" && (!isList || len(items) > 0)
}

func (d disk) byte(name string) {
	between(d.at(name), new(manifest.Field[int64](d.fields, name)), 0, 255)
}

// secretRef checks a reference that may be left out.
func (d disk) secretRef(needsNamespace bool) {
	if d.has("secretRef") {
		d.at("secretRef", "name").must(d.text("secretRef", "name"))
		d.at("secretRef", "namespace").requireIf(needsNamespace && d.text("secretRef", "namespace") == "", "")
	}
}

// diskRules holds what a kind of disk must meet besides.
var diskRules = map[string]func(disk){
	"awsElasticBlockStore": func(d disk) { d.byte("partition") },
	"gcePersistentDisk":    func(d disk) { d.byte("partition") },
	"azureDisk":            azureDisk,
	"fc":                   fibreChannel,
	"iscsi":                iscsi,
	"cinder":               func(d disk) { d.secretRef(d.persistent) },
	"gitRepo":              func(d disk) { d.at("directory").may(d.text("directory"), descendingPath) },
	"azureFile": func(d disk) {
		d.at("secretNamespace").requireIf(d.fields["secretNamespace"] == "", "")
	},
	"glusterfs": func(d disk) {
		if d.fields["endpointsNamespace"] != nil {
			d.at("endpointsNamespace").must(d.text("endpointsNamespace"), dnsLabel)
		}
	},
	"flocker": func(d disk) {
		d.exactlyOne("datasetName or datasetUUID", d.has("datasetName"), d.has("datasetUUID"))
		d.at("datasetName").forbidIf(strings.Contains(d.text("datasetName"), "/"), "must not contain '/'")
	},
	"flexVolume": func(d disk) {
		for _, key := range slices.Sorted(maps.Keys(manifest.Strings(d.fields, "options"))) {
			domain, _, _ := strings.Cut("."+strings.ToLower(key), "/")
			reserved := strings.HasSuffix(domain, ".kubernetes.io") || strings.HasSuffix(domain, ".k8s.io")
			d.at("options").key(key).invalidIf(reserved, key, "kubernetes.io and k8s.io namespaces are reserved")
		}
	},
	"quobyte": func(d disk) {
		d.at("tenant").is(d.text("tenant"), maxLength(64))
		for address := range strings.SplitSeq(d.text("registry"), ",") {
			d.at("registry").may(address, hostAndPort)
		}
	},
	"storageos": func(d disk) {
		d.at("volumeName").may(d.text("volumeName"), dnsLabel)
		d.at("volumeNamespace").may(d.text("volumeNamespace"), dnsLabel)
		d.secretRef(d.persistent)
	},
}

// disks checks the sources that are seldom used, of a *corev1.VolumeSource or *corev1.PersistentVolumeSource.
func disks(s site, source any) {
	_, persistent := source.(*corev1.PersistentVolumeSource)
	sources, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(source) // the API's own types always convert
	for name := range sources {
		d := disk{s.at(name), manifest.Field[map[string]any](sources, name), persistent}
		for _, required := range requiredOfDisk[name] {
			d.at(required).requireIf(!d.has(required), "")
		}
		if check := diskRules[name]; check != nil {
			check(d)
		}
	}
}

func azureDisk(d disk) {
	enum(d.at("cachingMode"), d.text("cachingMode"), "None", "ReadOnly", "ReadWrite")
	enum(d.at("kind"), d.text("kind"), "Dedicated", "Managed", "Shared")
	prefix := "https://"
	if d.text("kind") == "Managed" {
		prefix = "/subscriptions/"
	}
	d.at("diskURI").invalidIf(!strings.HasPrefix(d.text("diskURI"), prefix), d.text("diskURI"), "must start with "+prefix)
}

func fibreChannel(d disk) {
	d.exactlyOne("targetWWNs or wwids", d.has("targetWWNs"), d.has("wwids"))
	if d.has("targetWWNs") {
		d.at("lun").requireIf(!d.has("lun"), "lun is required if targetWWNs is specified")
		d.byte("lun")
	}
}

var iscsiName = regexp.MustCompile(
	`^(?:iqn.*iqn\.|iqn\.)\d{4}-\d{2}\.([[:alnum:]-.]+)(:[^,;*&$|\s]+)$|^eui.[[:alnum:]]{16}$|^naa.[[:alnum:]]{32}$`)

func iscsi(d disk) {
	for _, name := range []string{"iqn", "initiatorName"} {
		if d.fields[name] != nil {
			d.at(name).invalidIf(!iscsiName.MatchString(d.text(name)), d.text(name), "must be valid format")
		}
	}
	d.byte("lun")
	challenged := d.fields["chapAuthDiscovery"] == true || d.fields["chapAuthSession"] == true
	d.at("secretRef").requireIf(challenged && !d.has("secretRef"), "")
	if d.persistent {
		d.secretRef(false)
	}
}
