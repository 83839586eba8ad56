package redact

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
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
	var quotes Quotes
	for _, o := range objects {
		if o == nil || len(o.Secrets) == 0 || !shown[o.ID].IsZero() {
			continue
		}
		id := ID(o)
		if id == o.ID {
			continue
		}
		quotes = append(append(quotes, Field(o, "metadata", "name")...), Field(o, "metadata", "namespace")...)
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
		pairs = append(pairs, strconv.Quote(id.Name)+"?", strconv.Quote(shown[id].Name)+"?")
		pairs = append(pairs, "name: "+id.Name+",", "name: "+shown[id].Name+",")
	}
	for _, form := range Quotes(quotes.Distinctive().forms()).Distinctive() {
		pairs = append(pairs, form, Mask)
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

// Replace masks the IDs that a message gives in full, the names that a hint offers, and anywhere the secrets
// in them that would not occur by chance.
func (n *Names) Replace(message string) string {
	if n == nil {
		return message
	}
	return n.replacer.Replace(message)
}
