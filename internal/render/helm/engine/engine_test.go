package engine_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	helmchart "helm.sh/helm/v4/pkg/chart"
	"helm.sh/helm/v4/pkg/chart/common"
	v4chart "helm.sh/helm/v4/pkg/chart/v2"
	helmengine "helm.sh/helm/v4/pkg/engine"

	"flate/internal/render/helm/engine"
	"flate/internal/render/templatelimit"
)

type cluster struct {
	apis   []string
	listed bool
}

func (c *cluster) Has(api string) bool { return slices.Contains(c.apis, api) }
func (c *cluster) APIVersions() []string {
	c.listed = true
	return c.apis
}
func (c *cluster) Lookup(_, _, _, _ string) (map[string]any, error) { return map[string]any{}, nil }

const helpers = `{{ define "greet" }}hello {{ .who }}{{ end }}
{{ define "down" }}{{ if gt . 0 }}{{ include "down" (sub . 1) }}{{ end }}.{{ end }}`

func sampleValues() common.Values {
	return common.Values{
		"n": 1e6, "s": "text", "none": nil, "list": []any{"b", "a", "b", 1.5}, "tpl": "{{ .Release.Name }}-{{ .Values.s }}",
		"map": map[string]any{"z": true, "a": map[string]any{"b": "yes", "empty": ""}},
	}
}

func sampleChart(text string) *v4chart.Chart {
	return &v4chart.Chart{
		Metadata:  &v4chart.Metadata{Name: "app", Version: "1.0.0"},
		Templates: []*common.File{{Name: "templates/_helpers.tpl", Data: []byte(helpers)}, {Name: "templates/t.yaml", Data: []byte(text)}},
		Files:     []*common.File{{Name: "conf/a.txt", Data: []byte("one\ntwo\n")}, {Name: "conf/b.ini", Data: []byte("x=1")}, {Name: "empty", Data: []byte{}}},
	}
}

func renderWith(ctx context.Context, text string, c *cluster, seed engine.Seed) (engine.Output, error) {
	sample := sampleChart(text)
	accessor, _ := helmchart.NewAccessor(sample)
	metadata := accessor.MetadataAsMap()
	metadata["IsRoot"] = true
	return engine.Render(ctx, &engine.Chart{Name: "app", Metadata: metadata, Templates: sample.Templates, Files: sample.Files}, engine.Input{
		Release: "rel", Namespace: "ns", Values: sampleValues(), KubeVersion: "v1.34.3", HelmVersion: "v4.3",
		Cluster: c, Seed: seed, Trees: new(engine.Trees),
	})
}

func render(text string) (string, error) {
	out, err := renderWith(context.Background(), text, &cluster{apis: []string{"apps/v1", "v1"}}, engine.Seed{})
	return out.Files["app/templates/t.yaml"], err
}

func renderByHelm(text string) (string, error) {
	files, err := helmengine.Render(sampleChart(text), common.Values{
		"Values":       sampleValues(),
		"Release":      map[string]any{"Name": "rel", "Namespace": "ns", "Service": "Helm", "IsInstall": true, "IsUpgrade": false, "Revision": 1},
		"Capabilities": &common.Capabilities{KubeVersion: common.KubeVersion{Version: "v1.34.3", Major: "1", Minor: "34"}, APIVersions: []string{"apps/v1", "v1"}},
	})
	return files["app/templates/t.yaml"], err
}

