package helm_test

import (
	"fmt"
	"strings"
	"testing"

	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/render/helm/chart"
	"flate/internal/render/helm/reads"
)

func unread(t *testing.T, files chart.Files, inline string) string {
	t.Helper()
	var names []string
	for _, u := range new(helm.Renderer).Unread(t.Context(), files.Artifact("chart", "1"), newRelease(inline)) {
		names = append(names, strings.TrimSuffix(reads.Name(u.Path)+">"+reads.Name(u.Meant), ">"))
	}
	return strings.Join(names, " ")
}

func TestUnreadValues(t *testing.T) {
	const given = `{a: {b: 1, c: 2}, list: [{b: 1, c: 2}], z: 3}`
	const helpers = `{{ define "b" }}{{ .b }}{{ end }}{{ define "yaml" }}{{ toYaml . }}{{ end }}{{ define "key" }}a{{ end }}
{{ define "deep" }}{{ range . }}{{ include "deep" . }}{{ end }}{{ end }}{{ define "name" }}{{ printf "%s" . }}{{ end }}`
	// Each template reads z and the list, unless its own text says how.
	for text, want := range map[string]string{
		`{{ .Values.a.b }}`: "a.c",
		`{{ if false }}{{ .Values.a.b }}{{ else }}x{{ end }}`:                                         "a.c",
		`{{ with .Values.a }}{{ .b }}{{ $.Values.a.c }}{{ end }}`:                                     "",
		`{{ if .Values.a }}x{{ end }}`:                                                                "",
		`{{ toYaml .Values.a }}{{ .Values.a.b }}`:                                                     "",
		`{{ quote .Values.a }}{{ .Values.a.b }}`:                                                      "a.c",
		`{{ range $k, $v := .Values.a }}{{ $k }}{{ end }}`:                                            "",
		`{{ range .Values.list }}{{ .b }}{{ end }}`:                                                   "a list[0].c",
		`{{ (first .Values.list).b }}`:                                                                "a list[0].c",
		`{{ index .Values "a" "b" }}`:                                                                 "a.c",
		`{{ dig "a" "b" 0 .Values.AsMap }}`:                                                           "a.c",
		`{{ hasKey .Values.a "c" }}`:                                                                  "a.b",
		`{{ get .Values.a .Release.Name }}`:                                                           "",
		`{{ include "b" .Values.a }}`:                                                                 "a.c",
		`{{ template "b" (default dict .Values.a) }}`:                                                 "a.c",
		`{{ include (printf "%s" "b") .Values.a }}`:                                                   "a.c",
		`{{ include .Release.Name .Values.a }}`:                                                       "",
		`{{ (include "yaml" .Values.a | fromYaml).b }}`:                                               "a.c",
		`{{ include "yaml" .Values.a }}{{ .Values.a.b }}`:                                             "",
		`{{ (index .Values (include "name" "a")).b }}`:                                                "a.c",
		`{{ (index .Values (include "key" .)).b }}`:                                                   "a.c",
		`{{ include "deep" .Values.a }}{{ .Values.a.b }}`:                                             "",
		`{{ (merge (dict) .Values.a).b }}`:                                                            "a.c",
		`{{ toYaml (pick .Values.a "b") }}`:                                                           "a.c",
		`{{ toYaml (omit .Values.a "b") }}`:                                                           "",
		`{{ (index (list . .Values.a) 1).b }}`:                                                        "a.c",
		`{{ toJson .Values | sha256sum }}`:                                                            "a",
		`{{ .Values.YAML }}`:                                                                          "",
		`{{ tpl "{{ .Values.a.b }}" . }}`:                                                             "", // with the file
		`{{ tpl (.Files.Get "conf") . }}`:                                                             "a.b",
		`{{ $_ := merge .Values.x .Values.a }}{{ .Values.x.b }}`:                                      "a.c",
		`{{ $_ := set .Values "x" .Values.a }}{{ .Values.x.b }}`:                                      "a.c",
		`{{ $_ := set .Values.x "y" .Values.a }}{{ .Values.a.b }}{{ toYaml .Values.x }}`:              "",
		`{{ $d := dict }}{{ $_ := set $d "k" .Values.a }}{{ $d.k.b }}`:                                "a.c",
		`{{ $v := dict }}{{ if .Values.z }}{{ $v = .Values.a }}{{ end }}{{ $v.b }}`:                   "a.c",
		`{{ $v := .Values }}{{ range splitList "." "a.b" }}{{ $v = index $v . }}{{ end }}`:            "a.c",
		`{{ $v := .Values }}{{ range .Release.Keys }}{{ $v = index $v . }}{{ end }}{{ .Values.a.b }}`: "",
		`{{ $c := deepCopy . }}{{ $_ := set $c "Values" .Values.a }}{{ $c.Values.b }}`:                "a.c",
		`{{ if }}`: "",
	} {
		all := text + `{{ .Values.z }}{{ if .Values.list }}{{ end }}`
		files := chartOf("templates/_helpers.tpl", helpers, "templates/t.yaml", all, "conf", "{{ .Values.a.c }}")
		got := strings.Fields(unread(t, files, given))
		for i := range got {
			got[i], _, _ = strings.Cut(got[i], ">")
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s leaves %q unread, want %q", text, got, want)
		}
	}
}

