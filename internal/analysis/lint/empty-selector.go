package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
)

const podKind = "Pod"

// emptySelector finds the selectors of the table of references that match nothing.
func emptySelector(c *Cluster) {
	for o, r := range c.references() {
		if r.Selector == nil {
			continue
		}
		w := c.world(o)
		index := w.labels(r.Target.Kind)
		needed := index.knowable(r.Selector)
		if len(needed) == 0 || len(index.matching(needed, r.Namespaces, 1)) > 0 || index.labelledAtRunTime(needed, r) {
			continue
		}
		hint, e := index.suspect(w, needed, r.Namespaces)
		if !c.mayMatch(o, r, e) && c.isEditableSelector(o, needed) {
			message := fmt.Sprintf("its selector %s matches no %s%s", r.Selector, r.Target.Kind, inNamespaces(r.Namespaces))
			c.warn(o, r.Field, message, withEffect(hint, r.Row.Effect))
		}
	}
}

func inNamespaces(names []string) string {
	if names == nil {
		return ""
	}
	return " in namespace " + strings.Join(names, " or ")
}

// mayMatch reports whether a selector may be meant for what the tree does not show.
func (c *Cluster) mayMatch(o *object, r reference.Reference, e evidence) bool {
	w, text := c.world(o), r.Selector.String()
	isCustom := strings.Contains(r.Target.Group, ".")
	if isCustom && !c.managesKind(o, r.Target) {
		return true
	}
	namespaces := r.Namespaces
	if namespaces == nil {
		namespaces = []string{""}
	}
	ofPlatform := func(phrase string) bool { return slices.Contains(platformWords, phrase) }
	return slices.ContainsFunc(namespaces, func(namespace string) bool {
		isPlatform := c.isPlatform(namespace) ||
			(namespace == "" || namespace == "default") && slices.ContainsFunc(phrases(text), ofPlatform)
		return w.mayHold(namespace, e) || !isCustom && e < nearName && (isPlatform || w.operated(namespace, text))
	})
}

// platformWords occur in the labels of the control plane, of Flux and of what usually comes with a cluster.
var platformWords = []string{
	"apiserver", "kube", "kubelet", "coredns", "etcd", "k8s-app", "flux", "source-controller", "traefik",
}

func (c *Cluster) isEditableSelector(o *object, needed labels.Requirements) bool {
	return slices.ContainsFunc(needed, func(r labels.Requirement) bool {
		return c.isEditable(o, r.Key()) && slices.ContainsFunc(r.ValuesUnsorted(), func(value string) bool {
			return c.isEditable(o, value)
		})
	}) || c.isEditable(o, "")
}

// A labelIndex holds the objects of one kind, or for pods all that have a template.
type labelIndex struct {
	all []labelled
	// with holds them by each label.
	with map[label][]labelled
	// values holds those of each key that may be shown, and unknown the keys of which a value is not known.
	values  map[string]map[string]bool
	unknown map[string]bool
}

// A label is one in a namespace, or with none in any.
type label struct{ namespace, key, value string }

type labelled struct {
	*object
	labels labels.Set
}

func (w *world) labels(kind string) *labelIndex {
	if w.labelled[kind] != nil {
		return w.labelled[kind]
	}
	index := &labelIndex{with: map[label][]labelled{}, values: map[string]map[string]bool{}, unknown: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(w.byKind)) {
		for _, o := range w.byKind[name] {
			switch {
			case kind == podKind && reference.IsWorkload(o.ID):
				index.add(labelled{o, cmp.Or(podOf(o.Object), &reference.Pod{}).Labels}) // without a template it has none
			case name == kind:
				index.add(labelled{o, labelsOf(o.Object)})
			}
		}
	}
	w.labelled[kind] = index
	return index
}

var labelsOf = manifest.Derive((*manifest.Object).Labels)

func (x *labelIndex) add(o labelled) {
	x.all = append(x.all, o)
	for key, value := range o.labels {
		for _, l := range slices.Compact([]label{{"", key, value}, {o.ID.Namespace, key, value}}) {
			x.with[l] = append(x.with[l], o)
		}
		if x.values[key] == nil {
			x.values[key] = map[string]bool{}
		}
		isSecret := len(o.Secrets) > 0 && !strings.Contains(o.shown().JSON(), fmt.Sprintf("%q:%q", key, value))
		x.values[key][value] = x.values[key][value] || !isSecret
		x.unknown[key] = x.unknown[key] || placeholder.In(value) || strings.Contains(value, "${")
	}
}

