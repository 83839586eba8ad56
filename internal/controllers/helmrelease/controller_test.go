package helmrelease_test

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"flate/internal/hosttest"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/simulate/install"
	"flate/internal/simulate/simtest"
)

// A scenario is the HelmRelease flux-system/app of a chart in the checkout.
type scenario struct {
	// spec is added to the release's, beside holds more objects, and value is a template for the data of its ConfigMap.
	spec, beside, value string
	chart               hosttest.Files
	flux, flag          string
	strict              bool
	// want matches the release's state and reason, its warnings, what it applied, and its message.
	want string
}

const ownChart = "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}"

func release(name, spec string) string {
	if !strings.Contains(spec, "chart") {
		spec = ownChart + ", " + spec
	}
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "spec: {interval: 1h, "+spec+"}")
}

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {namespace: flux-system, name: %s}\n%s\n", apiVersion, kind, metadata, rest)
}

func definition(kind string) string {
	return fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.example.com}, spec: {group: example.com, scope: Namespaced,
  names: {kind: %[2]s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
`, strings.ToLower(kind), kind)
}

func (s scenario) outcome(t *testing.T) string {
	chart := hosttest.Files{
		"Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0}",
		"templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: out}\ndata:\n  value: '" + s.value + "'\n",
	}
	maps.Copy(chart, s.chart)
	files := chart.Below("chart")
	files["clusters/prod/all.yaml"] = release("app", s.spec) + s.beside
	settings := simulate.Settings{Admit: true, Strict: s.strict, Overrides: install.Overrides{FluxVersion: s.flux, Args: strings.Fields(s.flag)}}
	u := simtest.Cluster(t, files, settings, nil).Unit(manifest.HelmRelease.Named("flux-system", "app"))
	words := []string{string(u.Status.State), u.Status.Reason}
	for _, w := range u.Warnings {
		words = append(words, "!"+w.Code)
	}
	for _, o := range u.Children {
		if word := o.ID.Name; o.Role.Printed() {
			if value := o.Data()["value"]; value != "" {
				word += "=" + value
			}
			words = append(words, word)
		}
	}
	return strings.Join(words, " ") + " | " + u.Status.Message
}

func run(t *testing.T, scenarios map[string]scenario) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := s.outcome(t); !regexp.MustCompile("^" + s.want).MatchString(got) {
				t.Errorf("\n got %s\nwant %s", got, s.want)
			}
		})
	}
}

func TestStepsComeInFluxsOrder(t *testing.T) {
	const elsewhere = "chartRef: {kind: OCIRepository, name: app, namespace: other}"
	run(t, map[string]scenario{
		"an install":                  {value: "{{ .Release.Name }}", want: `ready InstallSucceeded out=app \| .* flux-system/app.v1 with chart app@1.0.0`},
		"suspended":                   {spec: "suspend: true, dependsOn: [{name: absent}]", want: `suspended  \|`},
		"expressions before waiting":  {spec: "dependsOn: [{name: absent}], healthCheckExprs: [{apiVersion: a/v1, kind: A, current: '('}]", want: "degraded InvalidCELExpression"},
		"dependencies before values":  {spec: "dependsOn: [{name: absent}], valuesFrom: [{kind: ConfigMap, name: absent}]", want: "pending DependencyNotReady"},
		"dependencies before access":  {spec: "dependsOn: [{name: absent}], " + elsewhere, flag: "no-cross-namespace-refs=true", want: "pending DependencyNotReady"},
		"access before the source":    {spec: elsewhere, flag: "no-cross-namespace-refs=true", want: "degraded AccessDenied"},
		"an absent source":            {spec: elsewhere, want: "pending ArtifactFailed"},
		"a chart that does not build": {spec: strings.Replace(ownChart, "./chart", "./absent", 1), want: "pending SourceNotReady"},
		"absent values":               {spec: "valuesFrom: [{kind: ConfigMap, name: absent}]", want: "pending ValuesError"},
		"an absent key": {
			spec: "valuesFrom: [{kind: ConfigMap, name: v}]", beside: object("v1", "ConfigMap", "v", "binaryData: {values.yaml: e30=}"), want: "degraded ValuesError .*key not found",
		},
		"a kubeconfig in a closed world": {spec: "kubeConfig: {secretRef: {name: spoke}}", strict: true, want: "pending RESTClientError"},
		"a long name": {
			spec: "targetNamespace: " + strings.Repeat("n", 60) + ", install: {createNamespace: true}", value: "{{ .Release.Name }}",
			want: `ready InstallSucceeded n{60} out=n{40}-[0-9a-f]{12} `,
		},
	})
}

func TestWhatAnInstallApplies(t *testing.T) {
	hook := func(name, events string) string {
		return object("v1", "ConfigMap", name+", annotations: {helm.sh/hook: '"+events+"'}", "")
	}
	hooks := hosttest.Files{"templates/hooks.yaml": hook("after", "post-install") + hook("before", "pre-install") + hook("later", "pre-upgrade") + hook("t1", "test") + hook("t2", "test")}
	crds := hosttest.Files{"crds/a.yaml": definition("Thing") + object("v1", "ConfigMap", "stray", "")}
	thing := object("example.com/v1", "Thing", "thing", "")
	run(t, map[string]scenario{
		"install hooks":               {chart: hooks, want: `ready InstallSucceeded before out after \|`},
		"no hooks":                    {chart: hooks, spec: "install: {disableHooks: true}", want: `ready InstallSucceeded out \|`},
		"filtered tests":              {chart: hooks, spec: "test: {enable: true, filters: [{name: t1, exclude: true}]}", want: `ready TestSucceeded before out after t2 \|`},
		"CRDs outlast a failure":      {chart: crds, value: `{{ fail "no" }}`, want: `degraded InstallFailed things.example.com \|`},
		"CRDs are skipped":            {chart: crds, spec: "install: {crds: Skip}", want: `ready InstallSucceeded out \|`},
		"own CRDs are served":         {chart: crds, value: `{{ .Capabilities.APIVersions.Has "example.com/v1/Thing" }}`, want: `ready InstallSucceeded things.example.com out=true`},
		"strays in crds/ before 2.9":  {chart: crds, flux: "2.7", want: `ready InstallSucceeded things.example.com stray out \|`},
		"a CRD among the templates":   {chart: hosttest.Files{"templates/b.yaml": definition("Thing") + thing}, strict: true, want: `degraded InstallFailed \|`},
		"one refusal of two":          {chart: hosttest.Files{"templates/b.yaml": object("v1", "Secret", "Bad_Name", "")}, want: `degraded InstallFailed out \|`},
		"an absent storage namespace": {spec: "storageNamespace: absent", strict: true, want: `degraded InstallFailed \| .*cannot store the release`},
		"no adoption": {
			spec: "install: {disableTakeOwnership: true}", beside: object("v1", "ConfigMap", "out", ""), want: `degraded InstallFailed \| .*invalid ownership metadata`,
		},
	})
}

func TestLookup(t *testing.T) {
	run(t, map[string]scenario{
		"a Secret": {
			beside: object("v1", "Secret", "s", "stringData: {a: b}"), value: `{{ (lookup "v1" "Secret" "flux-system" "s").data.a }}`, want: "ready InstallSucceeded out=Yg==",
		},
		"what the server adds": {
			value: `{{ with (lookup "v1" "Namespace" "" "kube-system").metadata }}{{ len .uid }}{{ .labels }}{{ end }}`,
			want:  `ready InstallSucceeded out=36map\[kubernetes.io/metadata.name:kube-system\]`,
		},
		"never its own output":       {value: `{{ len (lookup "v1" "ConfigMap" "flux-system" "out") }}`, want: "ready InstallSucceeded out=0"},
		"an API in a closed world":   {value: `{{ lookup "example.com/v1" "Thing" "" "" }}`, strict: true, want: "degraded InstallFailed"},
		"an API in an open world":    {value: `{{ lookup "example.com/v1" "Thing" "" "" }}`, want: `ready InstallSucceeded !assumed-api out=map\[\]`},
		"an object from outside Git": {value: `{{ required "no" (lookup "v1" "Secret" "a" "b").data }}`, want: "unknown InstallFailed"},
		"an API that is demanded": {
			value: `{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}{{ fail "no" }}{{ end }}`, want: "ready InstallSucceeded !assumed-api out",
		},
	})
}

func TestVersionsOfFlux(t *testing.T) {
	const probe = `{{ .Capabilities.HelmVersion.Version }},{{ hasKey .Values "none" }}`
	nulls := hosttest.Files{"values.yaml": "none: null"}
	run(t, map[string]scenario{
		"2.6":                 {flux: "2.6", chart: nulls, value: probe, want: "ready InstallSucceeded out=v3.17,true"},
		"2.7":                 {flux: "2.7", chart: nulls, value: probe, want: "ready InstallSucceeded out=v3.19,true"},
		"2.8.0":               {flux: "2.8.0", chart: nulls, value: probe, want: "ready InstallSucceeded out=v4.1,true"},
		"2.9":                 {flux: "2.9", chart: nulls, value: probe, want: "ready InstallSucceeded out=v4.2,false"},
		"no mustToYaml in 3":  {flux: "2.7", value: "{{ mustToYaml 1 }}", want: `degraded InstallFailed .*"mustToYaml" not defined`},
		"a struct .Chart":     {flux: "2.7", value: "{{ .Chart.Nope }}", want: "degraded InstallFailed"},
		"names are not asked": {value: `{{ getHostByName "localhost" }}`, want: `ready InstallSucceeded out \|`},
		"AllowDNSLookups":     {flag: "feature-gates=AllowDNSLookups=true", value: `{{ getHostByName "localhost" }}`, want: "ready InstallSucceeded out=flate-unknown-"},
	})
}

func TestUnknownAndSeededValues(t *testing.T) {
	promised := object("external-secrets.io/v1", "ExternalSecret", "v", "spec: {dataFrom: [{extract: {key: a}}]}")
	run(t, map[string]scenario{
		"a file is left out":      {spec: "valuesFrom: [{kind: Secret, name: v}], values: {a: b}", beside: promised, value: "{{ .Values.a }}", want: "ready InstallSucceeded !unknown-values out=b"},
		"a failure is then moot":  {spec: "valuesFrom: [{kind: Secret, name: v}]", beside: promised, value: `{{ required "no" .Values.a }}`, want: "unknown InstallFailed"},
		"random values are named": {value: "{{ randAlpha 4 }}", want: `ready InstallSucceeded !seeded-values out=\w{4} `},
	})
}
