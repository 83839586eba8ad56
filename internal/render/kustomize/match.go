package kustomize

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"flate/internal/manifest"
)

// A Target is the selector of a patch or a replacement. One that kustomize would refuse selects nothing.
type Target struct {
	patterns            *types.SelectorRegex
	labels, annotations labels.Selector
}

// NewTarget compiles a selector.
func NewTarget(s *types.Selector) Target {
	patterns, err := types.NewSelectorRegex(s)
	byLabel, labelErr := labels.Parse(s.LabelSelector)
	byAnnotation, annotationErr := labels.Parse(s.AnnotationSelector)
	if cmp.Or(err, labelErr, annotationErr) != nil {
		return Target{}
	}
	return Target{patterns, byLabel, byAnnotation}
}

// Names reports whether the target fits an object that has had some IDs, whatever its labels are.
func (t Target) Names(apiVersion string, ids ...manifest.ID) bool {
	hasName := func(id manifest.ID) bool { return t.patterns.MatchName(id.Name) }
	hasNamespace := func(id manifest.ID) bool { return t.patterns.MatchNamespace(cmp.Or(id.Namespace, "default")) }
	kind := resid.Gvk{Group: ids[0].Group, Version: path.Base(apiVersion), Kind: ids[0].Kind}
	return t.patterns != nil && t.patterns.MatchGvk(kind) &&
		slices.ContainsFunc(ids, hasName) && slices.ContainsFunc(ids, hasNamespace)
}

// Marks reports whether the labels and annotations of an object fit the target.
func (t Target) Marks(o *manifest.Object) bool {
	return t.patterns != nil && (t.labels.Empty() || t.labels.Matches(labels.Set(o.Labels()))) &&
		(t.annotations.Empty() || t.annotations.Matches(labels.Set(o.Annotations())))
}

// Selects reports whether the target fits an object as it is.
func (t Target) Selects(o *manifest.Object) bool { return t.Names(o.APIVersion, o.ID) && t.Marks(o) }

// HasImage returns a test for the objects with a container whose image an entry of images would take for its own.
func HasImage(name string) func(*manifest.Object) bool {
	pattern, err := regexp.Compile(`"image":"(?:` + name + `)[:@"]`)
	if err != nil || strings.Contains(name, "$") { // it holds a variable
		pattern = regexp.MustCompile(`"image":"` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `[:@"]`)
	}
	return func(o *manifest.Object) bool {
		return o.Defines == nil && strings.Contains(o.JSON(), `ontainers":[`) && pattern.MatchString(o.JSON())
	}
}

// Unmatched names the patches and images entries that match none of some objects, such as "patches[0]".
func (s Spec) Unmatched(objects []*manifest.Object) (fields []string) {
	for i, patch := range s.patches() {
		if patch.Target != nil && !slices.ContainsFunc(objects, NewTarget(patch.Target).Selects) {
			fields = append(fields, fmt.Sprintf("patches[%d]", i))
		}
	}
	for i, image := range s.Images {
		if !slices.ContainsFunc(objects, HasImage(image.Name)) {
			fields = append(fields, fmt.Sprintf("images[%d]", i))
		}
	}
	return fields
}
