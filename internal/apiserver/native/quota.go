package native

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
)

var (
	countedResources = []corev1.ResourceName{"pods", "services", "services.nodeports", "services.loadbalancers",
		"replicationcontrollers", "resourcequotas", "secrets", "configmaps", "persistentvolumeclaims"}
	measuredResources = []corev1.ResourceName{"cpu", "memory", "ephemeral-storage", "requests.cpu", "requests.memory",
		"requests.storage", "requests.ephemeral-storage", "limits.cpu", "limits.memory", "limits.ephemeral-storage"}
)

// podScopes holds the scopes of pods that have no values, and the one that each excludes.
var podScopes = map[corev1.ResourceQuotaScope]corev1.ResourceQuotaScope{
	"BestEffort": "NotBestEffort", "NotBestEffort": "BestEffort",
	"Terminating": "NotTerminating", "NotTerminating": "Terminating",
	"CrossNamespacePodAffinity": "",
}

func isStandardQuota(name corev1.ResourceName) bool {
	huge := isHugePages(corev1.ResourceName(strings.TrimPrefix(string(name), "requests.")))
	return huge || slices.Contains(countedResources, name) || slices.Contains(measuredResources, name)
}

// quotaScopes checks that scopes go together, and apply to each resource that is bounded.
func quotaScopes(s site, scopes []corev1.ResourceQuotaScope, hard corev1.ResourceList) {
	for _, scope := range scopes {
		enum(s, scope, "BestEffort", "CrossNamespacePodAffinity", "NotBestEffort", "NotTerminating", "PriorityClass",
			"Terminating", "VolumeAttributesClass")
		s.invalidIf(podScopes[scope] != "" && slices.Contains(scopes, podScopes[scope]), scopes, "conflicting scopes")
		covered := []corev1.ResourceName{
			"pods", "cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory",
		}
		switch scope {
		case "BestEffort":
			covered = covered[:1]
		case "VolumeAttributesClass":
			covered = []corev1.ResourceName{"persistentvolumeclaims", "requests.storage"}
		}
		for name := range hard {
			s.invalidIf(isStandardQuota(name) && !slices.Contains(covered, name), scopes,
				"unsupported scope applied to resource")
		}
	}
}

func resourceQuota(s site, q *corev1.ResourceQuota) {
	s = s.at("spec")
	for name, amount := range q.Spec.Hard {
		s := s.at("hard").key(string(name))
		s.is(string(name), qualifiedName)
		s.invalidIf(!isStandardQuota(name) && !strings.Contains(string(name), "/"), name,
			"must be a standard resource for quota")
		s.notNegative(amount)
		counted := slices.Contains(countedResources, name) ||
			isExtended(name) && !strings.HasPrefix(string(name), "requests.")
		s.invalidIf(counted && amount.MilliValue()%1000 != 0, amount.String(), "must be an integer")
	}
	quotaScopes(s.at("scopes"), q.Spec.Scopes, q.Spec.Hard)
	if q.Spec.ScopeSelector == nil {
		return
	}
	s = s.at("scopeSelector", "matchExpressions")
	var selected []corev1.ResourceQuotaScope
	for i, r := range q.Spec.ScopeSelector.MatchExpressions {
		s := s.index(i)
		selected = append(selected, r.ScopeName)
		if _, valueless := podScopes[r.ScopeName]; valueless {
			enum(s.at("operator"), r.Operator, "Exists")
		} else {
			enum(s.at("operator"), r.Operator, "In", "NotIn", "Exists", "DoesNotExist")
		}
		valued := r.Operator == "In" || r.Operator == "NotIn"
		s.at("values").requireIf(valued && len(r.Values) == 0,
			"must be at least one value when `operator` is 'In' or 'NotIn'")
		s.at("values").forbidIf(!valued && len(r.Values) > 0,
			"must be no value when `operator` is 'Exists' or 'DoesNotExist'")
	}
	quotaScopes(s, selected, q.Spec.Hard)
}

