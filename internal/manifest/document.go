package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// Document returns the map or list that a string holds as one document of JSON or YAML, or nil.
func Document(text string) any {
	text = strings.TrimPrefix(text, "---\n")
	trimmed := strings.TrimSpace(text)
	isFlow := strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")
	if !isFlow && !strings.Contains(trimmed, "\n") || strings.Contains(text, "\n---") || strings.Contains(text, "\n...") {
		return nil
	}
	// YAML would end a document at its closing bracket, and take the first section of an INI file for all of it.
	data := []byte(text)
	if !isFlow {
		data, _ = yaml.YAMLToJSONStrict(data) // what is no YAML leaves no JSON
	}
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return nil
	}
	switch value.(type) {
	case map[string]any, []any:
		return value
	}
	return nil
}
