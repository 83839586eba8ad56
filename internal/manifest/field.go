package manifest

import "encoding/base64"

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
	for key, value := range Strings(o.Content(), "stringData") {
		data[key] = value
	}
	return data
}
