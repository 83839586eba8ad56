package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
)

// The annotations with which an object sets its own [Levels]. On a Flux object
// they also cover what that applies. Their value is a list of ids with commas.
const (
	SilenceAnnotation = "flate/silence"
	ErrorOnAnnotation = "flate/error-on"
)

// All stands for every id in [Levels].
const All = "all"

// Levels says which warnings are left out, and which are errors. An id that is
// named outranks [All], and of two that are level the error wins.
type Levels struct{ Silence, ErrorOn []string }

// Validate reports an id that is not in the catalogue.
func (l Levels) Validate() error {
	for _, id := range slices.Concat(l.Silence, l.ErrorOn) {
		if _, known := diag.Catalogue.Lookup(id); !known && id != All {
			return fmt.Errorf("there is no warning %q: %s", id, hintID(id))
		}
	}
	return nil
}

func hintID(id string) string {
	ids := append(diag.Catalogue.IDs(), All)
	return cmp.Or(suggest.Hint(id, ids), "flate test --list-warnings shows the ids")
}

var mentionsLevels = manifest.Derive(func(o *manifest.Object) bool { return strings.Contains(o.JSON(), `"flate/`) })

func levelsOf(o *manifest.Object) Levels {
	if o == nil || !mentionsLevels(o) {
		return Levels{}
	}
	list := func(annotation string) []string {
		return strings.Fields(strings.ReplaceAll(o.Annotations()[annotation], ",", " "))
	}
	return Levels{Silence: list(SilenceAnnotation), ErrorOn: list(ErrorOnAnnotation)}
}

// Judge returns a warning as the levels would have it, and false if it is
// silenced. The annotations of its object outrank those of unit, the Flux object
// that raised it, and both outrank l. An error stays as it is.
func (l Levels) Judge(d diag.Diagnostic, unit *manifest.Object) (diag.Diagnostic, bool) {
	if d.Severity == diag.Error {
		return d, true
	}
	for _, levels := range []Levels{levelsOf(d.Object), levelsOf(unit), l} {
		for _, id := range []string{d.Code, All} {
			if slices.Contains(levels.ErrorOn, id) {
				d.Severity = diag.Error
				return d, true
			}
			if slices.Contains(levels.Silence, id) {
				return d, false
			}
		}
	}
	return d, true
}

// unknownWarningID finds a misspelt id, which would otherwise do nothing.
func unknownWarningID(c *Cluster) {
	for _, o := range c.objects {
		if o.Defines != nil {
			continue // too long to search
		}
		if err := levelsOf(o.Object).Validate(); err != nil {
			c.warn(o, "metadata.annotations", err.Error(), "")
		}
	}
}
