package custom

import (
	"slices"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/diag/suggest"
)

// checkTypes does what server-side apply does before validation: it refuses
// unknown fields and values of the wrong type, and lets nulls pass.
func checkTypes(content map[string]any, schema *structural.Structural, server native.Server) []diag.Diagnostic {
	var t typing
	root := *schema
	root.XEmbeddedResource = true
	t.value(nil, content, &root, server.ClientSide)
	slices.SortFunc(t.found, diag.Compare)
	return t.found
}

type typing struct{ found []diag.Diagnostic }

func (t *typing) refuse(path *field.Path, message, hint string) {
	t.found = append(t.found, diag.Diagnostic{
		Severity: diag.Error, Field: path.String(), Message: path.String() + ": " + message, Hint: hint,
	})
}

// value checks one value. Where lenient, an unknown field is pruned instead of refused.
func (t *typing) value(path *field.Path, value any, schema *structural.Structural, lenient bool) {
	if value == nil || schema == nil {
		return
	}
	// Typing, unlike pruning, lets all that lies below such a node have unknown fields.
	lenient = lenient || schema.XPreserveUnknownFields
	got := "numeric"
	switch value := value.(type) {
	case string:
		got = "string"
	case bool:
		got = "boolean"
	case map[string]any:
		got = "map"
		if schema.Type == "object" {
			t.fields(path, value, schema, lenient)
		}
	case []any:
		got = "list"
		for i, item := range value {
			t.value(path.Index(i), item, schema.Items, lenient)
		}
	}
	if want := typeName(schema.Type); want != "" && want != got {
		message, hint := native.Mismatch(want, value)
		t.refuse(path, message, hint)
	}
}

func typeName(openAPI string) string {
	switch openAPI {
	case "integer", "number":
		return "numeric"
	case "object":
		return "map"
	case "array":
		return "list"
	}
	return openAPI
}

func (t *typing) fields(path *field.Path, fields map[string]any, schema *structural.Structural, lenient bool) {
	for name, value := range fields {
		property, declared := schema.Properties[name]
		switch path := path.Child(name); {
		case schema.XEmbeddedResource && (name == "apiVersion" || name == "kind" || name == "metadata"):
		case declared:
			t.value(path, value, &property, lenient)
		case schema.AdditionalProperties != nil:
			t.value(path, value, schema.AdditionalProperties.Structural, lenient)
		case schema.XPreserveUnknownFields:
		case lenient || len(schema.Properties) == 0 && !schema.XEmbeddedResource:
			t.found = append(t.found, native.Drop(path.String(), misplaced(name, schema)))
		default:
			t.found = append(t.found, native.Undeclared(path.String(), misplaced(name, schema)))
		}
	}
}

func misplaced(name string, schema *structural.Structural) string {
	names := sortedKeys(schema.Properties)
	if hint := suggest.Hint(name, names); hint != "" {
		return hint
	}
	for _, child := range names {
		if _, ok := schema.Properties[child].Properties[name]; ok && child != "status" {
			return "a field of that name belongs under " + child
		}
	}
	return ""
}
