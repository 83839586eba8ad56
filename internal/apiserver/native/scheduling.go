package native

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"flate/internal/facts"
)

func scheduling(s site, spec *corev1.PodSpec) {
	s.at("nodeSelector").labels(spec.NodeSelector)
	tolerations(s.at("tolerations"), spec.Tolerations)
	gates, spreads := distinct{}, distinct{}
	for i, gate := range spec.SchedulingGates {
		gates.add(s.at("schedulingGates").index(i), gate.Name)
		s.at("schedulingGates").index(i).is(gate.Name, qualifiedName)
	}
	for i, constraint := range spec.TopologySpreadConstraints {
		s := s.at("topologySpreadConstraints").index(i)
		spread(s, &constraint)
		spreads.add(s, constraint.TopologyKey+", "+string(constraint.WhenUnsatisfiable))
	}
	if spec.Affinity == nil {
		return
	}
	s = s.at("affinity")
	if a := spec.Affinity.NodeAffinity; a != nil {
		nodeSelector(s.at("nodeAffinity", whenRequired), a.RequiredDuringSchedulingIgnoredDuringExecution)
		for i, term := range a.PreferredDuringSchedulingIgnoredDuringExecution {
			s := s.at("nodeAffinity", whenPreferred).index(i)
			between(s.at("weight"), &term.Weight, 1, 100)
			nodeTerm(s.at("preference"), term.Preference, false)
		}
	}
	if a := spec.Affinity.PodAffinity; a != nil {
		podAffinity(s.at("podAffinity"), *a)
	}
	if a := spec.Affinity.PodAntiAffinity; a != nil {
		podAffinity(s.at("podAntiAffinity"), corev1.PodAffinity(*a))
	}
}

const (
	whenRequired  = "requiredDuringSchedulingIgnoredDuringExecution"
	whenPreferred = "preferredDuringSchedulingIgnoredDuringExecution"
)

func nodeSelector(s site, selector *corev1.NodeSelector) {
	if selector == nil {
		return
	}
	s = s.at("nodeSelectorTerms")
	s.requireIf(len(selector.NodeSelectorTerms) == 0, "must have at least one node selector term")
	for i, term := range selector.NodeSelectorTerms {
		nodeTerm(s.index(i), term, s.has(facts.CheckedNodeAffinityValues))
	}
}

func nodeTerm(s site, term corev1.NodeSelectorTerm, checkValues bool) {
	for i, r := range term.MatchExpressions {
		s := s.at("matchExpressions").index(i)
		s.at("key").is(r.Key, qualifiedName)
		enum(s.at("operator"), r.Operator, "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
		switch r.Operator {
		case "In", "NotIn":
			s.at("values").requireIf(len(r.Values) == 0, "must be specified when `operator` is 'In' or 'NotIn'")
		case "Exists", "DoesNotExist":
			s.at("values").forbidIf(len(r.Values) > 0,
				"may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
		case "Gt", "Lt":
			s.at("values").requireIf(len(r.Values) != 1, "must be specified single value when `operator` is 'Lt' or 'Gt'")
		}
		if checkValues {
			for j, value := range r.Values {
				s.at("values").index(j).is(value, labelValue)
			}
		}
	}
	for i, r := range term.MatchFields {
		s := s.at("matchFields").index(i)
		enum(s.at("key"), r.Key, "metadata.name")
		enum(s.at("operator"), r.Operator, "In", "NotIn")
		s.at("values").requireIf(len(r.Values) != 1, "must be only one value for node field selector")
		for j, name := range r.Values {
			s.at("values").index(j).is(name, dnsSubdomain)
		}
	}
}

func podAffinity(s site, a corev1.PodAffinity) {
	for i, term := range a.RequiredDuringSchedulingIgnoredDuringExecution {
		podTerm(s.at(whenRequired).index(i), term)
	}
	for i, term := range a.PreferredDuringSchedulingIgnoredDuringExecution {
		s := s.at(whenPreferred).index(i)
		between(s.at("weight"), &term.Weight, 1, 100)
		podTerm(s.at("podAffinityTerm"), term.PodAffinityTerm)
	}
}

func podTerm(s site, term corev1.PodAffinityTerm) {
	s.at("labelSelector").selector(term.LabelSelector)
	s.at("namespaceSelector").selector(term.NamespaceSelector)
	for i, name := range term.Namespaces {
		s.at("namespaces").index(i).is(name, dnsLabel)
	}
	s.at("topologyKey").must(term.TopologyKey, qualifiedName)
	if s.has(facts.MatchLabelKeysInPodAffinity) {
		labelKeys(s.at("matchLabelKeys"), term.MatchLabelKeys, term.LabelSelector != nil)
		labelKeys(s.at("mismatchLabelKeys"), term.MismatchLabelKeys, term.LabelSelector != nil)
		for i, key := range term.MatchLabelKeys {
			s.at("matchLabelKeys").index(i).invalidIf(slices.Contains(term.MismatchLabelKeys, key), key,
				"exists in both matchLabelKeys and mismatchLabelKeys")
		}
	}
}

func labelKeys(s site, keys []string, hasSelector bool) {
	s.forbidIf(len(keys) > 0 && !hasSelector, "must not be specified when labelSelector is not set")
	for i, key := range keys {
		s.index(i).is(key, qualifiedName)
	}
}

func spread(s site, c *corev1.TopologySpreadConstraint) {
	atLeast(s.at("maxSkew"), &c.MaxSkew, 1)
	s.at("topologyKey").must(c.TopologyKey)
	enum(s.at("whenUnsatisfiable"), c.WhenUnsatisfiable, "DoNotSchedule", "ScheduleAnyway")
	atLeast(s.at("minDomains"), c.MinDomains, 1)
	s.at("minDomains").forbidIf(c.MinDomains != nil && c.WhenUnsatisfiable != "DoNotSchedule",
		"can only use minDomains if whenUnsatisfiable=DoNotSchedule")
	enumIfSet(s.at("nodeAffinityPolicy"), c.NodeAffinityPolicy, "Honor", "Ignore")
	enumIfSet(s.at("nodeTaintsPolicy"), c.NodeTaintsPolicy, "Honor", "Ignore")
	s.at("labelSelector").selector(c.LabelSelector)
	labelKeys(s.at("matchLabelKeys"), c.MatchLabelKeys, c.LabelSelector != nil)
}

func tolerations(s site, list []corev1.Toleration) {
	for i, t := range list {
		s := s.index(i)
		s.at("key").may(t.Key, qualifiedName)
		s.at("operator").invalidIf(t.Key == "" && t.Operator != "Exists", t.Operator,
			"operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
		s.at("effect").invalidIf(t.TolerationSeconds != nil && t.Effect != "NoExecute", t.Effect,
			"effect must be 'NoExecute' when `tolerationSeconds` is set")
		mayEnum(s.at("effect"), t.Effect, "NoSchedule", "PreferNoSchedule", "NoExecute")
		switch {
		case t.Operator == "Exists":
			s.at("operator").invalidIf(t.Value != "", t.Value, "value must be empty when `operator` is 'Exists'")
		case (t.Operator == "Lt" || t.Operator == "Gt") && s.has(facts.TaintTolerationComparisonOperators):
		default:
			mayEnum(s.at("operator"), t.Operator, "Equal", "Exists")
			s.at("value").is(t.Value, labelValue)
		}
	}
}
