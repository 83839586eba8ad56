package lint

import (
	"slices"
	"strings"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
	"flate/internal/store"
)

// isEditable reports whether the user can change a text in an object: it is not in a
// third party's chart, or else the release's values or post-renderers spell it out.
func (c *Cluster) isEditable(o *object, text string) bool {
	if !o.unit.ID.Is(manifest.HelmRelease) {
		return true
	}
	if source := c.Unit(o.Origin.Source); source != nil && source.Status.Artifact != nil && source.Status.Artifact.Checkout {
		return true
	}
	return hasWord(writtenIn(o.unit.Object), text) ||
		slices.ContainsFunc(builtInReferences(o.unit.Object), func(r reference.Reference) bool {
			claims := c.Store.Claims(store.Key{ID: r.Target})
			return len(claims) > 0 && r.Target.Is(manifest.ConfigMap) && hasWord(writtenIn(claims[0].Object), text)
		})
}

// writtenIn returns the text that a release, or a ConfigMap that it reads, gives to a chart.
var writtenIn = manifest.Derive(func(o *manifest.Object) string {
	written := o.JSON()
	if o.ID.Is(manifest.HelmRelease) {
		spec := o.Content()["spec"]
		written = manifest.ScalarText([]any{manifest.Field[any](spec, "values"), manifest.Field[any](spec, "postRenderers")})
	}
	return strings.ReplaceAll(written, `\n`, " ")
})

// hasWord reports whether text holds a name, other than as a part of a longer one.
func hasWord(text, word string) bool {
	isInName := func(i int) bool {
		return i >= 0 && i < len(text) &&
			strings.IndexByte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_", text[i]) >= 0
	}
	for from := 0; word != ""; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			break
		}
		if !isInName(from+at-1) && !isInName(from+at+len(word)) {
			return true
		}
		from += at + 1
	}
	return false
}
