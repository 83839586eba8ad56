package lint

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"flate/internal/controllers/kustomization"
	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/scheduler"
	"flate/internal/store"
)

var (
	claimKind   = manifest.GroupKind{Kind: "PersistentVolumeClaim"}
	serviceKind = manifest.GroupKind{Kind: "Service"}
)

// A podHolder is a Pod, or an object with a template for some. It has only the
// fields that name other objects, and so decodes much faster than the API's types.
type podHolder struct {
	Spec struct {
		Template             *podHolder `json:"template"`
		JobTemplate          *podHolder `json:"jobTemplate"`
		VolumeClaimTemplates []struct {
			Metadata struct {
				Name string `json:"name"`
			} `json:"metadata"`
		} `json:"volumeClaimTemplates"`

		ServiceAccountName string          `json:"serviceAccountName"`
		ServiceAccount     string          `json:"serviceAccount"`
		InitContainers     []container     `json:"initContainers"`
		Containers         []container     `json:"containers"`
		Volumes            []corev1.Volume `json:"volumes"`
	} `json:"spec"`
}

type container struct {
	EnvFrom []corev1.EnvFromSource `json:"envFrom"`
	Env     []corev1.EnvVar        `json:"env"`
}

// references checks what the pods of one of Kubernetes' own workloads cannot start without.
func (c *check) references() {
	pod, at := &podHolder{}, "spec"
	if !slices.Contains([]string{"", "apps", "batch"}, c.object.ID.Group) || c.object.Decode(pod) != nil {
		return
	}
	// A claim template replaces the volume of its name.
	templates := map[string]bool{}
	for _, claim := range pod.Spec.VolumeClaimTemplates {
		templates[claim.Metadata.Name] = true
	}
	if pod.Spec.JobTemplate != nil {
		pod, at = pod.Spec.JobTemplate, at+".jobTemplate.spec"
	}
	if pod.Spec.Template != nil {
		pod, at = pod.Spec.Template, at+".template.spec"
	}
	if name := cmp.Or(pod.Spec.ServiceAccountName, pod.Spec.ServiceAccount); name != "default" {
		c.needs(at+".serviceAccountName", manifest.ServiceAccount, name)
	}
	for i, container := range pod.Spec.InitContainers {
		c.environment(fmt.Sprintf("%s.initContainers[%d]", at, i), container)
	}
	for i, container := range pod.Spec.Containers {
		c.environment(fmt.Sprintf("%s.containers[%d]", at, i), container)
	}
	for i, v := range pod.Spec.Volumes {
		if !templates[v.Name] {
			c.volume(fmt.Sprintf("%s.volumes[%d]", at, i), &v.VolumeSource)
		}
	}
}

func required(optional *bool) bool { return !ptr.Deref(optional, false) }

func (c *check) environment(at string, container container) {
	for i, from := range container.EnvFrom {
		if ref := from.SecretRef; ref != nil && required(ref.Optional) {
			c.needs(fmt.Sprintf("%s.envFrom[%d].secretRef.name", at, i), manifest.Secret, ref.Name)
		}
		if ref := from.ConfigMapRef; ref != nil && required(ref.Optional) {
			c.needs(fmt.Sprintf("%s.envFrom[%d].configMapRef.name", at, i), manifest.ConfigMap, ref.Name)
		}
	}
	for i, variable := range container.Env {
		if variable.ValueFrom == nil {
			continue
		}
		if ref := variable.ValueFrom.SecretKeyRef; ref != nil && required(ref.Optional) {
			field := fmt.Sprintf("%s.env[%d].valueFrom.secretKeyRef", at, i)
			c.needsKey(field+".key", c.needs(field+".name", manifest.Secret, ref.Name), ref.Key)
		}
		if ref := variable.ValueFrom.ConfigMapKeyRef; ref != nil && required(ref.Optional) {
			field := fmt.Sprintf("%s.env[%d].valueFrom.configMapKeyRef", at, i)
			c.needsKey(field+".key", c.needs(field+".name", manifest.ConfigMap, ref.Name), ref.Key)
		}
	}
}

func (c *check) volume(at string, v *corev1.VolumeSource) {
	mount := func(at, nameField string, kind manifest.GroupKind, name string, items []corev1.KeyToPath, optional *bool) {
		if required(optional) {
			data := c.needs(at+"."+nameField, kind, name)
			for i, item := range items {
				c.needsKey(fmt.Sprintf("%s.items[%d].key", at, i), data, item.Key)
			}
		}
	}
	switch {
	case v.Secret != nil:
		mount(at+".secret", "secretName", manifest.Secret, v.Secret.SecretName, v.Secret.Items, v.Secret.Optional)
	case v.ConfigMap != nil:
		mount(at+".configMap", "name", manifest.ConfigMap, v.ConfigMap.Name, v.ConfigMap.Items, v.ConfigMap.Optional)
	case v.PersistentVolumeClaim != nil:
		c.needs(at+".persistentVolumeClaim.claimName", claimKind, v.PersistentVolumeClaim.ClaimName)
	case v.Projected != nil:
		for i, source := range v.Projected.Sources {
			field := fmt.Sprintf("%s.projected.sources[%d]", at, i)
			if s := source.Secret; s != nil {
				mount(field+".secret", "name", manifest.Secret, s.Name, s.Items, s.Optional)
			}
			if m := source.ConfigMap; m != nil {
				mount(field+".configMap", "name", manifest.ConfigMap, m.Name, m.Items, m.Optional)
			}
		}
	}
}

