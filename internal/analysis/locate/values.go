package locate

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// inValuesFrom follows a field such as "spec.valuesFrom[0].image.tag" into the values that the entry reads from a
// ConfigMap.
func (f *Finder) inValuesFrom(u *scheduler.Unit, field string) (Position, bool) {
	const toEntry = 3
	steps := manifest.PathSteps(u.Object.Content(), field)
	if !strings.HasPrefix(field, "spec.valuesFrom[") || len(steps) <= toEntry || steps[len(steps)-1].Value != nil {
		return Position{}, false
	}
	entry := manifest.Strings(steps[toEntry-1].Value)
	id := manifest.GroupKind{Kind: entry["kind"]}.Named(u.ID.Namespace, entry["name"])
	if !id.Is(manifest.ConfigMap) || entry["targetPath"] != "" || len(f.result.Store.Claims(store.Key{ID: id})) == 0 {
		return Position{}, false
	}
	return f.Value(id, cmp.Or(entry["valuesKey"], "values.yaml"), steps[toEntry:]), true
}

// HoldsAnchor reports whether the value of the key at a position has an anchor, so that it may be there only to be
// repeated.
func (f *Finder) HoldsAnchor(p Position, key string) bool {
	var isAnchored, isThere func(n *yaml.Node) bool
	isAnchored = func(n *yaml.Node) bool { return n.Anchor != "" || slices.ContainsFunc(n.Content, isAnchored) }
	isThere = func(n *yaml.Node) bool {
		if name, value := ownEntry(n, key); name != nil && name.Line == p.Line && value.Line >= p.Line && isAnchored(value) {
			return true
		}
		return slices.ContainsFunc(n.Content, isThere)
	}
	// In a text of values that lies within the file, the line itself must do.
	lines := strings.Split(string(f.read(p)), "\n")
	if p.Line > 0 && p.Line <= len(lines) && strings.Contains(lines[p.Line-1], key+": &") {
		return true
	}
	file := Position{Source: p.Source, File: p.File, opens: true}
	return slices.ContainsFunc(f.parse(file), func(document passage) bool { return isThere(document.root) })
}
