package kyverno

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/store"
)

// The groups of the classic policies, and of those in CEL.
const (
	classicGroup  = "kyverno.io"
	celGroup      = "policies.kyverno.io"
	exceptionKind = "PolicyException"
)

// policyKinds holds, by group, the kinds that take part in admission.
var policyKinds = map[string][]string{
	classicGroup: {"ClusterPolicy", "Policy"},
	celGroup: {
		"ValidatingPolicy", "MutatingPolicy", "ImageValidatingPolicy",
		"NamespacedValidatingPolicy", "NamespacedMutatingPolicy", "NamespacedImageValidatingPolicy",
	},
}

// IsPolicy reports whether an object is a policy that Kyverno consults on admission.
func IsPolicy(id manifest.ID) bool { return slices.Contains(policyKinds[id.Group], id.Kind) }

// A policy is one, or an exception.
type policy struct {
	*manifest.Object
	// content is what the program gets. It is nil if all is left out.
	content map[string]any
	// gaps says what is left out, and why.
	gaps []string
}

// A policySet holds those of one cluster.
type policySet struct {
	all        []*policy
	namespaces []*manifest.Object
	// lostMutations holds the JSON of each rule that is left out and may change an object.
	lostMutations []string
}

func readPolicies(cluster *store.Reader) *policySet {
	set := &policySet{namespaces: cluster.List(manifest.Namespace, nil)}
	for _, group := range []string{classicGroup, celGroup} {
		for _, kind := range append(slices.Clone(policyKinds[group]), exceptionKind) {
			for _, o := range cluster.List(manifest.GroupKind{Group: group, Kind: kind}, nil) {
				content := redact.Object(o).Copy()
				delete(content, "status")
				set.all = append(set.all, &policy{Object: o, content: content})
			}
		}
	}
	for _, p := range set.all {
		if p.isCEL() || p.isException() {
			set.screenWhole(p)
		} else {
			set.screenRules(p)
		}
	}
	return set
}

// screenRules keeps the rules of a classic policy that the program can apply by itself.
func (set *policySet) screenRules(p *policy) {
	spec := manifest.Field[map[string]any](p.content, "spec")
	var kept []any
	for _, rule := range manifest.Field[[]any](spec, "rules") {
		has := func(field string) bool { return manifest.Field[any](rule, field) != nil }
		switch why := needs(rule); {
		case has("generate"), manifest.Field[any](rule, "mutate", "targets") != nil: // they act after admission
		case why == "":
			kept = append(kept, rule)
		default:
			p.leaveOut(manifest.Field[string](rule, "name"), why)
			if has("mutate") || pinsDigests(rule) {
				text, _ := manifest.AppendJSON(nil, rule) // it has been JSON
				set.lostMutations = append(set.lostMutations, string(text))
			}
		}
	}
	delete(spec, "rules")
	if len(kept) == 0 || needs(p.content) != "" {
		p.content = nil
		return
	}
	spec["rules"] = kept
}

// pinsDigests reports whether a rule on images adds their digests, as it does by default.
func pinsDigests(rule any) bool {
	return slices.ContainsFunc(manifest.Field[[]any](rule, "verifyImages"), func(check any) bool {
		return manifest.Field[any](check, "mutateDigest") != false
	})
}

// screenWhole is for what has no rules to tell apart.
func (set *policySet) screenWhole(p *policy) {
	why := needs(p.content)
	if strings.HasSuffix(p.ID.Kind, "ImageValidatingPolicy") {
		why = needsRegistry
	}
	if why != "" {
		p.content = nil
		p.leaveOut("", why)
		if strings.HasSuffix(p.ID.Kind, "MutatingPolicy") {
			set.lostMutations = append(set.lostMutations, p.JSON())
		}
		return
	}
	for _, rule := range manifest.Field[[]any](p.content, "spec", "matchConstraints", "resourceRules") {
		if slices.ContainsFunc(manifest.Field[[]any](rule, "apiGroups"), isCustomGroup) {
			p.leaveOut("", "the kyverno program applies a policy in CEL only to the kinds of Kubernetes itself")
		}
	}
}

func isCustomGroup(group any) bool {
	name := manifest.Field[string](group)
	isBuiltIn := !strings.Contains(name, ".") || strings.HasSuffix(name, ".k8s.io") && strings.Count(name, ".") == 2
	return name == "*" || !isBuiltIn
}

func (p *policy) isCEL() bool       { return p.ID.Group == celGroup }
func (p *policy) isException() bool { return p.ID.Kind == exceptionKind }

func (p *policy) hasUnknownValues() bool { return len(p.Secrets) > 0 || placeholder.In(p.JSON()) }

func (p *policy) leaveOut(rule, why string) {
	gap := "it is not checked: " + why
	if rule != "" {
		gap = "its rule " + rule + " is not checked: " + why
	}
	if !slices.Contains(p.gaps, gap) {
		p.gaps = append(p.gaps, gap)
	}
}

func (set *policySet) notChecked() (found []Finding) {
	for _, p := range set.all {
		for _, gap := range p.gaps {
			d := diag.Diagnostic{Severity: diag.Warning, Code: diag.NotChecked, Object: p.Object, Message: gap}
			found = append(found, Finding{Diagnostic: d})
		}
	}
	return found
}

