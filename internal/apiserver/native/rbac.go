package native

import (
	rbacv1 "k8s.io/api/rbac/v1"
)

func role(s site, r *rbacv1.Role) { policyRules(s.at("rules"), r.Rules, true) }

func clusterRole(s site, r *rbacv1.ClusterRole) {
	policyRules(s.at("rules"), r.Rules, false)
	if r.AggregationRule == nil {
		return
	}
	s = s.at("aggregationRule", "clusterRoleSelectors")
	s.requireIf(len(r.AggregationRule.ClusterRoleSelectors) == 0,
		"at least one clusterRoleSelector required if aggregationRule is non-nil")
	for i := range r.AggregationRule.ClusterRoleSelectors {
		s.index(i).selector(&r.AggregationRule.ClusterRoleSelectors[i])
	}
}

func policyRules(s site, rules []rbacv1.PolicyRule, namespaced bool) {
	for i, rule := range rules {
		s := s.index(i)
		s.at("verbs").requireIf(len(rule.Verbs) == 0, "verbs must contain at least one value")
		if urls := rule.NonResourceURLs; len(urls) > 0 {
			s.at("nonResourceURLs").invalidIf(namespaced, urls, "namespaced rules cannot apply to non-resource URLs")
			s.at("nonResourceURLs").invalidIf(len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0, urls,
				"rules cannot apply to both regular resources and non-resource URLs")
			continue
		}
		s.at("apiGroups").requireIf(len(rule.APIGroups) == 0, "resource rules must supply at least one api group")
		s.at("resources").requireIf(len(rule.Resources) == 0, "resource rules must supply at least one resource")
	}
}

func roleBinding(s site, b *rbacv1.RoleBinding) {
	enum(s.at("roleRef", "kind"), b.RoleRef.Kind, "Role", "ClusterRole")
	binding(s, b.RoleRef, b.Subjects, true)
}

func clusterRoleBinding(s site, b *rbacv1.ClusterRoleBinding) {
	enum(s.at("roleRef", "kind"), b.RoleRef.Kind, "ClusterRole")
	binding(s, b.RoleRef, b.Subjects, false)
}

func binding(s site, ref rbacv1.RoleRef, subjects []rbacv1.Subject, namespaced bool) {
	enum(s.at("roleRef", "apiGroup"), ref.APIGroup, rbacv1.GroupName)
	s.at("roleRef", "name").must(ref.Name, pathSegment)
	for i, subject := range subjects {
		s := s.at("subjects").index(i)
		enum(s.at("kind"), subject.Kind, "ServiceAccount", "User", "Group")
		s.at("name").must(subject.Name)
		switch subject.Kind {
		case "ServiceAccount":
			s.at("name").may(subject.Name, dnsSubdomain)
			enum(s.at("apiGroup"), subject.APIGroup, "")
			s.at("namespace").requireIf(!namespaced && subject.Namespace == "", "")
		case "User", "Group":
			enum(s.at("apiGroup"), subject.APIGroup, rbacv1.GroupName)
		}
	}
}
