package custom

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"flate/internal/apiserver/native"
	"flate/internal/manifest"
)

// randomSchema returns a schema that is sound but for a rare keyword too many, too few or of the wrong type.
func randomSchema(r *rand.Rand, depth int) map[string]any {
	schema := map[string]any{"type": "string"}
	switch roll := r.IntN(4); {
	case depth == 0:
	case roll == 0:
		schema = map[string]any{"type": "array", "items": randomSchema(r, depth-1)}
	case roll == 1:
		schema = map[string]any{"type": "object", "additionalProperties": randomSchema(r, depth-1)}
	default:
		schema = map[string]any{"type": "object", "properties": map[string]any{"a": randomSchema(r, depth-1), "b": randomSchema(r, depth-1)}}
	}
	text := map[string]any{"type": "string"}
	extras := map[string][]any{
		"type": {"int", "object", "array", "string", nil}, "format": {"int32", true}, "minimum": {int64(1), "1"}, "maxItems": {int64(-1)},
		"required": {[]any{"a"}, []any{true}}, "enum": {[]any{"a"}, []any{}}, "default": {"a", map[string]any{"a": "x"}}, "pattern": {"("},
		"items": {text}, "additionalProperties": {text, true}, "properties": {map[string]any{"a": text}, map[string]any{}},
		"x-kubernetes-list-type": {"atomic", "set", "map"}, "x-kubernetes-map-type": {"atomic"}, "x-kubernetes-embedded-resource": {true},
		"x-kubernetes-validations": {[]any{map[string]any{"rule": "has(self.a)"}}}, "anyOf": {[]any{map[string]any{"properties": map[string]any{"a": map[string]any{}}}}},
	}
	if keys := slices.Sorted(maps.Keys(extras)); r.IntN(6) == 0 {
		key := keys[r.IntN(len(keys))]
		schema[key] = extras[key][r.IntN(len(extras[key]))]
	}
	return schema
}

func TestAbridgingChangesNoVerdict(t *testing.T) {
	r, server, refused := rand.New(rand.NewPCG(1, 1)), native.Server{Minor: 34}, 0
	const trials = 2000
	for range trials {
		crd, _ := manifest.New(map[string]any{
			"apiVersion": "apiextensions.k8s.io/v1", "kind": manifest.CRD.Kind, "metadata": map[string]any{"name": "as.example.com"},
			"spec": map[string]any{
				"group": "example.com", "scope": "Cluster", "names": map[string]any{"kind": "A", "plural": "as"},
				"versions": []any{map[string]any{"name": "v1", "served": true, "storage": true, "schema": map[string]any{
					"openAPIV3Schema": map[string]any{"type": "object", "properties": map[string]any{"spec": randomSchema(r, 3)}},
				}}},
			},
		})
		whole, abridged := native.Check(crd.Copy(), server), CheckDefinition(crd.Copy(), server)
		if len(whole) == 0 && len(abridged) == 0 {
			whole, abridged = validateDefinition(crd.Copy(), server), ValidateDefinition(nil, crd.Copy(), server)
		}
		if !slices.Equal(whole, abridged) {
			t.Fatalf("%s\nwhole: %v\nabridged: %v", crd.JSON(), whole, abridged)
		}
		if len(whole) > 0 {
			refused++
		}
	}
	if refused < trials/10 || refused > trials*9/10 {
		t.Errorf("%d of %d are refused, which tests little", refused, trials)
	}
}
