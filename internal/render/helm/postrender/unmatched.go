package postrender

import (
	"context"
	"fmt"
	"slices"

	"flate/internal/manifest"
)

// Unmatched names the patches and images entries that have found nothing to change, such as
// "spec.postRenderers[0].kustomize.patches[1]". final is what [Run] has made of the files.
func Unmatched(ctx context.Context, files map[string]string, final []Document, o Options) (fields []string) {
	specs := o.Kustomizations
	if len(specs) == 0 {
		return nil
	}
	o.Kustomizations, o.Labels, o.Annotations = nil, nil, nil
	printed, err := Run(ctx, files, o)
	if err != nil {
		return nil
	}
	// An entry may be for what an earlier one has renamed.
	var objects []*manifest.Object
	for _, d := range slices.Concat(printed, final) {
		object, err := manifest.New(d.Content)
		if err == nil && (d.Events == nil || o.Strategy != NoHooks) {
			objects = append(objects, object)
		}
	}
	for i, spec := range specs {
		for _, field := range spec.Unmatched(objects) {
			fields = append(fields, fmt.Sprintf("spec.postRenderers[%d].kustomize.%s", i, field))
		}
	}
	return fields
}
