package diff

import (
	"slices"
	"strings"

	"flate/internal/analysis/images"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/scheduler"
)

// mask returns the secret texts in one field of some objects, which may be nil.
func (c *comparison) mask(field []string, objects ...*manifest.Object) redact.Quotes {
	var quotes redact.Quotes
	for _, o := range objects {
		if !c.ShowSecrets {
			quotes = append(quotes, redact.Field(o, field...)...)
		}
	}
	return quotes
}

// maskRelease returns the secret texts that may have gone into the name, the namespaces or the chart of a release.
func (c *comparison) maskRelease(action scheduler.Action) (quotes redact.Quotes) {
	versions := []*manifest.Object{action.By}
	if old := c.Before.Unit(action.By.ID); old != nil {
		versions = append(versions, old.Object)
	}
	for _, field := range []string{"releaseName", "targetNamespace", "storageNamespace", "chart"} {
		quotes = append(quotes, c.mask([]string{"spec", field}, versions...)...)
	}
	return append(quotes, c.mask([]string{"metadata"}, versions...)...)
}

func (c *comparison) maskKeys(o *manifest.Object) redact.Quotes {
	if c.ShowSecrets {
		return nil
	}
	return redact.Keys(o)
}

// maskImages returns the secret texts in the images of some objects.
func (c *comparison) maskImages(objects ...*manifest.Object) redact.Quotes {
	var quotes redact.Quotes
	for _, o := range objects {
		if len(o.Secrets) == 0 {
			continue
		}
		shown := images.Of(redact.Object(o))
		for _, image := range images.Of(o) {
			for _, text := range c.mask(nil, o) {
				if !slices.Contains(shown, image) && strings.Contains(image, text) {
					quotes = append(append(quotes, text), strings.FieldsFunc(text, separatesVersion)...)
				}
			}
		}
	}
	return quotes
}

func separatesVersion(r rune) bool { return r == ':' || r == '@' }

// name returns the ID of the first of some objects, which is masked if it is in any.
func (c *comparison) name(objects ...*manifest.Object) manifest.ID {
	for _, o := range objects {
		if o != nil && !c.ShowSecrets && redact.ID(o) != o.ID {
			return redact.ID(o)
		}
	}
	return objects[0].ID
}

func (c *comparison) unitName(u *scheduler.Unit) manifest.ID { return c.name(u.Object) }
