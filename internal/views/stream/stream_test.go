package stream

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
)

func TestBothFormatsReadBackInOrder(t *testing.T) {
	var items []Item
	for i := range 200 {
		o := manifesttest.ConfigMap(fmt.Sprint("c", i), "text", strings.Repeat("x", i*100))
		o.Origin.Template = "ends the comment\n---\nkind: Injected"
		items = append(items, Item{Object: o, Owner: manifest.HelmRelease.Named("default", "r"), Cluster: "prod"})
	}
	for name, write := range map[string]func(io.Writer, []Item) error{"yaml": writeYAML, "json": writeJSON} {
		var out bytes.Buffer
		if err := write(&out, items); err != nil {
			t.Fatal(err)
		}
		objects := manifesttest.All(t, out.String())
		if !slices.EqualFunc(objects, items, func(o *manifest.Object, item Item) bool { return o.Equal(item.Object) }) {
			t.Errorf("%s gives %d objects, or other ones", name, len(objects))
		}
	}
}
