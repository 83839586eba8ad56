package helm_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/render/helm"
	"flate/internal/render/helm/chart"
	"flate/internal/render/helm/values"
)

// traced renders a release that takes secret from a Secret, as the controller does.
func traced(t *testing.T, renderer *helm.Renderer, files chart.Files, inline string, secret map[string]any) helm.Result {
	t.Helper()
	release := newRelease(inline)
	release.SkipSchema = true
	release.Values.From = []values.Reference{
		{ValuesReference: meta.ValuesReference{Kind: "Secret", Name: "s"}, Text: manifest.ScalarText(secret)},
	}
	a := files.Artifact("chart", "1")
	result := renderer.Render(t.Context(), a, release, &cluster{})
	quotes, _ := release.Values.Secrets()
	renderer.Trace(t.Context(), a, &result, quotes, func(decoys redact.Decoys) (helm.Release, helm.Cluster) {
		twin := release
		twin.Values = release.Values.Twin(decoys)
		return twin, &cluster{}
	})
	return result
}

func printed(result helm.Result, show func(*manifest.Object) *manifest.Object) string {
	var text []byte
	for _, o := range sent(result) {
		text = manifest.AppendYAML(text, show(o))
	}
	return string(text)
}

func asItIs(o *manifest.Object) *manifest.Object { return o }

// randomSecret returns a word that must never be shown, and a value around it in one of the forms that secrets have.
func randomSecret(random *rand.Rand, forms ...string) (canary, value string) {
	canary = fmt.Sprintf("kq%dxj", 100_000+random.IntN(1_000_000_000))
	return canary, strings.ReplaceAll(forms[random.IntN(len(forms))], "@", canary)
}

func TestNoEncodingOfASecretIsShown(t *testing.T) {
	pipelines := []string{
		`.`, `toYaml .`, `dict "key" . | toYaml`, `dict "key" . | toJson`, `dict "key" . | toToml`, `nindent 4 .`,
		`urlquery .`, `printf "user:%s" . | b64enc`, `b32enc .`, `sha256sum .`, `upper .`, `printf "%x" .`,
		`replace "q" "-" .`, `htpasswd "user" .`, `printf "a=%s&b=%s" . (b64enc .)`, `tpl "{{ . }}" .`, `js .`,
	}
	template := configMap("plain", "{{ .Values.colour }}")
	for i, pipeline := range pipelines {
		template += fmt.Sprintf("  key%d: {{ with .Values.password }}{{ print \"<< \" (%s) \" >>\" | toJson }}{{ end }}\n", i, pipeline)
	}
	files, random := chartOf("templates/a.yaml", template), rand.New(rand.NewPCG(1, 2)) //nolint:gosec // it must repeat
	for range 20 {
		canary, password := randomSecret(random, "@", "@&=/ +", "first\n@\nlast\n", strings.Repeat("@ and ", 20), `"@'`, "é@")
		result := traced(t, new(helm.Renderer), files, `{colour: blue}`, map[string]any{"password": password})
		if result.Failure != nil {
			t.Fatal(result.Failure.Message)
		}
		data := redact.Object(result.Objects[0]).Data()
		if data["value"] != "blue" {
			t.Errorf("a value that is no secret reads %q", data["value"])
		}
		for i, pipeline := range pipelines {
			shown := data[fmt.Sprint("key", i)]
			rest := regexp.MustCompile(`\*\*REDACTED\*\*|key|user|2a.10|a=|b=|\W`).ReplaceAllString(shown, "")
			if rest != "" || !strings.HasPrefix(shown, "<< ") || !strings.Contains(shown, redact.Mask) {
				t.Errorf("%s of %q, which holds %s, reads %q", pipeline, password, canary, shown)
			}
		}
	}
}

// secretPaths returns where the defaults of a chart have a place for a password, a user or a host.
func secretPaths(defaults map[string]any, above []string) (paths [][]string) {
	place := regexp.MustCompile(`(?i)(password|token|apikey|secretkey|user|username|host|domain|email)$`)
	for _, key := range slices.Sorted(maps.Keys(defaults)) {
		path := slices.Concat(above, []string{key})
		_, isText := defaults[key].(string)
		if (isText || defaults[key] == nil) && place.MatchString(key) {
			paths = append(paths, path)
		}
		paths = append(paths, secretPaths(manifest.Field[map[string]any](defaults[key]), path)...)
	}
	return paths
}

