package native

import (
	"strings"
	"testing"

	"flate/internal/facts"
	"flate/internal/manifest"
)

// The rules of each kind are tested in package admission, against the verdicts of a real server.

func content(t *testing.T, text string) map[string]any {
	t.Helper()
	objects, err := manifest.Parse("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0].Copy()
}

func TestADroppedFieldGetsItsLikelyFix(t *testing.T) {
	for spec, want := range map[string]string{
		"replica: 2":      `did you mean "replicas"?`,
		"matchLabels: {}": "belongs under spec.selector",
		"template: {spec: {containers: [{name: a, volumes: []}]}}": "belongs under spec.template.spec",
	} {
		found := Dropped(content(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {"+spec+"}}"), facts.NewestKube)
		if len(found) != 1 || !strings.Contains(found[0].Hint, want) {
			t.Errorf("%s: got %v, want %s", spec, found, want)
		}
	}
}

func TestATypeErrorNeverQuotesTheValue(t *testing.T) {
	found := Check(content(t, "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: 'hunter2!'}, stringData: {b: 97319731}}"), Server{Minor: facts.NewestKube})
	if len(found) != 2 || strings.Contains(found[0].Message, "hunter2") || strings.Contains(found[1].Message, "9731") {
		t.Errorf("got %v", found)
	}
}