func limitRange(s site, r *corev1.LimitRange) {
	kinds := distinct{}
	for i, item := range r.Spec.Limits {
		s := s.at("spec", "limits").index(i)
		s.at("type").is(string(item.Type), qualifiedName)
		if !strings.Contains(string(item.Type), "/") {
			enum(s.at("type"), item.Type, "Container", "PersistentVolumeClaim", "Pod")
		}
		kinds.add(s.at("type"), string(item.Type))
		s.at("default").forbidIf(item.Type == "Pod" && len(item.Default)+len(item.DefaultRequest) > 0,
			"may not be specified when `type` is 'Pod'")
		_, hasMin := item.Min[corev1.ResourceStorage]
		_, hasMax := item.Max[corev1.ResourceStorage]
		s.requireIf(item.Type == "PersistentVolumeClaim" && !hasMin && !hasMax,
			"either minimum or maximum storage value is required, but neither was provided")
		limitBounds(s, item)
	}
}

func limitBounds(s site, item corev1.LimitRangeItem) {
	resourceName := containerResource
	if item.Type != "Pod" && item.Type != "Container" {
		resourceName = anyResource
	}
	// Each list bounds the ones after it from below.
	names := []string{"min", "defaultRequest", "default", "max"}
	lists := []corev1.ResourceList{item.Min, item.DefaultRequest, item.Default, item.Max}
	for i, list := range lists {
		for name, low := range list {
			s := s.at(names[i]).key(string(name))
			s.is(string(name), resourceName)
			for j := i + 1; j < len(lists); j++ {
				high, bounded := lists[j][name]
				s.invalidIf(bounded && low.Cmp(high) > 0, low.String(),
					fmt.Sprintf("%s value %s is greater than %s value %s", names[i], low.String(), names[j],
						high.String()))
			}
		}
	}
	for name, request := range item.DefaultRequest {
		limit, limited := item.Default[name]
		exact := isExtended(name) || isHugePages(name)
		s.at("defaultRequest").key(string(name)).invalidIf(limited && exact && request.Cmp(limit) != 0, request.String(),
			"must equal the default value "+limit.String())
	}
	for name, ratio := range item.MaxLimitRequestRatio {
		s, low, high := s.at("maxLimitRequestRatio").key(string(name)), item.Min[name], item.Max[name]
		s.is(string(name), resourceName)
		s.invalidIf(ratio.CmpInt64(1) < 0, ratio.String(), "ratio is less than 1")
		widest := high.AsApproximateFloat64() / low.AsApproximateFloat64() * (1 + 1e-9)
		s.invalidIf(low.Sign() > 0 && high.Sign() > 0 && ratio.AsApproximateFloat64() > widest, ratio.String(),
			"ratio is greater than max/min")
	}
}

func anyResource(name string) []string {
	if !strings.Contains(name, "/") && name != "storage" && !isStandardQuota(corev1.ResourceName(name)) {
		return []string{"must be a standard resource type or fully qualified"}
	}
	return qualifiedName(name)
}

func priorityClass(s site, c *schedulingv1.PriorityClass) {
	if strings.HasPrefix(c.Name, "system-") {
		own := c.Name == "system-cluster-critical" && c.Value == 2000000000 ||
			c.Name == "system-node-critical" && c.Value == 2000001000
		s.at("metadata", "name").forbidIf(!own,
			"priority class names with 'system-' prefix are reserved for system use only")
	} else {
		s.at("value").forbidIf(c.Value > 1e9, "maximum allowed value of a user defined priority is 1000000000")
	}
	enumIfSet(s.at("preemptionPolicy"), c.PreemptionPolicy, "PreemptLowerPriority", "Never")
}

func runtimeClass(s site, c *nodev1.RuntimeClass) {
	s.at("handler").is(c.Handler, dnsLabel)
	if c.Overhead != nil {
		resources(s.at("overhead", "podFixed"), &corev1.ResourceRequirements{Limits: c.Overhead.PodFixed})
	}
	if c.Scheduling != nil {
		s.at("scheduling", "nodeSelector").labels(c.Scheduling.NodeSelector)
		tolerations(s.at("scheduling", "tolerations"), c.Scheduling.Tolerations)
		seen := distinct{}
		for i, t := range c.Scheduling.Tolerations {
			seen.add(s.at("scheduling", "tolerations").index(i), fmt.Sprintln(t.Key, t.Operator, t.Value, t.Effect))
		}
	}
}
