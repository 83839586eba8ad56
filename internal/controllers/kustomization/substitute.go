package kustomization

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"

	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/quickyaml"
	"flate/internal/manifest/yamlguard"
	"flate/internal/render/kustomize"
)

// mostSubstituted bounds the text that variables add to one object.
const mostSubstituted = 8 << 20

// exempt reports whether an object opts out of substitution. Unlike the controller's other marks, this one is exact.
func exempt(o *manifest.Object) bool {
	const key = group + "/substitute"
	return strings.Contains(o.JSON(), `"`+key+`"`) && (o.Labels()[key] == "disabled" || o.Annotations()[key] == "disabled")
}

// A substitution is the result for one object.
type substitution struct {
	content map[string]any
	// ordinary tells that printing content and parsing it again would not change it.
	ordinary bool
	// secrets marks the fields that a secret value went into.
	secrets            []manifest.Mark
	warnings, failures []diag.Diagnostic
}

// apply substitutes an object unless Flux would leave it alone. v may be nil.
func (v *variables) apply(o *manifest.Object) substitution {
	ordinary := kustomize.Ordinary(o.JSON())
	hasVariables := strings.Contains(o.JSON(), "${") || strings.Contains(o.JSON(), "$$")
	if v == nil || !v.active() || exempt(o) || ordinary && !hasVariables {
		return substitution{content: o.Copy(), ordinary: ordinary}
	}
	return v.substitute(o, ordinary)
}

// substitute prints an object, expands the text and parses it as YAML 1.1, so a
// value takes the type that it looks like (ks-subst-types).
func (v *variables) substitute(o *manifest.Object, ordinary bool) substitution {
	prefix := "post build failed for '" + o.ID.Name + "': "
	text, err := asYAML(o, ordinary)
	if err != nil {
		return substitution{failures: []diag.Diagnostic{unprintable(o, prefix+err.Error())}}
	}
	// It goes on past an unset variable, and so finds all of them and not just the first.
	asked := map[string]Variable{}
	expanded, err := v.expand(text, false, asked)
	if err == nil && v.strict && anyUnset(asked) {
		_, err = v.expand(text, true, asked)
		if err != nil {
			unset := v.unset(o, text, asked, prefix+"envsubst error: variable not set (strict mode): %q")
			if len(unset) > 0 {
				return substitution{failures: unset}
			}
		}
	}
	var s substitution
	if err == nil {
		s.content, err = parse(expanded)
	}
	if err != nil {
		message := prefix + "envsubst error: " + v.maskFailure(o, asked, err)
		return substitution{failures: []diag.Diagnostic{brokenText(o, message, expanded)}}
	}
	s.ordinary = ordinary && isOrdinary(s.content)
	if !s.ordinary {
		s.content, err = substituteByFlux(o, asked)
		if err != nil {
			return substitution{failures: []diag.Diagnostic{unprintable(o, prefix+secretsIn(o, asked).Text(err.Error()))}}
		}
	}
	s.secrets = v.traceSecrets(o, asked, s.content)
	s.warnings = v.unset(o, text, asked, "the variable %q is not set, and so becomes empty")
	for i := range s.warnings {
		s.warnings[i].Code = diag.EmptyVariable
	}
	return s
}

func anyUnset(asked map[string]Variable) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(asked)), func(v Variable) bool { return v.From.IsZero() })
}

// asYAML returns the text in which Flux substitutes.
func asYAML(o *manifest.Object, ordinary bool) (string, error) {
	if ordinary {
		text, err := quickyaml.Marshal(o.Copy())
		return string(text), err
	}
	resource, err := kustomize.Resource(o.JSON())
	if err != nil {
		return "", err
	}
	text, err := resource.AsYAML()
	return string(text), err
}

func isOrdinary(content map[string]any) bool {
	text, err := manifest.AppendJSON(nil, content)
	return err == nil && kustomize.Ordinary(string(text))
}

// brokenText describes an object that cannot be expanded, or that is no YAML afterwards.
func brokenText(o *manifest.Object, message, expanded string) diag.Diagnostic {
	cause := diag.Diagnostic{
		Object: o, Message: message, Field: faultyField(o), Certainty: diag.Certain,
		Hint: "write $$ for a dollar sign that is not Flux's, or label the object " + group + "/substitute: disabled",
	}
	if placeholder.CouldPass(expanded, func(replace func(string) string) bool { return parses(replace(expanded)) }) {
		cause.Certainty = diag.InDoubt
		cause.Message += "; a value that is not known offline may be the cause"
	}
	return cause
}

