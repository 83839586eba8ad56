package helmrelease

import (
	"cmp"
	"context"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/render/helm"
)

// renderedFields holds the fields of a HelmRelease that can end up in what its chart renders.
var renderedFields = [][]string{
	{"metadata", "name"}, {"metadata", "namespace"}, {"spec", "values"}, {"spec", "releaseName"},
	{"spec", "targetNamespace"}, {"spec", "postRenderers"}, {"spec", "commonMetadata"},
}

// traceSecrets marks the fields of a render that depend on a secret, if it read one. c is the cluster that it asked.
func (rel *release) traceSecrets(ctx context.Context, a *artifact.Artifact, out *rendered, c *cluster) {
	secrets, inValues := out.settings.Values.Secrets()
	own := rel.renderedMarks()
	inherits := out.settings.Place != "" && out.base.twin != nil // its namespace is that of another release
	if !inValues && !inherits && len(own) == 0 && len(c.secrets) == 0 {
		return
	}
	out.twin = new(rel.twinSettings(a, out.settings, redact.Decoys{}))
	secrets = slices.Concat(secrets, redact.InValue(rel.object.Content(), own), c.secrets)
	rel.Renderer.Trace(ctx, a, &out.Result, secrets, func(decoys redact.Decoys) (helm.Release, helm.Cluster) {
		twin := *c
		twin.decoys, twin.secrets, twin.guessed = &decoys, nil, nil
		return rel.twinSettings(a, out.settings, decoys), &twin
	})
}

func (rel *release) renderedMarks() []manifest.Mark {
	var marks []manifest.Mark
	for _, field := range renderedFields {
		marks = append(marks, redact.Moved(rel.object.Secrets, field, field)...)
	}
	return marks
}

// twinSettings returns settings with decoys for what is secret in the spec and in the values.
func (rel *release) twinSettings(a *artifact.Artifact, settings helm.Release, decoys redact.Decoys) helm.Release {
	settings.Values = settings.Values.Twin(decoys)
	settings.Namespace, settings.Place = cmp.Or(settings.Place, settings.Namespace), ""
	marked := *rel.object
	marked.Secrets = rel.renderedMarks()
	if len(marked.Secrets) == 0 {
		return settings
	}
	twin := *rel
	twin.object, twin.hr = decoys.Object(&marked), &helmv2.HelmRelease{}
	_ = twin.object.Decode(twin.hr) // decoys keep their types
	described := twin.describe(a, plan{})
	settings.Name, settings.Namespace = described.Name, described.Namespace
	settings.Origin, settings.PostRender = described.Origin, described.PostRender
	settings.Values.Inline = inlineValues(twin.hr)
	return settings
}

// disguise notes the secrets in content, which a lookup of o is about to return. For a twin it replaces them by decoys.
func (c *cluster) disguise(o *manifest.Object, content map[string]any, found *helm.Found) map[string]any {
	carried := redact.Carried(o)
	if len(carried) == 0 && !o.ID.Is(manifest.Secret) {
		return content
	}
	served, _ := manifest.New(content) // it has been an object
	marks := redact.Marks(served.WithSecrets(carried))
	found.Secret, c.secrets = true, append(c.secrets, redact.InValue(content, marks)...)
	if c.decoys == nil {
		return content
	}
	return manifest.Field[map[string]any](c.decoys.Value(content, marks))
}

// chartMarks returns the marks of the HelmChart that is made of spec.chart.
func (rel *release) chartMarks(chart *manifest.Object) []manifest.Mark {
	own := rel.object.Secrets
	marks := slices.Concat(
		redact.Moved(own, []string{"spec", "chart"}, nil),
		redact.Moved(own, []string{"spec", "chart", "spec", "sourceRef", "namespace"}, []string{"metadata", "namespace"}),
		redact.OwnerLabels(rel.object, helmv2.GroupVersion.Group),
	)
	if shown := redact.ID(rel.object); shown != rel.object.ID {
		marks = append(marks, manifest.Mark{Path: []string{"metadata", "name"}, Shown: shown.Namespace + "-" + shown.Name})
		if chart.ID.Namespace == rel.hr.Namespace {
			marks = append(marks, redact.Moved(own, []string{"metadata", "namespace"}, []string{"metadata", "namespace"})...)
		}
	}
	return marks
}

// namespaceMarks returns the marks of the Namespace of install.createNamespace.
func (rel *release) namespaceMarks() []manifest.Mark {
	from := []string{"spec", "targetNamespace"}
	return slices.Concat(
		redact.Moved(rel.object.Secrets, from, []string{"metadata", "name"}),
		redact.Moved(rel.object.Secrets, from, []string{"metadata", "labels", "name"}),
	)
}
