package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/utils/ptr"

	"flate/internal/manifest"
)

// A Request is one object on its way into the cluster. The functions are called
// only where a policy needs their answer, and may be called more than once.
type Request struct {
	Resource        schema.GroupVersionResource
	Kind            string
	Namespace, Name string
	Operation       registrationv1.OperationType
	// Object returns the object with its defaults, and OldObject what an update replaces.
	Object, OldObject func() map[string]any
	// NamespaceObject returns the namespace of a namespaced object.
	NamespaceObject func() *corev1.Namespace
	// AlsoServedAs reports whether the same object can be read at another version of its API.
	AlsoServedAs func(version string) bool
	User         user.Info
	Authorizer   authorizer.Authorizer
}

// Matches reports whether the constraints of a policy or binding select a request. Nil selects all.
func Matches(m *registrationv1.MatchResources, r *Request) bool {
	if m == nil {
		return true
	}
	named := func(rule registrationv1.NamedRuleWithOperations) bool {
		return r.fits(rule, ptr.Deref(m.MatchPolicy, registrationv1.Equivalent) == registrationv1.Equivalent)
	}
	included := len(m.ResourceRules) == 0 || slices.ContainsFunc(m.ResourceRules, named)
	if !included || slices.ContainsFunc(m.ExcludeResourceRules, named) || !r.selectedBy(m.ObjectSelector) {
		return false
	}
	switch selector := m.NamespaceSelector; {
	case selector == nil || selector.Size() == 0:
		return true
	case r.Resource.GroupResource() == corev1.Resource("namespaces"):
		return Selects(selector, labelsOf(r.Object()))
	default:
		return r.Namespace == "" || Selects(selector, r.NamespaceObject().Labels)
	}
}

// selectedBy reports whether a selector matches the object or the one that it replaces.
func (r *Request) selectedBy(selector *metav1.LabelSelector) bool {
	if selector.Size() == 0 || Selects(selector, labelsOf(r.Object())) {
		return true
	}
	return r.Operation == registrationv1.Update && Selects(selector, labelsOf(r.OldObject()))
}

func labelsOf(content map[string]any) map[string]string {
	return manifest.Strings(content, "metadata", "labels")
}

// Selects reports whether a selector matches. Nil matches all, and a malformed one nothing.
func Selects(selector *metav1.LabelSelector, set map[string]string) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}

func listed[T ~string](list []T, value T) bool {
	return slices.Contains(list, value) || slices.Contains(list, "*")
}

func (r *Request) fits(rule registrationv1.NamedRuleWithOperations, equivalent bool) bool {
	scope := ptr.Deref(rule.Scope, "*")
	// "pods/*" stands for pods too, not only for their subresources.
	resource := listed(rule.Resources, r.Resource.Resource) || slices.Contains(rule.Resources, "*/*") ||
		slices.Contains(rule.Resources, r.Resource.Resource+"/*")
	return resource && listed(rule.Operations, r.Operation) && listed(rule.APIGroups, r.Resource.Group) &&
		(scope == "*" || (scope == "Namespaced") == (r.Namespace != "")) &&
		(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, r.Name)) &&
		(listed(rule.APIVersions, r.Resource.Version) ||
			equivalent && slices.ContainsFunc(rule.APIVersions, r.AlsoServedAs))
}

// FailsOpen reports whether the policy lets a request pass that it cannot evaluate.
func (p *Policy) FailsOpen() bool {
	return ptr.Deref(p.Spec.FailurePolicy, "") == registrationv1.Ignore
}

// An Objection is one reason for which a policy denies a request.
type Objection struct {
	Message string
	Reason  metav1.StatusReason
}

// Evaluate returns the policy's objections to a request that it matches. params may be nil.
func (p *Policy) Evaluate(r *Request, params map[string]any) []Objection {
	program := p.program()
	if len(program.errs) > 0 {
		return nil // such a policy is never created
	}
	in := r.input(r.Object(), params)
	var objections []Objection
	fail := func(err error) {
		if !p.FailsOpen() {
			objections = append(objections, Objection{err.Error(), metav1.StatusReasonInvalid})
		}
	}
	met, err := in.meets(program.conditions)
	var results []cel.EvaluationResult
	if met {
		results, err = in.evaluate(program.validations)
	}
	if err != nil {
		fail(err)
	}
	for i, result := range results {
		switch {
		case result.Error != nil:
			fail(result.Error)
		case result.EvalResult != nil && result.EvalResult.Value() != true:
			reason := ptr.Deref(p.Spec.Validations[i].Reason, metav1.StatusReasonInvalid)
			objections = append(objections, Objection{p.message(i, in), reason})
		}
	}
	return objections
}

func (p *Policy) message(i int, in input) string {
	v := p.Spec.Validations[i]
	results, err := in.evaluate(p.program().messages)
	if err == nil && results[i].Error == nil && results[i].EvalResult != nil {
		if text, _ := results[i].EvalResult.Value().(string); strings.TrimSpace(text) != "" {
			return strings.TrimSpace(text)
		}
	}
	if text := strings.TrimSpace(v.Message); text != "" {
		return text
	}
	return fmt.Sprintf("failed expression: %s", strings.Join(strings.Fields(v.Expression), " "))
}

// An input holds what the expressions of a policy can read.
type input struct {
	attributes *admission.VersionedAttributes
	variables  cel.OptionalVariableBindings
	namespace  *corev1.Namespace
}

func (r *Request) input(content, params map[string]any) input {
	wrap := func(content map[string]any) runtime.Object {
		if content == nil {
			return nil
		}
		return &unstructured.Unstructured{Object: content}
	}
	object := wrap(content)
	var old runtime.Object
	var options runtime.Object = &metav1.CreateOptions{}
	if r.Operation == registrationv1.Update {
		old, options = wrap(r.OldObject()), &metav1.UpdateOptions{}
	}
	var namespace *corev1.Namespace
	if r.Namespace != "" {
		namespace = r.NamespaceObject()
	}
	kind := r.Resource.GroupVersion().WithKind(r.Kind)
	attributes := admission.NewAttributesRecord(object, old, kind, r.Namespace, r.Name, r.Resource, "",
		admission.Operation(r.Operation), options, false, r.User)
	versioned := &admission.VersionedAttributes{
		Attributes: attributes, VersionedKind: kind,
		VersionedObject: admission.NewLazyObject(object), VersionedOldObject: admission.NewLazyObject(old),
	}
	return input{
		versioned, cel.OptionalVariableBindings{VersionedParams: wrap(params), Authorizer: r.Authorizer}, namespace,
	}
}

func (in input) evaluate(expressions cel.ConditionEvaluator) ([]cel.EvaluationResult, error) {
	resource, kind := in.attributes.GetResource(), in.attributes.GetKind()
	request := cel.CreateAdmissionRequest(in.attributes, metav1.GroupVersionResource(resource),
		metav1.GroupVersionKind(kind))
	results, _, err := expressions.ForInput(
		context.Background(), in.attributes, request, in.variables, in.namespace, celconfig.RuntimeCELCostBudget)
	return results, err
}

// meets reports whether match conditions hold. One that is false outweighs one that cannot be evaluated.
func (in input) meets(conditions cel.ConditionEvaluator) (bool, error) {
	results, err := in.evaluate(conditions)
	for _, result := range results {
		if result.Error == nil && result.EvalResult.Value() == false {
			return false, nil
		}
		if err == nil {
			err = result.Error
		}
	}
	return err == nil, err
}
