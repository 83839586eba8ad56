package reference

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"flate/internal/manifest"
)

// A Reference is one place where an object names or selects others.
type Reference struct {
	Row *Row
	// Value is the name or the selector, with its Field.
	Value
	// Target is what is named. Its group is empty where any will do, and its namespace for a kind that
	// is known to have none. For a selector it has no name.
	Target manifest.ID
	// Joined tells that the name of Target is a namespace and a name with a dash between them, as Traefik writes it.
	Joined bool
	// Optional tells that the object does without the target.
	Optional bool

	// Selector is nil for a name. Namespaces holds those that it looks in, and is nil for all.
	Selector   labels.Selector
	Namespaces []string

	// Keys and Ports are those that the target must have.
	Keys, Ports []Value
}

// Of returns the references of an object, in the order of the rows.
func (t *Table) Of(o *manifest.Object) (found []Reference) {
	add := func(rows []kindRow, start Value) {
		for _, row := range rows {
			if row.from != anyPod && !Covers(row.from, o.ID.GroupKind()) {
				continue
			}
			for _, v := range start.Find(row.Field) {
				found = append(found, row.references(o.ID, v)...)
			}
		}
	}
	if rows := t.byKind[o.ID.Kind]; len(rows) > 0 {
		add(rows, Value{Value: o.Content()})
	}
	if pod, ok := PodOf(o); ok {
		add(t.byKind[anyPod.Kind], pod.Spec)
	}
	return found
}

func (row kindRow) references(from manifest.ID, v Value) (found []Reference) {
	r := Reference{Row: row.Row, Value: v, Keys: v.beside(row.Key), Ports: v.beside(row.Port)}
	r.Optional = v.Holder["optional"] == true
	r.Target = row.To[0].Named(from.Namespace, "")
	// AWS's controller takes such a backend from an annotation.
	fromAnnotation := slices.ContainsFunc(r.Ports, func(port Value) bool { return port.Text() == "use-annotation" })
	switch {
	case fromAnnotation, len(v.beside(row.Unless)) > 0:
		return nil
	case row.Selector:
		return r.withSelector()
	case v.key == "name" && !r.qualify():
		return nil
	}
	if clusterWide(r.Target.Kind) {
		r.Target.Namespace = ""
	}
	for name := range strings.SplitSeq(v.Text(), ",") {
		name, provider, joined := strings.Cut(strings.TrimSpace(name), "@")
		if name != "" && name != "*" && (!joined || provider == "kubernetescrd") {
			r.Target.Name, r.Joined = name, joined
			found = append(found, r)
		}
	}
	return found
}

// qualify takes the namespace, kind and group that stand beside a name, and reports whether the row knows that kind.
func (r *Reference) qualify() bool {
	beside := manifest.Strings(r.Holder)
	group := cmp.Or(beside["group"], beside["apiGroup"], manifest.KindOf(beside["apiVersion"], "").Group)
	i := slices.IndexFunc(r.Row.To, func(kind manifest.GroupKind) bool {
		return kind.Kind == cmp.Or(beside["kind"], r.Target.Kind) && (group == "" || group == cmp.Or(kind.Group, "core"))
	})
	if i >= 0 {
		r.Target = r.Row.To[i].Named(cmp.Or(beside["namespace"], r.Target.Namespace), "")
	}
	return i >= 0
}

// withSelector returns the reference, unless its selector is empty or malformed.
func (r Reference) withSelector() []Reference {
	var stated metav1.LabelSelector
	content := manifest.Field[map[string]any](r.Value.Value)
	if content["matchLabels"] == nil && content["matchExpressions"] == nil {
		stated.MatchLabels = manifest.Strings(content)
	} else if runtime.DefaultUnstructuredConverter.FromUnstructured(content, &stated) != nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(&stated)
	if err != nil || selector.Empty() || r.Holder["type"] == "ExternalName" {
		return nil
	}
	r.Selector = selector
	for _, name := range r.beside("namespaceSelector.matchNames") {
		r.Namespaces = append(r.Namespaces, name.Text())
	}
	switch {
	case manifest.Field[bool](r.Holder, "namespaceSelector", "any"), r.Holder["allowCrossNamespaceImport"] == true:
		r.Namespaces = nil
	case r.Namespaces == nil && r.Target.Namespace != "":
		r.Namespaces = []string{r.Target.Namespace}
	}
	return []Reference{r}
}

// clusterWide goes by the name of a kind, since its CRD may not be in the tree.
func clusterWide(kind string) bool {
	return strings.HasSuffix(kind, "Class") || strings.HasPrefix(kind, "Cluster") && kind != "Cluster" ||
		kind == manifest.Namespace.Kind || kind == "PersistentVolume"
}

// A Pod is a Pod, or the template for some in a workload.
type Pod struct {
	Labels map[string]string
	Spec   Value
}

// IsWorkload reports whether an object is of a kind that [PodOf] knows: one of Kubernetes' own, or an Argo Rollout.
func IsWorkload(id manifest.ID) bool {
	isCore := id.Group == "" && (id.Kind == "Pod" || id.Kind == "ReplicationController")
	return isCore || id.Group == "apps" || id.Group == "batch" || id.Kind == "Rollout"
}

// PodOf returns the pod of a workload.
func PodOf(o *manifest.Object) (Pod, bool) {
	steps := []string{"spec", "template"}
	switch {
	case !IsWorkload(o.ID):
		return Pod{}, false
	case o.ID.Kind == "Pod":
		steps = nil
	case o.ID.Kind == "CronJob":
		steps = []string{"spec", "jobTemplate", "spec", "template"}
	}
	template := manifest.Field[map[string]any](o.Content(), steps...)
	spec := withoutReplacedVolumes(manifest.Field[map[string]any](template, "spec"), o)
	at := strings.Join(append(steps, "spec"), ".")
	return Pod{manifest.Strings(template, "metadata", "labels"), Value{Field: at, Value: spec}}, spec != nil
}

// withoutReplacedVolumes empties the volumes for which a StatefulSet has claim templates.
func withoutReplacedVolumes(spec map[string]any, o *manifest.Object) map[string]any {
	for _, claim := range manifest.Field[[]any](o.Content(), "spec", "volumeClaimTemplates") {
		volumes := slices.Clone(manifest.Field[[]any](spec, "volumes"))
		name := manifest.Field[string](claim, "metadata", "name")
		if i := slices.IndexFunc(volumes, func(v any) bool { return manifest.Field[string](v, "name") == name }); i >= 0 {
			spec, volumes[i] = maps.Clone(spec), nil
			spec["volumes"] = volumes
		}
	}
	return spec
}
