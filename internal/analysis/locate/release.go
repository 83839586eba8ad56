package locate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// inRelease prefers a post-renderer that sets the field, then the value that it
// most likely came from, then the template of a chart in the checkout.
func (f *Finder) inRelease(u *scheduler.Unit, o *manifest.Object, field string) Position {
	if o.Role == manifest.Internal {
		return f.Unit(u.ID, strings.TrimSuffix("spec.chart."+field, "."))
	}
	steps := manifest.PathSteps(o.Content(), field)
	if is("metadata", "namespace")(steps) || o.Role == manifest.Implied {
		if manifest.Field[string](u.Object.Content(), "spec", "targetNamespace") == cmp.Or(o.ID.Namespace, o.ID.Name) {
			return f.Unit(u.ID, "spec.targetNamespace")
		}
	}
	for _, e := range slices.Backward(f.edits(f.postRenderers(u), []manifest.ID{o.ID}, o)) {
		if m := e.sets(steps); m.depth == len(steps) && m.depth > 0 {
			return m.at
		}
	}
	if at, ok := f.inValues(u, steps); ok {
		return at
	}
	if len(o.Origin.Files) > 0 {
		if template := f.file(o.Origin.Source, o.Origin.Files[0]); template.Own() {
			return search(template, string(f.read(template)), o.ID.Kind, steps)
		}
	}
	if _, hasValues := manifest.ValueAt(u.Object.Content(), "spec.values"); hasValues && field != "" {
		return f.Unit(u.ID, "spec.values")
	}
	return f.Unit(u.ID, "")
}

func (f *Finder) postRenderers(u *scheduler.Unit) (layers []*layer) {
	for i, renderer := range postRenderersOf(u.Object) {
		layers = append(layers, &layer{Kustomization: renderer.Kustomize, at: func(field string) Position {
			return f.Unit(u.ID, fmt.Sprintf("spec.postRenderers[%d].kustomize.%s", i, field))
		}})
	}
	return layers
}

type postRenderer struct{ Kustomize types.Kustomization }

var postRenderersOf = manifest.Derive(func(o *manifest.Object) []postRenderer {
	var typed struct {
		Spec struct{ PostRenderers []postRenderer }
	}
	_ = json.Unmarshal([]byte(o.JSON()), &typed) // what does not fit changes nothing
	return typed.Spec.PostRenderers
})

// A valuesText is spec.values, or an entry of valuesFrom.
type valuesText struct {
	values any
	at     func(path string) Position
}

// valuesOf returns the values that a person gave a release, the strongest last. Those of Secrets are left alone.
func (f *Finder) valuesOf(u *scheduler.Unit) (texts []valuesText) {
	spec := u.Object.Content()["spec"]
	for _, ref := range manifest.Field[[]any](spec, "valuesFrom") {
		id := manifest.GroupKind{Kind: manifest.Field[string](ref, "kind")}.Named(u.ID.Namespace,
			manifest.Field[string](ref, "name"))
		claims := f.result.Store.Claims(store.Key{ID: id})
		if !id.Is(manifest.ConfigMap) || len(claims) == 0 {
			continue
		}
		key := cmp.Or(manifest.Field[string](ref, "valuesKey"), "values.yaml")
		var values any
		if yaml.Unmarshal([]byte(claims[0].Object.Data()[key]), &values) == nil {
			texts = append(texts, valuesText{
				values, func(path string) Position { return f.Value(id, key, manifest.PathSteps(values, path)) },
			})
		}
	}
	return append(texts, valuesText{
		manifest.Field[any](spec, "values"), func(path string) Position { return f.Unit(u.ID, "spec.values"+path) },
	})
}

// Value returns the position of a path in the YAML that a key of a ConfigMap holds.
func (f *Finder) Value(id manifest.ID, key string, steps []manifest.Step) Position {
	start := f.Unit(id, "data["+key+"]")
	if claims := f.result.Store.Claims(store.Key{ID: id}); len(claims) > 0 && id.Is(manifest.ConfigMap) {
		documents := passages(rootsIn([]byte(claims[0].Object.Data()[key])), func() Position { return start })
		if len(documents) > 0 {
			return documents[0].find(steps, true).at
		}
	}
	return start
}

// inValues looks for the value that a template copied to a field: one that is
// equal, or that lies under the same keys.
func (f *Finder) inValues(u *scheduler.Unit, steps []manifest.Step) (Position, bool) {
	if len(steps) == 0 {
		return Position{}, false
	}
	wanted, keys := steps[len(steps)-1].Value, keysOf(steps)
	text := manifest.ScalarText(wanted)
	const convincing, distinctive = 2, 4
	var best func() Position
	most := convincing
	for _, given := range f.valuesOf(u) {
		var visit func(value any, path string, above []string)
		visit = func(value any, path string, above []string) {
			score := sharedEnd(above, keys)
			if wanted != nil && manifest.ScalarText(value) == text {
				if score++; len(text) > distinctive || !isScalar(steps) {
					score++
				}
			} else if isScalar(steps) {
				score-- // a template that copies keys copies their values
				// Or it joins those of a map, such as an image's repository and tag.
				if part, _ := value.(string); len(part) > 2 && strings.Contains(text, part) && len(above) > 1 &&
					above[len(above)-2] == keys[len(keys)-1] {
					score = convincing
				}
			}
			if score >= most && path != "" {
				best, most = func() Position { return given.at(path) }, score
			}
			switch value := value.(type) {
			case map[string]any:
				for _, key := range slices.Sorted(maps.Keys(value)) {
					visit(value[key], path+"["+key+"]", append(slices.Clip(above), key))
				}
			case []any:
				for i, item := range value {
					visit(item, fmt.Sprintf("%s[%d]", path, i), above)
				}
			}
		}
		visit(given.values, "", nil)
	}
	if best == nil {
		return Position{}, false
	}
	return best(), true
}

// sharedEnd returns the length of the longest common suffix.
func sharedEnd(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
