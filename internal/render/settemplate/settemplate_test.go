package settemplate

import (
	"errors"
	"strings"
	"testing"
)

func render(t *testing.T, value string, inputs ...map[string]any) (string, error) {
	t.Helper()
	objects, err := Templates{ResourcesTemplate: "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  v: |-\n    " + value + "\n"}.Render(t.Context(), "spec", CopyInputs(inputs))
	if err != nil {
		return "", err
	}
	return objects[0].Data()["v"], nil
}

func TestFunctions(t *testing.T) {
	input := map[string]any{"branch": "Feat/Añadir Login", "count": 3.0, "map": map[string]any{"c": 1, "a": 2, "b": 3}}
	for text, want := range map[string]string{
		"<< inputs.branch | slugify >>":                          "feat-anadir-login",
		`<< printf "%d" inputs.count >>`:                         "3",
		`<< keys inputs.map | join "," >>`:                       "a,b,c",
		`<< get inputs "absent" | default "d" >> {{ kept }}`:     "d {{ kept }}",
		`<< $_ := set inputs.map "d" 4 >><< len inputs.map >>`:   "4",
		`<< define "t" >>in << . >><< end >><< template "t" 1>>`: "in 1",
	} {
		if got, err := render(t, text, input); got != want || err != nil {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
	}
	if len(input["map"].(map[string]any)) != 3 {
		t.Error("a template has changed its input")
	}
}

func TestNothingReachesTheEnvironment(t *testing.T) {
	for _, text := range []string{`<< env "HOME" >>`, `<< expandenv "$HOME" >>`, `<< getHostByName "localhost" >>`} {
		if _, err := render(t, text); !errors.Is(err, ErrSyntax) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for text, limit := range map[string]string{
		`<< range 1000000000 >><< end >>`:                                               "loop turns",
		`<< repeat 1000000000 "ab" >>`:                                                  "MiB",
		`<< until 2000000000 | len >>`:                                                  "items",
		`<< define "t" >><< template "t" >><< end >><< template "t" >>`:                 "nest",
		`<< $s := "ab" >><< range until 64 >><< $s = print $s $s >><< end >>`:           "MiB",
		`<< $d := dict >><< $_ := set $d "d" $d >><< toYaml $d >>`:                      "holds itself",
		"x\n  a: &a [1, 1]\n  b: << repeat 600 \"[\" >><< repeat 600 \"]\" >>\n  c: *a": "nesting",
	} {
		if _, err := render(t, text); err == nil || !strings.Contains(err.Error(), limit) {
			t.Errorf("%s gives %v, want the limit on %q", text, err, limit)
		}
	}
}
