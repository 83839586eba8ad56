package tree_test

import (
	"strings"
	"testing"

	"flate/internal/simulate/simtest"
	"flate/internal/views/tree"
)

func TestANameStaysText(t *testing.T) {
	result := simtest.Shop(t, "-- clusters/prod/platform.yaml+ --\n"+`  dependsOn: [{name: "a\"]<b>\\\e[2J\nclick"}]`+"\n")
	for format, want := range map[string]string{
		"text":    `after flux-system/a"]<b>\\u001b[2J click` + "\n",
		"mermaid": `["Kustomization<br>flux-system/a#34;]#60;b#62;\\u001b[2J click<br>absent"]` + "\n",
		"dot":     `[label="Kustomization\nflux-system/a\"]<b>\\\\u001b[2J click\nabsent"]` + "\n",
	} {
		var out strings.Builder
		if err := tree.Formats.Write(&out, format, tree.Grow(result, false)); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s lacks %s(%v):\n%s", format, want, err, out.String())
		}
	}
}
