package kustomization

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	flux "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/reconcile/apply"
	"flate/internal/render/kustomize"
)

// substituteByFlux leaves an object that the fast path is not sure of to Flux's
// own function. asked holds all the variables that it uses.
func substituteByFlux(o *manifest.Object, asked map[string]Variable) (map[string]any, error) {
	values := map[string]any{}
	for name, variable := range asked {
		if !variable.From.IsZero() {
			values[name] = variable.Value
		}
	}
	owner := unstructured.Unstructured{Object: map[string]any{
		"spec": map[string]any{"postBuild": map[string]any{"substitute": values}},
	}}
	resource, err := kustomize.Resource(o.JSON())
	if err != nil {
		return nil, err
	}
	// A dry run asks no cluster, and so needs no context.
	_, err = flux.SubstituteVariables(context.Background(), nil, owner, resource,
		flux.SubstituteWithDryRun(true), flux.SubstituteWithAlways(true))
	if err != nil {
		return nil, err
	}
	return kustomize.Content(&resource.RNode)
}

// readBack returns what Flux has of a substituted object once it has printed the build and read it again.
func (s substitution) readBack(from *manifest.Object) ([]apply.Draft, *diag.Diagnostic) {
	marks := append(s.secrets, from.Secrets...) //nolint:gocritic // s is a copy
	_, isList := s.content["items"].([]any)
	if s.ordinary && !isList {
		if !isApplied(s.content) {
			return nil, nil
		}
		return []apply.Draft{{Content: s.content, Secrets: marks}}, nil
	}
	contents, err := kustomize.Reprint(manifest.ScalarText(s.content))
	if err != nil {
		cause := unprintable(from, "kustomize build failed: "+err.Error())
		if isList {
			// The library goes on to print the item.
			cause.Message, _, _ = strings.Cut(cause.Message, " in '")
			cause.Field, cause.Hint = "items", "Flux takes any object with a list of items for a list of objects"
		}
		return nil, &cause
	}
	drafts := make([]apply.Draft, len(contents))
	for i, content := range contents {
		drafts[i] = apply.Draft{Content: content, Secrets: marks}
		if isList {
			drafts[i].Secrets = redact.Moved(marks, []string{"items", strconv.Itoa(i)}, nil)
		}
	}
	return drafts, nil
}

// isApplied is false for what Flux drops when it reads its own output back.
func isApplied(content map[string]any) bool {
	apiVersion, kind := manifest.Field[string](content, "apiVersion"), manifest.Field[string](content, "kind")
	return apiVersion != "" && kind != "" && manifest.Field[string](content, "metadata", "name") != "" &&
		(kind != "Kustomization" || !strings.HasPrefix(apiVersion, "kustomize.config.k8s.io"))
}

// unprintable points at the first text of an object that does not come back as it was printed.
func unprintable(o *manifest.Object, message string) diag.Diagnostic {
	field := fieldWhere(o, func(text string) bool { return !kustomize.Ordinary(manifest.ScalarText([]any{text})) })
	return diag.Diagnostic{
		Object: o, Field: field, Message: message, Certainty: diag.Certain,
		Hint: "kustomize cannot read back a control character, as in text that was encoded twice, " +
			"nor several lines that start with a tab; remove it, or put the text in binaryData",
	}
}

// checkIgnoreRules fails as Flux does when it comes to apply the first object (ks-ignore-rules-invalid).
func (k *reconciliation) checkIgnoreRules() []diag.Diagnostic {
	for i, rule := range k.spec.Ignore {
		if cause := kustomize.CheckIgnoreRule(rule.Target, fmt.Sprintf("spec.ignore[%d]", i)); cause != nil {
			return []diag.Diagnostic{*cause}
		}
	}
	return nil
}
