package managed

import (
	"encoding/json"
	"maps"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Difference returns the JSON merge patch that makes after of before. Both are decoded JSON, so nothing here fails.
func Difference(before, after map[string]any) string {
	from, _ := json.Marshal(before)
	to, _ := json.Marshal(after)
	patch, _ := jsonpatch.CreateMergePatch(from, to)
	return string(patch)
}

// Merge applies a patch from [Difference] to content.
func Merge(content map[string]any, patch string) {
	text, _ := json.Marshal(content)
	text, _ = jsonpatch.MergePatch(text, []byte(patch))
	var merged map[string]any
	if kjson.Unmarshal(text, &merged) == nil {
		clear(content)
		maps.Copy(content, merged)
	}
}
