package admission

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"

	"flate/internal/apiserver/managed"
	"flate/internal/apiserver/native"
	"flate/internal/apiserver/policy"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
)

// Mutate is [Server.Admit] for a run that judges nothing: it only gives each object its Mutation.
func (s *Server) Mutate(r *store.Reader, request Request, objects []*manifest.Object) {
	b := s.newBatch(r, request, objects)
	if len(b.mutators) == 0 {
		return
	}
	for _, o := range objects {
		o.Mutation, _ = b.mutation(&subject{o, s.kindOf(r, o)})
	}
}

// mutate is the step of MutatingAdmissionPolicies. The steps after it see what those have made of the object.
func (b *batch) mutate(s *subject) []diag.Diagnostic {
	mutation, found := b.mutation(s)
	if mutation == nil {
		return found
	}
	// The server checks the fields and types of what is sent before any policy sees it.
	if native.Refused(b.checkTypes(s, named(s, b.server), b.server)) {
		return found
	}
	s.Mutation = mutation
	mutated, _ := s.Edit(func(content map[string]any) { // it gains only what was JSON
		managed.Merge(content, mutation.Patch)
	})
	mutated.Mutation, s.Object = nil, mutated
	return found
}

// An invocation is one binding of a policy, with one of its parameters or nil.
type invocation struct {
	binding
	param *manifest.Object
}

// mutation runs the policies that match an object, and then again those that ask for it. It returns nil if
// they change nothing.
func (b *batch) mutation(s *subject) (*manifest.Mutation, []diag.Diagnostic) {
	if len(b.mutators) == 0 || policy.IsExempt(s.ID) || s.ClientSide && repeats(s.Object) {
		return nil, nil
	}
	request := b.policyRequest(s)
	todo, found := b.invocations(s, request)
	if len(todo) == 0 || native.Refused(found) {
		return nil, found
	}
	target := b.target(s, request.Object())
	var names []string
	var again []invocation
	for pass := range 2 {
		for _, call := range todo {
			before := target.Content
			invoked, denial := call.policy.Mutate(request, contentOf(call.param), target)
			if denial != nil {
				return nil, append(found, b.denied(s, call, request, denial))
			}
			if !reflect.DeepEqual(before, target.Content) && !slices.Contains(names, call.policy.Name) {
				names = append(names, call.policy.Name)
			}
			if pass == 0 && invoked && call.policy.Reinvokes {
				again = append(again, call)
			}
		}
		todo = again
	}
	if len(names) == 0 {
		return nil, found
	}
	return &manifest.Mutation{Policies: names, Patch: managed.Difference(request.Object(), target.Content)}, found
}

func contentOf(param *manifest.Object) map[string]any {
	if param == nil {
		return nil
	}
	return param.Copy()
}

// invocations returns those that match a request, and the report of any parameters that are missing.
func (b *batch) invocations(s *subject, request *policy.Request) (all []invocation, found []diag.Diagnostic) {
	for _, bound := range b.mutators {
		if !bound.matches(request) || request.Object() == nil {
			continue
		}
		params, absence := b.params(s, bound)
		found = append(found, absence...)
		for _, param := range params {
			all = append(all, invocation{bound, param})
		}
	}
	return all, found
}

func (b *batch) target(s *subject, content map[string]any) *policy.Target {
	types := func() (managedfields.TypeConverter, error) {
		types, err := b.typesOf(s.kind)
		return types.Converter(), err
	}
	complete := func(content map[string]any, byJSONPatch bool) (map[string]any, error) {
		if s.Defines != nil {
			return content, nil // checking it would abridge it
		}
		schema := b.schemaOf(s.kind)
		if schema != nil && byJSONPatch {
			schema.Default(content, b.server) // a custom resource loses what its schema lacks
		}
		// The result is no apply, in which the keys of a list must differ.
		for _, d := range b.checkTypes(s, content, native.Server{Minor: b.server.Minor, ClientSide: true}) {
			if d.Severity == diag.Error || d.Code == diag.DroppedField {
				return nil, errors.New("the result has a wrong field or type at " + d.Field)
			}
		}
		if schema != nil {
			schema.Default(content, b.server)
		} else if typed := native.Decode(content); typed != nil {
			return native.Encode(typed), nil
		}
		return content, nil
	}
	return &policy.Target{Content: content, Types: types, Complete: complete}
}

func (b *batch) denied(s *subject, call invocation, request *policy.Request, denial error) diag.Diagnostic {
	d := refuse("kind", call.String()+" denied request: "+denial.Error(), "")[0]
	switch {
	case placeholder.In(d.Message) || dependsOnUnknown(call.binding, request, contentOf(call.param)):
		return d.Downgrade(diag.Uncertain, unknownValueHint)
	case b.open && b.judgesUnknownNamespace(s, call.binding):
		return d.Downgrade(diag.Uncertain, unknownNamespaceHint)
	}
	return d
}

// repeated judges the apply with which Flux follows a creation, where a policy mutates either.
// It returns only refusals: the creation has had the warnings.
func (b *batch) repeated(created *manifest.Object, k kind) (refusals []diag.Diagnostic) {
	again := *created
	again.Over, again.Mutation = created, nil
	s := &subject{&again, k}
	for _, step := range []step{(*batch).mutate, (*batch).validate, (*batch).policies} {
		refusals = b.downgradeForLater(s, step(b, s))
		refusals = slices.DeleteFunc(refusals, func(d diag.Diagnostic) bool { return d.Severity != diag.Error })
		if len(refusals) > 0 {
			break
		}
	}
	for i := range refusals {
		refusals[i].Message += " (Flux creates it, and fails when it applies it again)"
	}
	return refusals
}

// mutatesRepeat reports whether Flux applies a new object again, and a policy has mutated it or may do so then.
func (b *batch) mutatesRepeat(o *manifest.Object, k kind) bool {
	if len(b.mutators) == 0 || o.Over != nil || b.request.once() {
		return false
	}
	request := b.policyRequest(&subject{o, k})
	request.Operation = registrationv1.Update
	return o.Mutation != nil || slices.ContainsFunc(b.mutators, func(bound binding) bool { return bound.matches(request) })
}

// blameMutation tells the reader of a refusal that the object is not the one in the repository.
func blameMutation(found []diag.Diagnostic, mutation *manifest.Mutation) []diag.Diagnostic {
	for i, d := range found {
		if mutation != nil && d.Severity == diag.Error && d.Hint == "" {
			found[i].Hint = "the server judges it as changed by MutatingAdmissionPolicy " +
				strings.Join(mutation.Policies, ", ")
		}
	}
	return found
}
