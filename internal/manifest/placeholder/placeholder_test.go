package placeholder

import (
	"encoding/base64"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"flate/internal/manifest/manifesttest"
)

func TestPlaceholdersAreDistinctDNSLabels(t *testing.T) {
	seen := map[string]bool{}
	for _, scope := range []string{"Secret a/b", "Secret a/c"} {
		for _, key := range []string{"", "DOMAIN", "domain", "tls.crt", "__", "ключ", strings.Repeat("LONG_", 40)} {
			text := For(scope, key)
			if problems := validation.IsDNS1035Label(text); len(problems) > 0 || seen[text] || text != For(scope, key) || !Is(text) {
				t.Errorf("%q for %q: %v", text, key, problems)
			}
			if seen[text] = true; !In("https://"+text) || !In(strings.ToUpper(text)) || !In(base64.StdEncoding.EncodeToString([]byte(text))) || Is(text+"/path") {
				t.Errorf("%q is not recognised", text)
			}
		}
	}
}

func TestPromise(t *testing.T) {
	for data, anyKey := range map[string]bool{`{known: value, unknown: "", bare: null}`: false, `{known: value, unknown: "", bare: null, "*": ""}`: true} {
		promised, err := Promise(manifesttest.One(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: `+data+`}`))
		if err != nil {
			t.Fatal(err)
		}
		got := promised.Data()
		if _, other := Value(promised, "other"); len(got) != 3 || got["known"] != "value" || !Is(got["unknown"]) || !Is(got["bare"]) || other != anyKey {
			t.Errorf("%s gives %v, and any key: %v", data, got, other)
		}
	}
}
