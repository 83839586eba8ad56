package values_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"

	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/render/helm/values"
)

func input(inline string, from ...values.Reference) values.Input {
	for i := range from {
		from[i].Index = i
	}
	return values.Input{Namespace: "ns", Inline: inline, From: from}
}

func ref(kind, targetPath, text string) values.Reference {
	return values.Reference{ValuesReference: meta.ValuesReference{Kind: kind, Name: "data", TargetPath: targetPath}, Text: text}
}

func TestCompose(t *testing.T) {
	for want, in := range map[string]values.Input{
		`{"a":{"x":3,"y":2},"l":[2]}`: input(`{"a":{"x":3}}`, ref("ConfigMap", "", "a: {x: 1}\nl: [1, 1]"), ref("Secret", "", "a: {'y': 2}\nl: [2]")),
		`{"a":[{"b":true}],"c":"07"}`: input("", ref("ConfigMap", "a[0].b", "TRUE"), ref("ConfigMap", "c", "07")),
		`{"top":"inline"}`:            input(`{"top":"inline"}`, ref("ConfigMap", "top", "path")),
		`{"a":{"b":"path"}}`:          input(`{"a":{"b":"inline"}}`, ref("ConfigMap", "a.b", "path")),
		`{"known":1}`:                 input(`{"known":1}`, ref("Secret", "", placeholder.For("s", "values.yaml"))),
	} {
		composed, err := values.Compose(in)
		if got, _ := json.Marshal(composed); err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestAnErrorQuotesNoSecret(t *testing.T) {
	for _, bad := range []values.Reference{ref("Secret", "", "hunter2"), ref("Secret", "a", "x,hunter2")} {
		if _, err := values.Compose(input("", bad)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestATwinKeepsTypesAndWhatIsNoSecret(t *testing.T) {
	partly := ref("ConfigMap", "", "{public: blue, carried: a-hunter2, flag: false}")
	partly.Shown = "{public: blue, carried: a-" + redact.Mask + ", flag: " + redact.Mask + "}"
	in := input(`{"inline":"red"}`, partly,
		ref("Secret", "", "list: [{pin: 4711}]"), ref("Secret", "port", "8080"), ref("Secret", "on", "true"))
	twin, err := values.Compose(in.Twin(redact.Decoys{}))
	if err != nil {
		t.Fatal(err)
	}
	want := `{"carried":"a-` + redact.Decoys{}.Text("hunter2", redact.Mask) +
		`","flag":false,"inline":"red","list":[{"pin":27391}],"on":true,"port":27391,"public":"blue"}`
	got, _ := json.Marshal(twin)
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
