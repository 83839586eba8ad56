package sops

import (
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"flate/internal/manifest"
)

func TestOfSeveralMovedValuesTheFirstIsNamed(t *testing.T) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	keys := Keys{}.With(map[string]string{"age.agekey": identity.String()})
	for range 20 { // the order of a map differs each time
		data := map[string]any{"a": "1", "b": "2", "c": "3"}
		content := map[string]any{"stringData": data}
		if err := Encrypt(content, []string{"stringData"}, []string{identity.Recipient().String()}, time.Time{}); err != nil {
			t.Fatal(err)
		}
		data["a"], data["b"], data["c"] = data["b"], data["c"], data["a"]
		if _, err := keys.Object(t.Context(), manifest.Secret.Named("web", "login"), content); err == nil || !strings.Contains(err.Error(), "stringData.a,") {
			t.Fatalf("got %v, want an error that names stringData.a", err)
		}
	}
}
