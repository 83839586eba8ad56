package native

import (
	"math"
	"strings"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
)

func flowSchema(s site, f *flowcontrolv1.FlowSchema) {
	s, spec := s.at("spec"), &f.Spec
	lowest := int32(2)
	if f.Name == "exempt" {
		lowest = 1
	}
	between(s.at("matchingPrecedence"), &spec.MatchingPrecedence, lowest, 10000)
	if method := spec.DistinguisherMethod; method != nil {
		enum(s.at("distinguisherMethod", "type"), method.Type, "ByNamespace", "ByUser")
	}
	s.at("priorityLevelConfiguration", "name").must(spec.PriorityLevelConfiguration.Name, dnsSubdomain)
	for i, rule := range spec.Rules {
		s := s.at("rules").index(i)
		s.at("subjects").requireIf(len(rule.Subjects) == 0, "subjects must contain at least one value")
		s.requireIf(len(rule.ResourceRules)+len(rule.NonResourceRules) == 0,
			"at least one of resourceRules and nonResourceRules has to be non-empty")
		for j, subject := range rule.Subjects {
			flowSubject(s.at("subjects").index(j), subject)
		}
		for j, r := range rule.ResourceRules {
			s := s.at("resourceRules").index(j)
			flowVerbs(s.at("verbs"), r.Verbs)
			wildcardAlone(s.at("apiGroups"), r.APIGroups)
			wildcardAlone(s.at("resources"), r.Resources)
			if len(r.Namespaces) > 0 || !r.ClusterScope {
				wildcardAlone(s.at("namespaces"), r.Namespaces)
			}
			for k, name := range r.Namespaces {
				s.at("namespaces").index(k).is(name, orWildcard(dnsLabel))
			}
		}
		for j, r := range rule.NonResourceRules {
			s := s.at("nonResourceRules").index(j)
			flowVerbs(s.at("verbs"), r.Verbs)
			wildcardAlone(s.at("nonResourceURLs"), r.NonResourceURLs)
			for k, path := range r.NonResourceURLs {
				s.at("nonResourceURLs").index(k).is(path, orWildcard(urlPattern))
			}
		}
	}
}

func orWildcard(f format) format {
	return func(value string) []string {
		if value == "*" {
			return nil
		}
		return f(value)
	}
}

func urlPattern(path string) []string {
	fixed := strings.TrimSuffix(path, "/*")
	if !strings.HasPrefix(path, "/") || strings.Contains(path, "//") || strings.ContainsAny(fixed, " *") {
		return []string{"must start with a slash, hold no space or double slash, and may end in /*"}
	}
	return nil
}

func flowVerbs(s site, verbs []string) {
	wildcardAlone(s, verbs)
	for i, verb := range verbs {
		enum(s.index(i), verb, "*", "create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update",
			"watch")
	}
}

func flowSubject(s site, subject flowcontrolv1.Subject) {
	enum(s.at("kind"), subject.Kind, "Group", "ServiceAccount", "User")
	if s.at("user").chosen(subject.Kind == "User", subject.User != nil) {
		s.at("user", "name").must(subject.User.Name)
	}
	if s.at("group").chosen(subject.Kind == "Group", subject.Group != nil) {
		s.at("group", "name").must(subject.Group.Name)
	}
	if s.at("serviceAccount").chosen(subject.Kind == "ServiceAccount", subject.ServiceAccount != nil) {
		s.at("serviceAccount", "name").must(subject.ServiceAccount.Name, orWildcard(dnsSubdomain))
		s.at("serviceAccount", "namespace").must(subject.ServiceAccount.Namespace, dnsLabel)
	}
}

func priorityLevel(s site, p *flowcontrolv1.PriorityLevelConfiguration) {
	s, spec := s.at("spec"), &p.Spec
	enum(s.at("type"), spec.Type, "Exempt", "Limited")
	s.at("type").invalidIf((spec.Type == "Exempt") != (p.Name == "exempt"), spec.Type,
		"type must be 'Exempt' if and only if name is 'exempt'")
	s.at("exempt").forbidIf(spec.Type == "Limited" && spec.Exempt != nil, "must be nil if the type is Limited")
	if !s.at("limited").chosen(spec.Type == "Limited", spec.Limited != nil) {
		return
	}
	s, limited := s.at("limited"), spec.Limited
	atLeast(s.at("nominalConcurrencyShares"), limited.NominalConcurrencyShares, 0)
	between(s.at("lendablePercent"), limited.LendablePercent, 0, 100)
	atLeast(s.at("borrowingLimitPercent"), limited.BorrowingLimitPercent, 0)
	s, response := s.at("limitResponse"), limited.LimitResponse
	enum(s.at("type"), response.Type, "Queue", "Reject")
	if s.at("queuing").chosen(response.Type == "Queue", response.Queuing != nil) {
		atLeast(s.at("queuing", "queueLengthLimit"), &response.Queuing.QueueLengthLimit, 1)
		between(s.at("queuing", "queues"), &response.Queuing.Queues, 1, 10_000_000)
		between(s.at("queuing", "handSize"), &response.Queuing.HandSize, 1, response.Queuing.Queues)
		bits := math.Log2(float64(response.Queuing.Queues)) * float64(response.Queuing.HandSize)
		s.at("queuing", "handSize").invalidIf(bits > 60, response.Queuing.HandSize, "needs more than 60 bits of entropy")
	}
}
