// Package policy compiles and evaluates validating and mutating admission policies with the
// API server's CEL environment. Call [Load], then [Policy.Evaluate] or [Policy.Mutate].
package policy

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	celgo "github.com/google/cel-go/cel"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/ptr"

	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/manifest"
)

// The kinds of this package.
var (
	Kind        = manifest.GroupKind{Group: registrationv1.GroupName, Kind: "ValidatingAdmissionPolicy"}
	BindingKind = manifest.GroupKind{Group: registrationv1.GroupName, Kind: "ValidatingAdmissionPolicyBinding"}

	MutatingKind        = manifest.GroupKind{Group: registrationv1.GroupName, Kind: "MutatingAdmissionPolicy"}
	MutatingBindingKind = manifest.GroupKind{Group: registrationv1.GroupName, Kind: "MutatingAdmissionPolicyBinding"}
)

// IsExempt reports whether an object is a policy or a binding, to which the cluster's policies do not apply.
func IsExempt(id manifest.ID) bool {
	return id.Is(Kind) || id.Is(BindingKind) || id.Is(MutatingKind) || id.Is(MutatingBindingKind)
}

// A Policy is safe for concurrent use. Its expressions are compiled when first needed.
type Policy struct {
	Name string
	// Spec holds, of a mutating policy, the fields that it shares with a validating one.
	Spec registrationv1.ValidatingAdmissionPolicySpec
	// Reinvokes is set for a mutating policy that runs again after all have run.
	Reinvokes bool

	kind      string
	mutations []registrationv1.Mutation
	program   func() *program
}

type program struct {
	compiler                          *cel.CompositedCompiler
	conditions, validations, messages cel.ConditionEvaluator
	patchers                          []patch.Patcher
	errs                              field.ErrorList
}

// Load reads a policy of either kind.
func Load(o *manifest.Object) (*Policy, error) {
	var shared registrationv1.ValidatingAdmissionPolicy
	var mutating registrationv1.MutatingAdmissionPolicy
	if err := cmp.Or(o.Decode(&shared), o.Decode(&mutating)); err != nil {
		return nil, err
	}
	p := &Policy{Name: shared.Name, Spec: shared.Spec, kind: o.ID.Kind}
	if o.ID.Is(MutatingKind) {
		p.mutations = mutating.Spec.Mutations
		p.Reinvokes = mutating.Spec.ReinvocationPolicy == registrationv1.IfNeededReinvocationPolicy
	}
	p.program = sync.OnceValue(func() *program { return p.compile(field.NewPath("spec")) })
	return p, nil
}

// Refusals returns the expressions that do not compile, for which the server refuses the policy.
func (p *Policy) Refusals() []diag.Diagnostic { return native.Refusals(p.program().errs) }

// WebhookRefusals returns the match conditions of a webhook configuration that do not compile.
func WebhookRefusals(configuration *manifest.Object) (found []diag.Diagnostic) {
	var typed registrationv1.ValidatingWebhookConfiguration
	_ = configuration.Decode(&typed) // a mutating one has the same conditions
	for i, hook := range typed.Webhooks {
		if len(hook.MatchConditions) > 0 {
			p := Policy{Spec: registrationv1.ValidatingAdmissionPolicySpec{MatchConditions: hook.MatchConditions}}
			found = append(found, native.Refusals(p.compile(field.NewPath("webhooks").Index(i)).errs)...)
		}
	}
	return found
}

// An expression is CEL text of a known type. Only a variable has a name.
type expression struct {
	name, text string
	types      []*celgo.Type
}

func (e *expression) GetName() string            { return e.name }
func (e *expression) GetExpression() string      { return e.text }
func (e *expression) ReturnTypes() []*celgo.Type { return e.types }

