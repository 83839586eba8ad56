package values

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"flate/internal/manifest"
)

// A Leaf is a scalar, a list or an empty map among merged values.
type Leaf struct {
	Path  []string
	Value any
	// Field is the part of the HelmRelease that set it, "spec.values" or
	// "spec.valuesFrom[1]". It is empty for a default of the chart.
	Field string
	// Object and Key name the data that an entry of valuesFrom read.
	Object manifest.ID
	Key    string
	// Unread tells that the chart does not read it.
	Unread bool
}

// Name returns the path as helm --set takes it.
func (l Leaf) Name() string {
	steps := make([]string, len(l.Path))
	for i, step := range l.Path {
		steps[i] = strings.ReplaceAll(step, ".", `\.`)
	}
	return strings.Join(steps, ".")
}

// Origin says in words where the value came from.
func (l Leaf) Origin() string {
	switch {
	case l.Field == "":
		return "chart default"
	case l.Object.IsZero():
		return l.Field
	}
	return fmt.Sprintf("%s: %s, key %s", l.Field, l.Object, l.Key)
}

type layer struct {
	origin Leaf
	values map[string]any
}

// Leaves returns the leaves of merged, sorted by path, each with the part of in
// that set it. merged may hold the chart's defaults as well.
func Leaves(in Input, merged map[string]any) []Leaf {
	var layers []layer
	for _, ref := range in.From {
		alone, _ := Compose(Input{From: []Reference{ref}}) // what fails alone sets nothing
		id := manifest.GroupKind{Kind: ref.Kind}.Named(in.Namespace, ref.Name)
		layers = append(layers, layer{Leaf{Field: ref.Field(), Object: id, Key: ref.GetValuesKey()}, alone})
	}
	inline, _ := Compose(Input{Inline: in.Inline})
	layers = append(layers, layer{Leaf{Field: "spec.values"}, inline})
	slices.Reverse(layers)

	var leaves []Leaf
	var visit func(table map[string]any, at []string)
	visit = func(table map[string]any, at []string) {
		for _, key := range slices.Sorted(maps.Keys(table)) {
			path := slices.Concat(at, []string{key})
			if inner, ok := table[key].(map[string]any); ok && len(inner) > 0 {
				visit(inner, path)
				continue
			}
			leaf := originOf(layers, path, table[key])
			if global := slices.Index(path, "global"); leaf.Field == "" && global > 0 { // handed down to a subchart
				leaf = originOf(layers, path[global:], table[key])
			}
			leaf.Path, leaf.Value = path, table[key]
			leaves = append(leaves, leaf)
		}
	}
	visit(merged, nil)
	return leaves
}

// originOf finds the strongest layer that has the value. Failing that, the
// value is a list that a targetPath has edited, or a default.
func originOf(layers []layer, path []string, value any) Leaf {
	var editor Leaf
	for _, l := range layers {
		found, ok := manifest.Field[map[string]any](l.values, path[:len(path)-1]...)[path[len(path)-1]]
		if ok && reflect.DeepEqual(found, value) {
			return l.origin
		}
		_, isList := found.([]any)
		if isList && !l.origin.Object.IsZero() && (editor.Field == "" || l.origin.Object.Is(manifest.Secret)) {
			editor = l.origin
		}
	}
	return editor
}
