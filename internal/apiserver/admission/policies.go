package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/utils/ptr"

	"flate/internal/apiserver/kinds"
	"flate/internal/apiserver/native"
	"flate/internal/apiserver/policy"
	"flate/internal/apiserver/rbac"
	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
)

// A binding puts a policy into force.
type binding struct {
	registrationv1.ValidatingAdmissionPolicyBindingSpec
	// name is empty for a policy of the user's that came without a binding.
	name   string
	policy *policy.Policy
	// source is the object of the policy.
	source *manifest.Object
	// house is set for the user's policies, whose parameters need not be in the cluster.
	house bool
}

func (bound binding) String() string {
	if bound.name == "" {
		return bound.policy.String()
	}
	return fmt.Sprintf("%s with binding '%s'", bound.policy, bound.name)
}

func (bound binding) matches(request *policy.Request) bool {
	return policy.Matches(bound.policy.Spec.MatchConstraints, request) && policy.Matches(bound.MatchResources, request)
}

// bind reads a binding of either kind, and reports false if that or its policy is absent or malformed.
func (b *batch) bind(
	o *manifest.Object, kind manifest.GroupKind, find func(manifest.ID) (*manifest.Object, bool),
) (binding, bool) {
	var typed registrationv1.ValidatingAdmissionPolicyBinding
	if o.Decode(&typed) != nil {
		return binding{}, false
	}
	target, found := find(kind.Named("", typed.Spec.PolicyName))
	if !found {
		return binding{}, false
	}
	p, err := b.loadPolicy(target)
	return binding{typed.Spec, typed.Name, p, target, false}, err == nil
}

// bindings returns those in the cluster for one kind of policy.
func (b *batch) bindings(policyKind, bindingKind manifest.GroupKind) (bindings []binding) {
	// Helm applies a release once, before the release's own policies exist.
	view := b.r
	if b.request.once() {
		view = view.WithoutOwn()
	}
	for _, o := range view.List(bindingKind, nil) {
		bound, ok := b.bind(o, policyKind, view.Get)
		if ok && b.MayServe(view, o.APIVersion, o.ID.Kind) {
			bindings = append(bindings, bound)
		}
	}
	return bindings
}

// houseBindings returns those of [Options.Policies].
func (b *batch) houseBindings() (bindings []binding) {
	for _, o := range b.Policies {
		if !o.ID.Is(policy.BindingKind) {
			continue
		}
		if bound, ok := b.bind(o, policy.Kind, b.houseObject); ok {
			bound.house = true
			bindings = append(bindings, bound)
		}
	}
	for _, o := range b.Policies {
		isBound := slices.ContainsFunc(bindings, func(bound binding) bool { return bound.PolicyName == o.ID.Name })
		if !o.ID.Is(policy.Kind) || isBound {
			continue
		}
		if p, err := b.loadPolicy(o); err == nil {
			everywhere := binding{policy: p, source: o, house: true}
			everywhere.ValidationActions = []registrationv1.ValidationAction{registrationv1.Deny}
			bindings = append(bindings, everywhere)
		}
	}
	return bindings
}

func (b *batch) houseObject(id manifest.ID) (*manifest.Object, bool) {
	if i := slices.IndexFunc(b.Policies, func(o *manifest.Object) bool { return o.ID == id }); i >= 0 {
		return b.Policies[i], true
	}
	return nil, false
}

// shown returns an object as the server hands it to a policy, or nil if it cannot be decoded.
func (b *batch) shown(s *subject) map[string]any {
	if s.info.Provider == kinds.Kubernetes && s.Defines == nil && native.Decode(s.Content()) == nil {
		return nil
	}
	content := b.stored(s.kind, s.Object)
	if pod := b.newPod(s); pod != nil {
		content = native.Encode(pod)
	}
	identify(content, s.ID)
	return content
}

