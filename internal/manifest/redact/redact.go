// Package redact finds the fields that depend on a secret value, and keeps them
// out of output.
//
// Whatever reads a secret is computed twice: once for real, and once as a twin
// in which [Decoys] stand for the secret values. [Trace] marks the parts of the
// real result that came out otherwise. Of a marked part only the text that the
// twin has too is shown, so it does not matter how the value was encoded on the
// way. The marks travel with the object, and make the twin of its next reader.
//
// Print an object through [Object], and a message through [Quotes].
package redact

import (
	"maps"
	"slices"
	"strconv"

	"flate/internal/manifest"
)

// Mask stands for a secret value.
const Mask = "**REDACTED**"

// Object returns o as it may be printed. The keys of a Secret and placeholders stay.
func Object(o *manifest.Object) *manifest.Object {
	if len(o.Secrets) == 0 && !holdsData(o) {
		return o
	}
	if content := maskedContent(o); content != nil {
		return o.WithContentOf(content)
	}
	return o
}

// maskedContent returns nil for an object in which nothing is secret.
var maskedContent = manifest.Derive(func(o *manifest.Object) *manifest.Object {
	marks := Marks(o)
	if len(marks) == 0 {
		return nil
	}
	return new(manifest.Object).WithContentOf(rewriteObject(o, Value(o.Content(), marks)))
})

// ID returns the ID of o as it may be printed.
func ID(o *manifest.Object) manifest.ID {
	id := o.ID
	id.Name = Text(o.Secrets, id.Name, "metadata", "name")
	id.Namespace = Text(o.Secrets, id.Namespace, "metadata", "namespace")
	return id
}

// Text returns what may be printed for text, which is the string at path.
func Text(marks []manifest.Mark, text string, path ...string) string {
	for _, m := range Moved(marks, path, nil) {
		if len(m.Path) == 0 && text != "" {
			return m.Shown
		}
	}
	return text
}

// Data returns the data of a ConfigMap or Secret as it may be printed, under its real keys.
func Data(o *manifest.Object) map[string]string {
	data := o.Data()
	for key, value := range data {
		switch {
		case isUnknown(value):
		case o.ID.Is(manifest.Secret):
			data[key] = Mask
		default:
			data[key] = Text(o.Secrets, value, "data", key)
		}
	}
	return data
}

// Value returns raw YAML with its marked parts masked. It shares the rest with value.
func Value(value any, marks []manifest.Mark) any {
	return rewrite(value, marks, 0, func(m manifest.Mark, _ any) any { return m.Shown })
}

// Moved returns the marks that a copy of the part at from has, if it is put at to.
func Moved(marks []manifest.Mark, from, to []string) []manifest.Mark {
	var moved []manifest.Mark
	for _, m := range marks {
		switch {
		case m.Key && len(m.Path) <= len(from):
		case m.Within(from):
			m.Path = slices.Concat(to, m.Path[len(from):])
			moved = append(moved, m)
		case m.Overlaps(from):
			moved = append(moved, manifest.Mark{Path: to, Shown: Mask})
		}
	}
	return moved
}

// OwnerLabels returns the marks of the two labels that name owner, such as those of the prefix helm.toolkit.fluxcd.io.
func OwnerLabels(owner *manifest.Object, prefix string) []manifest.Mark {
	var marks []manifest.Mark
	for _, field := range []string{"name", "namespace"} {
		label := []string{"metadata", "labels", prefix + "/" + field}
		marks = append(marks, Moved(owner.Secrets, []string{"metadata", field}, label)...)
	}
	return marks
}

// CommonMetadata returns the marks of the labels and annotations that the spec.commonMetadata of owner sets.
func CommonMetadata(owner *manifest.Object) []manifest.Mark {
	if len(owner.Secrets) == 0 {
		return nil
	}
	var marks []manifest.Mark
	for _, field := range []string{"labels", "annotations"} {
		from := []string{"spec", "commonMetadata", field}
		entries := manifest.Field[map[string]any](owner.Content(), from...)
		twin := Decoys{}.Value(entries, Moved(owner.Secrets, from, nil))
		marks = append(marks, Moved(Compare(entries, twin), nil, []string{"metadata", field})...)
	}
	return marks
}

// A change returns what takes the place of a marked value or key.
type change func(m manifest.Mark, part any) any

// rewrite changes each marked value and key. The first depth steps of each mark
// lead to value. Of two marks on one part the first counts.
func rewrite(value any, marks []manifest.Mark, depth int, change change) any {
	if len(marks) == 0 {
		return value
	}
	below := map[string][]manifest.Mark{}
	for _, m := range marks {
		if len(m.Path) > depth {
			below[m.Path[depth]] = append(below[m.Path[depth]], m)
		} else if !m.Key {
			return change(m, value)
		}
	}
	switch parent := value.(type) {
	case []any:
		items := slices.Clone(parent)
		for i, item := range items {
			items[i] = rewrite(item, below[strconv.Itoa(i)], depth+1, change)
		}
		return items
	case map[string]any:
		return rewriteMap(parent, below, depth+1, change)
	}
	return value
}

// rewriteMap keeps keys distinct that would read the same.
func rewriteMap(parent map[string]any, below map[string][]manifest.Mark, depth int, change change) map[string]any {
	entries := maps.Clone(parent)
	for _, key := range sortedKeys(below) {
		item, present := parent[key]
		if !present {
			continue
		}
		name, marks := key, below[key]
		onKey := slices.IndexFunc(marks, func(m manifest.Mark) bool { return m.Key && len(m.Path) == depth })
		if onKey >= 0 {
			delete(entries, key)
			name = freeKey(entries, manifest.ScalarText(change(marks[onKey], key)))
		}
		entries[name] = rewrite(item, marks, depth, change)
	}
	return entries
}

func freeKey(entries map[string]any, key string) string {
	for {
		if _, taken := entries[key]; !taken {
			return key
		}
		key += "*"
	}
}

// rewriteObject returns o with other content, and without marks.
func rewriteObject(o *manifest.Object, content any) *manifest.Object {
	// Parts of an object's content, with strings and numbers among them, always encode.
	rewritten, _ := o.Edit(func(own map[string]any) {
		clear(own)
		maps.Copy(own, manifest.Field[map[string]any](content))
	})
	rewritten.Secrets = nil
	return rewritten
}

func extend(path []string, steps ...string) []string { return slices.Concat(path, steps) }

func sortedKeys[V any](entries map[string]V) []string { return slices.Sorted(maps.Keys(entries)) }
