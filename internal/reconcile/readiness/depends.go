package readiness

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/cel"
	celgo "github.com/google/cel-go/cel"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/store"
)

// expressionTime bounds one evaluation of a CEL expression.
const expressionTime = 5 * time.Second

func evaluate(ctx context.Context, expression *cel.Expression, data map[string]any) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, expressionTime)
	defer cancel()
	return expression.EvaluateBoolean(ctx, data)
}

// Dependencies checks the dependsOn of a Kustomization or HelmRelease, whose
// entries are of its own kind. With additive, a readyExpr adds to the check of
// Ready instead of replacing it. A zero entry is passed over.
func (c *Checker) Dependencies(ctx context.Context, r *store.Reader, self *manifest.Object, dependsOn []meta.DependencyReference, additive bool) Verdict {
	var v Verdict
	for i, ref := range dependsOn {
		if ref == (meta.DependencyReference{}) {
			continue
		}
		id := self.ID.GroupKind().Named(cmp.Or(ref.Namespace, self.ID.Namespace), ref.Name)
		field := fmt.Sprintf("spec.dependsOn[%d]", i)
		if !r.Exists(id) {
			return v.block(store.Wait(id, ReasonDependency, "dependency '%s' not found", id.NamespacedName()).At(field, ""))
		}
		if ref.ReadyExpr != "" {
			if blocked := c.readyExpr(ctx, r, &v, self, id, ref.ReadyExpr, field+".readyExpr"); blocked != nil {
				return v.block(*blocked)
			}
		}
		if (ref.ReadyExpr == "" || additive) && !c.ready(r, &v, id, field) {
			return v.block(store.Wait(id, ReasonDependency, "dependency '%s' is not ready", id.NamespacedName()).At(field, ""))
		}
	}
	return v
}

func (c *Checker) readyExpr(ctx context.Context, r *store.Reader, v *Verdict, self *manifest.Object, id manifest.ID, text, field string) *store.Status {
	expression, err := cel.NewExpression(text, cel.WithCompile(), cel.WithOutputType(celgo.BoolType), cel.WithStructVariables("self", "dep"))
	if err != nil {
		return new(store.Fail(ReasonInvalidCEL, "failed to evaluate dependency %s: %v", id.Name, err).At(field, "the variables are self and dep, and the result must be a boolean"))
	}
	message := fmt.Sprintf("dependency '%s' is not ready according to readyExpr eval", id.NamespacedName())
	if dep, ok := c.live(r, id); ok {
		met, err := evaluate(ctx, expression, map[string]any{"self": Live(self, store.Status{}), "dep": dep})
		if met || c.forgive(r, v, id, text, field, err) {
			return nil
		}
		if err != nil {
			message = err.Error()
		}
	}
	return new(store.Wait(id, ReasonDependency, "%s", message).At(field, ""))
}

// forgive reports whether an expression that is not met here may well be met in
// the cluster, because it reads a status that only a live controller writes. If
// so it adds a warning.
func (c *Checker) forgive(r *store.Reader, v *Verdict, id manifest.ID, expression, field string, failure error) bool {
	if c.Strict || !strings.Contains(expression, "status") {
		return false
	}
	if r.Target() == "" && c.Reconciled(id.GroupKind()) {
		// The status written here has the main fields, so only a missing one is in doubt.
		if state := c.state(r, id); state == store.Pending || state == store.Degraded || failure == nil && id.IsFlux() && state == store.Ready {
			return false
		}
	}
	v.warn(diag.UncheckedHealth, field, "the expression reads a status of "+id.String()+" that only a live controller writes, so it is taken as met", "")
	return true
}

// A Dependency is an entry of a ResourceSet's dependsOn, which may be of any kind.
type Dependency struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Namespace  string `json:"namespace"`
	Ready      bool   `json:"ready"`
	ReadyExpr  string `json:"readyExpr"`
}

// Objects checks the dependsOn of a ResourceSet in namespace.
func (c *Checker) Objects(ctx context.Context, r *store.Reader, namespace string, dependsOn []Dependency) Verdict {
	var v Verdict
	expressions := make([]*cel.Expression, len(dependsOn))
	for i, dep := range dependsOn {
		if dep.Ready && dep.ReadyExpr != "" {
			var err error
			if expressions[i], err = cel.NewExpression(dep.ReadyExpr); err != nil {
				return v.block(store.Fail(ReasonInvalidCEL, "%v", err).At(fmt.Sprintf("spec.dependsOn[%d].readyExpr", i), ""))
			}
		}
	}
	for i, dep := range dependsOn {
		field := fmt.Sprintf("spec.dependsOn[%d]", i)
		id, found := c.find(r, manifest.KindOf(dep.APIVersion, dep.Kind).Named(dep.Namespace, dep.Name))
		var problem, hint string
		switch {
		case !found && c.assume(r, &v, id, field):
		case !found:
			if problem = "not found"; dep.Namespace == "" {
				hint = "namespace has no default here: name it for a namespaced kind"
			}
		case expressions[i] != nil:
			live, ok := c.live(r, id)
			if ok && id.Is(manifest.Secret) && id.Namespace != namespace {
				delete(live, "data")
			}
			met, err := evaluate(ctx, expressions[i], live)
			if !met && (!ok || !c.forgive(r, &v, id, dep.ReadyExpr, field+".readyExpr", err)) {
				problem = fmt.Sprintf("not ready: expression '%s'", dep.ReadyExpr)
			}
		case dep.Ready && !c.ready(r, &v, id, field):
			problem = "not ready"
		}
		if problem != "" {
			return v.block(store.Wait(id, ReasonDependency, "dependency %s %s", id, problem).At(field, hint))
		}
	}
	return v
}

// find looks for an object, and ignores a namespace given for a cluster-scoped one.
func (c *Checker) find(r *store.Reader, id manifest.ID) (manifest.ID, bool) {
	if r.Exists(id) {
		return id, true
	}
	if bare := id.GroupKind().Named("", id.Name); id.Namespace != "" && r.Exists(bare) {
		return bare, true
	}
	return id, false
}

// assume reports whether an object that the store lacks counts as there and
// healthy: a built-in one does, and in an open world any that Flux does not make.
func (c *Checker) assume(r *store.Reader, v *Verdict, id manifest.ID, field string) bool {
	if c.BuiltIn(id) {
		return true
	}
	if c.Strict || r.Target() == "" && id.IsFlux() && c.Reconciled(id.GroupKind()) {
		return false
	}
	v.warn(diag.UncheckedHealth, field, "it waits for "+id.String()+", which nothing in the tree creates, so that is taken as there and ready",
		"if it is made outside Git, add it to the file of --cluster-state")
	return true
}