func setPath(table map[string]any, path []string, value any) {
	for _, key := range path[:len(path)-1] {
		if table[key] == nil {
			table[key] = map[string]any{}
		}
		table = manifest.Field[map[string]any](table[key])
	}
	table[path[len(path)-1]] = value
}

func TestWhatRealChartsShowDoesNotDependOnASecret(t *testing.T) {
	charts, used := corpusCharts(t), 0
	for i, dir := range slices.Sorted(maps.Keys(charts)) {
		var defaults map[string]any
		if err := yaml.Unmarshal(charts[dir]["values.yaml"], &defaults); err != nil {
			t.Fatal(err)
		}
		paths := secretPaths(defaults, nil)
		if len(paths) == 0 {
			continue
		}
		renderer, random := new(helm.Renderer), rand.New(rand.NewPCG(1, uint64(i))) //nolint:gosec // it must repeat
		var real, shown [2]string
		for side := range 2 {
			secret, canaries := map[string]any{}, []string{}
			for _, path := range paths {
				canary, value := randomSecret(random, "@", "@.example", "a-@-@")
				setPath(secret, path, value)
				canaries = append(canaries, canary, base64.RawStdEncoding.EncodeToString([]byte(value))[:8])
			}
			result := traced(t, renderer, charts[dir], valuesFor(dir), secret)
			real[side], shown[side] = printed(result, asItIs), printed(result, redact.Object)
			if result.Failure != nil {
				shown[side] = result.Failure.Message
			}
			for _, canary := range canaries {
				if strings.Contains(shown[side], canary) {
					t.Errorf("%s shows %s", dir, canary)
				}
			}
		}
		if diff := cmp.Diff(shown[0], shown[1]); diff != "" {
			t.Errorf("what %s shows depends on its secrets:\n%.2000s", dir, diff)
		}
		if real[0] != real[1] {
			used++
		}
	}
	if used < 10 {
		t.Errorf("only %d charts used a secret", used)
	}
}

func TestASecretThatChoosesHidesOnlyItself(t *testing.T) {
	files := chartOf("templates/a.yaml", `{{ if not (has .Values.mode (list "plain" "fancy")) }}{{ fail "no such mode" }}{{ end }}`+
		"\n"+configMap("always", "{{ .Values.mode }}")+
		`{{ if eq .Values.mode "fancy" }}  extra: shown`+"\n"+configMap("fancy", "x-{{ .Values.password }}")+`{{ end }}`)
	result := traced(t, new(helm.Renderer), files, "", map[string]any{"mode": "fancy", "password": "hunter2"})
	var got []string
	for _, o := range result.Objects {
		got = append(got, fmt.Sprint(redact.ID(o).Name, " ", redact.Object(o).Data()))
	}
	want := []string{"always map[extra:shown value:**REDACTED**]", "fancy map[value:**REDACTED**]"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAFailureQuotesNoSecret(t *testing.T) {
	const password = "*hunter2"
	for template, want := range map[string]string{
		`{{ fail (print "refused " (b64enc .Values.password)) }}`:                                                  "refused **REDACTED**",
		`{{ if contains "*" .Values.password }}{{ fail (print "a star in " (b64enc .Values.password)) }}{{ end }}`: "a star in **REDACTED**",
		`{{ required "a tag is required" .Values.tag }}`:                                                           "a tag is required",
		`a: {{ .Values.password }}`:                                                                                "unknown anchor '**REDACTED**'",
		`{{ semver (upper .Values.password) }}{{ mustRegexMatch (upper .Values.password) "" }}`:                    "error calling semver",
		`{{ include (upper .Values.password) . }}`:                                                                 `no template "**REDACTED**"`,
	} {
		f := traced(t, new(helm.Renderer), chartOf("templates/a.yaml", template), "", map[string]any{"password": password}).Failure
		if f == nil || !strings.Contains(f.Message, want) || strings.Contains(strings.ToLower(f.Message), "hunter") {
			t.Errorf("%s: got %+v, want %q", template, f, want)
		}
	}
}
