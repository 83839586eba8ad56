package reference

import (
	"regexp"
	"strconv"
	"strings"
)

// A step holds the keys that a path may take at one level.
type step []string

var validPath = regexp.MustCompile(`^([\w/|-]+|\[[^\]\d*][^\]]*\])(\.[\w/|-]+|\[[^\]\d*][^\]]*\])*$`)

func parsePath(text string) (steps []step) {
	for text != "" {
		var keys string
		if inside, isBracketed := strings.CutPrefix(text, "["); isBracketed {
			keys, text, _ = strings.Cut(inside, "]")
		} else if end := strings.IndexAny(text, ".["); end >= 0 {
			keys, text = text[:end], text[end:]
		} else {
			keys, text = text, ""
		}
		steps, text = append(steps, strings.Split(keys, "|")), strings.TrimPrefix(text, ".")
	}
	return steps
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
func (v Value) Find(path string) []Value { return v.find(parsePath(path), nil) }

func (v Value) find(steps []step, found []Value) []Value {
	if items, isList := v.Value.([]any); isList {
		for i, item := range items {
			inner := v
			inner.Field, inner.Value = v.Field+"["+strconv.Itoa(i)+"]", item
			found = inner.find(steps, found)
		}
		return found
	}
	if len(steps) == 0 {
		return append(found, v)
	}
	holder, _ := v.Value.(map[string]any)
	for _, key := range steps[0] {
		if holder[key] != nil {
			found = Value{below(v.Field, key), holder[key], holder, key, v.Field}.find(steps[1:], found)
		}
	}
	return found
}

// beside returns what lies at a path that starts in the holder of v. An empty path leads nowhere.
func (v Value) beside(steps []step) []Value {
	if len(steps) == 0 {
		return nil
	}
	return Value{Field: v.at, Value: v.Holder}.find(steps, nil)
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
