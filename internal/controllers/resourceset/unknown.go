package resourceset

import (
	"context"
	"errors"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/quickyaml"
	"flate/internal/render/settemplate"
)

// certainty says whether a render would also have failed with other values for the unknown ones.
func (s *reconciliation) certainty(ctx context.Context, inputs []input, failure error) diag.Certainty {
	if errors.Is(failure, settemplate.ErrSyntax) {
		return diag.Certain
	}
	items := make([]any, len(inputs))
	for i, in := range inputs {
		items[i] = in
	}
	text, _ := quickyaml.Marshal(map[string]any{"spec": s.object.Content()["spec"], "inputs": items}) // it is raw YAML
	passes := func(replace func(string) string) bool {
		var other struct {
			Spec   spec    `json:"spec"`
			Inputs []input `json:"inputs"`
		}
		content, err := quickyaml.Unmarshal(replace(string(text)))
		if err != nil {
			return false
		}
		o, err := manifest.New(content)
		if err != nil || o.Decode(&other) != nil {
			return false
		}
		again := *s
		again.spec = other.Spec
		_, err = again.renderSteps(ctx, other.Inputs)
		return err == nil
	}
	if placeholder.CouldPass(string(text), passes) {
		return diag.InDoubt
	}
	return diag.Unjudged
}
