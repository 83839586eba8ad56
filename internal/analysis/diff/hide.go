package diff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"flate/internal/manifest"
)

// A HiddenPath names fields that the user does not want to review.
type HiddenPath struct{ kind, path string }

// ParseHidden reads texts of the form PATH or KIND:PATH. A path is written as a review prints it, and * is any one step.
func ParseHidden(texts []string) ([]HiddenPath, error) {
	var all []HiddenPath
	for _, text := range texts {
		h := HiddenPath{path: text}
		kind, path, found := strings.Cut(text, ":")
		if found && !strings.ContainsAny(kind, ".[") {
			h = HiddenPath{kind, path}
		}
		h.path = strings.TrimPrefix(strings.NewReplacer("[", ".", "]", "").Replace(strings.TrimSpace(h.path)), ".")
		if h.path == "" || strings.HasSuffix(h.path, ".") {
			return nil, fmt.Errorf("%q is not PATH or KIND:PATH\n  hint: write one such as Deployment:spec.replicas", text)
		}
		all = append(all, h)
	}
	return all, nil
}

func (h HiddenPath) remove(id manifest.ID, content map[string]any) {
	if h.kind == "" || strings.EqualFold(h.kind, id.Kind) {
		without(content, h.path)
	}
}

// without returns a value less what a path leads to. A map that it empties goes too.
func without(value any, path string) any {
	// follow reports whether the path ends at a step, and else what is left of the value there.
	follow := func(item any, names ...string) (left any, gone bool) {
		for _, name := range append(names, "*") {
			if path == name {
				return nil, true
			}
			if rest, found := strings.CutPrefix(path, name+"."); found {
				had := len(manifest.Field[map[string]any](item))
				item = without(item, rest)
				gone = had > 0 && len(manifest.Field[map[string]any](item)) == 0
			}
		}
		return item, gone
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Collect(maps.Keys(value)) {
			var gone bool
			value[key], gone = follow(value[key], key)
			if gone {
				delete(value, key)
			}
		}
	case []any:
		kept := []any{}
		for i, item := range value {
			if left, gone := follow(item, append(manifest.ItemNames(item), strconv.Itoa(i))...); !gone {
				kept = append(kept, left)
			}
		}
		return kept
	}
	return value
}
