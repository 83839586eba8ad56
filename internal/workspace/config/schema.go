package config

import (
	"encoding/json"
	"maps"
	"slices"
)

// A schema is the part of JSON Schema that the file needs.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Const       int                `json:"const,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Others      json.RawMessage    `json:"additionalProperties,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

func of(kind, description string) *schema {
	return &schema{Type: []string{kind}, Description: description}
}

func listOf(item *schema, description string) *schema {
	return &schema{Type: []string{"array"}, Items: item, Description: description}
}

func closed(properties map[string]*schema, description string) *schema {
	return &schema{Type: []string{"object"}, Properties: properties, Others: []byte("false"), Description: description}
}

func mapOf(value *schema, description string) *schema {
	others, _ := json.Marshal(value) // strings and maps
	return &schema{Type: []string{"object"}, Others: others, Description: description}
}

// Schema returns the JSON schema of the file, for editors. Its arguments are those of [File.Check].
func Schema(commands map[string][]Key, cluster []Key) ([]byte, error) {
	definitions := sectionSchemas()
	top, own, sections := map[string]*schema{}, map[string]*schema{}, map[string]*schema{}
	for key := range definitions {
		top[key] = &schema{Ref: "#/definitions/" + key}
		own[key] = top[key]
	}
	// A flag that is the same for every command is spelt out once.
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		properties := flagSchemas(commands[name])
		for key, s := range properties {
			if definitions[key] == nil {
				definitions[key], top[key] = s, &schema{Ref: "#/definitions/" + key}
			}
			if slices.Equal(definitions[key].Enum, s.Enum) && definitions[key].Description == s.Description {
				properties[key] = &schema{Ref: "#/definitions/" + key}
			} else {
				top[key] = &schema{Type: s.Type, Description: "differs between commands: better set it under commands"}
			}
		}
		sections[name] = closed(properties, "")
	}
	for key := range flagSchemas(cluster) {
		own[key] = top[key]
	}
	own[keyPath] = of("string", "declares an entry point, from the root of the repository")
	top[keyVersion] = &schema{Const: Version, Description: "the format of this file"}
	top[keyRoot] = of("boolean", "Flux's paths start in this directory, although it lies inside a larger repository")
	top[keyCommands] = closed(sections, "values for one command alone")
	top[keyClusters] = mapOf(closed(own, ""), "values for one cluster alone, by its name or directory")
	file := closed(top, "The settings of flate for one repository.")
	file.Dialect, file.Definitions = "http://json-schema.org/draft-07/schema#", definitions
	text, err := json.MarshalIndent(file, "", " ")
	return append(text, '\n'), err
}

func sectionSchemas() map[string]*schema {
	standIn := of("object", "")
	standIn.Required = []string{"apiVersion", "kind", "metadata"}
	rule := closed(map[string]*schema{
		"apiVersion": of("string", ""), "kind": of("string", ""),
		"resources":         listOf(of("object", ""), "a template for each object that the operator creates"),
		"resourcesTemplate": of("string", "one template for many such objects"),
		"promises":          of("string", "a template for the Secrets and ConfigMaps whose values are not known"),
	}, "")
	rule.Required = []string{"apiVersion", "kind"}
	kinds := func(description string) *schema {
		return &schema{Type: []string{"string", "array"}, Items: of("string", ""), Description: description}
	}
	row := closed(map[string]*schema{
		"from":     kinds("the kinds that have the field, such as Backup.example.com"),
		"field":    of("string", "the path of the name or selector, such as spec.targets.name"),
		"to":       kinds("the kinds that it may name, the default first"),
		"selector": of("boolean", "the field is a label selector"),
		"key":      of("string", "the path, beside the field, of a key of the Secret or ConfigMap"),
		"port":     of("string", "the path, beside the field, of a port of the Service or pod"),
		"effect":   of("string", "what happens if the target is missing"),
	}, "")
	row.Required = []string{"from", "field", "to"}
	return map[string]*schema{
		keyReferences: listOf(row, "the fields in which your own kinds name or select other objects"),
		keyStandIns:   listOf(standIn, "objects that are made outside Git; an empty value is unknown"),
		keyOperators:  listOf(rule, "what custom resources lead to, in ResourceSet's template language"),
		keyInputs:     mapOf(listOf(of("object", ""), ""), "the inputs of input providers, by NAMESPACE/NAME or NAME"),
	}
}

func flagSchemas(keys []Key) map[string]*schema {
	all := map[string]*schema{}
	for _, key := range keys {
		s := &schema{Description: key.Usage, Type: []string{"string", "number"}}
		switch {
		case !key.Settable():
			continue
		case key.Type == List:
			s.Type, s.Items = []string{"array", "string"}, of("string", "")
		case key.Type == Switch:
			s.Type = []string{"boolean"}
		case key.Type == Number:
			s.Type = []string{"integer"}
		case key.Choices != nil:
			s.Type, s.Enum = []string{"string"}, key.Choices
		}
		all[key.Name] = s
	}
	return all
}
