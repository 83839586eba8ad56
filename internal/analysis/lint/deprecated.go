package lint

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"flate/internal/analysis/lint/reference"
	"flate/internal/apiserver/kinds"
	"flate/internal/manifest"
	"flate/internal/store"
)

// A deprecation is one of Kubernetes' or Flux's own.
// kind is "pod" for any pod spec, and field "apiVersion" for the whole kind.
type deprecation struct {
	kind, field string
	// since is the minor version of Kubernetes, or 0.
	since int
	hint  string
}

var deprecations = []deprecation{
	{"Endpoints", "apiVersion", 33, "use an EndpointSlice of discovery.k8s.io/v1"},
	{"Ingress", "metadata.annotations[kubernetes.io/ingress.class]", 0, "use spec.ingressClassName"},
	{"PersistentVolumeClaim", "metadata.annotations[volume.beta.kubernetes.io/storage-class]", 0,
		"use spec.storageClassName"},
	{"PersistentVolume", "spec.cephfs|rbd|glusterfs|flocker|quobyte|scaleIO|storageos|flexVolume|photonPersistentDisk",
		0, "use a CSI driver"},
	{"Service", "metadata.annotations[service.kubernetes.io/topology-aware-hints]", 0, "use spec.trafficDistribution"},
	{"Service", "spec.loadBalancerIP", 0, "use the annotation that your load balancer has for an address"},
	{"Service", "spec.externalIPs", 36, "use a Service of type LoadBalancer, or a Gateway"},
	{"pod", "serviceAccount", 0, "use serviceAccountName"},
	{"pod", "nodeSelector[beta.kubernetes.io/os|beta.kubernetes.io/arch]", 0, "use kubernetes.io/os or kubernetes.io/arch"},
	{"pod", "nodeSelector[failure-domain.beta.kubernetes.io/zone|failure-domain.beta.kubernetes.io/region]", 0,
		"use the labels of topology.kubernetes.io"},
	{"pod", "nodeSelector[beta.kubernetes.io/instance-type]", 0, "use node.kubernetes.io/instance-type"},
	{"pod", "volumes.gitRepo", 0, "clone into an emptyDir with an init container"},
	{"pod", "volumes.cephfs|rbd|glusterfs|flocker|quobyte|scaleIO|storageos|flexVolume|photonPersistentDisk", 0,
		"use a CSI driver"},
	{"HelmRelease", "spec.install.skipCRDs", 0, "use crds: Skip"},
	{"Provider", "spec.interval", 0, "remove it"},
}

// deprecated finds the kinds, versions and fields that Kubernetes, Flux or a CRD marks as on their way out.
func deprecated(c *Cluster) {
	versions := map[store.Key]any{}
	for _, o := range c.objects {
		c.checkOwnDeprecations(o)
		if !strings.Contains(o.ID.Group, ".") || o.Defines != nil {
			continue
		}
		key := store.Key{Target: o.unit.Target, ID: o.ID.GroupKind().Named("", path.Base(o.APIVersion))}
		version, known := versions[key]
		if !known {
			version = c.versionWithDeprecations(key)
			versions[key] = version
		}
		if version != nil {
			c.checkVersion(o, version)
		}
	}
}

func (c *Cluster) checkOwnDeprecations(o *object) {
	if strings.Contains(o.ID.Group, ".") && !strings.HasSuffix(o.ID.Group, ".k8s.io") && !o.ID.IsFlux() {
		return
	}
	for _, use := range deprecatedUses(o.shown()) {
		if c.Facts.KubeMinor() >= use.since {
			c.warnDeprecated(o, use.at, use.hint)
		}
	}
}

// A deprecatedUse is a place where an object has a field of the table.
type deprecatedUse struct {
	deprecation
	at reference.Value
}

var deprecatedUses = manifest.Derive(func(o *manifest.Object) (uses []deprecatedUse) {
	find := func(field string) []reference.Value { return reference.Value{Value: o.Content()}.Find(field) }
	for _, d := range deprecations {
		var found []reference.Value
		if d.kind == o.ID.Kind {
			found = find(d.field)
		} else if d.kind == "pod" && reference.IsWorkload(o.ID) && podOf(o) != nil {
			found = podOf(o).Spec.Find(d.field)
		}
		for _, v := range found {
			// kubectl prints the old alias beside the new field, and a controller may still want the old annotation.
			isRepeat := v.Holder["serviceAccountName"] != nil && d.field == "serviceAccount" ||
				d.kind == "Ingress" && len(find("spec.ingressClassName")) > 0
			if !isRepeat && v.Value != "" {
				uses = append(uses, deprecatedUse{d, v})
			}
		}
	}
	return uses
})

