package readiness

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/cel"
	celgo "github.com/google/cel-go/cel"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/store"
)

// Dependencies checks the dependsOn of a Kustomization or HelmRelease, whose
// entries are of its own kind. With additive, a readyExpr adds to the check of
// Ready instead of replacing it. A zero entry is passed over.
func (c *Checker) Dependencies(
	ctx context.Context, r *store.Reader, self *manifest.Object, dependsOn []meta.DependencyReference, additive bool,
) Verdict {
	var v Verdict
	for i, ref := range dependsOn {
		if ref == (meta.DependencyReference{}) {
			continue
		}
		id := self.ID.GroupKind().Named(cmp.Or(ref.Namespace, self.ID.Namespace), ref.Name)
		field := fmt.Sprintf("spec.dependsOn[%d]", i)
		if !r.Exists(id) {
			waiting := store.Wait(id, ReasonDependency, "dependency '%s' not found", id.NamespacedName())
			return v.block(waiting.At(field, ""))
		}
		if ref.ReadyExpr != "" {
			if blocked := c.readyExpr(ctx, r, &v, self, id, ref.ReadyExpr, field+".readyExpr"); blocked != nil {
				return v.block(*blocked)
			}
		}
		if (ref.ReadyExpr == "" || additive) && !c.ready(r, &v, id, field) {
			waiting := store.Wait(id, ReasonDependency, "dependency '%s' is not ready", id.NamespacedName())
			return v.block(waiting.At(field, ""))
		}
	}
	return v
}

func (c *Checker) readyExpr(
	ctx context.Context, r *store.Reader, v *Verdict, self *manifest.Object, id manifest.ID, text, field string,
) *store.Status {
	expression, err := cel.NewExpression(text,
		cel.WithCompile(), cel.WithOutputType(celgo.BoolType), cel.WithStructVariables("self", "dep"))
	if err != nil {
		invalid := store.Fail(reasonInvalidCEL, "failed to evaluate dependency %s: %v", id.Name, err)
		return new(invalid.At(field, "the variables are self and dep, and the result must be a boolean"))
	}
	message := fmt.Sprintf("dependency '%s' is not ready according to readyExpr eval", id.NamespacedName())
	if dep, ok := c.live(r, id); ok {
		own := c.Applier.Server.Served(r, self, self.APIVersion)
		data := map[string]any{"self": own, "dep": dep}
		met, err := evaluate(ctx, expression, data)
		if met || c.assumeMet(r, v, unmet{id, []string{text}, field, data, err != nil}) {
			return nil
		}
		if err != nil {
			message = err.Error()
		}
	}
	return new(store.Wait(id, ReasonDependency, "%s", message).At(field, ""))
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
			expressions[i], err = cel.NewExpression(dep.ReadyExpr)
			if err != nil {
				field := fmt.Sprintf("spec.dependsOn[%d].readyExpr", i)
				return v.block(store.Fail(reasonInvalidCEL, "%v", err).At(field, ""))
			}
		}
	}
	server := c.Applier.Server
	for i, dep := range dependsOn {
		field := fmt.Sprintf("spec.dependsOn[%d]", i)
		kind := server.Kinds.Capitalized(r, dep.APIVersion, dep.Kind) // rs-depends-on-lower-case-kind
		id, found := c.find(r, manifest.KindOf(dep.APIVersion, kind).Named(dep.Namespace, dep.Name))
		var problem, hint string
		switch {
		case !server.MayServe(r, dep.APIVersion, kind):
			problem = fmt.Sprintf("not found: no matches for kind %q in version %q", kind, dep.APIVersion)
			hint = server.Kinds.Absence(r, dep.APIVersion, kind).Hint
		case !found && c.assume(r, &v, id, field):
		case !found && dep.Namespace == "":
			problem, hint = "not found", "namespace has no default here: name it for a namespaced kind"
		case !found:
			problem = "not found"
		case expressions[i] != nil:
			live, settled := c.live(r, id)
			if id.Is(manifest.Secret) && id.Namespace != namespace {
				delete(live, "data")
			}
			met, err := evaluate(ctx, expressions[i], live)
			failure := unmet{id, []string{dep.ReadyExpr}, field + ".readyExpr", live, err != nil}
			if !settled || !met && !c.assumeMet(r, &v, failure) {
				problem = fmt.Sprintf("not ready: expression '%s'", dep.ReadyExpr)
			}
		case dep.Ready && !c.current(r, &v, id, field):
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
	for _, candidate := range []manifest.ID{id, id.GroupKind().Named("", id.Name)} {
		if r.Exists(candidate) || c.Applier.Server.Installed(r, candidate) != nil {
			return candidate, true
		}
	}
	return id, false
}

// fluxControllers names the Deployments that every installation of Flux has.
var fluxControllers = []string{"source-controller", "kustomize-controller", "helm-controller", "notification-controller"}

// assume reports whether an object that the cluster lacks counts as there and
// healthy: a controller of Flux does, and in an open world any that Flux does not make.
func (c *Checker) assume(r *store.Reader, v *Verdict, id manifest.ID, field string) bool {
	inFlux := id.Namespace == c.Applier.Server.Facts.Namespace
	if id.Is(manifest.Deployment) && inFlux && slices.Contains(fluxControllers, id.Name) {
		return true
	}
	if c.Strict || id.IsFlux() && c.hasController(r, id) {
		return false
	}
	v.Warnings = append(v.Warnings, diag.Diagnostic{
		Code: diag.UncheckedHealth, Field: field, Related: id,
		Message: "it waits for " + id.String() + ", which nothing in the tree creates, so that is taken as there and ready",
		Hint:    "if it is made outside Git, add it to the file of --cluster-state",
	})
	return true
}

// Holds evaluates a CEL expression over some variables.
func Holds(ctx context.Context, text string, variables map[string]any) (bool, error) {
	expression, err := cel.NewExpression(text)
	if err != nil {
		return false, err
	}
	return evaluate(ctx, expression, variables)
}