func TestWhatIsNoMistakeAmongUnreadValues(t *testing.T) {
	files := chartOf(
		"Chart.yaml", `{apiVersion: v2, name: app, version: 1.0.0, dependencies: [
  {name: db, version: 1.0.0, alias: store, condition: use.store}, {name: extra, version: 1.0.0, tags: [more]}]}`,
		"values.yaml", "dead: 1\ntags: {more: false}\nuse: {store: true}\n",
		"templates/NOTES.txt", "{{ .Values.server.timeout }} {{ if .Values.backup.enabled }}{{ tpl .Values.text . }}{{ end }}",
		"charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/db/templates/t.yaml", "# {{ .Values.size }} {{ .Values.global.region }}",
		"charts/extra/Chart.yaml", "{apiVersion: v2, name: extra, version: 1.0.0}",
		"charts/extra/templates/t.yaml", "# {{ .Values.global.zone }}",
	)
	for inline, want := range map[string]string{
		`{server: {timeuot: 1}}`:                               "server.timeuot>server.timeout",
		`{timeout: 1}`:                                         "timeout>server.timeout",
		`{db: {size: 1}, store: {size: 1, sise: 2}}`:           "db>store store.sise>store.size",
		`{global: {region: a, zone: b, moon: c}}`:              "global.moon",
		`{use: {store: false}, store: {anything: 1}}`:          "",
		`{tags: {more: true}, extra: {anything: 1}}`:           "extra.anything",
		`{dead: 1, none: null, empty: {list: []}}`:             "",
		`{sevrer: {timeout: []}}`:                              "sevrer>server",
		`{dead: 2}`:                                            "dead",
		`{backup: {enabled: false, old: 1}}`:                   "",
		`{backup: {enabled: true, old: 1}}`:                    "backup.old",
		`{text: "{{ .Values.mine.a }}", mine: {a: 1, bee: 2}}`: "mine.bee",
	} {
		if got := unread(t, files, inline); got != want {
			t.Errorf("%s: got %q, want %q", inline, got, want)
		}
	}
}

func TestAChartThatCopiesItsValuesWithoutEndIsGivenUp(t *testing.T) {
	text := `{{ $v := .Values }}` + strings.Repeat(`{{ range $k, $x := $v }}{{ $_ := set $x $k (dict "a" $v "b" $) }}{{ $v = $x }}{{ end }}`, 200)
	if got := unread(t, chartOf("templates/t.yaml", text), `{a: {b: {c: 1}}}`); got != "" {
		t.Errorf("got %q", got)
	}
}

// Each default of a real chart is changed in turn. If it is then called unread, the render must be the same.
func TestUnreadValuesOfRealChartsChangeNothing(t *testing.T) {
	for dir, files := range corpusCharts(t) {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			renderer, a := new(helm.Renderer), files.Artifact("chart", "1")
			release := newRelease(valuesFor(dir))
			release.SkipSchema, release.SkipCRDs = true, true
			leaves, err := renderer.Values(a, release)
			if err != nil {
				t.Fatal(err)
			}
			changed, own := map[string]any{}, map[string]any{}
			for _, leaf := range leaves {
				switch value := leaf.Value.(type) {
				case map[string]any: // any key makes an empty map true
				case bool:
					setAt(changed, leaf.Path, !value)
				default:
					setAt(changed, leaf.Path, "changed")
				}
				if leaf.Field != "" {
					setAt(own, leaf.Path, leaf.Value)
				}
			}
			probe := release
			probe.Values.Inline = manifest.ScalarText(changed)
			for _, u := range renderer.Unread(t.Context(), a, probe) {
				setAt(own, u.Path, manifest.Field[any](changed, u.Path...))
			}
			probe.Values.Inline = manifest.ScalarText(own)
			show := func(r helm.Release) (text string) {
				result := renderer.Render(t.Context(), a, r, &cluster{})
				for _, o := range sent(result) {
					if !strings.Contains(o.JSON(), "values-hash") { // a checksum of all values
						text += o.JSON()
					}
				}
				return fmt.Sprint(text, result.Failure)
			}
			if show(release) != show(probe) {
				t.Errorf("one of these has an effect: %.2000s", probe.Values.Inline)
			}
		})
	}
}

func setAt(values map[string]any, path []string, value any) {
	for _, key := range path[:len(path)-1] {
		inner, isMap := values[key].(map[string]any)
		if !isMap {
			inner = map[string]any{}
			values[key] = inner
		}
		values = inner
	}
	values[path[len(path)-1]] = value
}
