package postrender

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v3util "helm.sh/helm/v3/pkg/releaseutil"
	v4util "helm.sh/helm/v4/pkg/release/v1/util"
)

// The whole of this package is held to Helm's installer by the tests of package helm.

func FuzzSplit(f *testing.F) {
	for _, text := range []string{"", "a", " \n---a\n---\n\n--- \t# b\nc\n\n", "a\n  ---\nb\n----\n", "---\r\na\r\n---\r\n", "\n------a"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, output string) {
		want := v4util.SplitManifests(output)
		got := map[string]string{}
		for i, text := range split("a", output, false) {
			got[fmt.Sprint("manifest-", i)] = text.body
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-Helm +flate):\n%s", diff)
		}
	})
}

func TestHelm3TrimsDocuments(t *testing.T) {
	const output = "\n---\na: |\n  b\n\n---c: d\n"
	want := v3util.SplitManifests(output)
	for i, text := range split("a", output, true) {
		if text.body != want[fmt.Sprint("manifest-", i)]+"\n" {
			t.Errorf("document %d is %q; Helm has %q", i, text.body, want)
		}
	}
}

func TestHooksGoByWeightThenName(t *testing.T) {
	output := ""
	for _, hook := range [][2]string{{"c", "2"}, {"b", "x"}, {"d", "-1"}, {"a", "0"}} {
		output += fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {helm.sh/hook: test, helm.sh/hook-weight: %q}}}\n", hook[0], hook[1])
	}
	docs, err := Run(t.Context(), map[string]string{"a.yaml": output}, Options{Strategy: NoHooks})
	slices.SortFunc(docs, CompareHooks)
	got := ""
	for _, d := range docs {
		got += d.Name()
	}
	if got != "dabc" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPlainFlattensListsAndKeepsIndentation(t *testing.T) {
	docs, err := Plain("crds/a.yaml", []byte("  kind: A\n  flag: yes\n---\n# none\n---\nitems: [{kind: B}]"))
	want := []Document{
		{Template: "crds/a.yaml", Content: map[string]any{"kind": "A", "flag": true}},
		{Template: "crds/a.yaml", Content: map[string]any{"kind": "B"}},
	}
	if diff := cmp.Diff(want, docs); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}
