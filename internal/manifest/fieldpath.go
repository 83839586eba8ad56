package manifest

import (
	"strconv"
	"strings"
)

// A Step leads from a map or a list to one of its values. Steps make up the
// paths with which Kubernetes names a field, such as "spec.ports[0].name" or
// "data[app.ini]". That notation is ambiguous, since a key may hold dots and
// brackets, so a path is read against the value that it points into.
type Step struct {
	// Key is that of a map. Index is the position in a list, and -1 for a map.
	Key   string
	Index int
	// Value is what the step leads to.
	Value any
}

// FollowPath returns the steps of path that exist in root, and whether that is all of them.
func FollowPath(root any, path string) (steps []Step, complete bool) {
	for path != "" {
		step, rest, ok := nextStep(root, path)
		if !ok {
			return steps, false
		}
		steps, root, path = append(steps, step), step.Value, rest
	}
	return steps, true
}

// ValueAt returns what lies at path, and whether anything does.
func ValueAt(root any, path string) (any, bool) {
	steps, complete := FollowPath(root, path)
	switch {
	case !complete:
		return nil, false
	case len(steps) == 0:
		return root, true
	}
	return steps[len(steps)-1].Value, true
}

func nextStep(value any, path string) (step Step, rest string, ok bool) {
	switch value := value.(type) {
	case []any:
		number, rest, closed := strings.Cut(strings.TrimPrefix(path, "["), "]")
		if i, err := strconv.Atoi(number); closed && err == nil && i >= 0 && i < len(value) {
			return Step{Index: i, Value: value[i]}, rest, true
		}
		return namedStep(value, path)
	case map[string]any:
		// The longest key that fits wins.
		bracketed := path[0] == '['
		if bracketed || path[0] == '.' {
			path = path[1:]
		}
		for end := len(path); end >= 0; end-- {
			rest := path[end:]
			if bracketed {
				rest, ok = strings.CutPrefix(rest, "]")
				if !ok {
					continue
				}
			}
			if item, found := value[path[:end]]; found && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				return Step{Key: path[:end], Index: -1, Value: item}, rest, true
			}
		}
	}
	return Step{}, "", false
}

// ItemNames returns the texts by which a review may name an item of a list.
func ItemNames(item any) (names []string) {
	for _, key := range []string{"name", "key", "id"} {
		if value := Field[any](item, key); value != nil {
			names = append(names, ScalarText(value))
		}
	}
	return names
}

// namedStep reads a step into a list as a review writes it: a dot, and an item's name or position. The longest wins.
func namedStep(list []any, path string) (step Step, rest string, ok bool) {
	rest = path
	try := func(i int, name string) {
		after, found := strings.CutPrefix(path, "."+name)
		if found && len(after) < len(rest) && (after == "" || after[0] == '.' || after[0] == '[') {
			step, rest, ok = Step{Index: i, Value: list[i]}, after, true
		}
	}
	for i, item := range list {
		for _, name := range ItemNames(item) {
			try(i, name)
		}
	}
	for i := range list {
		try(i, strconv.Itoa(i))
	}
	return step, rest, ok
}

// PathSteps returns every step of path. Past the end of root it splits at each dot
// and bracket, and those steps have no Value.
func PathSteps(root any, path string) []Step {
	var steps []Step
	for path != "" {
		step, rest, ok := nextStep(root, path)
		if !ok {
			step, rest = guessStep(path)
		}
		steps, root, path = append(steps, step), step.Value, rest
	}
	return steps
}

// PathKeys returns the steps of path as a [Mark] has them.
func PathKeys(root any, path string) []string {
	var keys []string
	for _, step := range PathSteps(root, path) {
		if step.Index >= 0 {
			step.Key = strconv.Itoa(step.Index)
		}
		keys = append(keys, step.Key)
	}
	return keys
}

func guessStep(path string) (step Step, rest string) {
	if inside, bracketed := strings.CutPrefix(path, "["); bracketed {
		key, rest, _ := strings.Cut(inside, "]")
		if i, err := strconv.Atoi(key); err == nil && i >= 0 {
			return Step{Index: i}, rest
		}
		return Step{Key: key, Index: -1}, rest
	}
	path = strings.TrimPrefix(path, ".")
	end := strings.IndexAny(path+".", ".[")
	return Step{Key: path[:end], Index: -1}, path[end:]
}

// SplitPath returns the part of path that exists in root, with a position for each item of a list, and the rest.
func SplitPath(root any, path string) (found, rest string) {
	for path != "" {
		step, after, ok := nextStep(root, path)
		switch {
		case !ok:
			return found, path
		case step.Index >= 0:
			found += "[" + strconv.Itoa(step.Index) + "]"
		default:
			found += path[:len(path)-len(after)]
		}
		root, path = step.Value, after
	}
	return found, ""
}
