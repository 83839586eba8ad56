package custom

import (
	"slices"

	"flate/internal/manifest"
)

// abridge applies [dropPlain] to the spec and status of each version of a CRD.
func abridge(crd map[string]any) {
	for _, version := range manifest.Field[[]any](crd, "spec", "versions") {
		root := manifest.Field[map[string]any](version, "schema", "openAPIV3Schema")
		// A selectable field must be in the schema.
		if manifest.Field[any](version, "selectableFields") == nil && allBlind(root) {
			dropPlain(manifest.Field[map[string]any](root, "properties", "spec"))
			dropPlain(manifest.Field[map[string]any](root, "properties", "status"))
		}
	}
}

// dropPlain removes the properties below a schema that cannot make its CRD
// invalid, which are most of a large one, and reports whether the schema is
// itself such a one. It stays out of any node whose keywords, such as a rule or
// a default, look at what lies below it.
func dropPlain(schema map[string]any) (plain bool) {
	if !allBlind(schema) {
		return false
	}
	kind, _ := schema["type"].(string)
	properties, hasProperties := schema["properties"].(map[string]any)
	items, hasItems := schema["items"].(map[string]any)
	values, hasValues := schema["additionalProperties"].(map[string]any)
	if hasProperties && hasValues {
		return false // the two exclude each other, which must still show
	}
	for name, property := range properties {
		if child, ok := property.(map[string]any); ok && dropPlain(child) {
			delete(properties, name)
		}
	}
	_, hasListType := schema["x-kubernetes-list-type"]
	_, hasMapType := schema["x-kubernetes-map-type"]
	switch kind {
	case "object":
		return (!hasValues || dropPlain(values)) && len(properties) == 0 && !hasItems && !hasListType
	case "array":
		return hasItems && dropPlain(items) && !hasProperties && !hasValues && !hasMapType
	case "string", "integer", "number", "boolean":
		return !hasProperties && !hasItems && !hasValues && !hasListType && !hasMapType
	}
	return false
}

func allBlind(schema map[string]any) bool {
	for key, value := range schema {
		if !blind(key, value) {
			return false
		}
	}
	return true
}

// blind reports whether a keyword has a valid value that says nothing of the schemas below its node.
func blind(key string, value any) bool {
	switch value := value.(type) {
	case string:
		return key == "type" || key == "description" || key == "format" ||
			value == "atomic" && (key == "x-kubernetes-list-type" || key == "x-kubernetes-map-type")
	case int64:
		return slices.Contains([]string{"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems",
			"minProperties", "maxProperties"}, key)
	case map[string]any:
		return key == "properties" || key == "items" || key == "additionalProperties"
	case []any:
		return (key == "required" || key == "enum") && allText(value)
	}
	return false
}

func allText(items []any) bool {
	return !slices.ContainsFunc(items, func(item any) bool {
		_, isText := item.(string)
		return !isText
	})
}