// A line that starts with ! must fail on both sides, and any other on neither.
func TestTemplatesMatchHelm(t *testing.T) {
	for text := range strings.Lines(`{{ .Values.n }} {{ .Values.none }} {{ .Values.absent }} {{ .Values.map }} {{ .Values.list }} {{ .Chart.Nope }} {{ 3 }}
! {{ .Values.absent.deeper }}
{{ toYaml .Values }} {{ toYaml .Chart }} {{ toYaml .Release }} {{ toYaml .Template }} {{ toYaml nil }} {{ toYaml "x" }} {{ mustToYaml (list) }}
{{ toYamlPretty .Values }} {{ toJson .Values }} {{ mustToJson "<" }} {{ toToml .Values.map }} {{ toToml 1 }} {{ fromToml "a = 1" }} {{ fromToml "=" }}
{{ fromYaml "" | toJson }} {{ fromYaml "a: [1, no]" }} {{ fromYaml "- a" }} {{ fromYaml "a: b: c" }} {{ fromYamlArray "- 1" }} {{ fromYamlArray "a: 1" }}
{{ set (fromYaml "") "a" 1 }}
{{ fromJson "{\"a\":1}" }} {{ fromJson "[" }} {{ fromJsonArray "[1]" }} {{ fromJsonArray "{" }}
{{ include "greet" (dict "who" "you") }} {{ template "greet" (dict) }} {{ include "greet" (dict) | len }} {{ include "down" 900 | len }}
! {{ include "down" 1100 }}
! {{ include "absent" . }}
{{ include (print .Template.BasePath "/_helpers.tpl") . }}
{{ tpl .Values.tpl . }} {{ tpl "plain <no value>" . }} {{ tpl "" . }} {{ tpl "{{/* nothing */}}" . }} {{ tpl "{{ tpl .Values.tpl . }}" . }} {{ tpl "{{ .Values.absent }}" . }}
{{ tpl "{{ define \"greet\" }}bye{{ end }}{{ include \"greet\" . }} {{ tpl \"{{ include \\\"greet\\\" . }}\" . }}" . }} {{ include "greet" (dict "who" 1) }}
{{ tpl "{{ define \"only\" }}x{{ end }}" . }}|{{ tpl "{{ tpl \"{{ define \\\"y\\\" }}{{ end }}\" . }}!" . }}
! {{ tpl "{{ define \"local\" }}x{{ end }}" . }}{{ include "local" . }}
! {{ tpl "{{ nope }}" . }}
! {{ tpl .Values.absent . }}
{{ required "no" .Values.s }} {{ required "no" false }} {{ required "no" 0 }}
! {{ required "needed" .Values.map.a.empty }}
! {{ fail "stop" }}
! {{ env "HOME" }}
! {{ expandenv "$HOME" }}
{{ getHostByName "localhost" }}|{{ lookup "v1" "Secret" "a" "b" }}
{{ .Files.Get "conf/a.txt" }} {{ .Files.Get "absent" }} {{ .Files.GetBytes "absent" }} {{ .Files.Lines "conf/a.txt" }} {{ .Files.Lines "absent" }}
{{ (.Files.Glob "conf/*").AsConfig }} {{ (.Files.Glob "**.ini").AsSecrets }} {{ (.Files.Glob "none").AsConfig }} {{ range $k, $v := .Files.Glob "[" }}{{ $k }}{{ end }}
{{ .Files.Lines "empty" }}
{{ .Capabilities.APIVersions.Has "v1" }} {{ .Capabilities.APIVersions.Has "v2" }} {{ .Capabilities.KubeVersion }} {{ .Capabilities.KubeVersion.GitVersion }} {{ .Capabilities.KubeVersion.Minor }}
{{ range .Capabilities.APIVersions }}{{ . }}{{ end }} {{ has "v1" .Capabilities.APIVersions }} {{ toYaml .Capabilities.APIVersions }}
{{ tpl "{{ len .Capabilities.APIVersions }}" . }}
{{ $c := deepCopy . }}{{ $_ := set $c.Values.map "z" 1 }}{{ .Values.map.z }} {{ $c.Capabilities.APIVersions.Has "v1" }} {{ $c.Files.Get "conf/b.ini" }} {{ $c.Values.AsMap | len }} {{ deepCopy (splitList "," "a,b") }}
! {{ deepCopy .Values.absent }}
{{ merge (dict "a" (dict "b" "" "c" 0)) .Values.map (dict "z" false "y" nil) }} {{ mergeOverwrite (deepCopy .Values.map) (dict "a" (dict "b" nil) "z" false) }} {{ mustMerge (dict) }} {{ merge (fromYaml "") (dict "a" 1) (dict "b" 2) }}
{{ $c := dict "n" 1 }}{{ $_ := set $c "self" $c }}{{ $c.self.self.n }} {{ include "greet" (merge (dict "who" 2) $c) }} {{ hasKey $c "n" }} {{ len (append (list) $c) }}
{{ keys .Values.map | sortAlpha }} {{ values (dict "a" 1) }} {{ uniq .Values.list }} {{ dict 1 2 "odd" }} {{ join "," .Values.list }} {{ join "," nil }} {{ join "," "x" }}
{{ "a\nb" | indent 2 }} {{ "" | nindent 0 }} {{ repeat 3 "ab" }} {{ replace "" "-" "abc" }} {{ wrapWith 3 "|" "aaa bbb" }} {{ until -2 }} {{ untilStep 0 9 4 }} {{ untilStep 9 0 1 }} {{ seq 5 -2 0 }} {{ split "," "a,b" }}
! {{ indent -1 "a" }}
! {{ indent 2 .Values.absent }}
{{ regexReplaceAll "a(.)" "abac" "${1}$1" }} {{ regexReplaceAllLiteral "a" "aba" "$1" }} {{ mustRegexReplaceAll "x" "y" "" }}
! {{ regexReplaceAll "(" "a" "b" }}
{{ printf "%5.1f %[1]v %s %d%%" 1.25 nil .Values.absent }} {{ print 1 2 "a" nil }} {{ println .Values.none }} {{ html "<" }} {{ js "'" }} {{ urlquery "a b" }} {{ quote nil .Values.n }} {{ slice .Values.list 1 2 }}
{{ eq .Values.s .Chart.Name }} {{ eq .Values.absent .Values.none }} {{ .Values.s | ne .Values.tpl }} {{ eq .Values.absent .Values.s }} {{ eq .Values.s "a" .Values.s }} {{ eq .Values.map .Values.none }}
! {{ eq .Values.map .Values.map }}
! {{ eq .Values.n .Values.s }}
{{ range $i := 3 }}{{ if eq $i 1 }}{{ continue }}{{ end }}{{ $i }}{{ else }}none{{ end }} {{ range list }}{{ else }}none{{ end }} {{ block "b" . }}in{{ end }}
{{ dateInZone "2006-01-02 15h" 86400 "UTC" }} {{ htmlDateInZone (toDate "2006Z07" "2020Z" | dateModify "24h") "UTC" }}
{{ htmlDateInZone (mustToDate "2006-01-02Z07" "2020-03-04Z") "UTC" }} {{ durationRound "49h" }} {{ encryptAES "key" "text" | decryptAES "key" }}
{{ genPrivateKey "other" }} {{ htpasswd "a:b" "c" }} {{ randAlpha 7 | len }} {{ uuidv4 | len }} {{ bcrypt "a" | len }} {{ randBytes 3 | len }} {{ randInt 4 5 }}
! {{ genSelfSignedCert "a" (list "no address") nil 1 }}
{{ durationSeconds "1m" }} {{ durationDays 86400 }} {{ durationWeeks " 1.5 " }} {{ durationHours nil }} {{ durationMinutes .Values.n }} {{ durationMilliseconds "x" }} {{ durationMicroseconds 1e30 }} {{ durationNanoseconds 9000000001 }}
{{ mustToDuration "90" }} {{ durationRoundTo "100s" "1m" }} {{ durationTruncateTo "100s" 60 }} {{ durationRoundTo "100s" "x" }} {{ durationRoundTo true 1 }}
! {{ mustToDuration "" }}
! {{ if }}`) {
		text, fails := strings.CutPrefix(text, "! ")
		got, err := render(text)
		want, helmErr := renderByHelm(text)
		if got != want || fails != (err != nil) || fails != (helmErr != nil) {
			t.Errorf("%s got %q, %v\nwant %q, %v", text, got, err, want, helmErr)
		}
	}
}

func TestErrorsNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"\n{{ fail \"stop: now\" }}":           "execution error at (app/templates/t.yaml:2): stop: now",
		"{{ .Values.a.b }}":                    "execution error at (app/templates/t.yaml:1): <.Values.a.b>: nil pointer evaluating interface {}.b",
		"\n\n{{ include \"greet\" 1 }}":        "execution error at (app/templates/_helpers.tpl:1, called from app/templates/t.yaml:3): <.who>: can't evaluate field who in type int",
		"\n{{ tpl \"{{ fail `inner` }}\" . }}": "execution error at (app/templates/t.yaml:2): inner",
		"\n{{ nope }}":                         `parse error at (app/templates/t.yaml:2): function "nope" not defined`,
	} {
		if _, err := render(text); err == nil || err.Error() != want {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestOnlyAChartThatListsAPIsDependsOnAll(t *testing.T) {
	for text, want := range map[string]bool{
		`{{ $.Capabilities.APIVersions.Has "v1" }}`:    false,
		`{{ $all := $.Capabilities.APIVersions }}`:     true,
		`{{ toJson .Capabilities | contains "v1" }}`:   true,
		`{{ toString .Capabilities | contains "v1" }}`: true,
	} {
		c := &cluster{}
		if _, err := renderWith(t.Context(), text, c, engine.Seed{}); err != nil || c.listed != want {
			t.Errorf("%s: listed = %v, %v; want %v", text, c.listed, err, want)
		}
	}
}

func TestSeededFunctions(t *testing.T) {
	for call := range strings.SplitSeq(`randAlphaNum 9;randAlpha 9;randNumeric 9;randAscii 9;randInt 0 1000000;randBytes 9;uuidv4;shuffle "abcdefghijk";bcrypt "a";`+
		`htpasswd "a" "b";encryptAES "a" "b";now;date "2006" "x";now | date "02";ago 0;genPrivateKey "rsa";genCA "a" 1;genSelfSignedCert "a" nil nil 1`, ";") {
		var outputs []engine.Output
		for _, seed := range []engine.Seed{{Identity: "a"}, {Identity: "a"}, {Identity: "a", Alternate: true}} {
			out, err := renderWith(t.Context(), "{{ "+call+" }}", &cluster{}, seed)
			if err != nil || !out.Seeded {
				t.Fatalf("%s: seeded = %v, %v", call, out.Seeded, err)
			}
			outputs = append(outputs, out)
		}
		if !cmp.Equal(outputs[0], outputs[1]) || cmp.Equal(outputs[0], outputs[2]) {
			t.Errorf("%s does not follow its seed: %v", call, outputs)
		}
	}
	if text, _ := render(`{{ eq (randAlpha 9) (randAlpha 9) }}`); text != "false" {
		t.Errorf("two calls gave one value: %s", text)
	}
}

func TestCertificatesVerify(t *testing.T) {
	text, err := render(`{{ $new := genCA "root" 10 }}{{ $ca := buildCustomCert (b64enc $new.Cert) (b64enc $new.Key) }}` +
		`{{ $c := genSignedCert "web" (list "10.0.0.1") (list "web.example") 5 $ca }}{{ $ca.Cert }}|{{ $c.Cert }}|{{ $c.Key }}`)
	if err != nil {
		t.Fatal(err)
	}
	parts := strings.Split(text, "|")
	pair, err := tls.X509KeyPair([]byte(parts[1]), []byte(parts[2]))
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(parts[0]))
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "web.example", CurrentTime: pair.Leaf.NotBefore}); err != nil {
		t.Error(err)
	}
}