// named returns the policy that the program calls NAME or NAMESPACE/NAME, or nil.
func (set *policySet) named(name string, isCEL bool) *policy {
	for _, p := range set.all {
		hasName := p.ID.NamespacedName() == name || p.ID.Name == name && p.ID.Kind != "Policy"
		if hasName && p.isCEL() == isCEL && !p.isException() {
			return p
		}
	}
	return nil
}

func (set *policySet) mayMatchCRDs() bool {
	return slices.ContainsFunc(set.all, func(p *policy) bool { return wildKind.MatchString(p.JSON()) })
}

var wildKind = regexp.MustCompile(`(?i)customresourcedefinition|"(kinds|resources)":\[[^\]]*\*`)

// mayBeMutated reports whether a rule or an exception that is left out seems to be about an object.
func (set *policySet) mayBeMutated(s Subject, rule string) bool {
	names := []string{strings.ToLower(s.ID.Kind), `"*"]`}
	if strings.HasPrefix(rule, "autogen-") {
		names = append(names, `"pod`)
	}
	texts := slices.Clone(set.lostMutations)
	for _, p := range set.all {
		if p.isException() && len(p.gaps) > 0 {
			texts = append(texts, p.JSON())
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(strings.ToLower(text), name) })
	})
}

// A namespace is the one of an object, with the labels that the tree gives it.
type namespace struct {
	name   string
	labels labels.Set
}

func (set *policySet) namespace(of manifest.ID) namespace {
	n := namespace{name: of.Namespace}
	for _, o := range set.namespaces {
		if o.ID.Name == n.name {
			n.labels = labelsOf(o)
		}
	}
	return n
}

func labelsOf(namespace *manifest.Object) labels.Set {
	shown := redact.Object(namespace)
	return labels.Merge(shown.Labels(), labels.Set{"kubernetes.io/metadata.name": shown.ID.Name})
}

// rule returns one by the name in a result, which Kyverno prefixes where it applies a rule on pods to a workload.
func (p *policy) rule(name string) any {
	for _, rule := range manifest.Field[[]any](p.Content(), "spec", "rules") {
		own := manifest.Field[string](rule, "name")
		for _, prefix := range []string{"", "autogen-", "autogen-cronjob-"} {
			const longest = 63
			if full := prefix + own; full[:min(len(full), longest)] == name {
				return rule
			}
		}
	}
	return nil
}

// enforces reports whether a failure of a rule refuses the object. The program tells that only of a whole policy.
func (p *policy) enforces(rule any, in namespace) bool {
	spec := p.Content()["spec"]
	if p.isCEL() {
		actions := manifest.Field[[]any](spec, "validationActions")
		isOff := manifest.Field[any](spec, "evaluation", "admission", "enabled") == false
		return !isOff && (len(actions) == 0 || slices.Contains(actions, any("Deny")))
	}
	action := cmp.Or(
		in.override(manifest.Field[[]any](rule, "validate", "failureActionOverrides")),
		manifest.Field[string](rule, "validate", "failureAction"),
		in.override(manifest.Field[[]any](spec, "validationFailureActionOverrides")),
		manifest.Field[string](spec, "validationFailureAction"),
	)
	return strings.EqualFold(action, "Enforce") && manifest.Field[any](spec, "admission") != false
}

// override returns the action of the first entry that is about the namespace, or "".
func (n namespace) override(entries []any) string {
	for _, entry := range entries {
		var override struct {
			Action            string                `json:"action"`
			Namespaces        []string              `json:"namespaces"`
			NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
		}
		text, _ := manifest.AppendJSON(nil, entry) // it has been JSON
		_ = json.Unmarshal(text, &override)        // a malformed one is about nothing
		selector, err := metav1.LabelSelectorAsSelector(override.NamespaceSelector)
		isSelected := err == nil && selector.Matches(n.labels)
		isNamed := slices.ContainsFunc(override.Namespaces, func(pattern string) bool { return matches(pattern, n.name) })
		if isNamed && (isSelected || override.NamespaceSelector == nil) || isSelected && override.Namespaces == nil {
			return override.Action
		}
	}
	return ""
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // a malformed pattern matches nothing
	return matched
}

// filters holds Kyverno's resourceFilters: patterns for the kind, namespace and name of what it never looks at.
type filters [][]string

const defaultFilters = "[*,kube-system,*] [*,kube-public,*] [*,kube-node-lease,*] [*,kyverno,*]"

var filter = regexp.MustCompile(`\[([^,\]]*),([^,\]]*),([^,\]]*)\]`)

// readFilters takes those of Kyverno's ConfigMap, or else the namespaces that its chart leaves alone.
func readFilters(cluster *store.Reader) filters {
	text := defaultFilters
	isSettings := func(o *manifest.Object) bool {
		return strings.Contains(o.ID.Name, "kyverno") && o.Data()["resourceFilters"] != ""
	}
	for _, o := range cluster.List(manifest.ConfigMap, isSettings) {
		text = o.Data()["resourceFilters"]
	}
	return filter.FindAllStringSubmatch(text, -1)
}

func (f filters) exclude(id manifest.ID) bool {
	namespace := id.Namespace
	if id.Is(manifest.Namespace) {
		namespace = id.Name
	}
	return slices.ContainsFunc(f, func(parts []string) bool {
		kind := strings.TrimSuffix(strings.TrimSpace(parts[1]), "/*")
		return matches(kind, id.Kind) && matches(strings.TrimSpace(parts[2]), namespace) &&
			matches(strings.TrimSpace(parts[3]), id.Name)
	})
}