func (b *batch) policyRequest(s *subject) *policy.Request {
	plural := s.info.Plural
	if plural == "" {
		// The kind is installed elsewhere. A wrong guess still matches a rule for all resources.
		plural = strings.ToLower(s.ID.Kind) + "s"
	}
	account := b.user
	if account == nil {
		account = rbac.For(b.r, manifest.ServiceAccount.Named(b.Facts.Namespace, b.request.Manager), b.Facts.Namespace)
	}
	object := sync.OnceValue(func() map[string]any { return b.shown(s) })
	oldObject := object
	operation := registrationv1.Create
	if s.Over != nil {
		operation = registrationv1.Update
	}
	if s.Over != nil && !changesNothing(s.Object) {
		oldObject = sync.OnceValue(func() map[string]any { return b.shown(&subject{s.Over, s.kind}) })
	}
	return &policy.Request{
		Resource: s.gvk.GroupVersion().WithResource(plural),
		Kind:     s.ID.Kind, Namespace: s.ID.Namespace, Name: s.ID.Name, Operation: operation,
		Object: object, OldObject: oldObject,
		NamespaceObject: sync.OnceValue(func() *corev1.Namespace { return b.namespaceOf(s.ID.Namespace) }),
		AlsoServedAs: func(version string) bool {
			return s.crd != nil && slices.Contains(s.crd.Defines.Versions, version)
		},
		User:       &user.DefaultInfo{Name: account.Name, Groups: account.Groups},
		Authorizer: authorizer.AuthorizerFunc(b.authorizer),
	}
}

// authorizer answers the authorizer variable of a policy, for service accounts.
func (b *batch) authorizer(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	namespace, name, _ := strings.Cut(strings.TrimPrefix(a.GetUser().GetName(), "system:serviceaccount:"), ":")
	resource := strings.TrimSuffix(a.GetResource()+"/"+a.GetSubresource(), "/")
	action := rbac.Action{
		Verb: a.GetVerb(), Group: a.GetAPIGroup(), Resource: resource, Namespace: a.GetNamespace(), Name: a.GetName(),
	}
	if rbac.For(b.r, manifest.ServiceAccount.Named(namespace, name), b.Facts.Namespace).Can(action) {
		return authorizer.DecisionAllow, "", nil
	}
	return authorizer.DecisionNoOpinion, "", nil
}

// policies judges an update, or else a creation and, since Flux repeats its apply, the update that changes nothing.
func (b *batch) policies(s *subject) (found []diag.Diagnostic) {
	if len(b.validators) == 0 {
		return nil
	}
	request := b.policyRequest(s)
	operations := []registrationv1.OperationType{request.Operation}
	if s.Over == nil && !b.request.once() && !b.mutatesRepeat(s.Object, s.kind) {
		operations = append(operations, registrationv1.Update)
	}
	for _, bound := range b.validators {
		if policy.IsExempt(s.ID) && !bound.house {
			continue
		}
		for _, request.Operation = range operations {
			if objections := b.enforce(s, bound, request); len(objections) > 0 {
				found = append(found, objections...)
				break
			}
		}
	}
	return found
}

const unknownNamespaceHint = "the labels of its namespace are unknown; add the Namespace to --cluster-state to be sure"

func (b *batch) enforce(s *subject, bound binding, request *policy.Request) []diag.Diagnostic {
	if !bound.matches(request) {
		return nil
	}
	if request.Object() == nil {
		return nil // a placeholder stands where another type belongs, which is already reported
	}
	who := bound.String()
	params, found := b.params(s, bound)
	for _, param := range params {
		var content map[string]any
		unknown := placeholder.In(s.JSON())
		if param != nil {
			content, unknown = param.Copy(), unknown || placeholder.In(param.JSON())
		}
		for _, objection := range bound.policy.Evaluate(request, content) {
			d := refuse("kind", who+" denied request: "+objection.Message, "")[0]
			if objection.Reason == metav1.StatusReasonInvalid ||
				ssaerrors.IsImmutableError(errors.New(objection.Message)) {
				d.Refusal = diag.Invalid
			}
			switch {
			case slices.Contains(bound.ValidationActions, registrationv1.Warn):
				found = append(found, warn(diag.PolicyWarning, "kind", who+" warns: "+objection.Message, "")...)
			case !slices.Contains(bound.ValidationActions, registrationv1.Deny):
			case unknown && dependsOnUnknown(bound, request, content):
				found = append(found, d.Downgrade(diag.Uncertain, unknownValueHint))
			case b.open && b.judgesUnknownNamespace(s, bound):
				found = append(found, d.Downgrade(diag.Uncertain, unknownNamespaceHint))
			default:
				found = append(found, d)
			}
		}
	}
	return found
}

