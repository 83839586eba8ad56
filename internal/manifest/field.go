package manifest

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
)

// Field walks nested maps. It returns the zero value where the path is absent
// or holds another type.
func Field[T any](value any, path ...string) T {
	for _, key := range path {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	result, _ := value.(T)
	return result
}

// Strings returns the entries of the map at path that are strings.
func Strings(value any, path ...string) map[string]string {
	raw := Field[map[string]any](value, path...)
	result := make(map[string]string, len(raw))
	for key, item := range raw {
		if text, ok := item.(string); ok {
			result[key] = text
		}
	}
	return result
}

// Leaves calls visit with each scalar below value and its path, such as
// "spec.ports[0].name", in the order of the keys, until visit returns false.
func Leaves(value any, visit func(path string, leaf any) bool) { leaves("", value, visit) }

func leaves(path string, value any, visit func(string, any) bool) bool {
	switch v := value.(type) {
	case map[string]any:
		if path != "" {
			path += "."
		}
		return !slices.ContainsFunc(slices.Sorted(maps.Keys(v)), func(key string) bool {
			return !leaves(path+key, v[key], visit)
		})
	case []any:
		for i, item := range v {
			if !leaves(fmt.Sprintf("%s[%d]", path, i), item, visit) {
				return false
			}
		}
		return true
	}
	return visit(path, value)
}

// Data returns the data of a ConfigMap, or the decoded data of a Secret with
// its stringData laid over it. The caller owns the map.
func (o *Object) Data() map[string]string {
	data := Strings(o.Content(), "data")
	if !o.ID.Is(Secret) {
		return data
	}
	for key, value := range data {
		if plain, err := base64.StdEncoding.DecodeString(value); err == nil {
			data[key] = string(plain)
		}
	}
	maps.Copy(data, Strings(o.Content(), "stringData"))
	return data
}

// ScalarText returns the text in which a scalar of raw YAML is printed.
func ScalarText(leaf any) string {
	if text, ok := leaf.(string); ok {
		return text
	}
	text, _ := AppendJSON(nil, leaf) // one that was parsed can be printed
	return string(text)
}
