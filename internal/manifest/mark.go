package manifest

import (
	"slices"
	"strconv"
)

// A Mark says that a part of raw YAML depends on a secret value. It stays true
// while other parts are edited, and means nothing once its part is gone.
type Mark struct {
	// Path holds the map keys and list positions that lead to the part.
	Path []string
	// Key says that the mark is about the last key of Path, and not about its value.
	Key bool
	// Shown is the text that may be printed in its place.
	Shown string
}

// Equal reports whether two marks say the same.
func (m Mark) Equal(other Mark) bool {
	return m.Key == other.Key && m.Shown == other.Shown && slices.Equal(m.Path, other.Path)
}

// Within reports whether the marked part is the one at path, or lies inside it.
func (m Mark) Within(path []string) bool { return len(m.Path) >= len(path) && m.Overlaps(path) }

// Overlaps reports whether the marked part lies within the one at path, or holds it.
func (m Mark) Overlaps(path []string) bool {
	shorter := min(len(m.Path), len(path))
	return slices.Equal(m.Path[:shorter], path[:shorter])
}

// In returns the marked part of raw YAML, and whether it is there.
func (m Mark) In(value any) (any, bool) {
	for _, step := range m.Path {
		var present bool
		switch parent := value.(type) {
		case map[string]any:
			value, present = parent[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err == nil && i >= 0 && i < len(parent) {
				value, present = parent[i], true
			}
		}
		if !present {
			return nil, false
		}
	}
	return value, true
}

// WithSecrets returns o with further marks. If there are none, that is o itself.
func (o *Object) WithSecrets(marks []Mark) *Object {
	if len(marks) == 0 {
		return o
	}
	marked := *o
	marked.Secrets = slices.Concat(o.Secrets, marks)
	return &marked
}
