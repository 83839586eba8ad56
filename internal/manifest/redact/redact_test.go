package redact

import (
	"fmt"
	"strings"
	"testing"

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

func TestCarriedValuesAreMaskedWhereverTheyLand(t *testing.T) {
	o := manifesttest.One(t, `
apiVersion: v1
kind: ConfigMap
metadata: {name: hunter2-app}
data: {url: "https://u:hunter2@h", encoded: aHVudGVyMg==, hunter2: key, pin: 4711, version: v47110}`)
	o.Secrets = []string{"hunter2", "4711", "v1"}
	want := `{"apiVersion":"v1","data":{"*":"key","encoded":"*","pin":"*","url":"https://u:*@h","version":"v47110"},"kind":"ConfigMap","metadata":{"name":"*-app"}}`
	if got := strings.ReplaceAll(Object(o).JSON(), Mask, "*"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMessages(t *testing.T) {
	values := For([]string{"line one\nline two\n", "hunter2", "hunter2-longer", "on"})
	for text, want := range map[string]string{
		`invalid value "line one\nline two"`: `invalid value "*"`,
		"hunter2-longer and hunter2":         "* and *",
		"it is on, and only once":            "it is *, and only once",
	} {
		if got := strings.ReplaceAll(values.Text(text), Mask, "*"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	var out strings.Builder
	if _, err := fmt.Fprintln(values.Writer(&out), "hunter2 is on"); err != nil || out.String() != Mask+" is on\n" {
		t.Errorf("a report has %q, %v", out.String(), err)
	}
}
