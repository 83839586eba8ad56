package resourceset

import (
	"fmt"
	"hash/adler32"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"flate/internal/manifest"
	"flate/internal/store"
)

// An input is the value of the template function inputs.
type input = map[string]any

// An inputSource is the set itself or one of its providers.
type inputSource struct {
	id     manifest.ID
	inputs []input
}

const mostCombinations = 10_000

// inputSources returns the set and then its providers by name (rs-inputs-from-order).
func (s *reconciliation) inputSources(r *store.Reader) ([]inputSource, *store.Status) {
	var providers []manifest.ID
	for i, ref := range s.spec.InputsFrom {
		field := fmt.Sprintf("spec.inputsFrom[%d]", i)
		if ref.Selector == nil {
			id := manifest.InputProvider.Named(s.object.ID.Namespace, ref.Name)
			if !r.Exists(id) {
				waiting := store.Wait(id, meta.BuildFailedReason, "failed to get provider: %s not found", id)
				return nil, new(waiting.At(field, ""))
			}
			providers = append(providers, id)
			continue
		}
		selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
		if err != nil {
			return nil, new(store.Fail(meta.BuildFailedReason, "failed to parse selector: %v", err).At(field, ""))
		}
		for _, provider := range r.List(manifest.InputProvider, func(o *manifest.Object) bool {
			return o.ID.Namespace == s.object.ID.Namespace && selector.Matches(labels.Set(o.Labels()))
		}) {
			providers = append(providers, provider.ID)
		}
	}
	slices.SortFunc(providers, manifest.ID.Compare)
	sources := []inputSource{newSource(s.object.ID, s.spec.Inputs)}
	for _, id := range slices.Compact(providers) {
		status, reconciled := r.Status(id)
		if !reconciled {
			return nil, new(store.Wait(id, meta.BuildFailedReason, "%s has not exported its inputs yet", id))
		}
		var exported []input
		for _, item := range manifest.Field[[]any](status.Fields.Copy(), "exportedInputs") {
			exported = append(exported, manifest.Field[input](item))
		}
		sources = append(sources, newSource(id, exported))
	}
	return sources, nil
}

func newSource(id manifest.ID, raw []input) inputSource {
	source := inputSource{id: id}
	for _, values := range raw {
		in := input{}
		maps.Copy(in, values)
		maps.DeleteFunc(in, func(_ string, value any) bool { return value == nil }) // as the API server does
		in["provider"] = map[string]any{
			"apiVersion": manifest.OperatorGroup + "/v1", "kind": id.Kind, "name": id.Name, "namespace": id.Namespace,
		}
		source.inputs = append(source.inputs, in)
	}
	return source
}

// combine returns the inputs that the set's strategy makes of sources.
func (s *reconciliation) combine(sources []inputSource) ([]input, error) {
	if s.spec.InputStrategy.Name == "Permute" {
		return permute(sources, s.spec.InputStrategy.IncludeEmptyProviders)
	}
	return flatten(sources), nil
}

func flatten(sources []inputSource) []input {
	var all []input
	for _, source := range sources {
		all = append(all, source.inputs...)
	}
	return all
}

var separators = regexp.MustCompile(`[-.]+`)

// permute takes every combination of one input from each source, the last varying fastest (rs-permute).
func permute(sources []inputSource, includeEmpty bool) ([]input, error) {
	type combination struct {
		chosen input
		parts  []string
	}
	combinations, used := []combination{{chosen: input{}}}, false
	for _, source := range sources {
		if len(source.inputs) == 0 && !includeEmpty {
			continue
		}
		if len(combinations)*len(source.inputs) > mostCombinations {
			return nil, fmt.Errorf("adding provider '%s' would exceed the maximum of %d permutations", source.id.Name,
				mostCombinations)
		}
		key := separators.ReplaceAllString(strings.ToLower(source.id.Name), "_")
		var longer []combination
		for _, c := range combinations {
			for i, in := range source.inputs {
				chosen := maps.Clone(c.chosen)
				chosen[key] = in
				longer = append(longer, combination{chosen, append(slices.Clip(c.parts), key+"="+strconv.Itoa(i))})
			}
		}
		combinations, used = longer, true
	}
	if !used {
		return nil, nil
	}
	inputs := make([]input, len(combinations))
	for i, c := range combinations {
		c.chosen["id"] = strconv.FormatUint(uint64(adler32.Checksum([]byte(strings.Join(c.parts, "/")))), 10)
		inputs[i] = c.chosen
	}
	return inputs, nil
}
