package manifest

import "strings"

// Generated reports whether a ConfigMap or Secret has the hash of kustomize's generator in its name,
// and returns the name without it.
func (id ID) Generated() (name string, ok bool) {
	const length, alphabet = 10, "2456789bcdfghkmt"
	dash := len(id.Name) - length - 1
	if !id.Is(ConfigMap) && !id.Is(Secret) || dash < 1 || id.Name[dash] != '-' ||
		strings.Trim(id.Name[dash+1:], alphabet) != "" {
		return id.Name, false
	}
	return id.Name[:dash], true
}

// WithoutHash returns the name of an object, with "<hash>" for its hash if it has one.
func (id ID) WithoutHash() string {
	if base, generated := id.Generated(); generated {
		return base + "-<hash>"
	}
	return id.Name
}
