package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flate/internal/files/checkout"
	"flate/internal/manifest"
)

// Mappings stand directories in for sources. Of those that name a source, the last counts.
type Mappings []Mapping

// A Mapping names sources, and the directory that stands for them.
type Mapping struct {
	// Kind and Namespace are empty for any.
	Kind, Namespace, Name string
	// Dir is nil for the checkout, which in a diff is each side's own.
	Dir *checkout.Checkout
}

// ParseMapping reads "[KIND/][NAMESPACE/]NAME[=DIR]". With no DIR it means the checkout.
func ParseMapping(text string) (Mapping, error) {
	name, dir, _ := strings.Cut(text, "=")
	parts := strings.Split(name, "/")
	var m Mapping
	i := slices.IndexFunc(Kinds, func(k manifest.GroupKind) bool { return strings.EqualFold(k.Kind, parts[0]) })
	if i >= 0 && len(parts) > 1 {
		m.Kind, parts = Kinds[i].Kind, parts[1:]
	}
	if len(parts) == 2 {
		m.Namespace, parts = parts[0], parts[1:]
	}
	m.Name = parts[0]
	if len(parts) > 1 || m.Name == "" {
		return m, fmt.Errorf("--source %q: write NAME=DIR, where NAME may be NAMESPACE/NAME or KIND/NAMESPACE/NAME", text)
	}
	if m.Kind == manifest.HelmRepository.Kind {
		return m, fmt.Errorf("--source %q: a HelmRepository cannot be a directory; use --rewrite for a mirror", text)
	}
	if dir == "" {
		return m, nil
	}
	var err error
	m.Dir, err = checkout.OpenRoot(dir)
	if err != nil {
		return m, fmt.Errorf("--source %s: %w", name, err)
	}
	return m, nil
}

// Names reports whether the mapping is for a source.
func (m Mapping) Names(id manifest.ID) bool {
	matches := m.Name == id.Name && cmp.Or(m.Namespace, id.Namespace) == id.Namespace && cmp.Or(m.Kind, id.Kind) == id.Kind
	return matches && slices.Contains(Kinds, id.GroupKind()) && !id.Is(manifest.HelmRepository)
}

// For returns the mappings as one side of a diff sees them: a directory inside
// the checkout is taken from that side.
func (ms Mappings) For(side *checkout.Checkout) Mappings {
	ms = slices.Clone(ms)
	for i, m := range ms {
		if m.Dir != nil {
			ms[i].Dir = side.Counterpart(m.Dir)
		}
	}
	return ms
}

func (ms Mappings) lookup(id manifest.ID) (*checkout.Checkout, bool) {
	for _, m := range slices.Backward(ms) {
		if m.Names(id) {
			return m.Dir, true
		}
	}
	return nil, false
}
