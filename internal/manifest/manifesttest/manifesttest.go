// Package manifesttest makes objects for tests.
package manifesttest

import (
	"testing"

	"flate/internal/manifest"
)

// All returns the objects of some YAML documents.
func All(t testing.TB, documents string) []*manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("test.yaml", []byte(documents))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// One returns the object of one YAML document.
func One(t testing.TB, document string) *manifest.Object {
	t.Helper()
	return All(t, document)[0]
}

// ConfigMap returns one in the namespace "default", with data as pairs of key and value.
func ConfigMap(name string, data ...string) *manifest.Object {
	entries := map[string]any{}
	for i := 0; i+1 < len(data); i += 2 {
		entries[data[i]] = data[i+1]
	}
	return Sketch(manifest.ConfigMap.Named("default", name), "data", entries)
}

// Sketch returns an object with one field besides its identity.
func Sketch(id manifest.ID, field string, value any) *manifest.Object {
	apiVersion := "v1"
	if id.Group != "" {
		apiVersion = id.Group + "/v1"
	}
	o, err := manifest.New(map[string]any{
		"apiVersion": apiVersion, "kind": id.Kind,
		"metadata": map[string]any{"name": id.Name, "namespace": id.Namespace}, field: value,
	})
	if err != nil {
		panic(err)
	}
	return o
}
