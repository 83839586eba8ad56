// Package managed lands an object on a live one, as server-side apply and
// Helm's client-side patch do. Get the [Types] of a kind, then call [Types.Apply]
// or [Patch]. Who owns which field travels in metadata.managedFields.
package managed

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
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
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Types knows which lists of a kind merge by key, and which maps are replaced whole.
type Types struct {
	kind      schema.GroupVersionKind
	converter managedfields.TypeConverter
}

var builtIn = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(scheme.Scheme)
})

// Prepare parses the schemas of Kubernetes' own kinds, which most merges need at their very end. It can run beside
// other work.
func Prepare() { builtIn() }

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

// Converter returns the types as the server's libraries take them.
func (t Types) Converter() managedfields.TypeConverter { return t.converter }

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

// NullEmptied makes null of each map and list in merged that has lost all the entries that it has in live.
func (t Types) NullEmptied(live, merged map[string]any) error {
	before, err := t.converter.ObjectToTyped(&unstructured.Unstructured{Object: live}, typed.AllowDuplicates)
	if err != nil {
		return err
	}
	fields, err := before.ToFieldSet()
	if err == nil {
		nullEmptied(fields, merged)
	}
	return err
}

// nullEmptied descends by fields, which does not reach into what is replaced whole.
func nullEmptied(fields *fieldpath.Set, content any) {
	fields.Children.Iterate(func(step fieldpath.PathElement) {
		below, _ := fields.Children.Get(step)
		if entries, isMap := content.(map[string]any); isMap && step.FieldName != nil {
			child := reflect.ValueOf(entries[*step.FieldName])
			if (child.Kind() == reflect.Map || child.Kind() == reflect.Slice) && child.Len() == 0 {
				entries[*step.FieldName] = nil
			}
			nullEmptied(below, entries[*step.FieldName])
		}
		items, _ := content.([]any)
		for _, item := range items {
			if step.Key != nil && hasKey(item, *step.Key) {
				nullEmptied(below, item)
			}
		}
	})
}

// hasKey reports whether an item of a keyed list has a key. A field that it lacks will get its default.
func hasKey(item any, key value.FieldList) bool {
	entries, _ := item.(map[string]any)
	return !slices.ContainsFunc(key, func(f value.Field) bool {
		return entries[f.Name] != nil && !value.Equals(f.Value, value.NewValueInterface(entries[f.Name]))
	})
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
	if model, err := scheme.Scheme.New((&unstructured.Unstructured{Object: next}).GroupVersionKind()); err == nil {
		patch = patchByKeys(model)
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

func patchByKeys(model runtime.Object) func(live, previous, next []byte) ([]byte, error) {
	return func(live, previous, next []byte) ([]byte, error) {
		keys, err := strategicpatch.NewPatchMetaFromStruct(model)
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
