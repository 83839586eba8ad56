package helmrelease

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/render/helm"
	"flate/internal/render/helm/values"
	"flate/internal/store"
)

// gathered holds what a release's values are made of.
type gathered struct {
	values.Input
	// private tells that secret values are among them.
	private  bool
	warnings []diag.Diagnostic
}

// gather reads valuesFrom. If an entry cannot be read it returns the status to stop with.
func (rel *release) gather(r *store.Reader) (gathered, *store.Status) {
	g := gathered{Input: values.Input{Namespace: rel.hr.Namespace}, private: len(rel.object.Secrets) > 0}
	g.Inline = inlineValues(rel.hr)
	for i, entry := range rel.hr.Spec.ValuesFrom {
		ref := values.Reference{ValuesReference: entry, Index: i}
		id := manifest.GroupKind{Kind: ref.Kind}.Named(rel.hr.Namespace, ref.Name)
		if !id.Is(manifest.ConfigMap) && !id.Is(manifest.Secret) {
			return g, new(store.Fail(reasonValues, "unsupported values reference kind %q", ref.Kind).
				At(ref.Field()+".kind", "use ConfigMap or Secret"))
		}
		o, found := r.Get(id)
		hasKey := false
		if found {
			ref.Text, hasKey = placeholder.Value(o, ref.GetValuesKey())
			ref.Shown = redact.Data(o)[ref.GetValuesKey()]
			g.private = g.private || id.Is(manifest.Secret) && o.Role != manifest.Promised || len(o.Secrets) > 0
		}
		switch {
		case hasKey:
		case placeholder.In(ref.Name + ref.ValuesKey):
			ref.Text = placeholder.For(id.String(), ref.GetValuesKey())
		case ref.Optional:
			continue
		case found:
			return g, new(unresolved(id, ref, "key not found").At(ref.Field(), keyHint(o, ref.GetValuesKey())))
		default:
			status := unresolved(id, ref, "not found").At(ref.Field(), objectHint(r, id))
			status.State, status.WaitsFor = store.Pending, []manifest.ID{id}
			return g, &status
		}
		if ref.Unknown() {
			g.warnings = append(g.warnings, diag.Diagnostic{
				Code: diag.UnknownValues, Field: ref.Field(),
				Message: fmt.Sprintf("the values in key %s of %s are not known offline, so the chart is rendered without them",
					ref.GetValuesKey(), id),
				Hint: "to render with them, put a stand-in in the file of --cluster-state, or give --decrypt for SOPS",
			})
		}
		g.From = append(g.From, ref)
	}
	return g, nil
}

// inlineValues returns spec.values as JSON. Flux passes over what is no map (hr-values-empty-list).
func inlineValues(hr *helmv2.HelmRelease) string {
	if inline := hr.Spec.Values; inline != nil && bytes.HasPrefix(inline.Raw, []byte("{")) {
		return string(inline.Raw)
	}
	return ""
}

func unresolved(id manifest.ID, ref values.Reference, why string) store.Status {
	return store.Fail(reasonValues, "could not resolve %s chart values reference '%s' with key '%s': %s", id.Kind,
		id.NamespacedName(), ref.GetValuesKey(), why)
}

func keyHint(o *manifest.Object, key string) string {
	keys := slices.Sorted(maps.Keys(o.Data()))
	if hint := suggest.Hint(key, keys); hint != "" || len(keys) == 0 {
		return hint
	}
	const shown = 5
	return "set valuesKey to one of its keys, such as " + strings.Join(keys[:min(len(keys), shown)], ", ")
}

// objectHint explains an absent object by a generated one whose name has a hash.
func objectHint(r *store.Reader, id manifest.ID) string {
	generated := r.List(id.GroupKind(), func(o *manifest.Object) bool {
		name, ok := o.ID.Generated()
		return ok && name == id.Name && o.ID.Namespace == id.Namespace
	})
	if len(generated) == 0 {
		return ""
	}
	return fmt.Sprintf("kustomize generates %s but does not rename this reference: add a nameReference configuration for spec/valuesFrom/name, or set disableNameSuffixHash", generated[0].ID.Name)
}

// unread returns the values that the chart does not read, but for those whose key comes from a secret.
func (rel *release) unread(ctx context.Context, out *rendered) []helm.Unread {
	found := rel.Renderer.Unread(ctx, out.chart, out.settings)
	lacks := func(others []helm.Unread, u helm.Unread) bool {
		return !slices.ContainsFunc(others, func(other helm.Unread) bool { return other.Covers(u.Path) })
	}
	if len(found) > 0 && out.twin != nil {
		twin := *out.twin
		twin.Private = true
		others := rel.Renderer.Unread(ctx, out.chart, twin)
		found = slices.DeleteFunc(found, func(u helm.Unread) bool { return lacks(others, u) })
	}
	if len(found) > 0 && out.upgrade && out.base.Chart.Version != out.Chart.Version {
		before := rel.Renderer.Unread(ctx, out.base.chart, out.settings)
		for i, u := range found {
			if lacks(before, u) {
				found[i].ReadBy = out.base.Chart.Version
			}
		}
	}
	return found
}
