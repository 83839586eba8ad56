// Package values composes the values of a HelmRelease from valuesFrom and
// spec.values, and says which of them set each leaf.
package values

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/quickyaml"
)

// A Reference is an entry of valuesFrom with the text that it names.
type Reference struct {
	meta.ValuesReference
	// Index is its place in valuesFrom.
	Index int
	Text  string
	// Shown is the Text of a ConfigMap as it may be printed. If it is empty, nothing in that is secret.
	Shown string
}

// Field returns the entry's path in the HelmRelease.
func (r Reference) Field() string { return fmt.Sprintf("spec.valuesFrom[%d]", r.Index) }

// Unknown reports whether the entry is a whole values file whose content
// cannot be known. It then sets nothing.
func (r Reference) Unknown() bool {
	text := strings.TrimSpace(r.Text)
	return r.TargetPath == "" && strings.HasPrefix(text, placeholder.Prefix) && !strings.ContainsAny(text, " \n")
}

// Input is all that a release's own values are made of.
type Input struct {
	Namespace string
	From      []Reference
	// Inline is spec.values as JSON, or empty.
	Inline string
	// Preserved, if set, holds the values of the release before, which lie beneath these.
	Preserved *Input
}

// An Error is the failure of one entry of valuesFrom.
type Error struct {
	Reference Reference
	Err       error
}

func (e *Error) Error() string {
	r, cause := e.Reference, e.Err.Error()
	if r.secret() { // the parsers quote what they stumble over
		cause = "it is not a YAML map"
		if r.TargetPath != "" {
			cause = "it cannot be assigned to " + r.TargetPath
		}
	}
	return fmt.Sprintf("could not resolve %s chart values reference '%s' with key '%s': %s", r.Kind, r.Name,
		r.GetValuesKey(), cause)
}

// Compose merges the values with Flux's own function, whose order of merging
// has effects that a tidier one would lack. A failure is an [*Error].
func Compose(in Input) (map[string]any, error) {
	inline, err := quickyaml.Unmarshal(in.Inline)
	if err != nil {
		return nil, fmt.Errorf("spec.values: %w", err)
	}
	var refs []meta.ValuesReference
	texts := served{byName: map[string]Reference{}}
	for _, ref := range in.From {
		if !ref.Unknown() {
			texts.byName[ref.Field()] = ref
			refs = append(refs, meta.ValuesReference{
				Kind: "ConfigMap", Name: ref.Field(), TargetPath: ref.TargetPath, Literal: ref.Literal,
			})
		}
	}
	composed, err := chartutil.ChartValuesFromReferences(context.Background(), logr.Discard(), texts, in.Namespace,
		inline, refs...)
	if failure, ok := errors.AsType[*chartutil.ErrValuesReference](err); ok {
		return nil, &Error{texts.byName[failure.Name.Name], failure.Err}
	}
	if err != nil || in.Preserved == nil {
		return composed, err
	}
	preserved, err := Compose(*in.Preserved)
	return chartutil.MergeMaps(preserved, composed), err
}

// served offers each entry's text as a ConfigMap of its own. Only Get is called.
type served struct {
	client.Client
	byName map[string]Reference
}

func (s served) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	configMap, ok := into.(*corev1.ConfigMap)
	if !ok {
		return fmt.Errorf("asked for a %T instead of a ConfigMap", into)
	}
	configMap.Data = map[string]string{"values.yaml": s.byName[key.Name].Text}
	return nil
}
