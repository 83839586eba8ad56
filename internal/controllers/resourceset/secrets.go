package resourceset

import (
	"context"
	"slices"
	"strconv"

	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/store"
)

// traceSecrets marks the fields of steps that depend on a secret in the set or in one of its providers.
func (s *reconciliation) traceSecrets(
	ctx context.Context, r *store.Reader, sources []inputSource, steps [][]*manifest.Object,
) {
	owners := s.inputOwners(r, sources)
	if !slices.ContainsFunc(owners, func(o *manifest.Object) bool { return len(o.Secrets) > 0 }) {
		return
	}
	marked := redact.Trace(slices.Concat(steps...), func(decoys redact.Decoys) []*manifest.Object {
		twins, _ := s.renderTwin(ctx, owners, sources, decoys) // without a twin all is masked
		return slices.Concat(twins...)
	})
	for i, step := range steps {
		steps[i], marked = marked[:len(step)], marked[len(step):]
	}
}

// maskFailure returns the message of a failed render without secret values.
func (s *reconciliation) maskFailure(ctx context.Context, r *store.Reader, sources []inputSource, err error) string {
	owners := s.inputOwners(r, sources)
	var secrets redact.Quotes
	for _, o := range owners {
		secrets = append(secrets, redact.Field(o)...)
	}
	if len(secrets) == 0 {
		return err.Error()
	}
	if _, other := s.renderTwin(ctx, owners, sources, redact.Decoys{}); other != nil {
		return redact.Common(err.Error(), other.Error())
	}
	return secrets.Pieces(err.Error())
}

// inputOwners returns the object of each source.
func (s *reconciliation) inputOwners(r *store.Reader, sources []inputSource) []*manifest.Object {
	owners := []*manifest.Object{s.object}
	for _, source := range sources[1:] {
		provider, _ := r.Get(source.id) // it has exported inputs
		owners = append(owners, provider)
	}
	return owners
}

func (s *reconciliation) renderTwin(
	ctx context.Context, owners []*manifest.Object, sources []inputSource, decoys redact.Decoys,
) ([][]*manifest.Object, error) {
	var typed struct {
		Spec spec `json:"spec"`
	}
	twin := *s
	twin.object = decoys.Object(s.object)
	if err := twin.object.Decode(&typed); err != nil {
		return nil, err
	}
	twin.spec = typed.Spec
	twin.spec.InputStrategy = s.spec.InputStrategy
	twinSources := make([]inputSource, len(sources))
	for i, source := range sources {
		twinSources[i].id = source.id
		for j, in := range source.inputs {
			disguised := decoys.Value(in, inputMarks(owners[i], j))
			twinSources[i].inputs = append(twinSources[i].inputs, manifest.Field[input](disguised))
		}
	}
	inputs, err := twin.combine(twinSources)
	if err != nil {
		return nil, err
	}
	return twin.renderSteps(ctx, inputs)
}

// inputMarks returns the marks of one of the inputs that a set lists, or that a provider exports.
func inputMarks(owner *manifest.Object, index int) []manifest.Mark {
	return slices.Concat(
		redact.Moved(owner.Secrets, []string{"spec", "inputs", strconv.Itoa(index)}, nil),
		redact.Moved(owner.Secrets, []string{"status", "exportedInputs", strconv.Itoa(index)}, nil),
		redact.Moved(owner.Secrets, []string{"spec", "defaultValues"}, nil),
		redact.Moved(owner.Secrets, []string{"metadata", "name"}, []string{"provider", "name"}),
		redact.Moved(owner.Secrets, []string{"metadata", "namespace"}, []string{"provider", "namespace"}),
	)
}
