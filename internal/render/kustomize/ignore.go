package kustomize

import (
	"cmp"
	"fmt"

	fluxapi "github.com/fluxcd/pkg/apis/kustomize"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/types"

	"flate/internal/diag"
)

// CheckIgnoreRule returns why Flux cannot compile the target of a rule that exempts fields
// from drift correction, or nil. It is read like that of a patch. field is the path of the rule.
func CheckIgnoreRule(target *fluxapi.Selector, field string) *diag.Diagnostic {
	if target == nil {
		return nil
	}
	_, patternErr := types.NewSelectorRegex(selector(target))
	_, labelErr := labels.Parse(target.LabelSelector)
	_, annotationErr := labels.Parse(target.AnnotationSelector)
	err := cmp.Or(patternErr, labelErr, annotationErr)
	if err == nil {
		return nil
	}
	cause := &diag.Diagnostic{
		Field: field + ".target", Message: fmt.Sprintf("failed to create ignore rule selector: %v", err),
	}
	if patternErr != nil {
		cause.Hint = "names and kinds here are regular expressions: write .* for *"
	}
	return cause
}
