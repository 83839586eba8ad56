package helm

import (
	"context"
	"errors"
	"slices"

	"flate/internal/diag"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/quickyaml"
	"flate/internal/manifest/redact"
	"flate/internal/render/helm/engine"
	"flate/internal/render/helm/values"
)

// judge says whether an unknown value can have caused the failure of the render.
func (in *install) judge(ctx context.Context, a *artifact.Artifact) {
	f := in.result.Failure
	f.Certainty = diag.Certain
	switch {
	case f.Inherent:
	case slices.ContainsFunc(in.Values.From, values.Reference.Unknown):
		f.Certainty = diag.InDoubt
	case !placeholder.In(in.texts()) && !in.asker.sawUnknown:
	case f.Stage == StageTemplates:
		in.judgeTemplates(ctx)
	case f.Stage == StageOutput && f.Field != "" && placeholder.In(f.Message): // a patch names what is not known
		f.Certainty = diag.InDoubt
	case placeholder.CouldPass(in.texts(), func(replace func(string) string) bool { return in.passes(ctx, a, replace) }):
		f.Certainty = diag.InDoubt
	}
}

// judgeTemplates runs the templates again, past the failures that are in doubt. One that stops them then is certain.
func (in *install) judgeTemplates(ctx context.Context) {
	first := in.result.Failure
	resolved, err := in.loaded.Resolve(in.settings)
	if err == nil {
		input := in.engineInput(resolved, newServer(in.asker, in.result.CRDs))
		input.OnlyCertain = true
		_, err = engine.Render(ctx, resolved.Tree, input)
	}
	certain, found := errors.AsType[*engine.Error](err)
	switch {
	case !found:
		first.Certainty = diag.InDoubt
	case certain.File != first.File || certain.Line != first.Line:
		certain.Action = "" // it would show the calls that follow the unknown values
		in.result.Failure = templateFailure(certain)
		in.result.Failure.Certainty = diag.Certain
	}
}

// passes reports whether the release gets past its failure with other values for the unknown ones.
func (in *install) passes(ctx context.Context, a *artifact.Artifact, replace func(string) string) bool {
	other := &install{Release: in.replaced(replace), library: in.library, asker: in.asker}
	other.SkipSchema = true
	other.run(ctx, a)
	return other.result.Failure == nil
}

// texts returns all of a release that may hold a placeholder.
func (r Release) texts() string {
	text := r.Name + " " + r.Namespace + " " + r.Values.Inline
	for _, ref := range r.Values.From {
		text += " " + ref.Text
	}
	return text
}

// replaced returns r with its values rewritten. They are YAML then, so a stand-in takes the type that it looks like.
func (r Release) replaced(replace func(string) string) Release {
	if inline, err := quickyaml.Unmarshal(r.Values.Inline); err == nil && inline != nil {
		text, _ := quickyaml.Marshal(inline) // it has been YAML
		r.Values.Inline = replace(string(text))
	}
	r.Values.From = slices.Clone(r.Values.From)
	for i, ref := range r.Values.From {
		if !ref.Unknown() {
			r.Values.From[i].Text = replace(ref.Text)
		}
	}
	return r
}

// UnknownAt returns a test for whether a field of an object of a result depends on an unknown value. That
// field need not hold the placeholder: a chart that reads one as a number prints 0.
func (r *Renderer) UnknownAt(
	ctx context.Context, a *artifact.Artifact, release Release, cluster Cluster, result Result,
) func(o *manifest.Object, field string) bool {
	var twins []*manifest.Object
	if placeholder.In(release.texts()) {
		release = release.replaced(func(text string) string { return placeholder.Replace(text, "1") })
		release.Lenient = true
		twins = r.Render(ctx, a, release, cluster).all()
	}
	return func(o *manifest.Object, field string) bool {
		own := slices.IndexFunc(result.all(), o.SameName)
		twin := slices.IndexFunc(twins, o.SameName)
		if own < 0 || twin < 0 || field == "" {
			return false
		}
		content := result.all()[own].Content()
		path := manifest.PathKeys(content, field)
		_, isSet := manifest.ValueAt(content, field)
		return slices.ContainsFunc(redact.Compare(content, twins[twin].Content()), func(m manifest.Mark) bool {
			// A field that is not set may have taken its default from one beside it.
			return slices.Equal(m.Path, path) || !isSet && len(m.Path) == len(path) && m.Within(path[:len(path)-1])
		})
	}
}
