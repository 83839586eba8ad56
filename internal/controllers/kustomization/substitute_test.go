package kustomization

import (
	"strings"
	"testing"
	"unicode/utf8"

	flux "github.com/fluxcd/pkg/kustomize"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/provider"

	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
	"flate/internal/render/kustomize"
)

// slowSubstitute is kustomize-controller's own way. It gives "" for a failure.
func slowSubstitute(t *testing.T, o *manifest.Object, value string, strict bool) (text string) {
	t.Helper()
	defer func() { _ = recover() }() // envsubst panics on a negative length
	resource, err := provider.NewDefaultDepProvider().GetResourceFactory().FromBytes([]byte(o.JSON()))
	if err != nil {
		t.Skip(err)
	}
	owner := unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"postBuild": map[string]any{"substitute": map[string]any{"V": value}}}}}
	if resource, err = flux.SubstituteVariables(t.Context(), nil, owner, resource, flux.SubstituteWithDryRun(true), flux.SubstituteWithStrict(strict)); err != nil {
		return ""
	}
	content, err := kustomize.Content(&resource.RNode)
	if err != nil {
		return ""
	}
	result, _ := manifest.New(content)
	return result.JSON()
}

func FuzzSubstitutionEqualsFluxs(f *testing.F) {
	for _, text := range []string{
		"${V}", "a ${V} b", "$V $(V)", "$${V}", "pa$$word", "${U}", "${U:=d}", "${U:-${V}}", "${V:-${U}}", "${V^^}", "${#V}", "${V:1:2}", "${V:2:-5}", "${V/a/b}", "${V-d}", "${a.b}", "${",
		"line\n${V}\n", "'${V}'", " ${V}", "${V}: x", "#${V}", "no variable: yes", strings.Repeat("a long line ", 8) + "${U:=with some spaces in the default}",
	} {
		for _, value := range []string{"plain", "3", "1.0", "0755", "no", "", "[a, b]", "a: b", "'q'", "two\nlines", "2024-01-02", "*x", "é"} {
			f.Add(text, value)
		}
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		if !utf8.ValidString(text+value) || strings.ContainsFunc(text, func(r rune) bool { return r > '~' && r <= 0x9f || r >= 0xfffe && r <= 0xffff }) {
			return // no file that kustomize reads yields these
		}
		o := manifesttest.Sketch(manifest.ConfigMap.Named("default", "c"), "data", map[string]any{"text": text, "list": []any{text, int64(1)}})
		for _, strict := range []bool{false, true} {
			v := &variables{values: map[string]Variable{}, used: map[string]Variable{}, strict: strict}
			v.add(manifest.Kustomization.Named("default", "k"), map[string]string{"V": value}, map[string]string{"V": value})
			got := ""
			if s := v.substitute(o); len(s.failures) == 0 {
				if result, err := manifest.New(s.content); err == nil {
					got = result.JSON()
				}
			}
			if diff := cmp.Diff(slowSubstitute(t, o, value, strict), got); diff != "" {
				t.Errorf("%q with V=%q, strict %v (-Flux +flate):\n%s", text, value, strict, diff)
			}
		}
	})
}
