package native

import (
	registrationv1 "k8s.io/api/admissionregistration/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// defaultExtension is [setDefaults] for the kinds that extend the cluster itself.
func defaultExtension(obj metav1.Object) {
	switch o := obj.(type) {
	case *registrationv1.ValidatingWebhookConfiguration:
		for i := range o.Webhooks {
			h := &o.Webhooks[i]
			ifNil(&h.FailurePolicy, "Fail")
			ifNil(&h.TimeoutSeconds, 10)
			defaultMatch(&h.MatchPolicy, &h.NamespaceSelector, &h.ObjectSelector)
			defaultWebhook(h.ClientConfig.Service, h.Rules)
		}
	case *registrationv1.MutatingWebhookConfiguration:
		for i := range o.Webhooks {
			h := &o.Webhooks[i]
			ifNil(&h.FailurePolicy, "Fail")
			ifNil(&h.TimeoutSeconds, 10)
			ifNil(&h.ReinvocationPolicy, "Never")
			defaultMatch(&h.MatchPolicy, &h.NamespaceSelector, &h.ObjectSelector)
			defaultWebhook(h.ClientConfig.Service, h.Rules)
		}
	case *registrationv1.ValidatingAdmissionPolicy:
		ifNil(&o.Spec.FailurePolicy, "Fail")
		defaultMatchResources(o.Spec.MatchConstraints)
	case *registrationv1.ValidatingAdmissionPolicyBinding:
		defaultMatchResources(o.Spec.MatchResources)
	case *registrationv1.MutatingAdmissionPolicy:
		ifNil(&o.Spec.FailurePolicy, "Fail")
		defaultMatchResources(o.Spec.MatchConstraints)
	case *registrationv1.MutatingAdmissionPolicyBinding:
		defaultMatchResources(o.Spec.MatchResources)
	case *aggregatedAPI:
		if o.Spec.Service != nil {
			ifNil(&o.Spec.Service.Port, 443)
		}
	case *flowcontrolv1.FlowSchema:
		orElse(&o.Spec.MatchingPrecedence, 1000)
	case *flowcontrolv1.PriorityLevelConfiguration:
		defaultPriorityLevel(o.Spec.Limited)
	case *resourcev1.ResourceClaim:
		defaultDeviceRequests(o.Spec.Devices.Requests)
	case *resourcev1.ResourceClaimTemplate:
		defaultDeviceRequests(o.Spec.Spec.Devices.Requests)
	}
}

func defaultMatch(policy **registrationv1.MatchPolicyType, namespaces, objects **metav1.LabelSelector) {
	ifNil(policy, "Equivalent")
	ifNil(namespaces, metav1.LabelSelector{})
	ifNil(objects, metav1.LabelSelector{})
}

func defaultWebhook(service *registrationv1.ServiceReference, rules []registrationv1.RuleWithOperations) {
	if service != nil {
		ifNil(&service.Port, 443)
	}
	for i := range rules {
		ifNil(&rules[i].Scope, "*")
	}
}

func defaultMatchResources(m *registrationv1.MatchResources) {
	if m == nil {
		return
	}
	defaultMatch(&m.MatchPolicy, &m.NamespaceSelector, &m.ObjectSelector)
	for _, rules := range [][]registrationv1.NamedRuleWithOperations{m.ResourceRules, m.ExcludeResourceRules} {
		for i := range rules {
			ifNil(&rules[i].Scope, "*")
		}
	}
}

func defaultPriorityLevel(limited *flowcontrolv1.LimitedPriorityLevelConfiguration) {
	if limited == nil {
		return
	}
	ifNil(&limited.NominalConcurrencyShares, 30)
	ifNil(&limited.LendablePercent, 0)
	if queuing := limited.LimitResponse.Queuing; queuing != nil {
		orElse(&queuing.HandSize, 8)
		orElse(&queuing.Queues, 64)
		orElse(&queuing.QueueLengthLimit, 50)
	}
}

func defaultDeviceRequests(requests []resourcev1.DeviceRequest) {
	one := func(mode *resourcev1.DeviceAllocationMode, count *int64) {
		orElse(mode, "ExactCount")
		if *mode == "ExactCount" {
			orElse(count, 1)
		}
	}
	for _, request := range requests {
		if request.Exactly != nil {
			one(&request.Exactly.AllocationMode, &request.Exactly.Count)
		}
		for i := range request.FirstAvailable {
			one(&request.FirstAvailable[i].AllocationMode, &request.FirstAvailable[i].Count)
		}
	}
}
