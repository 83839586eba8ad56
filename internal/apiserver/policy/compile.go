// Package policy compiles and evaluates ValidatingAdmissionPolicies with the
// API server's CEL environment. Call [Load], then [Policy.Evaluate].
package policy

import (
	"fmt"
	"strings"
	"sync"

	celgo "github.com/google/cel-go/cel"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/manifest"
)

// The kinds of this package.
var (
	Kind        = manifest.GroupKind{Group: registrationv1.GroupName, Kind: "ValidatingAdmissionPolicy"}
	BindingKind = manifest.GroupKind{Group: registrationv1.GroupName, Kind: "ValidatingAdmissionPolicyBinding"}
)

// A Policy is safe for concurrent use. Its expressions are compiled when first needed.
type Policy struct {
	Name string
	Spec registrationv1.ValidatingAdmissionPolicySpec

	program func() *program
}

type program struct {
	conditions, validations, messages cel.ConditionEvaluator
	errs                              field.ErrorList
}

// Load reads a policy.
func Load(o *manifest.Object) (*Policy, error) {
	var typed registrationv1.ValidatingAdmissionPolicy
	if err := o.Decode(&typed); err != nil {
		return nil, err
	}
	p := &Policy{Name: typed.Name, Spec: typed.Spec}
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
	out := &program{}
	compiler, err := cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		out.errs = field.ErrorList{field.InternalError(spec, err)}
		return out
	}
	declared := cel.OptionalVariableDeclarations{HasParams: p.Spec.ParamKind != nil, HasAuthorizer: true}
	note := func(path *field.Path, result cel.CompilationResult) {
		if result.Error != nil {
			cause, _, _ := strings.Cut(result.Error.Detail, "\n")
			out.errs = append(out.errs, field.Invalid(path, field.OmitValueType{}, cause))
		}
	}
	for i, v := range p.Spec.Variables {
		variable := &expression{v.Name, v.Expression, []*celgo.Type{celgo.AnyType, celgo.DynType}}
		note(spec.Child("variables").Index(i).Child("expression"), compiler.CompileAndStoreVariable(variable, declared, environment.StoredExpressions))
	}
	// list compiles the field name of each item of a list, keeping a place for those that lack it.
	list := func(texts []string, listName, name string, result ...*celgo.Type) cel.ConditionEvaluator {
		accessors := make([]cel.ExpressionAccessor, len(texts))
		for i, text := range texts {
			if text != "" {
				accessors[i] = &expression{text: text, types: result}
			}
		}
		evaluator := compiler.CompileCondition(accessors, declared, environment.StoredExpressions)
		if len(evaluator.CompilationErrors()) > 0 {
			for i, accessor := range accessors {
				if accessor != nil {
					note(spec.Child(listName).Index(i).Child(name), compiler.CompileCELExpression(accessor, declared, environment.StoredExpressions))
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

func (p *Policy) String() string { return fmt.Sprintf("ValidatingAdmissionPolicy '%s'", p.Name) }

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
	return strings.Join(texts, "\n")
}
