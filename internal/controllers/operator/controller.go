// Package operator stands in for the operators that flate cannot run. A [Rule]
// says what a custom resource leads to; [BuiltIn] has those of the common
// makers of Secrets.
package operator

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"sync"

	"github.com/fluxcd/pkg/apis/meta"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/reconcile/readiness"
	"flate/internal/render/settemplate"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// A Rule holds templates in ResourceSet's language, whose one input is the resource.
type Rule struct {
	// APIVersion and Kind select the resources. The version plays no part.
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Templates give the objects that the operator creates. The resource is ready when they are.
	settemplate.Templates
	// Promises gives the objects that will exist but whose values are not
	// known, as stand-ins: see [placeholder.Promise].
	Promises string `json:"promises,omitempty"`
}

// GroupKind returns the kind that the rule is for.
func (r Rule) GroupKind() manifest.GroupKind { return manifest.KindOf(r.APIVersion, r.Kind) }

// Validate finds the mistakes that show without a resource to run the rule on.
func (r Rule) Validate() error {
	switch kind := r.GroupKind(); {
	case r.APIVersion == "" || r.Kind == "":
		return errors.New("a rule needs the apiVersion and kind of the resources that it is for")
	case kind.Named("", "").IsFlux():
		return fmt.Errorf("%s is a kind of Flux, which flate runs itself", r.Kind)
	}
	return nil
}

//go:embed promises.yaml
var promises []byte

// BuiltIn returns the rules that apply in an open world unless the user has others for their kinds.
var BuiltIn = sync.OnceValue(func() []Rule {
	var rules []Rule
	if err := yaml.UnmarshalStrict(promises, &rules); err != nil {
		panic(err) // a test reads the file
	}
	return rules
})

// A Controller runs one rule.
type Controller struct {
	Rule      Rule
	Readiness *readiness.Checker
	// Lenient makes a resource that the rule does not fit lead to nothing, instead of failing.
	Lenient bool
}

// Reconcile implements [scheduler.Controller].
func (c *Controller) Reconcile(ctx context.Context, object *manifest.Object, _ *store.Reader) scheduler.Outcome {
	children, err := c.children(ctx, object)
	if len(object.Secrets) > 0 {
		children = redact.Trace(children, func(decoys redact.Decoys) []*manifest.Object {
			twins, _ := c.children(ctx, decoys.Object(object)) // without a twin all is masked
			return twins
		})
	}
	if err != nil && !c.Lenient {
		hint := ""
		if failed, ok := errors.AsType[*settemplate.Error](err); ok {
			hint = failed.Hint
		}
		failed := store.Fail(meta.BuildFailedReason, "the rule for %s in .flate.yaml failed: %v", c.Rule.Kind, err)
		return scheduler.Stop(failed.At("", hint))
	}
	return scheduler.Outcome{Then: func(ctx context.Context, r *store.Reader) scheduler.Outcome {
		wait := readiness.Wait{Reason: readiness.ReasonHealth}
		r = c.Readiness.Await(r, &wait, object.ID, children)
		outcome := scheduler.Outcome{
			Children: children, Complete: true,
			Status: store.Succeed(meta.SucceededReason, "what it leads to is ready"),
		}
		if verdict := c.Readiness.Health(ctx, r, wait); verdict.Blocked != nil {
			outcome.Status = *verdict.Blocked
		}
		return outcome
	}}
}

func (c *Controller) children(ctx context.Context, object *manifest.Object) ([]*manifest.Object, error) {
	inputs := settemplate.CopyInputs([]map[string]any{object.Content()})
	children, err := c.Rule.Render(ctx, "rule", inputs)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		child.Role, child.Origin = manifest.Internal, manifest.Origin{} // the operator applies it, not Flux
	}
	standIns, err := settemplate.Templates{ResourcesTemplate: c.Rule.Promises}.Render(ctx, "promises", inputs)
	if err != nil {
		return nil, err
	}
	for _, standIn := range standIns {
		promised, err := placeholder.Promise(standIn)
		if err != nil {
			return nil, err
		}
		children = append(children, promised)
	}
	return children, nil
}
