// Package managed lands an object on a live one, as server-side apply and
// Helm's client-side patch do. Get the [Types] of a kind, then call [Types.Apply]
// or [Patch]. Who owns which field travels in metadata.managedFields.
package managed

import (
	"encoding/json"
	"errors"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// Types knows which lists of a kind merge by key, and which maps are replaced whole.
type Types struct {
	kind      schema.GroupVersionKind
	converter managedfields.TypeConverter
}

var builtIn = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(scheme.Scheme)
})

// BuiltIn returns the types of one of Kubernetes' own kinds.
func BuiltIn(kind schema.GroupVersionKind) (Types, error) {
	// The schemas take a tenth of a second to parse. These kinds need none, and most runs update one.
	flat := kind.Group == "" && (kind.Kind == "Namespace" || kind.Kind == "ConfigMap" || kind.Kind == "Secret")
	if flat || !scheme.Scheme.Recognizes(kind) {
		return FromSchema(kind, &spec.Schema{})
	}
	return Types{kind, builtIn()}, nil
}

// FromSchema returns the types of a custom resource. Where the schema says nothing, maps merge and lists are replaced.
func FromSchema(kind schema.GroupVersionKind, openAPI *spec.Schema) (Types, error) {
	finalizers, owners := spec.ArrayProperty(spec.StringProperty()), spec.ArrayProperty(object())
	finalizers.AddExtension("x-kubernetes-list-type", "set")
	owners.AddExtension("x-kubernetes-list-type", "map")
	owners.AddExtension("x-kubernetes-list-map-keys", []any{"uid"})
	metadata := object().SetProperty("finalizers", *finalizers).SetProperty("ownerReferences", *owners)

	root := object().WithProperties(maps.Clone(openAPI.Properties)).SetProperty("metadata", *metadata)
	root.AddExtension("x-kubernetes-group-version-kind",
		[]any{map[string]any{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}})
	const preserveUnknownFields = true
	converter, err := managedfields.NewTypeConverter(map[string]*spec.Schema{"root": root}, preserveUnknownFields)
	return Types{kind, converter}, err
}

func object() *spec.Schema { return new(spec.Schema).Typed("object", "") }

// Apply returns what a server-side apply by manager makes of live, which is nil for
// a creation. Without force, it is an error to change a field of another manager.
func (t Types) Apply(live, applied map[string]any, manager string, force bool) (map[string]any, error) {
	fields, err := managedfields.NewDefaultFieldManager(
		t.converter, oneVersion{}, oneVersion{}, oneVersion{}, t.kind, t.kind.GroupVersion(), "", nil)
	if err != nil {
		return nil, err
	}
	before := &unstructured.Unstructured{Object: live}
	before.SetGroupVersionKind(t.kind)
	merged, err := fields.Apply(before, &unstructured.Unstructured{Object: applied}, manager, force)
	if err != nil {
		return nil, err
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(merged)
}

// oneVersion is the scheme of a server whose caller converts objects and gives them defaults.
type oneVersion struct{}

func (oneVersion) Default(runtime.Object) {}

func (oneVersion) New(schema.GroupVersionKind) (runtime.Object, error) {
	return &unstructured.Unstructured{}, nil
}

func (oneVersion) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}

func (oneVersion) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (oneVersion) ConvertFieldLabel(schema.GroupVersionKind, string, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}

// Patch returns what Helm's three-way patch makes of live: it sets what next
// has, and removes what previous had and next lacks.
func Patch(live, previous, next map[string]any) (map[string]any, error) {
	var texts [3][]byte
	for i, content := range []map[string]any{live, previous, next} {
		text, err := json.Marshal(content)
		if err != nil {
			return nil, err
		}
		texts[i] = text
	}
	patch := patchJSON
	if typed, err := scheme.Scheme.New((&unstructured.Unstructured{Object: next}).GroupVersionKind()); err == nil {
		patch = patchByKeys(typed)
	}
	text, err := patch(texts[0], texts[1], texts[2])
	if err != nil {
		return nil, err
	}
	var patched map[string]any
	err = kjson.Unmarshal(text, &patched)
	return patched, err
}

func patchJSON(live, previous, next []byte) ([]byte, error) {
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(previous, next, live)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(live, patch)
}

func patchByKeys(typed runtime.Object) func(live, previous, next []byte) ([]byte, error) {
	return func(live, previous, next []byte) ([]byte, error) {
		keys, err := strategicpatch.NewPatchMetaFromStruct(typed)
		if err != nil {
			return nil, err
		}
		const overwrite = true
		patch, err := strategicpatch.CreateThreeWayMergePatch(previous, next, live, keys, overwrite)
		if err != nil {
			return nil, err
		}
		return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(live, patch, keys)
	}
}
