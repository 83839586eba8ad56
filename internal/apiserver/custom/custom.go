// Package custom is the API server's judgement of CustomResourceDefinitions and
// of the resources that they define, by the server's own libraries. Call
// [ValidateDefinition], or [Load] and then [Schema.Validate].
package custom

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/manifest"
)

// A Schema is one version of a CRD, ready to judge objects. It is safe for concurrent use.
type Schema struct {
	structure *structural.Structural
	openAPI   validation.SchemaValidator
	// rules returns nil for a schema without any.
	rules     func() *cel.Validator
	hasStatus bool
}

type schemaKey struct{ crd, version string }

var schemas sync.Map // schemaKey to func() *Schema

// Load returns the schema of a version of a CRD, or nil if it has none that the
// server could use. Equal CRDs are compiled once in a process, whatever cluster they are in.
func Load(crd *manifest.Object, version string) *Schema {
	known, _ := schemas.LoadOrStore(schemaKey{crd.JSON(), version}, sync.OnceValue(func() *Schema {
		for _, v := range manifest.Field[[]any](crd.Copy(), "spec", "versions") {
			if manifest.Field[string](v, "name") == version {
				return compile(v)
			}
		}
		return nil
	}))
	load, _ := known.(func() *Schema)
	return load()
}

func compile(version any) *Schema {
	root := manifest.Field[map[string]any](version, "schema", "openAPIV3Schema")
	if root == nil {
		return nil
	}
	dropDescriptions(root)
	var props apiextensions.JSONSchemaProps
	external, err := toProps(root)
	if err != nil || extensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(external, &props, nil) != nil {
		return nil
	}
	s := &Schema{hasStatus: manifest.Field[map[string]any](version, "subresources", "status") != nil}
	if s.structure, err = structural.NewStructural(&props); err != nil {
		return nil
	}
	if s.openAPI, _, err = validation.NewSchemaValidator(&props); err != nil {
		return nil
	}
	s.rules = sync.OnceValue(func() *cel.Validator { return cel.NewValidator(s.structure, true, celconfig.PerCallLimit) })
	return s
}

// dropDescriptions removes the prose that is most of a large schema, where it cannot change a verdict.
func dropDescriptions(schema map[string]any) {
	if _, ok := schema["description"].(string); ok {
		delete(schema, "description")
	}
	for name, property := range manifest.Field[map[string]any](schema, "properties") {
		// That of metadata is forbidden at the root.
		if child, ok := property.(map[string]any); ok && (name != "metadata" || child["description"] == nil) {
			dropDescriptions(child)
		}
	}
	for _, name := range []string{"items", "additionalProperties"} {
		if child, ok := schema[name].(map[string]any); ok {
			dropDescriptions(child)
		}
	}
}

// Default changes content to what the server would store: pruned, and with the schema's defaults.
func (s *Schema) Default(content map[string]any, server native.Server) {
	if s.hasStatus {
		delete(content, "status")
	}
	pruning.Prune(content, s.structure, true)
	if server.ClientSide {
		defaulting.PruneNonNullableNullsWithoutDefaults(content, s.structure)
	}
	defaulting.Default(content, s.structure)
	if s.hasStatus {
		delete(content, "status")
	}
}

// Validate returns the refusals and warnings for a new object. It changes content.
func (s *Schema) Validate(content map[string]any, server native.Server) []diag.Diagnostic {
	found := append(native.CheckMetadata(content["metadata"], server), checkTypes(content, s.structure, server)...)
	if native.Refused(found) {
		return found
	}
	s.Default(content, server)
	errs := validation.ValidateCustomResource(nil, content, s.openAPI)
	errs = append(errs, objectmeta.Validate(nil, content, s.structure, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structure, content)...)
	// Rules take for granted that the types are right and required fields present.
	if len(errs) == 0 {
		errs = s.evaluate(content, nil)
	}
	return slices.Concat(found, validName(content), native.Refusals(errs))
}

// ValidateMetadata judges what can be known of a custom resource without its schema.
func ValidateMetadata(content map[string]any, server native.Server) []diag.Diagnostic {
	found := native.CheckMetadata(content["metadata"], server)
	if native.Refused(found) {
		return found
	}
	return append(found, validName(content)...)
}

func validName(content map[string]any) []diag.Diagnostic {
	var meta metav1.ObjectMeta
	if runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Field[map[string]any](content, "metadata"), &meta) != nil {
		return nil // reported as a matter of types
	}
	return native.Metadata(&meta, utilvalidation.IsDNS1123Subdomain)
}

func (s *Schema) evaluate(content map[string]any, old any) field.ErrorList {
	errs, _ := s.rules().Validate(context.Background(), nil, s.structure, content, old, celconfig.RuntimeCELCostBudget)
	for _, err := range errs {
		if _, composite := err.BadValue.(map[string]any); composite {
			err.BadValue = field.OmitValueType{}
		}
	}
	return errs
}

// Transition returns the refusals of an update that are owed to the old object,
// which are those of the rules that mention oldSelf. It changes both contents.
func (s *Schema) Transition(before, after map[string]any) []diag.Diagnostic {
	s.Default(before, native.Server{})
	s.Default(after, native.Server{})
	anyway := native.Refusals(s.evaluate(after, nil))
	return slices.DeleteFunc(native.Refusals(s.evaluate(after, before)), func(d diag.Diagnostic) bool { return slices.Contains(anyway, d) })
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func malformed(err error) []diag.Diagnostic {
	return []diag.Diagnostic{{Severity: diag.Error, Field: "spec", Message: fmt.Sprintf("spec: cannot be decoded: %v", err)}}
}
