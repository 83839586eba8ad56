package manifest_test

import (
	"testing"

	"flate/internal/manifest"
)

func tree() map[string]any {
	return map[string]any{
		"data": map[string]any{"app.ini": "dotted", "app": map[string]any{"x": "nested"}, "a[0]": "bracketed"},
		"list": []any{map[string]any{"name": "first"}},
	}
}

func TestFollow(t *testing.T) {
	for _, test := range []struct {
		path  string
		steps int
		value any
	}{
		{"data[app.ini]", 2, "dotted"}, {"data.app.ini", 2, "dotted"}, {"data.app.x", 3, "nested"}, {"data[a[0]]", 2, "bracketed"},
		{"list[0].name", 3, "first"}, {"list[1].name", 1, nil}, {"list[-1]", 1, nil}, {"data.application", 1, nil}, {"absent.x", 0, nil},
	} {
		steps, _ := manifest.FollowPath(tree(), test.path)
		if value, _ := manifest.ValueAt(tree(), test.path); len(steps) != test.steps || value != test.value {
			t.Errorf("%s: %d steps to %v, want %d to %v", test.path, len(steps), value, test.steps, test.value)
		}
	}
}

func FuzzFollow(f *testing.F) {
	f.Add("list[0].name")
	f.Add("data[a[0]].")
	f.Fuzz(func(t *testing.T, path string) {
		if steps, _ := manifest.FollowPath(tree(), path); len(steps) > 3 {
			t.Errorf("%q takes %d steps in a tree of depth 3", path, len(steps))
		}
	})
}
