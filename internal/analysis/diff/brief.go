package diff

import (
	"slices"
	"strings"

	"flate/internal/manifest"
)

// brief returns a shorter account of a change than its edits, or nil if there is none.
func brief(c Change) []Edit {
	if c.Object.Is(manifest.CRD) {
		return crdEdits(c.Before, c.After)
	}
	var all []Edit
	shorter := false
	for _, e := range c.Edits {
		inner := documentEdits(e)
		if inner == nil {
			all = append(all, e)
		}
		all, shorter = append(all, inner...), shorter || inner != nil
	}
	if !shorter {
		return nil
	}
	return all
}

// documentEdits compares two texts that hold JSON or YAML by structure. It returns
// nil for other values, and where that would hide an edit: one of comments or of layout alone.
func documentEdits(e Edit) []Edit {
	from, _ := e.From.(string)
	to, _ := e.To.(string)
	before, after := manifest.Document(from), manifest.Document(to)
	if before == nil || after == nil || equal(before, after) || !slices.Equal(comments(from), comments(to)) {
		return nil
	}
	// Under a key, a list is compared as any other is.
	found := edits(map[string]any{e.Path: before}, map[string]any{e.Path: after})
	if found[0].Path == "" {
		return nil
	}
	return found
}

func comments(text string) (found []string) {
	for line := range strings.Lines(text) {
		if _, comment, ok := strings.Cut(" "+line, " #"); ok {
			found = append(found, strings.TrimSpace(comment))
		}
	}
	return found
}
