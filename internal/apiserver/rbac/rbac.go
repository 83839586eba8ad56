// Package rbac says what an impersonated service account may do, from the roles
// and bindings in the store and those that Kubernetes and Flux install. Start with [For].
package rbac

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/auth/rbac/validation"

	"flate/internal/manifest"
	"flate/internal/store"
)

// The kinds of RBAC.
var (
	Role               = manifest.GroupKind{Group: rbacv1.GroupName, Kind: "Role"}
	ClusterRole        = manifest.GroupKind{Group: rbacv1.GroupName, Kind: "ClusterRole"}
	RoleBinding        = manifest.GroupKind{Group: rbacv1.GroupName, Kind: "RoleBinding"}
	ClusterRoleBinding = manifest.GroupKind{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding"}
)

// A User is a service account, as the cluster that one Reader shows sees it.
type User struct {
	Name   string
	Groups []string

	r       *store.Reader
	account manifest.ID
	// rules holds the user's rules in each namespace asked about, and under "" those that hold everywhere.
	rules map[string][]rbacv1.PolicyRule
}

// For returns the user that an account stands for. The account need not exist.
// Flux's own accounts, in fluxNamespace, may do anything.
func For(r *store.Reader, account manifest.ID, fluxNamespace string) *User {
	u := &User{
		Name:   "system:serviceaccount:" + account.Namespace + ":" + account.Name,
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + account.Namespace, "system:authenticated"},
		r:      r, account: account, rules: map[string][]rbacv1.PolicyRule{},
	}
	controllers := []string{"kustomize-controller", "helm-controller", "flux-operator"}
	if account.Namespace == fluxNamespace && slices.Contains(controllers, account.Name) {
		u.rules[""] = everything()
	}
	return u
}

// An Action is something done to one object.
type Action struct{ Verb, Group, Resource, Namespace, Name string }

// Can reports whether the user may take an action.
func (u *User) Can(a Action) bool {
	want := rbacv1.PolicyRule{
		Verbs: []string{a.Verb}, APIGroups: []string{a.Group}, Resources: []string{a.Resource},
		ResourceNames: []string{a.Name},
	}
	return len(u.lacks(a.Namespace, []rbacv1.PolicyRule{want})) == 0
}

// IsBound reports whether the cluster gives the user a role everywhere, in the user's own namespace or in another one.
func (u *User) IsBound(namespace string) bool {
	return len(u.rulesIn("")) > len(authenticated()) || len(u.rulesIn(u.account.Namespace)) > 0 ||
		namespace != "" && len(u.rulesIn(namespace)) > 0
}

// Denial words the refusal of an action as the server does.
func (u *User) Denial(a Action) string {
	scope := "at the cluster scope"
	if a.Namespace != "" {
		scope = fmt.Sprintf("in the namespace %q", a.Namespace)
	}
	return fmt.Sprintf("User %q cannot %s resource %q in API group %q %s", u.Name, a.Verb, a.Resource, a.Group, scope)
}

// lacks returns the parts of rules that the user does not hold in a namespace.
// A namespace's own bindings are read only where the cluster's do not suffice.
func (u *User) lacks(namespace string, rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	_, missing := validation.Covers(u.rulesIn(""), rules)
	if len(missing) > 0 && namespace != "" {
		_, missing = validation.Covers(u.rulesIn(namespace), missing)
	}
	return missing
}

func (u *User) rulesIn(namespace string) []rbacv1.PolicyRule {
	rules, known := u.rules[namespace]
	if known {
		return rules
	}
	kind := RoleBinding
	if namespace == "" {
		kind, rules = ClusterRoleBinding, authenticated()
	}
	binds := func(o *manifest.Object) bool { return o.ID.Namespace == namespace && u.boundBy(o) }
	for _, binding := range u.r.List(kind, binds) {
		granted, _ := rulesOf(u.r, roleOf(binding))
		rules = append(rules, granted...)
	}
	u.rules[namespace] = rules
	return rules
}

