package redact

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"flate/internal/manifest"
)

// Trace returns objects, each marked where it depends on a secret. twin must compute them again with
// decoys, and may give fewer or none if that fails. The apiVersion and kind are never marked.
func Trace(objects []*manifest.Object, twin func(Decoys) []*manifest.Object) []*manifest.Object {
	if len(objects) == 0 {
		return objects
	}
	second := sync.OnceValue(func() []comparison { return compareObjects(objects, twin(Decoys{alike: true})) })
	marked := make([]*manifest.Object, len(objects))
	for i, first := range compareObjects(objects, twin(Decoys{})) {
		marked[i] = objects[i].WithSecrets(first.narrowed(func() comparison { return second()[i] }))
	}
	return marked
}

// TraceContent is [Trace] for the content of one object. twin returns nil if it fails.
func TraceContent(content map[string]any, twin func(Decoys) map[string]any) []manifest.Mark {
	first := compareContent(content, twin(Decoys{}))
	return first.narrowed(func() comparison { return compareContent(content, twin(Decoys{alike: true})) })
}

// Compare marks the parts of raw YAML that are otherwise in twin.
func Compare(value, twin any) []manifest.Mark {
	var c comparison
	c.value(value, twin, nil)
	return slices.Concat(c.changed, c.missing)
}

// A comparison says how a result differs from its twin.
type comparison struct {
	// changed marks what the twin has otherwise, and missing what it lacks because a decoy led it another way.
	changed, missing []manifest.Mark
}

// narrowed returns all marks. For what is missing it asks a second twin, whose decoys have the
// form of the secrets. Its text would give that form away, so what differs there is masked whole.
func (c comparison) narrowed(second func() comparison) []manifest.Mark {
	if len(c.missing) == 0 {
		return c.changed
	}
	marks, other := c.changed, second()
	differing := slices.Concat(other.changed, other.missing)
	for _, missing := range c.missing {
		for _, m := range differing {
			if covers(m, missing) {
				marks = append(marks, missing)
			} else if covers(missing, m) {
				marks = append(marks, manifest.Mark{Path: m.Path, Key: m.Key, Shown: Mask})
			}
		}
	}
	return marks
}

// covers reports whether the mask of outer hides the part that inner is on.
func covers(outer, inner manifest.Mark) bool {
	if len(outer.Path) == len(inner.Path) {
		return outer.Key == inner.Key && inner.Within(outer.Path)
	}
	return !outer.Key && inner.Within(outer.Path)
}

// compareObjects compares each of objects with its counterpart among twins: the one
// of the same ID, or else the closest of its kind and template that has no such match.
func compareObjects(objects, twins []*manifest.Object) []comparison {
	type family struct {
		kind     manifest.GroupKind
		template string
	}
	inResult := make(map[manifest.ID]bool, len(objects))
	for _, o := range objects {
		inResult[o.ID] = true
	}
	named, renamed := map[manifest.ID][]*manifest.Object{}, map[family][]*manifest.Object{}
	namespaces := map[string]bool{}
	for _, twin := range twins {
		namespaces[twin.ID.Namespace] = true
		if inResult[twin.ID] {
			named[twin.ID] = append(named[twin.ID], twin)
		} else {
			key := family{twin.ID.GroupKind(), twin.Origin.Template}
			renamed[key] = append(renamed[key], twin)
		}
	}
	comparisons := make([]comparison, len(objects))
	for i, o := range objects {
		against := func(twin *manifest.Object) comparison {
			if twin.JSON() == o.JSON() {
				return comparison{}
			}
			return compareContent(o.Copy(), twin.Copy())
		}
		key := family{o.ID.GroupKind(), o.Origin.Template}
		switch {
		case len(named[o.ID]) > 0:
			comparisons[i], _ = takeClosest(named[o.ID], against)
		case len(renamed[key]) > 0:
			comparisons[i], renamed[key] = takeClosest(renamed[key], against)
		default:
			comparisons[i] = withoutTwin(o.Copy(), namespaces[o.ID.Namespace])
		}
	}
	return comparisons
}

