package kustomization

import (
	"bytes"
	"context"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	flux "github.com/fluxcd/pkg/kustomize"
	ssa "github.com/fluxcd/pkg/ssa/utils"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
	"flate/internal/render/kustomize"
)

// byController takes kustomize-controller's own steps from a built object to those that it applies. It gives nil for a failure.
func byController(o *manifest.Object, value string, strict bool) (applied []string) {
	defer func() { _ = recover() }() // envsubst panics on a negative length
	resource, err := kustomize.Resource(o.JSON())
	if err != nil {
		return nil
	}
	postBuild := map[string]any{"substitute": map[string]any{"V": value}}
	owner := unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"postBuild": postBuild}}}
	resource, err = flux.SubstituteVariables(context.Background(), nil, owner, resource,
		flux.SubstituteWithDryRun(true), flux.SubstituteWithStrict(strict))
	if err != nil {
		return nil
	}
	printed, err := resource.AsYAML()
	if err != nil {
		return nil
	}
	objects, _ := ssa.ReadObjects(bytes.NewReader(printed))
	for _, object := range objects {
		applied = append(applied, manifest.ScalarText(object.Object))
	}
	return applied
}

func byFlate(o *manifest.Object, value string, strict bool) (applied []string) {
	v := &variables{values: map[string]Variable{}, used: map[string]Variable{}, strict: strict}
	values := map[string]string{"V": value}
	v.add(manifest.Kustomization.Named("default", "k"), values, values)
	s := v.apply(o)
	if len(s.failures) > 0 {
		return nil
	}
	drafts, _ := s.readBack(o)
	for _, draft := range drafts {
		applied = append(applied, manifest.ScalarText(draft.Content))
	}
	return applied
}

func equalsFluxs(t *testing.T, text, value string) {
	if !utf8.ValidString(text + value) {
		return
	}
	data := map[string]any{"text": text, "list": []any{text, map[string]any{"k" + text: text}, int64(1)}}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		data["number"] = number
	}
	o := manifesttest.Sketch(manifest.ConfigMap.Named("default", "c"), "data", data)
	for _, strict := range []bool{false, true} {
		if diff := cmp.Diff(byController(o, value, strict), byFlate(o, value, strict)); diff != "" {
			t.Errorf("%q with V=%q, strict %v (-Flux +flate):\n%s", text, value, strict, diff)
		}
	}
}

var (
	texts = []string{
		"${V}", "a ${V} b", "$V $(V)", "$${V}", "pa$$word", "${U}", "${U:=d}", "${U:-${V}}", "${V:-${U}}", "${V^^}", "${#V}",
		"${V:1:2}", "${V:2:-5}", "${V/a/b}", "${V-d}", "${a.b}", "${", "line\n${V}\n", "'${V}'", " ${V}", "${V}: x", "#${V}",
		"no variable: yes", strings.Repeat("a long line ", 8) + "${U:=with some spaces in the default}",
		"9223372036854775807", "\tone\ntwo", " one\ntwo\n", "\n", "a\x7f", "a\u0085b", "a\u2028b", "\ufeff", "a\r\nb",
		"1e3", "0o17", "=", "\t", " ", "\x1b", "😀", "\u00a0", "2024-01-02", "1:30", "~", "-", "<<",
	}
	values = []string{
		"plain", "3", "1.0", "0755", "no", "", "[a, b]", "a: b", "'q'", "two\nlines", "2024-01-02", "*x", "é",
		"9007199254740993", "1e21", "0x1F", "1_000", "a\x7f", ".inf", "1000000", "0.000001", "-0", `"\ta\nb"`,
	}
)

func TestSubstitutionEqualsFluxs(t *testing.T) {
	for _, value := range values {
		equalsFluxs(t, "${V}", value)
	}
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // it must repeat
	for range 300 {
		text := ""
		for range 1 + random.IntN(3) {
			text += texts[random.IntN(len(texts))]
		}
		equalsFluxs(t, text, values[random.IntN(len(values))])
	}
}

func FuzzSubstitutionEqualsFluxs(f *testing.F) {
	for i, text := range texts {
		f.Add(text, values[i%len(values)])
	}
	f.Fuzz(equalsFluxs)
}
