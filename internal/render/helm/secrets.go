package helm

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"

	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/render/helm/chart"
	"flate/internal/render/helm/engine"
)

// A Twin gives a release and its cluster with decoys for their secret values.
type Twin func(redact.Decoys) (Release, Cluster)

// Trace marks the fields of a result that depend on a secret, by rendering the twin
// of its release. After a failure it also takes the secrets, which are given, out of the message.
func (r *Renderer) Trace(ctx context.Context, a *artifact.Artifact, result *Result, secrets redact.Quotes, twin Twin) {
	render := func(decoys redact.Decoys, lenient bool) Result {
		decoys.Public = func(text string) bool { return r.spellsOut(a, strconv.Quote(text)) }
		release, cluster := twin(decoys)
		release.Private, release.Lenient = true, lenient
		return r.Render(ctx, a, release, cluster)
	}
	if result.Failure != nil {
		result.Failure = r.maskFailure(a, *result.Failure, secrets, func() *Failure {
			return render(redact.Decoys{}, false).Failure
		})
	}
	// After a failure these are the CRDs.
	marked := redact.Trace(result.all(), func(decoys redact.Decoys) []*manifest.Object {
		return render(decoys, true).all()
	})
	for _, group := range result.Groups() {
		*group, marked = slices.Clip(marked[:len(*group)]), marked[len(*group):]
	}
	for i, why := range result.Unchecked {
		result.Unchecked[i] = secrets.Distinctive().Text(why)
	}
}

func (r Result) all() []*manifest.Object {
	var all []*manifest.Object
	for _, group := range r.Groups() {
		all = append(all, *group...)
	}
	return all
}

func (r *Renderer) maskFailure(a *artifact.Artifact, f Failure, secrets redact.Quotes, twin func() *Failure) *Failure {
	if f.Stage != StageTemplates && f.Stage != StageOutput {
		f.Message = secrets.Distinctive().Text(f.Message) // these stages quote no value from a Secret
		return &f
	}
	other := twin()
	switch {
	case other != nil && other.Message == f.Message:
	case other != nil && f.Line > 0 && other.File == f.File && other.Line == f.Line:
		f.Message = redact.Common(f.Message, other.Message)
	case f.Deliberate:
		// The chart words its refusal itself, so a word that it does not have came from a value.
		where, refusal, _ := strings.Cut(f.Message, "): ")
		f.Message = where + "): " + redact.Only(secrets.Text(refusal), func(word string) bool { return r.spellsOut(a, word) })
	default:
		f.Message = secrets.Pieces(f.Message)
	}
	f.NotFound = secrets.Distinctive().Text(f.NotFound)
	return &f
}

// spellsOut reports whether a template of the chart, or of one of its subcharts, holds text.
func (r *Renderer) spellsOut(a *artifact.Artifact, text string) bool {
	loaded, err := r.Charts.Load(a)
	if err != nil {
		return false
	}
	resolved, err := loaded.Resolve(chart.Settings{})
	return err == nil && hasText(resolved.Tree, []byte(text))
}

func hasText(tree *engine.Chart, text []byte) bool {
	return slices.ContainsFunc(tree.Templates, func(file *common.File) bool { return bytes.Contains(file.Data, text) }) ||
		slices.ContainsFunc(tree.Subcharts, func(sub *engine.Chart) bool { return hasText(sub, text) })
}
