package admission_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"flate/internal/manifest"
)

// A place is a value in an object, and the means to change it.
type place struct {
	// shape is the path less its indexes.
	path, shape string
	value       any
	set         func(any)
	// owner is the map that has the value under key, and outer the one that holds that. Either may be nil.
	owner, outer map[string]any
	key          string
}

func places(content map[string]any) (all []place) {
	var visit func(p place)
	visit = func(p place) {
		if p.path != "" && p.path != ".apiVersion" && p.path != ".kind" {
			all = append(all, p)
		}
		switch value := p.value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				outer := p.owner
				if outer == nil {
					outer = p.outer
				}
				visit(place{p.path + "." + key, p.shape + "." + key, value[key], func(v any) { value[key] = v }, value, outer, key})
			}
		case []any:
			for i := range value {
				visit(place{fmt.Sprintf("%s[%d]", p.path, i), p.shape + "[]", value[i], func(v any) { value[i] = v }, nil, p.owner, ""})
			}
		}
	}
	visit(place{value: content})
	return all
}

// A bungler makes the one-field mistakes that people make, by a seed.
type bungler struct {
	rand  *rand.Rand
	kinds [][]*manifest.Object
	// seen holds the values that a field has anywhere, by the last two steps of its path.
	seen map[string][]any
}

func tail(shape string) string {
	steps := strings.Split(shape, ".")
	return strings.Join(steps[max(len(steps)-2, 0):], ".")
}

func newBungler(seed uint64, objects []*manifest.Object) *bungler {
	b := &bungler{rand: rand.New(rand.NewPCG(seed, 0)), seen: map[string][]any{}}
	byKind := map[string][]*manifest.Object{}
	for _, o := range objects {
		byKind[o.ID.Kind] = append(byKind[o.ID.Kind], o)
		for _, p := range places(o.Content()) {
			if p.path != ".metadata" && p.path != ".spec" && o.Defines == nil {
				b.seen[tail(p.shape)] = append(b.seen[tail(p.shape)], p.value)
			}
		}
	}
	// A kind's share grows with the root of its bytes, so that neither rare kinds nor large ones are neglected.
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		size := 0
		for _, o := range byKind[kind] {
			size += min(len(o.JSON()), 4000)
		}
		for range int(math.Sqrt(float64(size))/10) + 1 {
			b.kinds = append(b.kinds, byKind[kind])
		}
	}
	return b
}

func pick[T any](b *bungler, options ...T) T { return options[b.rand.IntN(len(options))] }

// next returns an object with one mistake, and what that is.
func (b *bungler) next() (*manifest.Object, string) {
	return b.change(pick(b, pick(b, b.kinds...)...))
}

func (b *bungler) change(original *manifest.Object) (*manifest.Object, string) {
	for {
		var what string
		changed, err := original.Edit(func(content map[string]any) {
			p := pick(b, places(content)...)
			what = p.path + ": " + b.spoil(p)
		})
		if err == nil && changed.JSON() != original.JSON() {
			return changed, what
		}
	}
}

func (b *bungler) spoil(p place) string {
	switch roll := b.rand.IntN(20); {
	case roll < 3 && p.owner != nil:
		delete(p.owner, p.key)
		return "left out"
	case roll == 3 && len(p.key) > 1:
		wrong := pick(b, p.key[:len(p.key)-1], p.key+"s", strings.ToLower(p.key), strings.ToUpper(p.key[:1])+p.key[1:])
		delete(p.owner, p.key)
		p.owner[wrong] = p.value
		return "spelt " + wrong
	case roll == 4 && p.owner != nil && p.outer != nil:
		delete(p.owner, p.key)
		p.outer[p.key] = p.value
		return "indented too little"
	case roll == 5:
		p.set(pick[any](b, nil, nil, []any{p.value}))
		return "null or a list"
	case roll < 9 && len(b.seen[tail(p.shape)]) > 0:
		other := runtime.DeepCopyJSONValue(pick(b, b.seen[tail(p.shape)]...))
		own, isMap := p.value.(map[string]any)
		if fields, _ := other.(map[string]any); isMap && len(fields) > 0 {
			key := pick(b, slices.Sorted(maps.Keys(fields))...)
			own[key] = fields[key]
			return "given another object's " + key
		}
		p.set(other)
		return "taken from another object"
	}
	wrong := b.wrongValue(p.value)
	p.set(wrong)
	return fmt.Sprintf("set to %.60v", fmt.Sprintf("%#v", wrong))
}

func (b *bungler) wrongValue(value any) any {
	switch v := value.(type) {
	case string:
		return pick[any](b, "", int64(8080), true, strings.ToLower(v), strings.ToUpper(v), v[:len(v)/2], v+"s", v+pick(b, " ", "_1", "+1", ".", "/", ":80", "-", "B"),
			pick(b, "/", "-", "../", "https://", "1")+v, "${VALUE}", v+strings.Repeat("x", 64))
	case int64:
		return pick[any](b, fmt.Sprint(v), -v-1, int64(0), v*10, v*1000, v+1, float64(v)+0.5, fmt.Sprint(v, pick(b, "%", "s")))
	case bool:
		return pick[any](b, !v, !v, fmt.Sprint(v))
	case []any:
		if len(v) > 0 {
			return pick[any](b, []any{}, v[0], append(slices.Clone(v), v[0]), append(slices.Clone(v), v[0]))
		}
	}
	return pick[any](b, map[string]any{}, map[string]any{}, "", []any{})
}
