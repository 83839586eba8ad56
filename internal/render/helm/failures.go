package helm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/render/helm/chart"
	"flate/internal/render/helm/engine"
	"flate/internal/render/helm/postrender"
	"flate/internal/render/helm/values"
	"flate/internal/render/templatelimit"
)

func loadFailure(err error) *Failure {
	return &Failure{Stage: StageLoad, Inherent: true, cause: err, Diagnostic: diag.Diagnostic{
		Message: "could not load chart: " + err.Error(),
		Hint:    "the artifact must hold one chart, in a directory of its own",
	}}
}

func valuesFailure(err error) *Failure {
	f := &Failure{Stage: StageValues, Diagnostic: diag.Diagnostic{Message: err.Error(), Field: "spec.values"}}
	if e, ok := errors.AsType[*values.Error](err); ok {
		f.Field, f.Hint = e.Reference.Field(), "without a targetPath the key must hold a YAML map"
		if e.Reference.TargetPath != "" {
			f.Hint = `it is read as by helm --set, where a comma starts another assignment: write \, or set literal: true`
		}
	}
	return f
}

// schemaFailure points to where the first offending value was set.
func schemaFailure(violations []chart.Violation, leaves []values.Leaf) *Failure {
	const shown = 10
	f := &Failure{Stage: StageSchema, Inherent: true, Diagnostic: diag.Diagnostic{
		Hint: "correct the values, or set spec.install.disableSchemaValidation",
	}}
	var lines []string
	for _, v := range violations[:min(len(violations), shown)] {
		i := slices.IndexFunc(leaves, func(l values.Leaf) bool {
			n := min(len(l.Path), len(v.Path))
			return l.Field != "" && slices.Equal(l.Path[:n], v.Path[:n])
		})
		if i >= 0 && leaves[i].Object.Is(manifest.Secret) && len(leaves[i].Path) <= len(v.Path) {
			v.Message = fmt.Sprintf("at '/%s': the value from %s is not allowed", strings.Join(v.Path, "/"), leaves[i].Object)
		}
		if i >= 0 && f.Field == "" {
			f.Field = leaves[i].Field
			if leaves[i].Object.IsZero() {
				shared := leaves[i].Path[:min(len(leaves[i].Path), len(v.Path))]
				f.Field = strings.Join(slices.Concat([]string{f.Field}, shared), ".")
			}
		}
		lines = append(lines, v.String())
	}
	if more := len(violations) - shown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	f.Message = "values don't meet the specifications of the schema(s) in the following chart(s): " +
		strings.Join(lines, "; ")
	return f
}

func templateFailure(err error) *Failure {
	f := &Failure{Stage: StageTemplates, cause: err, Diagnostic: diag.Diagnostic{Message: err.Error()}}
	e, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return f
	}
	f.File, f.Line, f.Deliberate, f.NotFound = e.File, e.Line, e.Deliberate, e.NotFound
	switch {
	case errors.Is(err, templatelimit.ErrLimit):
		f.Inherent, f.Hint = true, "look for a loop or a recursion that does not end"
	case e.Syntax:
		f.Inherent, f.Hint = true, "repair the template"
	case e.Deliberate:
		f.Hint = "the chart refuses these values: set what it asks for in spec.values"
	case strings.Contains(e.Message, "nil pointer evaluating"):
		f.Hint = "a map on the way to " + e.Action + " is missing or null: set it in spec.values"
	case strings.Contains(e.Message, "no template "):
		f.Hint = "if a library chart defines it, that chart is missing from charts/ or disabled"
	case strings.Contains(e.Message, "wrong type for value"), strings.Contains(e.Message, "can't evaluate field"):
		f.Hint = "a value has another type than the chart expects: compare with its values.yaml"
	}
	return f
}

// outputHints explain the complaints of the libraries that read a chart's
// output, which give them only as text.
var outputHints = []struct{ complaint, hint string }{
	{"already defined", "Flux refuses a repeated key, which helm template lets pass; " +
		"often the values add a label that the chart also sets"},
	{"already registered id", "two templates render the same object; if one is a hook, " +
		"set spec.postRenderStrategy to separate"},
	{"missing metadata.name", "every object needs a name, since Flux's post-renderers do not accept generateName"},
	{"is not an object", "an object with a top-level field items is taken for a list of objects"},
	{"cannot both be set", "remove generateName, which only a hook may have beside its name"},
	{"cannot unmarshal", "names, labels and annotations must be strings: quote the value"},
	{"yaml: ", "the template printed malformed YAML: look for a value that needs quotes or other indentation"},
}

func outputFailure(err error) *Failure {
	f := &Failure{Stage: StageOutput, cause: err, Diagnostic: diag.Diagnostic{Message: err.Error()}}
	if e, ok := errors.AsType[*postrender.PatchError](err); ok {
		f.Message = "error while running post render on files: " + e.Err.Error()
		f.Field = fmt.Sprintf("spec.postRenderers[%d]", e.Index)
		f.Hint = "a patch sees what the chart printed: namespaces are not yet defaulted, and Flux's labels are not yet added"
		return f
	}
	if e, ok := errors.AsType[*postrender.Error](err); ok {
		f.File = e.Template
	}
	f.Message = strings.Join(strings.Fields(f.Message), " ")
	for _, h := range outputHints {
		if strings.Contains(f.Message, h.complaint) {
			f.Hint = h.hint
			break
		}
	}
	return f
}
