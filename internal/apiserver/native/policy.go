package native

import (
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

func matchResources(s site, m *registrationv1.MatchResources) {
	enumIfSet(s.at("matchPolicy"), m.MatchPolicy, "Equivalent", "Exact")
	s.at("namespaceSelector").selector(m.NamespaceSelector)
	s.at("objectSelector").selector(m.ObjectSelector)
	namedRules(s.at("resourceRules"), m.ResourceRules)
	namedRules(s.at("excludeResourceRules"), m.ExcludeResourceRules)
}

func namedRules(s site, rules []registrationv1.NamedRuleWithOperations) {
	for i, rule := range rules {
		operationRule(s.index(i), rule.RuleWithOperations)
		names := distinct{}
		for j, name := range rule.ResourceNames {
			s.index(i).at("resourceNames").index(j).is(name, pathSegment)
			names.add(s.index(i).at("resourceNames").index(j), name)
		}
	}
}

// policyScope checks the fields that both kinds of policy have. Package policy compiles the expressions.
func policyScope(s site, spec *registrationv1.ValidatingAdmissionPolicySpec) {
	enumIfSet(s.at("failurePolicy"), spec.FailurePolicy, "Fail", "Ignore")
	if spec.ParamKind != nil {
		s.at("paramKind", "apiVersion").must(spec.ParamKind.APIVersion, func(apiVersion string) []string {
			return validation.IsDNS1035Label(apiVersion[strings.LastIndex(apiVersion, "/")+1:])
		})
		s.at("paramKind", "kind").must(spec.ParamKind.Kind, anyCase(validation.IsDNS1035Label))
	}
	if spec.MatchConstraints == nil {
		s.at("matchConstraints").required("")
	} else {
		matchResources(s.at("matchConstraints"), spec.MatchConstraints)
		s.at("matchConstraints", "resourceRules").requireIf(len(spec.MatchConstraints.ResourceRules) == 0, "")
	}
	matchConditions(s.at("matchConditions"), spec.MatchConditions)
	for i, v := range spec.Variables {
		s.at("variables").index(i).at("name").must(v.Name, validation.IsCIdentifier)
		s.at("variables").index(i).at("expression").must(strings.TrimSpace(v.Expression))
	}
}

func admissionPolicy(s site, p *registrationv1.ValidatingAdmissionPolicy) {
	s, spec := s.at("spec"), &p.Spec
	policyScope(s, spec)
	s.at("validations").requireIf(len(spec.Validations)+len(spec.AuditAnnotations) == 0,
		"validations or auditAnnotations must contain at least one item")
	for i, v := range spec.Validations {
		s := s.at("validations").index(i)
		s.at("expression").must(strings.TrimSpace(v.Expression))
		s.at("message").invalidIf(strings.Contains(strings.TrimSpace(v.Message), "\n"), v.Message,
			"message must not contain line breaks")
		enumIfSet(s.at("reason"), v.Reason, metav1.StatusReasonForbidden, metav1.StatusReasonInvalid,
			metav1.StatusReasonRequestEntityTooLarge, metav1.StatusReasonUnauthorized)
	}
	keys := distinct{}
	for i, annotation := range spec.AuditAnnotations {
		s := s.at("auditAnnotations").index(i)
		s.at("key").is(p.Name+"/"+annotation.Key, qualifiedName)
		keys.add(s.at("key"), annotation.Key)
		s.at("valueExpression").must(strings.TrimSpace(annotation.ValueExpression))
	}
}

// bindingScope checks the fields that both kinds of binding have.
func bindingScope(s site, spec *registrationv1.ValidatingAdmissionPolicyBindingSpec) {
	s.at("policyName").must(spec.PolicyName, dnsSubdomain)
	if spec.MatchResources != nil {
		matchResources(s.at("matchResources"), spec.MatchResources)
	}
	if ref := spec.ParamRef; ref != nil {
		s.at("paramRef").exactlyOne("name or selector", ref.Name != "", ref.Selector != nil)
		s.at("paramRef", "name").may(ref.Name, pathSegment)
		s.at("paramRef", "selector").selector(ref.Selector)
		mustEnum(s.at("paramRef", "parameterNotFoundAction"), ptr.Deref(ref.ParameterNotFoundAction, ""), "Deny", "Allow")
	}
}

func admissionPolicyBinding(s site, b *registrationv1.ValidatingAdmissionPolicyBinding) {
	s, spec := s.at("spec"), &b.Spec
	bindingScope(s, spec)
	s = s.at("validationActions")
	s.requireIf(len(spec.ValidationActions) == 0, "at least one validation action is required")
	actions := distinct{}
	for i, action := range spec.ValidationActions {
		actions.add(s.index(i), string(action))
		enum(s.index(i), action, "Audit", "Deny", "Warn")
	}
	s.invalidIf(slices.Contains(spec.ValidationActions, "Deny") && slices.Contains(spec.ValidationActions, "Warn"),
		spec.ValidationActions,
		"must not contain both Deny and Warn")
}

func mutatingPolicy(s site, p *registrationv1.MutatingAdmissionPolicy) {
	s, spec := s.at("spec"), &p.Spec
	policyScope(s, &registrationv1.ValidatingAdmissionPolicySpec{
		FailurePolicy: spec.FailurePolicy, ParamKind: spec.ParamKind, MatchConstraints: spec.MatchConstraints,
		MatchConditions: spec.MatchConditions, Variables: spec.Variables,
	})
	mutableOperations(s.at("matchConstraints"), spec.MatchConstraints)
	mustEnum(s.at("reinvocationPolicy"), spec.ReinvocationPolicy, "IfNeeded", "Never")
	s.at("mutations").requireIf(len(spec.Mutations) == 0, "mutations must contain at least one item")
	for i, m := range spec.Mutations {
		s := s.at("mutations").index(i)
		mustEnum(s.at("patchType"), m.PatchType, "ApplyConfiguration", "JSONPatch")
		s.at("jsonPatch").chosen(m.PatchType == "JSONPatch", m.JSONPatch != nil)
		s.at("applyConfiguration").chosen(m.PatchType == "ApplyConfiguration", m.ApplyConfiguration != nil)
	}
}

func mutatingPolicyBinding(s site, b *registrationv1.MutatingAdmissionPolicyBinding) {
	s, spec := s.at("spec"), &b.Spec
	bindingScope(s, &registrationv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: spec.PolicyName, ParamRef: spec.ParamRef, MatchResources: spec.MatchResources,
	})
	mutableOperations(s.at("matchResources"), spec.MatchResources)
}

func mutableOperations(s site, m *registrationv1.MatchResources) {
	for _, rule := range ptr.Deref(m, registrationv1.MatchResources{}).ResourceRules {
		for _, operation := range rule.Operations {
			enum(s.at("resourceRules", "operations"), operation, "*", "CONNECT", "CREATE", "UPDATE")
		}
	}
}
