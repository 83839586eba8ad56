package native

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

func validatingWebhooks(s site, c *registrationv1.ValidatingWebhookConfiguration) {
	names := distinct{}
	for i := range c.Webhooks {
		webhook(s.at("webhooks").index(i), &c.Webhooks[i], names)
	}
}

func mutatingWebhooks(s site, c *registrationv1.MutatingWebhookConfiguration) {
	names := distinct{}
	for i, h := range c.Webhooks {
		s := s.at("webhooks").index(i)
		enumIfSet(s.at("reinvocationPolicy"), h.ReinvocationPolicy, "IfNeeded", "Never")
		webhook(s, &registrationv1.ValidatingWebhook{
			Name: h.Name, ClientConfig: h.ClientConfig, Rules: h.Rules, FailurePolicy: h.FailurePolicy,
			MatchPolicy:       h.MatchPolicy,
			NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, SideEffects: h.SideEffects,
			TimeoutSeconds: h.TimeoutSeconds, AdmissionReviewVersions: h.AdmissionReviewVersions,
			MatchConditions: h.MatchConditions,
		}, names)
	}
}

func webhook(s site, h *registrationv1.ValidatingWebhook, names distinct) {
	s.add(validation.IsFullyQualifiedName(s.at("name").path, h.Name)...)
	names.add(s.at("name"), h.Name)
	for i, rule := range h.Rules {
		operationRule(s.at("rules").index(i), rule)
	}
	enumIfSet(s.at("failurePolicy"), h.FailurePolicy, "Fail", "Ignore")
	enumIfSet(s.at("matchPolicy"), h.MatchPolicy, "Equivalent", "Exact")
	mustEnum(s.at("sideEffects"), ptr.Deref(h.SideEffects, ""), "None", "NoneOnDryRun")
	between(s.at("timeoutSeconds"), h.TimeoutSeconds, 1, 30)
	s.at("namespaceSelector").selector(h.NamespaceSelector)
	s.at("objectSelector").selector(h.ObjectSelector)
	matchConditions(s.at("matchConditions"), h.MatchConditions)
	versions := distinct{}
	for i, version := range h.AdmissionReviewVersions {
		s.at("admissionReviewVersions").index(i).is(version, validation.IsDNS1035Label)
		versions.add(s.at("admissionReviewVersions").index(i), version)
	}
	s.at("admissionReviewVersions").requireIf(!versions["v1"] && !versions["v1beta1"],
		"must include at least one of v1, v1beta1")

	s, client := s.at("clientConfig"), h.ClientConfig
	s.exactlyOne("url or service", client.URL != nil, client.Service != nil)
	s.at("url").ifSet(client.URL, webhookURL)
	if svc := client.Service; svc != nil {
		s.at("service", "name").must(svc.Name)
		s.at("service", "namespace").must(svc.Namespace)
		s.at("service", "port").port(ptr.Deref(svc.Port, 443))
		if path := ptr.Deref(svc.Path, ""); path != "" && path != "/" {
			s.at("service", "path").is(path, absolutePath)
			for step := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(path, "/"), "/"), "/") {
				s.at("service", "path").is(step, dnsSubdomain)
			}
		}
	}
}

func webhookURL(text string) []string {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil || u.Fragment != "" || u.RawQuery != "" {
		return []string{"must be an https URL with a host, and without user, query or fragment"}
	}
	return nil
}

func wildcardAlone[T ~string](s site, list []T) {
	s.requireIf(len(list) == 0, "")
	s.invalidIf(len(list) > 1 && slices.Contains(list, "*"), list, "if '*' is present, must not specify other values")
}

func operationRule(s site, r registrationv1.RuleWithOperations) {
	wildcardAlone(s.at("operations"), r.Operations)
	for i, operation := range r.Operations {
		enum(s.at("operations").index(i), operation, "*", "CONNECT", "CREATE", "DELETE", "UPDATE")
	}
	wildcardAlone(s.at("apiGroups"), r.APIGroups)
	wildcardAlone(s.at("apiVersions"), r.APIVersions)
	for i, version := range r.APIVersions {
		s.at("apiVersions").index(i).must(version)
	}
	enumIfSet(s.at("scope"), r.Scope, "*", "Cluster", "Namespaced")
	s = s.at("resources")
	s.requireIf(len(r.Resources) == 0, "")
	for i, name := range r.Resources {
		s.index(i).must(name)
		// The server looks only at the wildcards before an entry.
		resource, subresource, _ := strings.Cut(name, "/")
		for _, wildcard := range []string{resource + "/*", "*/" + subresource} {
			s.index(i).invalidIf(name != resource && slices.Contains(r.Resources[:i], wildcard), name,
				fmt.Sprintf("if '%s' is present, must not specify %s", wildcard, name))
		}
	}
	s.invalidIf(len(r.Resources) > 1 && slices.Contains(r.Resources, "*/*"), r.Resources,
		"if '*/*' is present, must not specify other resources")
	// Of the entries without a subresource, only the last counts.
	plain := slices.DeleteFunc(slices.Clone(r.Resources), func(name string) bool { return strings.Contains(name, "/") })
	s.invalidIf(slices.Contains(plain, "*") && plain[len(plain)-1] != "*", r.Resources,
		"if '*' is present, must not specify other resources without subresources")
}

func matchConditions(s site, conditions []registrationv1.MatchCondition) {
	names := distinct{}
	for i, condition := range conditions {
		s.index(i).at("name").must(condition.Name, qualifiedName)
		names.add(s.index(i).at("name"), condition.Name)
		s.index(i).at("expression").must(strings.TrimSpace(condition.Expression))
	}
}
