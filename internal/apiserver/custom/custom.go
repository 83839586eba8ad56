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
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"flate/internal/apiserver/managed"
	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
)

// A Schema is one version of a CRD, ready to judge objects. It is safe for concurrent use.
type Schema struct {
	// Types tells how two objects of the kind are merged.
	Types func() (managed.Types, error)

	structure *structural.Structural
	openAPI   validation.SchemaValidator
	// rules returns nil for a schema without any.
	rules     func() *cel.Validator
	hasStatus bool
}

// Load compiles the schema of a version of a CRD. It returns nil if there is none that the server could use.
func Load(crd *manifest.Object, version string, server native.Server) *Schema {
	for _, v := range manifest.Field[[]any](crd.Copy(), "spec", "versions") {
		if manifest.Field[string](v, "name") == version {
			dropUnknownFormats(v, server)
			return compile(schema.GroupVersionKind{Group: crd.Defines.Group, Version: version, Kind: crd.Defines.Kind}, v)
		}
	}
	return nil
}

func compile(kind schema.GroupVersionKind, version any) *Schema {
	root := manifest.Field[map[string]any](version, "schema", "openAPIV3Schema")
	if root == nil {
		return nil
	}
	dropDescriptions(root)
	var props apiextensions.JSONSchemaProps
	external, err := toProps(root)
	if err == nil {
		err = extensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(external, &props, nil)
	}
	if err != nil {
		return nil
	}
	s := &Schema{hasStatus: manifest.Field[map[string]any](version, "subresources", "status") != nil}
	s.structure, err = structural.NewStructural(&props)
	if err != nil {
		return nil
	}
	s.openAPI, _, err = validation.NewSchemaValidator(&props)
	if err != nil {
		return nil
	}
	s.rules = sync.OnceValue(func() *cel.Validator { return cel.NewValidator(s.structure, true, celconfig.PerCallLimit) })
	s.Types = sync.OnceValues(func() (managed.Types, error) {
		return managed.FromSchema(kind, s.structure.ToKubeOpenAPI())
	})
	return s
}

// dropUnknownFormats removes the formats of numbers from the schemas in a part of a CRD, if the server ignores them.
func dropUnknownFormats(part any, server native.Server) {
	if server.Has(facts.NumberFormatsInCRDSchemas) {
		return
	}
	switch part := part.(type) {
	case []any:
		for _, item := range part {
			dropUnknownFormats(item, server)
		}
	case map[string]any:
		_, hasFormat := part["format"].(string)
		if hasFormat && (part["type"] == "integer" || part["type"] == "number") {
			delete(part, "format")
		}
		for _, value := range part {
			dropUnknownFormats(value, server)
		}
	}
}

// dropDescriptions removes the prose that is most of a large schema, where it cannot change a verdict.
func dropDescriptions(schema map[string]any) {
	if _, ok := schema["description"].(string); ok {
		delete(schema, "description")
	}
	for name, property := range manifest.Field[map[string]any](schema, "properties") {
		// That of metadata is forbidden at the root.
		child, isSchema := property.(map[string]any)
		if isSchema && (name != "metadata" || child["description"] == nil) {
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

// Check returns what the server refuses in the types and field names of an
// object, and warnings about the fields that it drops.
func (s *Schema) Check(content map[string]any, server native.Server) []diag.Diagnostic {
	return append(native.CheckMetadata(content["metadata"], server), checkTypes(content, s.structure, server)...)
}

// Validate returns the refusals of content that has passed [Schema.Check] and
// replaces old, which is nil for a creation. It changes both. A value that
// breaks the schema passes while it is unchanged (merge-crd-ratcheting).
func (s *Schema) Validate(old, content map[string]any, server native.Server) []diag.Diagnostic {
	s.Default(content, server)
	var errs field.ErrorList
	var previous any
	var options []cel.Option
	if old == nil {
		errs = validation.ValidateCustomResource(nil, content, s.openAPI)
	} else {
		s.Default(old, server)
		pair := common.NewCorrelatedObject(content, old, &model.Structural{Structural: s.structure})
		errs = validation.ValidateCustomResourceUpdate(nil, content, old, s.openAPI, validation.WithRatcheting(pair))
		previous, options = old, []cel.Option{cel.WithRatcheting(pair)}
	}
	errs = append(errs, objectmeta.Validate(context.Background(), nil, content, s.structure, false)...)
	if len(listtype.ValidateListSetsAndMaps(nil, s.structure, old)) == 0 {
		errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structure, content)...)
	}
	// Rules take for granted that the types are right and required fields present.
	if len(errs) == 0 {
		errs, _ = s.rules().Validate(context.Background(), nil, s.structure, content, previous,
			celconfig.RuntimeCELCostBudget, options...)
		for _, err := range errs {
			if _, composite := err.BadValue.(map[string]any); composite {
				err.BadValue = field.OmitValueType{}
			}
		}
	}
	return append(ValidateMetadata(content), native.Refusals(errs)...)
}

// ValidateMetadata judges what can be known of a custom resource without its schema.
func ValidateMetadata(content map[string]any) []diag.Diagnostic {
	var meta metav1.ObjectMeta
	metadata := manifest.Field[map[string]any](content, "metadata")
	if runtime.DefaultUnstructuredConverter.FromUnstructured(metadata, &meta) != nil {
		return nil // reported as a matter of types
	}
	return native.Metadata(&meta, utilvalidation.IsDNS1123Subdomain)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func malformed(err error) []diag.Diagnostic {
	return []diag.Diagnostic{
		{Severity: diag.Error, Field: "spec", Message: fmt.Sprintf("spec: cannot be decoded: %v", err)},
	}
}
