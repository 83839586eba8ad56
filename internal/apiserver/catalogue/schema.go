package catalogue

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/yamlguard"
)

// A Schema judges the objects of one kind. It is safe for concurrent use.
type Schema struct{ compiled *jsonschema.Schema }

func decode(data []byte) (map[string]any, error) {
	if err := yamlguard.Check(data); err != nil {
		return nil, err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(manifest.Text(data)))
	document, isObject := value.(map[string]any)
	if err == nil && !isObject {
		err = errors.New("it is no object")
	}
	return document, err
}

func compile(data []byte) (*Schema, error) {
	document, err := decode(data)
	if err != nil {
		return nil, err
	}
	delete(document, "$schema")
	loosen(document)
	const url = "urn:catalogue"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft4)
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // it follows no reference to a file or a host
	if err := compiler.AddResource(url, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(url)
	return &Schema{compiled}, err
}

// loosen takes out what a converted CRD demands and the API server does not. That fills in
// defaults before it validates, keeps unknown fields where told to, and has formats of its own.
func loosen(value any) {
	for _, item := range manifest.Field[[]any](value) {
		loosen(item)
	}
	schema := manifest.Field[map[string]any](value)
	for _, child := range schema {
		loosen(child)
	}
	if _, isText := schema["format"].(string); isText {
		delete(schema, "format")
	}
	if schema["x-kubernetes-preserve-unknown-fields"] == true && schema["additionalProperties"] == false {
		delete(schema, "additionalProperties")
	}
	if required, isList := schema["required"].([]any); isList {
		required = slices.DeleteFunc(required, func(name any) bool {
			return manifest.Field[any](schema, "properties", manifest.Field[string](name), "default") != nil
		})
		schema["required"] = required
		if len(required) == 0 {
			delete(schema, "required")
		}
	}
}

// Check returns what the schema refuses in an object.
func (s *Schema) Check(o *manifest.Object) []diag.Diagnostic {
	content := o.Copy()
	delete(content, "status")
	dropNulls(content)
	failure, failed := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(content))
	if !failed {
		return nil
	}
	var found []diag.Diagnostic
	for _, d := range refusals(failure, content) {
		d.Object, d.Severity, d.Message = o, diag.Error, strings.TrimPrefix(d.Field+": "+d.Message, ": ")
		d.Hint = "the schema is the one of --crds; if the cluster's CRD is newer, update that"
		value, _ := manifest.ValueAt(content, d.Field)
		switch text, _ := value.(string); {
		case d.Refusal == diag.UnknownField:
		case placeholder.Is(text):
			continue
		case placeholder.In(text):
			d = d.Downgrade(diag.Uncertain, "a value here is unknown offline, and the real one may pass")
		}
		found = append(found, d)
	}
	slices.SortFunc(found, diag.Compare)
	return found
}

// dropNulls does as the API server does with a field that may not be null.
func dropNulls(value any) {
	for _, item := range manifest.Field[[]any](value) {
		dropNulls(item)
	}
	entries := manifest.Field[map[string]any](value)
	maps.DeleteFunc(entries, func(_ string, child any) bool { return child == nil })
	for _, child := range entries {
		dropNulls(child)
	}
}

// refusals flattens a failure to its causes. The alternatives of an anyOf or oneOf stay together.
func refusals(e *jsonschema.ValidationError, content map[string]any) (found []diag.Diagnostic) {
	field := fieldAt(content, e.InstanceLocation)
	switch complaint := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			found = append(found, refusals(cause, content)...)
		}
	case *kind.AdditionalProperties:
		for _, name := range complaint.Properties {
			found = append(found, diag.Diagnostic{
				Field: strings.TrimPrefix(field+"."+name, "."), Refusal: diag.UnknownField,
				Message: "field not declared in schema",
			})
		}
	default:
		found = []diag.Diagnostic{{Field: field, Message: complaint.LocalizedString(message.NewPrinter(language.English))}}
	}
	return found
}

func fieldAt(value any, steps []string) (field string) {
	for _, step := range steps {
		if list, isList := value.([]any); isList {
			i, _ := strconv.Atoi(step) // the validator's own index
			field, value = fmt.Sprintf("%s[%d]", field, i), list[i]
		} else {
			field, value = field+"."+step, manifest.Field[any](value, step)
		}
	}
	return strings.TrimPrefix(field, ".")
}