func compareContent(content, twin map[string]any) comparison {
	if twin == nil {
		return withoutTwin(content, false)
	}
	twin = maps.Clone(twin)
	twin["apiVersion"], twin["kind"] = content["apiVersion"], content["kind"]
	var c comparison
	c.value(content, twin, nil)
	return c
}

// withoutTwin marks all of an object but the keys that most objects have.
func withoutTwin(content map[string]any, namespaceIsKnown bool) comparison {
	metadata := map[string]any{"name": nil, "namespace": nil, "labels": nil, "annotations": nil}
	if namespaceIsKnown {
		metadata["namespace"] = manifest.Field[any](content, "metadata", "namespace")
	}
	outline := map[string]any{"metadata": metadata, "spec": nil, "data": nil, "stringData": nil, "type": nil}
	c := compareContent(content, outline)
	return comparison{missing: slices.Concat(c.changed, c.missing)}
}

// takeClosest compares with the first few candidates. It returns the best result, and the other candidates.
func takeClosest[T any](candidates []T, compare func(T) comparison) (comparison, []T) {
	const mostTried = 32
	best, closest := 0, compare(candidates[0])
	for i := 1; i < min(len(candidates), mostTried); i++ {
		c := compare(candidates[i])
		if len(c.missing) < len(closest.missing) ||
			len(c.missing) == len(closest.missing) && len(c.changed) < len(closest.changed) {
			best, closest = i, c
		}
	}
	return closest, slices.Concat(candidates[:best], candidates[best+1:])
}

func (c *comparison) add(other comparison) {
	c.changed, c.missing = append(c.changed, other.changed...), append(c.missing, other.missing...)
}

func (c *comparison) value(value, twin any, path []string) {
	whole := manifest.Mark{Path: path, Shown: Mask}
	switch v := value.(type) {
	case map[string]any:
		if other, ok := twin.(map[string]any); ok {
			c.entries(v, other, path)
		} else {
			c.missing = append(c.missing, whole)
		}
	case []any:
		if other, ok := twin.([]any); ok {
			c.items(v, other, path)
		} else {
			c.missing = append(c.missing, whole)
		}
	case string:
		other, _ := twin.(string)
		if shown := common(v, other); shown != v {
			c.changed = append(c.changed, manifest.Mark{Path: path, Shown: shown})
		}
	default:
		if value != twin {
			c.changed = append(c.changed, whole)
		}
	}
}

// entries pairs a key that twin lacks with one that only twin has, since a secret may be a part of it.
func (c *comparison) entries(entries, twin map[string]any, path []string) {
	spare := slices.DeleteFunc(sortedKeys(twin), func(key string) bool {
		_, shared := entries[key]
		return shared || twin[key] == nil
	})
	for _, key := range sortedKeys(entries) {
		at := extend(path, key)
		counterpart, shared := twin[key]
		switch {
		case shared:
			c.value(entries[key], counterpart, at)
		case len(spare) == 0:
			c.missing = append(c.missing, manifest.Mark{Path: at, Key: true, Shown: Mask},
				manifest.Mark{Path: at, Shown: Mask})
		default:
			var renamed comparison
			renamed, spare = takeClosest(spare, func(other string) comparison {
				inner := comparison{changed: []manifest.Mark{{Path: at, Key: true, Shown: common(key, other)}}}
				inner.value(entries[key], twin[other], at)
				return inner
			})
			c.add(renamed)
		}
	}
}

// items goes by position only if the lists are of one length.
func (c *comparison) items(items, twin []any, path []string) {
	for i, item := range items {
		at := extend(path, strconv.Itoa(i))
		against := func(other any) comparison {
			var inner comparison
			inner.value(item, other, at)
			return inner
		}
		switch {
		case len(items) == len(twin):
			c.value(item, twin[i], at)
		case len(twin) == 0:
			c.missing = append(c.missing, manifest.Mark{Path: at, Shown: Mask})
		case !slices.ContainsFunc(twin, func(other any) bool { return reflect.DeepEqual(item, other) }):
			closest, _ := takeClosest(twin, against)
			c.add(closest)
		}
	}
}
