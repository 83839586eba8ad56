package redact

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"flate/internal/manifest"
)

// Names holds the IDs that a secret went into, with what is shown for each. IDs that
// would read the same are told apart by further asterisks. A nil Names holds none.
type Names struct {
	shown    map[manifest.ID]manifest.ID
	replacer *strings.Replacer
}

// NamesOf returns the Names of objects, some of which may be nil.
func NamesOf(objects []*manifest.Object) *Names {
	shown, taken := map[manifest.ID]manifest.ID{}, map[manifest.ID]bool{}
	for _, o := range objects {
		if o == nil || len(o.Secrets) == 0 || !shown[o.ID].IsZero() {
			continue
		}
		id := ID(o)
		if id == o.ID {
			continue
		}
		for taken[id] {
			id.Name += "*"
		}
		shown[o.ID], taken[id] = id, true
	}
	if len(shown) == 0 {
		return nil
	}
	// The longest go first, so that an ID which starts like another is replaced whole.
	longestFirst := func(a, b manifest.ID) int { return cmp.Or(len(b.String())-len(a.String()), a.Compare(b)) }
	var pairs []string
	for _, id := range slices.SortedFunc(maps.Keys(shown), longestFirst) {
		pairs = append(pairs, id.String(), shown[id].String())
		if id.Namespace != "" {
			pairs = append(pairs, id.NamespacedName(), shown[id].NamespacedName())
		}
	}
	return &Names{shown, strings.NewReplacer(pairs...)}
}

// ID returns id as it may be printed.
func (n *Names) ID(id manifest.ID) manifest.ID {
	if n == nil {
		return id
	}
	return cmp.Or(n.shown[id], id)
}

// Replace masks the IDs that a message gives in full, as "Kind name" or as "namespace/name".
func (n *Names) Replace(message string) string {
	if n == nil {
		return message
	}
	return n.replacer.Replace(message)
}