// compile reports errors below the field spec.
func (p *Policy) compile(spec *field.Path) *program {
	const stored = environment.StoredExpressions
	out := &program{}
	compiler, err := cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		out.errs = field.ErrorList{field.InternalError(spec, err)}
		return out
	}
	out.compiler = compiler
	declared := cel.OptionalVariableDeclarations{HasParams: p.Spec.ParamKind != nil, HasAuthorizer: true}
	note := func(path *field.Path, result cel.CompilationResult) {
		if result.Error != nil {
			cause, _, _ := strings.Cut(result.Error.Detail, "\n")
			out.errs = append(out.errs, field.Invalid(path, field.OmitValueType{}, cause))
		}
	}
	for i, v := range p.Spec.Variables {
		variable := &expression{v.Name, v.Expression, []*celgo.Type{celgo.AnyType, celgo.DynType}}
		path := spec.Child("variables").Index(i).Child("expression")
		note(path, compiler.CompileAndStoreVariable(variable, declared, stored))
	}
	patching := declared
	patching.HasPatchTypes = true
	for i, m := range p.mutations {
		name, accessor, newPatcher := patchOf(m)
		evaluator := compiler.CompileMutatingEvaluator(accessor, patching, stored)
		if len(evaluator.CompilationErrors()) > 0 {
			path := spec.Child("mutations").Index(i).Child(name, "expression")
			note(path, compiler.CompileCELExpression(accessor, patching, stored))
		}
		out.patchers = append(out.patchers, newPatcher(evaluator))
	}
	// list compiles the field name of each item of a list, keeping a place for those that lack it.
	list := func(texts []string, listName, name string, result ...*celgo.Type) cel.ConditionEvaluator {
		accessors := make([]cel.ExpressionAccessor, len(texts))
		for i, text := range texts {
			if text != "" {
				accessors[i] = &expression{text: text, types: result}
			}
		}
		evaluator := compiler.CompileCondition(accessors, declared, stored)
		if len(evaluator.CompilationErrors()) > 0 {
			for i, accessor := range accessors {
				if accessor != nil {
					path := spec.Child(listName).Index(i).Child(name)
					note(path, compiler.CompileCELExpression(accessor, declared, stored))
				}
			}
		}
		return evaluator
	}
	var conditions, validations, messages, audits []string
	for _, c := range p.Spec.MatchConditions {
		conditions = append(conditions, c.Expression)
	}
	for _, v := range p.Spec.Validations {
		validations, messages = append(validations, v.Expression), append(messages, v.MessageExpression)
	}
	for _, a := range p.Spec.AuditAnnotations {
		audits = append(audits, a.ValueExpression)
	}
	out.conditions = list(conditions, "matchConditions", "expression", celgo.BoolType)
	out.validations = list(validations, "validations", "expression", celgo.BoolType)
	list(audits, "auditAnnotations", "valueExpression", celgo.StringType, celgo.NullType)
	declared.HasAuthorizer = false
	out.messages = list(messages, "validations", "messageExpression", celgo.StringType)
	return out
}

// patchOf returns the field of a mutation that holds its expression, the expression, and the maker of its patcher.
func patchOf(m registrationv1.Mutation) (string, cel.ExpressionAccessor, func(cel.MutatingEvaluator) patch.Patcher) {
	if m.PatchType == registrationv1.PatchTypeJSONPatch {
		text := ptr.Deref(m.JSONPatch, registrationv1.JSONPatch{}).Expression
		return "jsonPatch", &patch.JSONPatchCondition{Expression: text}, patch.NewJSONPatcher
	}
	text := ptr.Deref(m.ApplyConfiguration, registrationv1.ApplyConfiguration{}).Expression
	return "applyConfiguration", &patch.ApplyConfigurationCondition{Expression: text}, patch.NewApplyConfigurationPatcher
}

func (p *Policy) String() string { return fmt.Sprintf("%s '%s'", p.kind, p.Name) }

// Expressions returns the text of all the expressions that decide a verdict.
func (p *Policy) Expressions() string {
	var texts []string
	for _, c := range p.Spec.MatchConditions {
		texts = append(texts, c.Expression)
	}
	for _, v := range p.Spec.Variables {
		texts = append(texts, v.Expression)
	}
	for _, v := range p.Spec.Validations {
		texts = append(texts, v.Expression)
	}
	for _, m := range p.mutations {
		_, accessor, _ := patchOf(m)
		texts = append(texts, accessor.GetExpression())
	}
	return strings.Join(texts, "\n")
}
