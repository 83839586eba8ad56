package custom

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"flate/internal/apiserver/fluxcrd"
	"flate/internal/facts"
	"flate/internal/manifest"
)

func TestToPropsEqualsTheLibrary(t *testing.T) {
	schemas := []map[string]any{
		{"type": "array", "items": []any{map[string]any{"type": "string"}}},
		{"type": "object", "additionalProperties": false, "properties": map[string]any{"a": nil, "b": map[string]any{}}},
		{"type": int64(1)},
		{"items": map[string]any{"properties": map[string]any{"a": map[string]any{"maximum": "x"}}}},
	}
	for plural, group := range map[string]string{
		"helmreleases": manifest.HelmRelease.Group, "kustomizations": manifest.Kustomization.Group, "resourcesets": manifest.OperatorGroup,
	} {
		version := manifest.Field[[]any](new(fluxcrd.Set).Get(facts.NewestFlux, plural, group).Content(), "spec", "versions")[0]
		schemas = append(schemas, manifest.Field[map[string]any](version, "schema", "openAPIV3Schema"))
	}
	for i, schema := range schemas {
		want := &extensionsv1.JSONSchemaProps{}
		wantErr := runtime.DefaultUnstructuredConverter.FromUnstructured(schema, want)
		got, err := toProps(schema)
		if (err == nil) != (wantErr == nil) {
			t.Errorf("schema %d: error %v, want %v", i, err, wantErr)
		} else if diff := cmp.Diff(want, got); err == nil && diff != "" {
			t.Errorf("schema %d (-library +toProps):\n%s", i, diff)
		}
	}
}
