package lint

import (
	"strings"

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
	written, known := c.written[o.unit]
	if !known {
		spec := o.unit.Object.Content()["spec"]
		written = manifest.ScalarText([]any{manifest.Field[any](spec, "values"), manifest.Field[any](spec, "postRenderers")})
		for _, r := range c.table().Of(o.unit.Object) {
			if claims := c.Store.Claims(store.Key{ID: r.Target}); len(claims) > 0 && r.Target.Is(manifest.ConfigMap) {
				written += claims[0].Object.JSON()
			}
		}
		written = strings.ReplaceAll(written, `\n`, " ")
		c.written[o.unit] = written
	}
	return hasWord(written, text)
}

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
