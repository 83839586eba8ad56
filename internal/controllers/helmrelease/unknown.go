package helmrelease

import (
	"context"
	"slices"
	"sync"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/store"
)

// unknownAt returns a test for the fields of a render that depend on an unknown value. It renders when first asked.
func (rel *release) unknownAt(ctx context.Context, view *store.Reader, out *rendered) func(*manifest.Object, string) bool {
	test := sync.OnceValue(func() func(*manifest.Object, string) bool {
		c := rel.newCluster(view)
		return rel.Renderer.UnknownAt(ctx, out.chart, out.settings, c, out.Result)
	})
	return func(o *manifest.Object, field string) bool { return test()(o, field) }
}

// judged says of each refusal whether an unknown value can have caused it. The
// API server has already passed over those of fields that hold a placeholder.
func (in *action) judged(refusals []diag.Diagnostic) []diag.Diagnostic {
	refusals = slices.Clone(refusals)
	for i, d := range refusals {
		if d.Object != nil && (in.incomplete || in.unknownAt(d.Object, d.Field)) {
			refusals[i].Certainty = diag.InDoubt
		}
	}
	return refusals
}