// negativeLength matches a substring whose length counts from the end, or an escaped dollar sign.
var negativeLength = regexp.MustCompile(`\$\$|\$\{\w+:\d+:-0*[1-9]\d*\}`)

// expand notes in asked each variable that text uses.
func (v *variables) expand(text string, strict bool, asked map[string]Variable) (string, error) {
	if v.noNegativeLength {
		for _, match := range negativeLength.FindAllString(text, -1) {
			if match != "$$" {
				return "", fmt.Errorf("variable substitution failed: the negative length in %s needs Flux 2.9.5", match)
			}
		}
	}
	return expand(text, func(name string) (string, bool) {
		variable, set := v.lookup(name)
		asked[name] = variable
		return variable.Value, set || !strict
	})
}

func expand(text string, lookup func(name string) (value string, set bool)) (expanded string, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the library does not check every index
			err = fmt.Errorf("variable substitution failed: %v", cause)
		}
	}()
	added := 0
	expanded, err = envsubst.Eval(text, func(name string) (string, bool) {
		value, set := lookup(name)
		added += len(value)
		if added > mostSubstituted {
			return "", true
		}
		return value, set
	})
	if added > mostSubstituted {
		return "", fmt.Errorf("the variables pass the limit of %d MiB for one object", mostSubstituted>>20)
	}
	if err != nil {
		return "", fmt.Errorf("variable substitution failed: %w", err)
	}
	return expanded, nil
}

func parses(text string) bool {
	_, err := parse(text)
	return err == nil
}

func parse(text string) (map[string]any, error) {
	if value, ok := quickyaml.Parse(text, quickyaml.Kubernetes); ok {
		if content, ok := value.(map[string]any); ok {
			return content, nil
		}
	}
	if err := yamlguard.Check([]byte(text)); err != nil {
		return nil, err
	}
	var content map[string]any
	if err := kyaml.Unmarshal([]byte(text), &content); err != nil {
		return nil, fmt.Errorf("the text is no longer YAML: %w", err)
	}
	if content == nil {
		return nil, errors.New("nothing is left of the object")
	}
	return content, nil
}

// unset describes each variable that text uses without a default although it is not set.
func (v *variables) unset(o *manifest.Object, text string, asked map[string]Variable, format string) []diag.Diagnostic {
	var found []diag.Diagnostic
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if !asked[name].From.IsZero() || !usesBare(text, name) {
			continue
		}
		hint := suggest.Hint(name, slices.Collect(maps.Keys(v.values)))
		if hint == "" {
			hint = fmt.Sprintf("set it in spec.postBuild, give it a default with ${%[1]s:=value}, or write $${%[1]s} to keep the text", name)
		}
		if v.mayBeStrict {
			hint += "; from Flux 2.9 on this is an error, and the version was assumed: give the cluster's with --flux-version"
		}
		field := fieldWhere(o, func(value string) bool { return usesBare(value, name) })
		found = append(found, diag.Diagnostic{Object: o, Field: field, Message: fmt.Sprintf(format, name), Hint: hint})
	}
	return found
}

func usesBare(text, name string) bool {
	isBare := func(match []string) bool { return match[1] == name && match[2] == "" }
	for line := range strings.Lines(text) { // the pattern is slow on a whole dashboard
		if strings.Contains(line, name) && slices.ContainsFunc(reference.FindAllStringSubmatch(line, -1), isBare) {
			return true
		}
	}
	return false
}

func fieldWhere(o *manifest.Object, holds func(value string) bool) string {
	var field string
	manifest.Leaves(o.Content(), func(path string, leaf any) bool {
		if text, ok := leaf.(string); ok && holds(text) {
			field = path
		}
		return field == ""
	})
	return field
}

// faultyField returns the first field that envsubst cannot parse, or else the first that it changes.
func faultyField(o *manifest.Object) string {
	field := fieldWhere(o, func(value string) bool {
		_, err := envsubst.Parse(value)
		return err != nil
	})
	if field == "" {
		field = fieldWhere(o, func(value string) bool { return strings.Contains(value, "${") })
	}
	return field
}
