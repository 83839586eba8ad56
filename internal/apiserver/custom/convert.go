package custom

import (
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"flate/internal/manifest"
)

// toProps gives raw YAML the Go type of a schema. The library's converter
// visits forty fields of every node, and prints and parses all that lies below
// each list. So this takes the common keys itself, and decodes the others as JSON.
func toProps(schema map[string]any) (*extensionsv1.JSONSchemaProps, error) {
	props, err := convert(schema)
	if err != nil {
		// Which of several errors comes first depends on the order of maps.
		return nil, decode(schema, &extensionsv1.JSONSchemaProps{})
	}
	return props, nil
}

func decode(schema map[string]any, into *extensionsv1.JSONSchemaProps) error {
	text, err := manifest.AppendJSON(nil, schema)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func convert(schema map[string]any) (*extensionsv1.JSONSchemaProps, error) {
	props := &extensionsv1.JSONSchemaProps{}
	var rest map[string]any
	for key, value := range schema {
		if !isCommon(key, value) {
			if rest == nil {
				rest = map[string]any{}
			}
			rest[key] = value
		}
	}
	if rest != nil {
		if err := decode(rest, props); err != nil {
			return nil, err
		}
	}
	for key, value := range schema {
		if _, done := rest[key]; done {
			continue
		}
		if err := setCommon(props, key, value); err != nil {
			return nil, err
		}
	}
	return props, nil
}

func isCommon(key string, value any) bool {
	switch value := value.(type) {
	case string:
		return key == "type" || key == "format"
	case []any:
		return key == "required" && allText(value)
	case map[string]any:
		for _, property := range value {
			if _, isMap := property.(map[string]any); !isMap && key == "properties" {
				return false
			}
		}
		return key == "properties" || key == "items" || key == "additionalProperties"
	}
	return false
}

func setCommon(props *extensionsv1.JSONSchemaProps, key string, value any) error {
	text, _ := value.(string)
	entries, _ := value.(map[string]any)
	var err error
	switch key {
	case "type":
		props.Type = text
	case "format":
		props.Format = text
	case "required":
		names, _ := value.([]any)
		props.Required = make([]string, len(names))
		for i, name := range names {
			props.Required[i], _ = name.(string)
		}
	case "items":
		props.Items = &extensionsv1.JSONSchemaPropsOrArray{}
		props.Items.Schema, err = convert(entries)
	case "additionalProperties":
		props.AdditionalProperties = &extensionsv1.JSONSchemaPropsOrBool{Allows: true}
		props.AdditionalProperties.Schema, err = convert(entries)
	default:
		props.Properties = make(map[string]extensionsv1.JSONSchemaProps, len(entries))
		for name, entry := range entries {
			fields, _ := entry.(map[string]any)
			property, err := convert(fields)
			if err != nil {
				return err
			}
			props.Properties[name] = *property
		}
	}
	return err
}