func (u *User) boundBy(binding *manifest.Object) bool {
	return slices.ContainsFunc(manifest.Field[[]any](binding.Content(), "subjects"), func(subject any) bool {
		name, namespace := manifest.Field[string](subject, "name"), manifest.Field[string](subject, "namespace")
		switch manifest.Field[string](subject, "kind") {
		case rbacv1.UserKind:
			return name == u.Name
		case rbacv1.GroupKind:
			return slices.Contains(u.Groups, name)
		}
		return name == u.account.Name &&
			(namespace == u.account.Namespace || namespace == "" && binding.ID.Namespace == u.account.Namespace)
	})
}

func roleOf(binding *manifest.Object) manifest.ID {
	ref := manifest.Strings(binding.Content(), "roleRef")
	if ref["kind"] == Role.Kind {
		return Role.Named(binding.ID.Namespace, ref["name"])
	}
	return ClusterRole.Named("", ref["name"])
}

// decode reads a role of either kind. A malformed one, which admission refuses, grants nothing.
func decode(o *manifest.Object) rbacv1.ClusterRole {
	var role rbacv1.ClusterRole
	if o.Decode(&role) != nil {
		return rbacv1.ClusterRole{}
	}
	return role
}

// rulesOf returns the rules of a role, aggregated ones included, and whether it exists.
func rulesOf(r *store.Reader, id manifest.ID) ([]rbacv1.PolicyRule, bool) {
	if o, ok := r.Get(id); ok {
		return aggregate(r, decode(o), map[string]bool{}), true
	}
	for _, role := range installed() {
		if role.Name == id.Name && role.Namespace == id.Namespace {
			return aggregate(r, role, map[string]bool{}), true
		}
	}
	return nil, false
}

// aggregate does the controller manager's work. Roles may select one another in a ring.
func aggregate(r *store.Reader, role rbacv1.ClusterRole, seen map[string]bool) []rbacv1.PolicyRule {
	if role.AggregationRule == nil {
		return role.Rules
	}
	seen[role.Name] = true
	var rules []rbacv1.PolicyRule
	for i := range role.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&role.AggregationRule.ClusterRoleSelectors[i])
		if err != nil {
			continue
		}
		parts := slices.DeleteFunc(installed(), func(part rbacv1.ClusterRole) bool {
			return !selector.Matches(labels.Set(part.Labels))
		})
		selected := func(o *manifest.Object) bool { return selector.Matches(labels.Set(o.Labels())) }
		for _, o := range r.List(ClusterRole, selected) {
			parts = append(parts, decode(o))
		}
		for _, part := range parts {
			if !seen[part.Name] {
				rules = append(rules, aggregate(r, part, seen)...)
			}
		}
	}
	return rules
}

// Escalation returns why the user may not create a role or binding, or "". A
// user grants only what they hold, unless allowed to escalate or bind.
func (u *User) Escalation(o *manifest.Object) string {
	var rules []rbacv1.PolicyRule
	switch kind := o.ID.GroupKind(); kind {
	case Role, ClusterRole:
		if u.Can(Action{"escalate", rbacv1.GroupName, plural(kind), o.ID.Namespace, o.ID.Name}) {
			return ""
		}
		role := decode(o)
		rules = role.Rules
		if role.AggregationRule != nil {
			rules = everything()
		}
	case RoleBinding, ClusterRoleBinding:
		role := roleOf(o)
		if u.Can(Action{"bind", rbacv1.GroupName, plural(role.GroupKind()), o.ID.Namespace, role.Name}) {
			return ""
		}
		var exists bool
		rules, exists = rulesOf(u.r, role)
		if !exists && !strings.HasPrefix(role.Name, "system:") {
			return fmt.Sprintf("user %q may not bind %s, which does not exist yet", u.Name, role)
		}
	}
	missing := u.lacks(o.ID.Namespace, rules)
	if len(missing) == 0 {
		return ""
	}
	first := missing[0]
	return fmt.Sprintf("user %q is attempting to grant RBAC permissions not currently held, such as %s on %s", u.Name,
		first.Verbs[0], strings.Join(slices.Concat(first.Resources, first.NonResourceURLs), ""))
}

func plural(kind manifest.GroupKind) string { return strings.ToLower(kind.Kind) + "s" }
