package explain_test

import (
	"strings"
	"testing"

	"flate/internal/simulate"
	"flate/internal/simulate/simtest"
	"flate/internal/views/explain"
)

func ask(result *simulate.Result, object string, options explain.Options) string {
	var out strings.Builder
	query, err := explain.ParseQuery(object, "")
	if err != nil {
		return err.Error()
	}
	explanations, err := explain.Explain(result, query, options)
	if err == nil {
		err = explain.Formats.Write(&out, "text", explanations)
	}
	if err != nil {
		return err.Error()
	}
	return out.String()
}

func TestQueries(t *testing.T) {
	result := simtest.Shop(t, "-- platform/web.yaml --\n{apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {clusterIP: None}}\n")
	for object, want := range map[string]string{
		"deploy/web":                  "Deployment shop/web\n",
		"Deployments.apps/shop/web":   "Deployment shop/web\n",
		"gitrepositories/flux-system": "GitRepository flux-system/flux-system: ready: there before Flux starts\n",
		"svc/web":                     "name one of service/default/web, service/shop/web",
		"hr/cach":                     `did you mean "cache"?`,
		"ks/cache":                    "there is helmrelease/shop/cache",
		"cache":                       "write KIND/NAME",
	} {
		if got := ask(result, object, explain.Options{}); !strings.Contains(got, want) {
			t.Errorf("%s gives\n%s\nwant %s", object, got, want)
		}
	}
}

func TestSecretValuesAreShownOnlyWhenAskedFor(t *testing.T) {
	result := simtest.Shop(t, `
-- apps/base/cache.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cache}
spec:
  interval: 1h
  chart: {spec: {chart: ./charts/cache, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
  valuesFrom: [{kind: Secret, name: values}]
  values: {token: "x-${TOKEN}"}
---
apiVersion: v1
kind: Secret
metadata: {name: values}
stringData: {values.yaml: "pin: 9731"}
`)
	for _, c := range [][3]string{
		{"deploy/web", "", "open-sesame"},
		{"deploy/web", "spec.template.spec.containers[0].env[2]", "open-sesame"},
		{"secret/tokens", "data.TOKEN", "b3Blbi1zZXNhbWU="},
		{"hr/cache", "token", "open-sesame"},
		{"hr/cache", "spec.values", "9731"},
	} {
		if got := ask(result.Masked(), c[0], explain.Options{Field: c[1]}); strings.Contains(got, c[2]) {
			t.Errorf("%s %s shows a secret:\n%s", c[0], c[1], got)
		}
		if got := ask(result, c[0], explain.Options{Field: c[1]}); !strings.Contains(got, c[2]) {
			t.Errorf("%s %s lacks %s:\n%s", c[0], c[1], c[2], got)
		}
	}
}

func TestACycleIsFollowedOnce(t *testing.T) {
	result := simtest.Shop(t, "-- clusters/prod/platform.yaml+ --\n  dependsOn: [{name: apps}]\n")
	if got := ask(result, "ks/platform", explain.Options{}); !strings.Contains(got, "dependency cycle") {
		t.Errorf("the cycle is not named:\n%s", got)
	}
}
