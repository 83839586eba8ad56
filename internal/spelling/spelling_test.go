package spelling_test

import (
	"testing"

	"flate/internal/spelling"
)

func TestNearest(t *testing.T) {
	names := []string{"replicas", "selector", "shop", "template", "b1", "a1"}
	for word, want := range map[string]string{
		"replica": "replicas", "REPLICAS": "replicas", "shpo": "shop", "tempalte": "template",
		"strategy": "", "replicas": "", "c1": "a1", "": "",
	} {
		if got := spelling.Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