var listIndex = regexp.MustCompile(`\[\d+\]`)

func (c *Cluster) warnDeprecated(o *object, v reference.Value, hint string) {
	field := listIndex.ReplaceAllString(v.Field, "")
	message, word := fmt.Sprintf("the %s field %s is deprecated", o.ID.Kind, field), field[strings.LastIndex(field, ".")+1:]
	if _, key, bracketed := strings.Cut(field, "["); bracketed {
		word = strings.TrimSuffix(key, "]")
	}
	if field == "apiVersion" {
		message, word = fmt.Sprintf("%s %s is deprecated", o.APIVersion, o.ID.Kind), o.APIVersion
	}
	if c.isEditable(o, word) && (word != "v1" || c.isEditable(o, o.ID.Kind)) {
		c.warnOnce(o, v.Field, message, hint)
	}
}

// versionWithDeprecations returns an entry of a CRD's versions, or nil if the CRD deprecates nothing.
func (c *Cluster) versionWithDeprecations(key store.Key) any {
	crd := kinds.Definition(c.Store.Reader(manifest.ID{}).In(key.Target), key.ID.GroupKind())
	if crd == nil {
		return nil
	}
	return deprecatingVersions(crd)[key.ID.Name]
}

func mentionsDeprecation(text string) bool {
	return strings.Contains(text, "eprecated") || strings.Contains(text, "DEPRECATED")
}

// deprecatingVersions returns those of a CRD by name, with no more of their schemas than may deprecate something.
var deprecatingVersions = manifest.Derive(func(crd *manifest.Object) map[string]any {
	if !mentionsDeprecation(crd.JSON()) {
		return nil
	}
	versions := map[string]any{}
	for _, version := range manifest.Field[[]any](crd.Copy(), "spec", "versions") {
		pruneSchema(manifest.Field[map[string]any](version, "schema", "openAPIV3Schema"))
		versions[manifest.Field[string](version, "name")] = version
	}
	return versions
})

// pruneSchema removes the properties in which no description mentions a deprecation, and reports whether anything is left.
func pruneSchema(schema map[string]any) bool {
	if schema == nil {
		return false
	}
	properties := manifest.Field[map[string]any](schema, "properties")
	maps.DeleteFunc(properties, func(_ string, property any) bool {
		return !pruneSchema(manifest.Field[map[string]any](property))
	})
	inItems := pruneSchema(manifest.Field[map[string]any](schema, "items"))
	return inItems || len(properties) > 0 || mentionsDeprecation(manifest.Field[string](schema, "description"))
}

func (c *Cluster) checkVersion(o *object, version any) {
	if removal, _ := c.Kinds.Removal(o.APIVersion, o.ID.Kind); removal != "" {
		return // that is the greater news
	}
	if manifest.Field[bool](version, "deprecated") {
		hint := cmp.Or(manifest.Field[string](version, "deprecationWarning"), "move to a later version that its CRD serves")
		c.warnDeprecated(o, reference.Value{Field: "apiVersion"}, hint)
		return
	}
	spec := manifest.Field[any](version, "schema", "openAPIV3Schema", "properties", "spec")
	c.checkFields(o, "spec", o.shown().Content()["spec"], spec)
}

// notice matches the sentence with which a description deprecates its own field, and not one of that field's values.
var notice = regexp.MustCompile(`(?s)(?:^|[.\n] *)\(?((?:Deprecated|DEPRECATED)[:.,)]|Deprecated (?:in|since|as of|use)\b|This field (?:is|has been) deprecated)(.*)`)

func (c *Cluster) checkFields(o *object, field string, value, schema any) {
	description := manifest.Field[string](schema, "description")
	if mentionsDeprecation(description) {
		if match := notice.FindStringSubmatch(description); match != nil && field != "spec" {
			advice, _, _ := strings.Cut(strings.Join(strings.Fields(match[1]+match[2]), " "), ". +")
			c.warnDeprecated(o, reference.Value{Field: field}, "its CRD says: "+advice[:min(len(advice), 200)])
			return
		}
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			c.checkFields(o, fmt.Sprintf("%s[%d]", field, i), item, manifest.Field[any](schema, "items"))
		}
	case map[string]any:
		properties := manifest.Field[map[string]any](schema, "properties")
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if properties[key] != nil && value[key] != nil {
				c.checkFields(o, field+"."+key, value[key], properties[key])
			}
		}
	}
}
