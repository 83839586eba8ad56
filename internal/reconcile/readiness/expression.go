package readiness

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fluxcd/pkg/runtime/cel"
	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
)

// expressionTime bounds one evaluation of a CEL expression.
const expressionTime = 5 * time.Second

func evaluate(ctx context.Context, expression *cel.Expression, data map[string]any) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, expressionTime)
	defer cancel()
	return expression.EvaluateBoolean(ctx, data)
}

// An unmet is an expression about an object that has not come out true.
type unmet struct {
	id manifest.ID
	// texts holds the expression, or the several of a health check, and field is where it stands.
	texts []string
	field string
	// data is what it was given.
	data map[string]any
	// failed is set if it could not be evaluated.
	failed bool
}

// assumeMet reports whether an expression may well be met in the cluster, because it
// reads an unknown value, or a status that only a live controller writes. If so it adds a warning.
func (c *Checker) assumeMet(r *store.Reader, v *Verdict, u unmet) bool {
	fields, readsStatus := statusFields(u.texts)
	if c.readsUnknown(r, u) && (!readsStatus || !c.fails(r, u.id)) {
		message := "the expression reads a value of " + u.id.String() + " that is not known offline, so it is taken as met"
		v.warn(diag.UncheckedHealth, u.field, message, "")
		return true
	}
	if c.Strict || !readsStatus || c.hasController(r, u.id) && c.statusDecides(r, u, fields) {
		return false
	}
	message := "the expression reads a status of " + u.id.String() +
		" that only a live controller writes, so it is taken as met"
	v.warn(diag.UncheckedHealth, u.field, message, "")
	return true
}

// readsUnknown reports whether an expression names a field with a placeholder, or is about data whose keys are unknown.
func (c *Checker) readsUnknown(r *store.Reader, u unmet) bool {
	o, found := r.Get(u.id)
	return found && o.AnyKey || placeholder.ReadBy(strings.Join(u.texts, "\n"), u.data)
}

func (c *Checker) fails(r *store.Reader, id manifest.ID) bool {
	return store.Status{State: c.state(r, id)}.Failed()
}

// statusDecides reports whether the real status would not meet an expression either.
// The one written here has the main fields, so only a missing one is in doubt.
func (c *Checker) statusDecides(r *store.Reader, u unmet, fields []string) bool {
	switch {
	case c.fails(r, u.id):
		return true
	case !u.id.IsFlux():
		return false
	case slices.Contains(fields, "observedGeneration") && !hasObservedGeneration(u.id):
		return true
	}
	return c.state(r, u.id) == store.Ready && !u.failed
}

var parser = sync.OnceValue(func() *celgo.Env {
	env, _ := celgo.NewEnv(celgo.OptionalTypes()) // the option is sound
	return env
})

// statusFields returns the fields that expressions read directly below a status, and whether they read one at all.
func statusFields(texts []string) (fields []string, readsStatus bool) {
	for _, text := range texts {
		parsed, issues := parser().Parse(text)
		if issues.Err() != nil {
			continue // such as a part of a health check that is left out
		}
		ast.PreOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
			name, parent := selection(e)
			readsStatus = readsStatus || name == "status"
			if parentName, _ := selection(parent); parentName == "status" {
				fields = append(fields, name)
			}
		}))
	}
	return fields, readsStatus
}

// selection returns the name of the variable or field that an expression reads, and what that is a field of.
func selection(e ast.Expr) (name string, parent ast.Expr) {
	if e == nil {
		return "", nil
	}
	switch call := e.AsCall(); {
	case e.Kind() == ast.IdentKind:
		return e.AsIdent(), nil
	case e.Kind() == ast.SelectKind:
		return e.AsSelect().FieldName(), e.AsSelect().Operand()
	case slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName()):
		if key := call.Args()[1]; key.Kind() == ast.LiteralKind {
			name, _ = key.AsLiteral().Value().(string)
		}
		return name, call.Args()[0]
	}
	return "", nil
}
