package native

import (
	"fmt"
	"maps"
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

func quotaScope(s site, scope corev1.ResourceQuotaScope) {
	enum(s, scope, "BestEffort", "CrossNamespacePodAffinity", "NotBestEffort", "NotTerminating", "PriorityClass", "Terminating", "VolumeAttributesClass")
}

func resourceQuota(s site, q *corev1.ResourceQuota) {
	s = s.at("spec")
	for _, name := range slices.Sorted(maps.Keys(q.Spec.Hard)) {
		s, amount := s.at("hard").key(string(name)), q.Spec.Hard[name]
		counted := slices.Contains(countedResources, name)
		standard := counted || slices.Contains(measuredResources, name) || strings.HasPrefix(strings.TrimPrefix(string(name), "requests."), "hugepages-")
		s.is(string(name), qualifiedName)
		s.invalidIf(!standard && !strings.Contains(string(name), "/"), name, "must be a standard resource for quota")
		s.notNegative(amount)
		s.invalidIf(counted && amount.MilliValue()%1000 != 0, amount.String(), "must be an integer")
	}
	for _, scope := range q.Spec.Scopes {
		quotaScope(s.at("scopes"), scope)
	}
	if q.Spec.ScopeSelector == nil {
		return
	}
	for i, r := range q.Spec.ScopeSelector.MatchExpressions {
		s := s.at("scopeSelector", "matchExpressions").index(i)
		quotaScope(s.at("scopeName"), r.ScopeName)
		enum(s.at("operator"), r.Operator, "In", "NotIn", "Exists", "DoesNotExist")
		valued := r.Operator == "In" || r.Operator == "NotIn"
		s.at("values").requireIf(valued && len(r.Values) == 0, "must be at least one value when `operator` is 'In' or 'NotIn'")
		s.at("values").forbidIf(!valued && len(r.Values) > 0, "must be no value when `operator` is 'Exists' or 'DoesNotExist'")
	}
}

func limitRange(s site, r *corev1.LimitRange) {
	kinds := distinct{}
	for i, item := range r.Spec.Limits {
		s := s.at("spec", "limits").index(i)
		if !strings.Contains(string(item.Type), "/") {
			enum(s.at("type"), item.Type, "Container", "PersistentVolumeClaim", "Pod")
		}
		kinds.add(s.at("type"), string(item.Type))
		s.at("default").forbidIf(item.Type == "Pod" && len(item.Default)+len(item.DefaultRequest) > 0, "may not be specified when `type` is 'Pod'")
		_, hasMin := item.Min[corev1.ResourceStorage]
		_, hasMax := item.Max[corev1.ResourceStorage]
		s.requireIf(item.Type == "PersistentVolumeClaim" && !hasMin && !hasMax, "either minimum or maximum storage value is required, but neither was provided")
		// Each list bounds the ones after it from below.
		names := []string{"min", "defaultRequest", "default", "max"}
		lists := []corev1.ResourceList{item.Min, item.DefaultRequest, item.Default, item.Max}
		for j, list := range lists {
			for _, name := range slices.Sorted(maps.Keys(list)) {
				s, low := s.at(names[j]).key(string(name)), list[name]
				if (item.Type == "Pod" || item.Type == "Container") && !strings.Contains(string(name), "/") && !isHugePages(name) {
					enum(s, name, "cpu", "memory", "ephemeral-storage")
				}
				for k := j + 1; k < len(lists); k++ {
					if high, ok := lists[k][name]; ok && low.Cmp(high) > 0 {
						s.invalid(low.String(), fmt.Sprintf("%s value %s is greater than %s value %s", names[j], low.String(), names[k], high.String()))
					}
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(item.MaxLimitRequestRatio)) {
			ratio := item.MaxLimitRequestRatio[name]
			s, low, high := s.at("maxLimitRequestRatio").key(string(name)), item.Min[name], item.Max[name]
			s.invalidIf(ratio.CmpInt64(1) < 0, ratio.String(), "ratio is less than 1")
			s.invalidIf(low.Sign() > 0 && high.Sign() > 0 && ratio.AsApproximateFloat64() > high.AsApproximateFloat64()/low.AsApproximateFloat64()*(1+1e-9),
				ratio.String(), "ratio is greater than max/min")
		}
	}
}

func priorityClass(s site, c *schedulingv1.PriorityClass) {
	if strings.HasPrefix(c.Name, "system-") {
		own := c.Name == "system-cluster-critical" && c.Value == 2000000000 || c.Name == "system-node-critical" && c.Value == 2000001000
		s.at("metadata", "name").forbidIf(!own, "priority class names with 'system-' prefix are reserved for system use only")
	} else {
		s.at("value").forbidIf(c.Value > 1e9, "maximum allowed value of a user defined priority is 1000000000")
	}
	enumIfSet(s.at("preemptionPolicy"), c.PreemptionPolicy, "PreemptLowerPriority", "Never")
}

func runtimeClass(s site, c *nodev1.RuntimeClass) {
	s.at("handler").is(c.Handler, dnsLabel)
	if c.Overhead != nil {
		containerResources(s.at("overhead", "podFixed"), c.Overhead.PodFixed)
	}
	if c.Scheduling != nil {
		s.at("scheduling", "nodeSelector").labels(c.Scheduling.NodeSelector)
		tolerations(s.at("scheduling", "tolerations"), c.Scheduling.Tolerations)
	}
}
