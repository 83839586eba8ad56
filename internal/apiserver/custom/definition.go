package custom

import (
	"context"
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
	"flate/internal/manifest"
)

// ValidateDefinition returns the refusals and warnings for a new CRD. It changes content.
func ValidateDefinition(content map[string]any, server native.Server) []diag.Diagnostic {
	abridge(content)
	return validateDefinition(content, server)
}

func validateDefinition(content map[string]any, server native.Server) []diag.Diagnostic {
	found := native.Check(content, server)
	if native.Refused(found) {
		return found
	}
	delete(content, "status")
	external, err := toDefinition(content)
	if err != nil {
		return malformed(err)
	}
	for i := range external.Spec.Versions {
		if server.Minor < 31 {
			external.Spec.Versions[i].SelectableFields = nil // behind a gate, and so dropped
		}
	}
	extensionsv1.SetObjectDefaults_CustomResourceDefinition(external)
	var crd apiextensions.CustomResourceDefinition
	if err := extensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(external, &crd, nil); err != nil {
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
	return append(found, native.Refusals(errs)...)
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
