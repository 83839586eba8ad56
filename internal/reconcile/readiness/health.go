package readiness

import (
	"context"
	"fmt"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/runtime/cel"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"flate/internal/apiserver/admission"
	"flate/internal/manifest"
	"flate/internal/store"
)

// Expressions are compiled healthCheckExprs, by the kind that they judge.
type Expressions map[manifest.GroupKind]healthExpression

type healthExpression struct {
	evaluator *cel.StatusEvaluator
	texts     []string
	field     string
}

// Compile compiles spec.healthCheckExprs. If one is invalid it returns the status to stop with.
func Compile(checks []kustomize.CustomHealthCheck) (Expressions, *store.Status) {
	compiled := Expressions{}
	for i, check := range checks {
		field := fmt.Sprintf("spec.healthCheckExprs[%d]", i)
		evaluator, err := cel.NewStatusEvaluator(&check.HealthCheckExpressions)
		if err != nil {
			const format = "failed to create custom status evaluator for healthchecks[%d]: %v"
			return nil, new(store.Fail(reasonInvalidCEL, format, i, err).At(field, ""))
		}
		texts := []string{check.Current, check.InProgress, check.Failed}
		compiled[manifest.KindOf(check.APIVersion, check.Kind)] = healthExpression{evaluator, texts, field}
	}
	return compiled, nil
}

// A Wait names the objects whose health a controller waits for.
type Wait struct {
	IDs []manifest.ID
	// Field is the part of the spec that asks for the wait.
	Field string
	// Reason is that of the status if the wait never ends.
	Reason      string
	Expressions Expressions
	// As is the request with which they are read.
	As admission.Request
}

// Await adds to a wait what an owner has applied, and returns a view in which that is there.
// Objects that are healthy as soon as they exist are left out, unless the right to read them is in question.
func (c *Checker) Await(r *store.Reader, wait *Wait, owner manifest.ID, objects []*manifest.Object) *store.Reader {
	impersonates := c.Applier.Admit && !wait.As.ServiceAccount.IsZero()
	var watched []*manifest.Object
	for _, o := range objects {
		_, custom := wait.Expressions.of(o.ID)
		inQuestion := impersonates || custom || c.Reconciled(o.ID.GroupKind())
		if inQuestion && (o.ID != owner || r.Target() != "") {
			wait.IDs, watched = append(wait.IDs, o.ID), append(watched, o)
		} else if o.Defines != nil {
			watched = append(watched, o) // it has the defaults of what an expression judges
		}
	}
	return r.With(watched)
}

func (e Expressions) of(id manifest.ID) (healthExpression, bool) {
	expression, ok := e[id.GroupKind()]
	if !ok {
		expression, ok = e[manifest.GroupKind{Group: id.Group}] // no kind means the whole group
	}
	return expression, ok
}

// Health checks the objects of a wait in the cluster that r shows. Pass a
// reader that has the controller's own output laid over it.
func (c *Checker) Health(ctx context.Context, r *store.Reader, wait Wait) Verdict {
	v := c.authorize(r, wait)
	if v.Blocked != nil {
		return v
	}
	var unhealthy []manifest.ID
	for _, named := range wait.IDs {
		id, found := c.find(r, named)
		if found && !c.healthy(ctx, r, &v, id, wait) || !found && !c.assume(r, &v, id, wait.Field) {
			unhealthy = append(unhealthy, id)
		}
	}
	if len(unhealthy) == 0 {
		return v
	}
	const shown = 3
	var names []string
	for _, id := range unhealthy[:min(shown, len(unhealthy))] {
		names = append(names, id.String())
	}
	if more := len(unhealthy) - shown; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	const format = "health check failed: timeout waiting for: %s"
	blocked := store.Wait(unhealthy[0], wait.Reason, format, strings.Join(names, ", ")).At(wait.Field, "")
	blocked.WaitsFor = unhealthy
	return v.block(blocked)
}

func (c *Checker) healthy(ctx context.Context, r *store.Reader, v *Verdict, id manifest.ID, wait Wait) bool {
	expression, custom := wait.Expressions.of(id)
	if !custom {
		return c.current(r, v, id, wait.Field)
	}
	live, ok := c.live(r, id)
	if !ok {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, expressionTime)
	defer cancel()
	result, err := expression.evaluator.Evaluate(ctx, &unstructured.Unstructured{Object: live})
	met := err == nil && result.Status == status.CurrentStatus
	return met || c.assumeMet(r, v, unmet{id, expression.texts, expression.field, live, err != nil})
}
