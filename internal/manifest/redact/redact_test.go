package redact

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
	"flate/internal/manifest/placeholder"
)

func TestASecretKeepsItsKeysAndPlaceholders(t *testing.T) {
	unknown := placeholder.For("scope", "key")
	masked := Object(manifesttest.One(t, fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: s, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}}
data: {encoded: aHVudGVyMg==}
stringData: {plain: hunter2, number: 1234, unknown: %s, partly: "%[1]s:hunter2"}`, unknown)))
	data := masked.Data()
	if len(data) != 5 || data["encoded"] != Mask || data["plain"] != Mask || data["number"] != Mask || data["unknown"] != unknown || strings.Contains(masked.JSON(), "hunter2") {
		t.Errorf("got %s", masked.JSON())
	}
}

// starred returns text with an asterisk for each mask.
func starred(text string) string { return strings.ReplaceAll(text, Mask, "*") }

func TestOnlyWhatTheTwinHasIsShown(t *testing.T) {
	decoy := Decoys{}.Text("hunter2", Mask)
	for _, c := range []struct{ value, twin, want string }{
		{`{a: "u:hunter2@h", b: hunter2}`, `{a: "u:DECOY@h", b: hunter2}`, `{"a":"u:*@h","b":"hunter2"}`},
		{`{a: "k: |\n  one\n  two\nz: 1"}`, `{a: "k: DECOY\nz: 1"}`, `{"a":"k: *\nz: 1"}`},
		{`{a: "sum=12ab", pin: 4711, port: 80}`, `{a: "sum=98cd", pin: 27391, port: 80}`, `{"a":"sum=*","pin":"*","port":80}`},
		{`{a-hunter2: 1, a-hunter3: 2}`, `{a-DECOY: 2, a-DECOYDECOY: 1}`, `{"a-*":1,"a-**":2}`},
		{`{a: {only: here}, b: 1}`, `{a: {}, b: 1}`, `{"a":{"*":"*"},"b":1}`},
		{`{a: [x, hunter2, z]}`, `{a: [x, z]}`, `{"a":["x","*","z"]}`},
		{`{a: {b: hunter2}}`, `{a: DECOY}`, `{"a":"*"}`},
	} {
		var value, twin any
		twinText := strings.ReplaceAll(c.twin, "DECOY", decoy)
		if err := errors.Join(yaml.Unmarshal([]byte(c.value), &value), yaml.Unmarshal([]byte(twinText), &twin)); err != nil {
			t.Fatal(err)
		}
		if got := starred(manifest.ScalarText(Value(value, Compare(value, twin)))); got != c.want {
			t.Errorf("%s reads %s, want %s", c.value, got, c.want)
		}
	}
}

func TestAnObjectWithoutATwinIsMaskedWhole(t *testing.T) {
	o := manifesttest.One(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: b}, data: {c: d}}`)
	marked := Trace([]*manifest.Object{o}, func(Decoys) []*manifest.Object { return nil })
	want := `{"apiVersion":"v1","data":"*","kind":"ConfigMap","metadata":{"name":"*","namespace":"*"}}`
	if got := starred(Object(marked[0]).JSON()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMessages(t *testing.T) {
	quotes := Quotes{"line one\nline two\n", "hunter2", "hunter2-longer", "on"}
	for text, want := range map[string]string{
		`invalid value "line one\nline two"`: `invalid value "*"`,
		"hunter2-longer and hunter2":         "* and *",
		"it is on, and only once":            "it is *, and only once",
	} {
		if got := starred(quotes.Text(text)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
