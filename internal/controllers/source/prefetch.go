package source

import (
	"context"
	"slices"
	"strings"

	"flate/internal/fetch"
	"flate/internal/manifest"
	"flate/internal/store"
)

// Prefetch starts the downloads for objects that will be applied once their
// owner's dependencies are ready, so that each level of dependsOn does not wait
// for the network anew. It changes no result. Looking ahead takes a build,
// which the owner then finds in the memo.
func (c *Controller) Prefetch(ctx context.Context, upcoming func() []*manifest.Object) {
	if c.Client.Offline() {
		return
	}
	for _, o := range upcoming() {
		if c.fetchesAlone(o) {
			go func() {
				defer func() { _ = recover() }() // The source's own reconciliation reports it.
				c.Reconcile(fetch.WithoutTrace(ctx), o, store.New().Reader(o.ID))
			}()
		}
	}
}

// fetchesAlone reports whether an object says all about a download: it needs no other object and no variable.
func (c *Controller) fetchesAlone(o *manifest.Object) bool {
	if !o.ID.Is(manifest.OCIRepository) && !o.ID.Is(manifest.HelmRepository) || strings.Contains(o.JSON(), "${") {
		return false
	}
	spec := manifest.Field[map[string]any](o.Content(), "spec")
	references := []string{"secretRef", "certSecretRef", "proxySecretRef", "serviceAccountName"}
	return !slices.ContainsFunc(references, func(field string) bool { return spec[field] != nil }) &&
		!slices.ContainsFunc(c.Mappings, func(m Mapping) bool { return m.Name == o.ID.Name })
}