// addedLabels holds those that Kubernetes' controllers give to pods.
var addedLabels = []string{
	"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash", "pod-template-hash",
	"rollouts-pod-template-hash", "job-name", "batch.kubernetes.io/job-name", "batch.kubernetes.io/job-completion-index",
}

// knowable returns the requirements of a selector that the tree can answer.
func (x *labelIndex) knowable(selector labels.Selector) labels.Requirements {
	all, _ := selector.Requirements()
	return slices.DeleteFunc(slices.Clone(all), func(r labels.Requirement) bool {
		return x.unknown[r.Key()] || slices.Contains(addedLabels, r.Key())
	})
}

// matching returns up to most objects that meet requirements, in some namespaces or with nil in all.
func (x *labelIndex) matching(needed labels.Requirements, namespaces []string, most int) (found []labelled) {
	candidates := x.all
	for _, r := range needed {
		if value, isEquality := equality(r); isEquality {
			l := label{key: r.Key(), value: value}
			if len(namespaces) == 1 {
				l.namespace = namespaces[0]
			}
			if with := x.with[l]; len(with) < len(candidates) {
				candidates = with
			}
		}
	}
	selector := labels.NewSelector().Add(needed...)
	for _, o := range candidates {
		if (namespaces == nil || slices.Contains(namespaces, o.ID.Namespace)) && selector.Matches(o.labels) {
			found = append(found, o)
			if len(found) == most {
				break
			}
		}
	}
	return found
}

func equality(r labels.Requirement) (value string, ok bool) {
	if values := r.ValuesUnsorted(); len(values) == 1 && r.Operator() != selection.NotIn {
		return values[0], true
	}
	return "", false
}

// labelledAtRunTime reports whether pods may get the keys that none has from a program: a database marks its leader.
func (x *labelIndex) labelledAtRunTime(needed labels.Requirements, r reference.Reference) bool {
	isForeign := false
	rest := slices.DeleteFunc(slices.Clone(needed), func(need labels.Requirement) bool {
		isNew := x.values[need.Key()] == nil && nearest(need.Key(), slices.Collect(maps.Keys(x.values))) == ""
		hasOtherDomain := strings.Contains(need.Key(), "/") && !strings.HasPrefix(need.Key(), "app.kubernetes.io/")
		isForeign = isForeign || isNew && hasOtherDomain
		return isNew || slices.Contains([]string{"role", "spilo-role", "redis-role"}, need.Key())
	})
	if r.Target.Kind != podKind || len(rest) == len(needed) {
		return false
	}
	isStateful := func(o labelled) bool { return o.ID.Kind == "StatefulSet" }
	return isForeign || len(rest) > 0 && slices.ContainsFunc(x.matching(rest, r.Namespaces, 1), isStateful)
}

// suspect looks for the one change that would make requirements match.
func (x *labelIndex) suspect(w *world, needed labels.Requirements, namespaces []string) (hint string, e evidence) {
	for i, r := range needed {
		value, isEquality := equality(r)
		if !isEquality || !w.affords(len(x.values[r.Key()])+len(x.values)) {
			continue
		}
		var values []string
		for other, isShown := range x.values[r.Key()] {
			if isShown {
				values = append(values, other)
			}
		}
		nearKey := nearest(r.Key(), slices.Collect(maps.Keys(x.values)))
		for _, pair := range [][2]string{{r.Key(), nearest(value, values)}, {nearKey, value}} {
			changed, err := labels.NewRequirement(pair[0], selection.Equals, pair[1:])
			if err == nil && len(x.matching(slices.Replace(slices.Clone(needed), i, i+1, *changed), namespaces, 1)) > 0 {
				return fmt.Sprintf("did you mean %s: %s?", pair[0], pair[1]), nearName
			}
		}
	}
	if found := x.matching(needed, nil, 1); len(found) > 0 {
		return fmt.Sprintf("it would match %s, of another namespace", redact.ID(found[0].Object)), elsewhere
	}
	return "", noEvidence
}

// selected returns some of the objects that a selector matches, or none if it may match others too.
func (c *Cluster) selected(o *object, r reference.Reference) (found []*object) {
	const most = 100
	index := c.world(o).labels(r.Target.Kind)
	needed := index.knowable(r.Selector)
	matching := index.matching(needed, r.Namespaces, most)
	if len(needed) == 0 || len(matching) == most || c.mayMatch(o, r, nearName) {
		return nil
	}
	for _, m := range matching {
		if m.Role == manifest.Promised {
			return nil
		}
		found = append(found, m.object)
	}
	return found
}
