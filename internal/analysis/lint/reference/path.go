package reference

import (
	"regexp"
	"strconv"
	"strings"
)

var validPath = regexp.MustCompile(`^([\w/|-]+|\[[^\]\d*][^\]]*\])(\.[\w/|-]+|\[[^\]\d*][^\]]*\])*$`)

// firstStep returns the keys that a path may take at its first level, with bars between them, and the rest.
func firstStep(path string) (keys, rest string) {
	keys = path
	if inside, isBracketed := strings.CutPrefix(path, "["); isBracketed {
		keys, rest, _ = strings.Cut(inside, "]")
	} else if end := strings.IndexAny(path, ".["); end >= 0 {
		keys, rest = path[:end], path[end:]
	}
	return keys, strings.TrimPrefix(rest, ".")
}

// A Value is what an object has at a field.
type Value struct {
	// Field is a path such as "spec.ports[0].name".
	Field string
	Value any
	// Holder is the map that the value, or its list, lies in. key is its key there, and at the path of that map.
	Holder  map[string]any
	key, at string
}

// Text returns the value if it is a string.
func (v Value) Text() string {
	text, _ := v.Value.(string)
	return text
}

// Find returns what lies at a path, written as in a [Row], below v.
func (v Value) Find(path string) []Value { return v.find(path, nil) }

func (v Value) find(path string, found []Value) []Value {
	if items, isList := v.Value.([]any); isList {
		for i, item := range items {
			inner := v
			inner.Field, inner.Value = v.Field+"["+strconv.Itoa(i)+"]", item
			found = inner.find(path, found)
		}
		return found
	}
	if path == "" {
		return append(found, v)
	}
	holder, _ := v.Value.(map[string]any)
	keys, rest := firstStep(path)
	for key := range strings.SplitSeq(keys, "|") {
		if value := holder[key]; value != nil {
			found = Value{below(v.Field, key), value, holder, key, v.Field}.find(rest, found)
		}
	}
	return found
}

// beside returns what lies at a path that starts in the holder of v. An empty path leads nowhere.
func (v Value) beside(path string) []Value {
	if path == "" {
		return nil
	}
	return Value{Field: v.at, Value: v.Holder}.Find(path)
}

func below(field, key string) string {
	switch {
	case strings.Contains(key, "."):
		return field + "[" + key + "]"
	case field == "":
		return key
	}
	return field + "." + key
}