// backend matches the fields in which Ingresses and routes name a Service.
var backend = regexp.MustCompile(`^spec\.(?:(?:.*\.backend|defaultBackend)\.service|.*\.backendRefs?(?:\[\d+\])?|routes\[\d+\]\.services\[\d+\]|to|alternateBackends\[\d+\])\.name$`)

var routeGroups = []string{"networking.k8s.io", "gateway.networking.k8s.io", "traefik.io", "route.openshift.io", "projectcontour.io"}

func (c *check) backends() {
	id := c.object.ID
	if !slices.Contains(routeGroups, id.Group) || !strings.Contains(id.Kind, "Route") && id.Kind != "Ingress" && id.Kind != "HTTPProxy" {
		return
	}
	content, values := c.object.Copy(), map[string]string{}
	manifest.Leaves(content, func(path string, leaf any) bool {
		values[path], _ = leaf.(string)
		return true
	})
	for _, field := range slices.Sorted(maps.Keys(values)) {
		if !backend.MatchString(field) {
			continue
		}
		sibling := func(name string) string { return values[strings.TrimSuffix(field, "name")+name] }
		// AWS's controller takes such a backend from an annotation, and Traefik a name with @ from another provider.
		if cmp.Or(sibling("kind"), "Service") == "Service" && sibling("group") == "" && sibling("port.name") != "use-annotation" && !strings.Contains(values[field], "@") {
			c.needsID(field, serviceKind.Named(cmp.Or(sibling("namespace"), id.Namespace), values[field]))
		}
	}
}

// needs returns an object of the namespace, or nil and perhaps a warning.
func (c *check) needs(field string, kind manifest.GroupKind, name string) *manifest.Object {
	return c.needsID(field, kind.Named(c.object.ID.Namespace, name))
}

func (c *check) needsID(field string, id manifest.ID) *manifest.Object {
	if claims := c.claims(id); len(claims) > 0 {
		return claims[0].Object
	}
	if id.Name == "" || placeholder.In(id.NamespacedName()) || !c.first(id, "") {
		return nil
	}
	if c.madeAtRunTime(id) || c.heldBack(id) || c.MayProvide(id) {
		return nil
	}
	var siblings []string
	hint := "add it to the tree or, if it is made elsewhere, to --cluster-state"
	for _, o := range c.Store.Reader(manifest.ID{}).In(c.unit.Target).List(id.GroupKind(), nil) {
		if o.ID.Namespace == id.Namespace {
			siblings = append(siblings, o.ID.Name)
		} else if o.ID.Name == id.Name {
			hint = fmt.Sprintf("there is one of that name in namespace %q", o.ID.Namespace)
		}
	}
	c.warn(diag.DanglingReference, field, fmt.Sprintf("it needs %s, which nothing provides or promises", id), cmp.Or(suggest.Hint(id.Name, siblings), hint))
	return nil
}

func (c *check) needsKey(field string, data *manifest.Object, key string) {
	// A controller fills a Secret for a service account, and a program one that it is given empty.
	if data == nil || data.AnyKey || placeholder.In(key) || manifest.Field[string](data.Content(), "type") == string(corev1.SecretTypeServiceAccountToken) {
		return
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(data.Data())), maps.Keys(manifest.Strings(data.Content(), "binaryData")))
	if len(keys) > 0 && !slices.Contains(keys, key) && c.first(data.ID, "key "+key) {
		c.warn(diag.DanglingReference, field, fmt.Sprintf("it needs the key %q, which %s does not have", key, data.ID), suggest.Hint(key, keys))
	}
}

// madeAtRunTime reports whether Kubernetes, Flux or a program beside the object is likely to create id.
func (c *check) madeAtRunTime(id manifest.ID) bool {
	switch id.GroupKind() {
	case manifest.ServiceAccount:
		return id.Namespace == c.Facts.Namespace && strings.HasSuffix(id.Name, "-controller")
	case serviceKind:
		return id.Namespace == c.Facts.Namespace && slices.Contains([]string{"webhook-receiver", "notification-controller", "source-controller"}, id.Name)
	case claimKind:
		return slices.ContainsFunc(c.Store.Reader(manifest.ID{}).In(c.unit.Target).List(manifest.GroupKind{Group: "apps", Kind: "StatefulSet"}, nil),
			func(set *manifest.Object) bool {
				return set.ID.Namespace == id.Namespace && strings.Contains(id.Name, "-"+set.ID.Name+"-")
			})
	}
	// Charts make their webhooks' certificates with a Job or a controller that is told the name.
	told := regexp.MustCompile(`(?:"args":|"command":|"resourceNames":)\[[^\]]*["=]` + regexp.QuoteMeta(id.Name) + `"`)
	return id.Is(manifest.ConfigMap) && id.Name == "kube-root-ca.crt" || slices.ContainsFunc(c.unit.Children, func(o *manifest.Object) bool {
		return o.Defines == nil && strings.Contains(o.JSON(), id.Name) && told.MatchString(o.JSON())
	})
}

// heldBack reports whether a Kustomization that is not ready would apply id. Its own cause is then the thing to report.
func (c *check) heldBack(id manifest.ID) bool {
	return slices.ContainsFunc(c.Units, func(u *scheduler.Unit) bool {
		detail, ok := u.Detail.(*kustomization.Detail)
		return ok && u.Status.State != store.Ready && detail.Built[id] != nil
	})
}
