package suggest

import "testing"

func TestNearest(t *testing.T) {
	names := []string{"replicas", "resources", "namespace", "patches", "path"}
	for word, want := range map[string]string{
		"replica": "replicas", "resoruces": "resources", "NameSpace": "namespace", "pacth": "path",
		"selector": "", "x": "", "": "", "replicas": "",
	} {
		if got := Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