// dependsOnUnknown reports whether a policy can have looked at a placeholder.
func dependsOnUnknown(bound binding, request *policy.Request, params map[string]any) bool {
	return placeholder.ReadBy(bound.policy.Expressions(), []any{request.Object(), params})
}

// judgesUnknownNamespace reports whether a verdict rests on the labels of a namespace that the store lacks.
func (b *batch) judgesUnknownNamespace(s *subject, bound binding) bool {
	selects := func(m *registrationv1.MatchResources) bool { return m != nil && m.NamespaceSelector.Size() > 0 }
	looks := selects(bound.MatchResources) || selects(bound.policy.Spec.MatchConstraints) ||
		strings.Contains(bound.policy.Expressions(), "namespaceObject")
	return looks && s.ID.Namespace != "" && !b.r.Exists(manifest.Namespace.Named("", s.ID.Namespace))
}

// params returns the objects that a policy is evaluated with, once each: one nil
// if it takes none. If they are missing and that refuses, it returns the report of that.
func (b *batch) params(s *subject, bound binding) ([]*manifest.Object, []diag.Diagnostic) {
	b.consulted = append(b.consulted, bound.source)
	kind, ref := bound.policy.Spec.ParamKind, bound.ParamRef
	if kind == nil || ref == nil {
		return []*manifest.Object{nil}, nil
	}
	groupKind, namespace := manifest.KindOf(kind.APIVersion, kind.Kind), ref.Namespace
	if namespace == "" {
		namespace = s.ID.Namespace
	}
	wanted := func(o *manifest.Object) bool {
		return o.ID.Is(groupKind) && (o.ID.Namespace == "" || o.ID.Namespace == namespace) &&
			(ref.Name == "" || ref.Name == o.ID.Name)
	}
	selected := func(objects []*manifest.Object) (params []*manifest.Object) {
		for _, o := range objects {
			if !wanted(o) {
				continue
			}
			if o = b.consult(o); policy.Selects(ref.Selector, o.Labels()) {
				params = append(params, o)
			}
		}
		return params
	}
	var params []*manifest.Object
	if bound.house {
		params = selected(b.Policies)
	}
	if len(params) == 0 {
		params = selected(b.r.List(groupKind, wanted))
	}
	denies := ptr.Deref(ref.ParameterNotFoundAction, registrationv1.DenyAction) == registrationv1.DenyAction
	if len(params) > 0 || !denies || bound.policy.FailsOpen() {
		return params, nil
	}
	const message = " denied request: failed to configure binding: " +
		"no params found for policy binding with `Deny` parameterNotFoundAction"
	return nil, b.absent(diag.MissingObject, "kind", bound.String()+message,
		"add the parameter object to the tree or, if it is made elsewhere, to --cluster-state")
}

// CheckPolicies returns what is wrong with [Options.Policies]. A policy that is
// malformed, or a binding that names none, would otherwise pass everything.
func CheckPolicies(objects []*manifest.Object) error {
	var names []string
	for _, o := range objects {
		if o.ID.Is(policy.Kind) {
			names = append(names, o.ID.Name)
		}
	}
	if len(objects) > 0 && names == nil {
		return fmt.Errorf("%s holds no %s", objects[0].Origin.Files[0], policy.Kind.Kind)
	}
	server := New(Options{})
	for _, o := range objects {
		if !o.ID.Is(policy.Kind) && !o.ID.Is(policy.BindingKind) {
			continue
		}
		found := server.inspect(&subject{o, kind{info: kinds.Info{Provider: kinds.Kubernetes}}},
			native.Server{Minor: facts.NewestKube})
		if name := manifest.Field[string](o.Content(), "spec", "policyName"); name != "" && !slices.Contains(names, name) {
			found = refuse("", fmt.Sprintf("it binds the policy %q, which is not among those given", name), "")
		}
		if o.APIVersion != registrationv1.SchemeGroupVersion.String() {
			found = refuse("", "its apiVersion must be "+registrationv1.SchemeGroupVersion.String(), "")
		}
		if native.Refused(found) {
			return fmt.Errorf("%s: %s: %s", o.Origin.Files[0], o.ID,
				strings.TrimSuffix(found[0].Message+"; "+found[0].Hint, "; "))
		}
	}
	return nil
}
