package postrender

import (
	"context"
	"reflect"
	"slices"
)

// Differing compares two renders, and returns a test for the objects of the
// first that came out otherwise in the second. That needs to hold only the
// files whose text differs.
func Differing(ctx context.Context, first, second map[string]string) func(Document) bool {
	type object struct{ template, kind, name string }
	same := map[object]bool{}
	options := Options{Strategy: Combined, ClusterScoped: func(string, string) bool { return false }}
	for file, text := range second {
		// If either cannot be read on its own, all of the file counts as different.
		before, _ := Run(ctx, map[string]string{file: first[file]}, options)
		after, _ := Run(ctx, map[string]string{file: text}, options)
		for _, d := range before {
			id := object{file, d.Kind(), d.Name()}
			soFar, seen := same[id]
			same[id] = (soFar || !seen) && slices.ContainsFunc(after, func(other Document) bool {
				return reflect.DeepEqual(d.Content, other.Content)
			})
		}
	}
	return func(d Document) bool {
		_, differs := second[d.Template]
		return differs && !same[object{d.Template, d.Kind(), d.Name()}]
	}
}
