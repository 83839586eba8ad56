package simulate_test

import (
	"strings"
	"testing"

	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/simulate/simtest"
	"flate/internal/store"
)

// withUnknowns runs a fleet all of whose variables are unknown, but for BROKEN.
func withUnknowns(t *testing.T, archive string) *simulate.Cluster {
	t.Helper()
	files := fleet(archive)
	files["clusters/prod/apps.yaml"] = strings.Replace(files["clusters/prod/apps.yaml"], "postBuild: {", `postBuild: {substitute: {BROKEN: "a: b: c"}, `, 1)
	return simtest.Cluster(t, files, simulate.Settings{Admit: true, Assume: []manifest.GroupKind{manifest.Secret}}, nil)
}

func TestOnlyWhatAnUnknownCanHaveCausedIsInDoubt(t *testing.T) {
	const (
		release = "-- apps/a.yaml --\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n" +
			"metadata: {name: a}\nspec: {CHART, values: {host: '${HOST}', port: '${PORT}'}}\n" +
			"-- chart/templates/_helpers.tpl --\n" +
			`{{ define "check" }}{{ if ne (len .) 32 }}wrong{{ end }}{{ end }}` + "\n" +
			"-- chart/templates/a.yaml --\n"
		configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  host: {{ .Values.host | upper }}\n"
		service   = "apiVersion: v1\nkind: Service\nmetadata: {name: a, annotations: {a: '{{ .Values.host }}'}}\nspec:\n  ports:\n"
		plain     = "-- apps/a.yaml --\n"
		replicas  = plain + "apiVersion: v1\nkind: ReplicationController\nmetadata: {name: a}\nspec:\n  replicas: ${N}\n" +
			"  template:\n    metadata: {labels: {a: b}}\n    spec:\n      containers:\n      - image: a\n"
		set = plain + "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {name: a}\nspec:\n" +
			"  inputs: [{host: '${HOST}'}]\n  resourcesTemplate: |\n    {apiVersion: v1, kind: Namespace, metadata: {name: a}}\n    "
	)
	for archive, want := range map[string]store.State{
		release + configMap + `{{ required "a tag" .Values.tag }}`:                                                   store.Degraded,
		release + configMap + `{{ if .Values.host }}{{ end }}{{ fail (print "no tag for " .Values.host) }}`:          store.Degraded,
		release + configMap + `{{ $v := deepCopy .Values }}{{ if not $v.tag }}{{ fail "a tag" }}{{ end }}`:           store.Degraded,
		release + configMap + `{{ if not (contains "." .Values.host) }}{{ fail "a dot" }}{{ end }}{{ .Values.a.b }}`: store.Degraded,
		release + configMap + `  a: b: c`: store.Degraded,
		release + configMap + `{{ if not (regexMatch "^[A-Z]{3}-7$" .Values.host) }}{{ fail "a code" }}{{ end }}`: store.Unknown,
		release + configMap + `{{ $n := len .Values.host }}{{ if ne $n 32 }}{{ fail "32" }}{{ end }}`:             store.Unknown,
		release + configMap + `{{ with include "check" .Values.host }}{{ fail . }}{{ end }}`:                      store.Unknown,
		release + configMap + `{{ $ok := 0 }}{{ if eq .Values.host "a" }}{{ $ok = 1 }}{{ end }}{{ div 1 $ok }}`:   store.Unknown,
		release + configMap + `{{ if eq .Values.host "a" }}{{ else }}{{ required "a tag" .Values.tag }}{{ end }}`: store.Unknown,
		release + configMap + `{{ $c := fromJson .Values.host }}{{ required "a key" $c.key }}`:                    store.Unknown,
		release + configMap + `{{ semverCompare ">1" .Values.host }}`:                                             store.Unknown,
		release + configMap + `  {{ .Values.port }}`:                                                              store.Unknown,
		release + service + `  - port: {{ int .Values.port }}`:                                                    store.Unknown,
		release + service + `  - port: 99999`:                                                                     store.Degraded,
		plain + "{apiVersion: v1, kind: Service, metadata: {name: 'a-${X}'}, spec: {ports: [{port: 99999}]}}":     store.Degraded,
		plain + "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: ${BROKEN}\n  b: ${HOST}":       store.Degraded,
		replicas + "        name: a":             store.Ready,
		replicas + "        name: A_b":           store.Degraded,
		set + "# << inputs.absent >>":            store.Degraded,
		set + "# << div 1 (atoi inputs.host) >>": store.Unknown,
	} {
		got, message := store.Ready, ""
		for _, u := range withUnknowns(t, archive).Causes() {
			got, message = u.Status.State, u.Status.Message
		}
		if got != want {
			t.Errorf("%s\nis %s, want %s: %s", archive[strings.LastIndex(archive, "\n")+1:], got, want, message)
		}
	}
}

func TestAValueThatIsUnknownAsAWholeIsNotJudged(t *testing.T) {
	c := withUnknowns(t, `-- apps/a.yaml --
apiVersion: v1
kind: Secret
metadata: {name: pull}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: "${LOGIN}"}
`)
	u := c.Unit(manifest.Kustomization.Named("flux-system", "apps"))
	if u.Status.State != store.Ready || len(u.Warnings) > 0 {
		t.Errorf("it is %s, with %+v", u.Status.State, u.Warnings)
	}
}