func TestLimits(t *testing.T) {
	const cycle = `{{ $c := dict }}{{ $_ := set $c "c" $c }}`
	const shared = `{{ $c := list 1 }}{{ range 60 }}{{ $c = list $c $c }}{{ end }}`
	for text, want := range map[string]string{
		`{{ range 9000000000000 }}{{ end }}`:                                 "loop turns",
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`:      "calls nest",
		`{{ $_ := set . "t" "{{ tpl .t . }}" }}{{ tpl .t . }}`:               "calls nest",
		strings.Repeat("{{ if 1 }}", 300) + strings.Repeat("{{ end }}", 300): "blocks nest",
		`{{ $s := repeat 1000000 "x" }}{{ range 1000 }}{{ $s }}{{ end }}`:    "text is larger",
		`{{ $s := "x" }}{{ range 60 }}{{ $s = cat $s $s }}{{ end }}`:         "text is larger",
		`{{ $l := list 1 }}{{ range 60 }}{{ $l = concat $l $l }}{{ end }}`:   "list has more",
		`{{ repeat 9000000000 "x" }}`:                                        "text is larger",
		`{{ indent 9000000000 "x" }}`:                                        "text is larger",
		`{{ randAlpha 9000000000 }}`:                                         "text is larger",
		`{{ printf (repeat 999 "%999999[1]d") 1 }}`:                          "text is larger",
		`{{ $s := repeat 99999 "x" }}{{ replace "x" $s $s }}`:                "text is larger",
		`{{ $s := repeat 99999 "x" }}{{ regexReplaceAll "x" $s $s }}`:        "text is larger",
		`{{ until 9000000000 }}`:                                             "list has more",
		`{{ until -9000000000 }}`:                                            "list has more",
		`{{ seq 1 9000000000 }}`:                                             "list has more",
		`{{ splitn "" -1 (repeat 9999999 "x") }}`:                            "list has more",
		`{{ fromYaml (repeat 9999999 "a,") }}`:                               "text is larger",
		`{{ repeat 999999 "- a\n" }}`:                                        "the manifests have more",
		`{{ list ` + strings.Repeat("1 ", 2_500_000) + `"{{" }}`:             "MiB of actions",
		strings.Repeat("{{if 1}}", 99_999):                                   "50000 actions",
		shared + `{{ $_ := set .Values "c" $c }}{{ .Values.YAML }}`:          "text is larger",
		cycle + `{{ $c }}`:                                                   "holds itself",
		cycle + `{{ deepCopy $c }}`:                                          "holds itself",
		cycle + `{{ quote $c }}`:                                             "holds itself",
		cycle + `{{ int $c }}`:                                               "holds itself",
		cycle + `{{ eq $c $c }}`:                                             "holds itself",
		cycle + `{{ $c | ne $c }}`:                                           "holds itself",
		cycle + `{{ $_ := merge $c $c }}`:                                    "holds itself",
		shared + `{{ toJson $c }}`:                                           "text is larger",
		shared + `{{ toYaml $c }}`:                                           "text is larger",
	} {
		if _, err := render(text); !errors.Is(err, templatelimit.ErrLimit) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %.300v, want a limit with %q", text, err, want)
		}
	}
}

func TestCancelStopsALoop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := renderWith(ctx, `{{ range 1000 }}{{ end }}`, &cluster{}, engine.Seed{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
