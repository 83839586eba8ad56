package custom

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
)

// CheckDefinition is [native.Check] for a CRD. It changes content.
func CheckDefinition(content map[string]any, server native.Server) []diag.Diagnostic {
	abridge(content)
	return native.Check(content, server)
}

// ValidateDefinition returns the refusals of a CRD that has passed [CheckDefinition]
// and replaces old, which is nil for a creation. It changes content.
func ValidateDefinition(old, content map[string]any, server native.Server) []diag.Diagnostic {
	abridge(content)
	found := immutableInDefinition(old, content)
	return append(found, validateDefinition(content, server)...)
}

// DefaultDefinition adds what the server fills in to a CRD that replaces old, which is nil for a creation.
func DefaultDefinition(old, content map[string]any) {
	spec := manifest.Field[map[string]any](content, "spec")
	names := manifest.Field[map[string]any](spec, "names")
	if names == nil {
		return
	}
	orElse := func(fields map[string]any, name string, value any) {
		if fields[name] == nil || fields[name] == "" {
			fields[name] = value
		}
	}
	kind := manifest.Field[string](names, "kind")
	orElse(names, "singular", strings.ToLower(kind))
	orElse(names, "listKind", kind+"List")
	orElse(spec, "conversion", map[string]any{"strategy": "None"})
	if spec["preserveUnknownFields"] == false {
		delete(spec, "preserveUnknownFields")
	}
	stored := slices.Clone(manifest.Field[[]any](old, "status", "storedVersions"))
	for _, version := range manifest.Field[[]any](spec, "versions") {
		name := manifest.Field[string](version, "name")
		if manifest.Field[bool](version, "storage") && !slices.Contains(stored, any(name)) {
			stored = append(stored, name)
		}
	}
	content["status"] = map[string]any{"storedVersions": stored}
}

// immutableInDefinition returns the changes to a stored CRD that the server refuses.
func immutableInDefinition(old, content map[string]any) []diag.Diagnostic {
	var errs field.ErrorList
	for _, path := range [][]string{{"spec", "scope"}, {"spec", "names", "kind"}} {
		before := manifest.Field[string](old, path...)
		if before != "" && before != manifest.Field[string](content, path...) {
			errs = append(errs, field.Forbidden(field.NewPath(path[0], path[1:]...), "field is immutable"))
		}
	}
	for _, name := range manifest.Field[[]any](old, "status", "storedVersions") {
		kept := slices.ContainsFunc(manifest.Field[[]any](content, "spec", "versions"), func(version any) bool {
			return name == manifest.Field[string](version, "name")
		})
		if !kept {
			errs = append(errs, field.Forbidden(field.NewPath("spec", "versions"),
				fmt.Sprint(name, " was previously a storage version, and must remain until its objects are migrated")))
		}
	}
	return native.Refusals(errs)
}

func validateDefinition(content map[string]any, server native.Server) []diag.Diagnostic {
	delete(content, "status")
	dropUnknownFormats(content, server)
	external, err := toDefinition(content)
	if err != nil {
		return malformed(err)
	}
	for i := range external.Spec.Versions {
		if !server.Has(facts.CustomResourceFieldSelectors) {
			external.Spec.Versions[i].SelectableFields = nil // behind a gate, and so dropped
		}
	}
	extensionsv1.SetObjectDefaults_CustomResourceDefinition(external)
	var crd apiextensions.CustomResourceDefinition
	err = extensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(external, &crd, nil)
	if err != nil {
		return malformed(err)
	}
	crd.Generation = 1
	errs := validation.ValidateCustomResourceDefinition(context.Background(), &crd)
	// What is wrong with the status follows from what is wrong with the spec.
	errs = slices.DeleteFunc(errs, func(err *field.Error) bool { return strings.HasPrefix(err.Field, "status") })
	for _, err := range errs {
		err.Field = externalPath(err.Field)
		switch err.BadValue.(type) {
		case string, bool, int64, float64:
		default:
			err.BadValue = field.OmitValueType{}
		}
	}
	return native.Refusals(errs)
}

// toDefinition gives content its Go type, less the descriptions. It takes the schemas out of content.
func toDefinition(content map[string]any) (*extensionsv1.CustomResourceDefinition, error) {
	versions := manifest.Field[[]any](content, "spec", "versions")
	schemas := make([]map[string]any, len(versions))
	for i, version := range versions {
		if root := manifest.Field[map[string]any](version, "schema", "openAPIV3Schema"); root != nil {
			dropDescriptions(root)
			delete(manifest.Field[map[string]any](version, "schema"), "openAPIV3Schema")
			schemas[i] = root
		}
	}
	crd := &extensionsv1.CustomResourceDefinition{}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, crd)
	for i, root := range schemas {
		if err == nil && root != nil {
			crd.Spec.Versions[i].Schema.OpenAPIV3Schema, err = toProps(root)
		}
	}
	return crd, err
}

var hoisted = regexp.MustCompile(`^spec\.(validation|additionalPrinterColumns|subresources|selectableFields)\b`)

// externalPath undoes the hoisting, in the server's internal type, of what all versions have in common.
func externalPath(path string) string {
	return strings.Replace(hoisted.ReplaceAllString(path, "spec.versions[0].$1"), "].validation.", "].schema.", 1)
}
