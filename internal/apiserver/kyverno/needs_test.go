package kyverno

import (
	"testing"

	"sigs.k8s.io/yaml"
)

func TestWhatARuleNeeds(t *testing.T) {
	for text, want := range map[string]string{
		`{validate: {pattern: {spec: {volumes: [{configMap: {name: "?*"}}]}}}}`:    "",
		`{context: [{name: a, variable: {value: 1}}]}`:                             "",
		`{validate: {pattern: {subjects: [{kind: Group}]}}}`:                       "",
		`{expression: "object.spec.rules.all(r, r.http.paths[0] != 'http://a')"}`:  "",
		`{context: [{name: a, apiCall: {urlPath: /api}}]}`:                         needsCluster,
		`{Context: [{name: a, APICALL: {urlPath: /api}}]}`:                         needsCluster,
		`{validate: {foreach: [{foreach: [{context: [{globalReference: {}}]}]}]}}`: needsCluster,
		`{validate: {foreach: [{foreach: "{{ element }}"}]}}`:                      needsCluster,
		`{variables: [{expression: "[1].map(x, .http.Get(object.spec.url))"}]}`:    needsCluster,
		`{messageExpression: "resource.Get('v1', 'configmaps', 'a', 'b').data.c"}`: needsCluster,
		`{context: [{name: a, imageRegistry: {reference: a}}]}`:                    needsRegistry,
		`{expression: "image.GetMetadata('a').config.User != ''"}`:                 needsRegistry,
		`{validate: {manifests: {}}}`:                                              needsRegistry,
		`{exclude: {any: [{clusterRoles: [cluster-admin]}]}}`:                      needsRequester,
		`{preconditions: {all: [{key: "{{ request.userInfo.username }}"}]}}`:       needsRequester,
	} {
		var rule any
		if err := yaml.Unmarshal([]byte(text), &rule); err != nil {
			t.Fatal(err)
		}
		if got := needs(rule); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAnOverrideChoosesTheActionByNamespace(t *testing.T) {
	var overrides []any
	const text = `[{action: Audit, namespaces: ["dev-*"]}, {action: Enforce, namespaceSelector: {matchLabels: {a: b}}}]`
	if err := yaml.Unmarshal([]byte(text), &overrides); err != nil {
		t.Fatal(err)
	}
	labelled := map[string]string{"a": "b"}
	for want, in := range map[string]namespace{"Audit": {"dev-1", labelled}, "Enforce": {"live", labelled}, "": {"live", nil}} {
		if got := in.override(overrides); got != want {
			t.Errorf("%v: got %q, want %q", in, got, want)
		}
	}
}
