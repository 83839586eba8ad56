package policy

import (
	"context"
	"errors"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/client-go/kubernetes/scheme"
)

// A Target is an object that policies change, one after another.
type Target struct {
	// Content is replaced by each mutation.
	Content map[string]any
	// Types tells how an apply configuration merges into it.
	Types func() (managedfields.TypeConverter, error)
	// Complete returns the result of a mutation with its defaults, or why that is no object of its kind.
	Complete func(content map[string]any, byJSONPatch bool) (map[string]any, error)
}

// Mutate applies the mutations of a policy to the target of a request that it matches, with the
// server's own patchers. It reports whether the match conditions hold, and the failure that denies the request.
func (p *Policy) Mutate(r *Request, params map[string]any, target *Target) (invoked bool, denial error) {
	program := p.program()
	if len(program.errs) > 0 {
		return false, nil // such a policy is never created
	}
	met, err := r.input(target.Content, params).meets(program.conditions)
	if err != nil && !p.FailsOpen() {
		return false, err
	}
	if !met {
		return false, nil
	}
	// The variables are evaluated once for all the mutations.
	ctx := program.compiler.CreateContext(context.Background())
	for i, patcher := range program.patchers {
		content, err := r.input(target.Content, params).patch(ctx, patcher, target)
		_, isFatal := errors.AsType[*apierrors.StatusError](err)
		if err == nil {
			byJSONPatch := p.mutations[i].PatchType == registrationv1.PatchTypeJSONPatch
			content, err = target.Complete(content, byJSONPatch)
			isFatal = byJSONPatch // the server decodes its result strictly, whatever the failure policy says
		}
		if err == nil {
			target.Content = content
		} else if isFatal || !p.FailsOpen() {
			return true, err
		}
	}
	return true, nil
}

func (in input) patch(ctx context.Context, patcher patch.Patcher, target *Target) (map[string]any, error) {
	types, err := target.Types()
	if err != nil {
		return nil, err
	}
	patched, err := patcher.Patch(ctx, patch.Request{
		MatchedResource: in.attributes.GetResource(), VersionedAttributes: in.attributes,
		ObjectInterfaces:  admission.NewObjectInterfacesFromScheme(scheme.Scheme),
		OptionalVariables: in.variables, Namespace: in.namespace, TypeConverter: types,
	}, celconfig.RuntimeCELCostBudget)
	if err != nil {
		return nil, err
	}
	// The round trip leaves only the types of decoded JSON, where CEL also has others.
	text, err := runtime.Encode(unstructured.UnstructuredJSONScheme, patched)
	if err != nil {
		return nil, err
	}
	var result unstructured.Unstructured
	err = result.UnmarshalJSON(text)
	return result.Object, err
}
