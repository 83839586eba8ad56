package helm_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"

	"flate/internal/cache/memo"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/render/helm"
	"flate/internal/render/helm/chart"
	"flate/internal/render/helm/postrender"
	"flate/internal/render/helm/values"
)

const kubeVersion = "v1.34.3"

var builtInAPIs = []string{
	"apiextensions.k8s.io/v1", "apps/v1", "apps/v1/Deployment", "autoscaling/v2", "batch/v1", "networking.k8s.io/v1",
	"networking.k8s.io/v1/Ingress", "policy/v1", "policy/v1/PodDisruptionBudget", "rbac.authorization.k8s.io/v1", "v1",
}

// servedAPIs adds those of a chart's crds/, which Flux applies before Helm looks.
func servedAPIs(files chart.Files) []string {
	all := slices.Clone(builtInAPIs)
	for name, data := range files {
		if strings.HasPrefix(name, "crds/") || strings.Contains(name, "/crds/") && !strings.Contains(name, "templates/") {
			crds, _ := manifest.Parse(name, data) // a file that holds none adds none
			for _, o := range crds {
				for i := 0; o.Defines != nil && i < len(o.Defines.Versions); i++ {
					api := o.Defines.Group + "/" + o.Defines.Versions[i]
					all = append(all, api, api+"/"+o.Defines.Kind)
				}
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func clusterScoped(apiVersion, kind string) bool {
	return apiVersion == "v1" && kind == "Namespace" || apiVersion == "rbac.authorization.k8s.io/v1" && strings.HasPrefix(kind, "Cluster")
}

type cluster struct {
	extra  string
	secret string
}

func (c *cluster) Has(api string) bool   { return api == c.extra || slices.Contains(builtInAPIs, api) }
func (c *cluster) APIVersions() []string { return builtInAPIs }

func (c *cluster) Lookup(_, kind, _, _ string) helm.Found {
	if kind == "Secret" && c.secret != "" {
		return helm.Found{Content: map[string]any{"data": c.secret}, Secret: true}
	}
	return helm.Found{Content: map[string]any{}}
}

func newRelease(inline string, changes ...func(*helm.Release)) helm.Release {
	origin := map[string]string{"helm.toolkit.fluxcd.io/name": "rel"}
	release := helm.Release{
		Name: "rel", Namespace: "ns", Origin: origin, Values: values.Input{Inline: inline}, KubeVersion: kubeVersion, HelmVersion: "v4.2",
		PostRender: postrender.Options{Strategy: postrender.Combined, Labels: origin, ClusterScoped: clusterScoped},
	}
	for _, change := range changes {
		change(&release)
	}
	return release
}

// chartOf makes a chart of names, each followed by its content.
func chartOf(pairs ...string) chart.Files {
	files := chart.Files{chart.MetadataFile: []byte("apiVersion: v2\nname: app\nversion: 1.0.0\n")}
	for pair := range slices.Chunk(pairs, 2) {
		files[pair[0]] = []byte(pair[1])
	}
	return files
}

func configMap(name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata:\n  value: '%s'\n", name, value)
}

func render(t *testing.T, renderer *helm.Renderer, files chart.Files, release helm.Release, c *cluster) helm.Result {
	t.Helper()
	return renderer.Render(t.Context(), files.Artifact("app", "1"), release, c)
}

// disk is a memo's disk that lives in memory.
type disk map[memo.Key][]byte

func (d disk) Load(key memo.Key) ([]byte, bool) { return d[key], d[key] != nil }
func (d disk) Save(key memo.Key, data []byte)   { d[key] = data }

func TestARenderIsRememberedUntilAnAnswerChanges(t *testing.T) {
	files := chartOf("templates/a.yaml", configMap("a", `{{ .Capabilities.APIVersions.Has "asked/v1" }} {{ .Values.v }} {{ (lookup "v1" "Secret" "ns" "s").data }}`))
	saved := disk{}
	for i, step := range []struct {
		inline   string
		cluster  cluster
		rendered bool
		want     string
	}{
		{"v: 1", cluster{}, true, "false 1 "},
		{"v: 1", cluster{extra: "unasked/v1"}, false, "false 1 "},
		{"v: 1", cluster{extra: "asked/v1"}, true, "true 1 "},
		{"v: 2", cluster{}, true, "false 2 "},
		{"v: 1", cluster{}, false, "false 1 "},
		{"v: 1", cluster{secret: "hunter2"}, true, "false 1 hunter2"},
		{"v: 1", cluster{secret: "hunter2"}, true, "false 1 hunter2"}, // it never reached the disk
	} {
		result := render(t, &helm.Renderer{Memo: memo.New(saved, "test")}, files, newRelease(step.inline), &step.cluster)
		if got := result.Objects[0].Data()["value"]; got != step.want || result.Rendered != step.rendered {
			t.Errorf("step %d: got %q, rendered %v; want %q, %v", i, got, result.Rendered, step.want, step.rendered)
		}
	}
}

func TestOnlyObjectsThatHoldSeededValuesAreMarked(t *testing.T) {
	files := chartOf(
		"templates/a.yaml", configMap("random", "{{ randAlpha 8 }}")+configMap("plain", "x"),
		"templates/b.yaml", configMap("checksum", `{{ include (print .Template.BasePath "/a.yaml") . | sha256sum }}`),
		"templates/c.yaml", configMap("unused", `{{ $_ := now }}x`),
	)
	var seeded []string
	for _, o := range render(t, new(helm.Renderer), files, newRelease(""), &cluster{}).Objects {
		if o.Seeded {
			seeded = append(seeded, o.ID.Name)
		}
	}
	if diff := cmp.Diff([]string{"random", "checksum"}, seeded); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFailuresSayWhereAndWhy(t *testing.T) {
	const schema = `{"properties": {"a": {"properties": {"n": {"type": "integer"}}}}}`
	fromSecret := func(r *helm.Release) {
		r.Values.From = []values.Reference{{ValuesReference: meta.ValuesReference{Kind: "Secret", Name: "s"}, Text: "a: {'n': hunter2}"}}
	}
	for name, c := range map[string]struct {
		files   chart.Files
		release helm.Release
		want    helm.Failure
	}{
		"no metadata": {chart.Files{"a": nil}, newRelease(""), helm.Failure{Stage: helm.StageLoad, Diagnostic: diag.Diagnostic{Message: "Chart.yaml file is missing"}}},
		"another tag": {
			chartOf(), newRelease("", func(r *helm.Release) { r.Tag = "v2" }),
			helm.Failure{Stage: helm.StageVersion, Diagnostic: diag.Diagnostic{
				Field:   "spec.chartRef",
				Message: "v2 does not match chart version 1.0.0",
			}},
		},
		"templated crds": {
			chartOf("crds/a.yaml", "a: {{ x }}: y"), newRelease(""), helm.Failure{Stage: helm.StageCRDs, Diagnostic: diag.Diagnostic{File: "app/crds/a.yaml", Message: "yaml: "}},
		},
		"release name": {
			chartOf(), newRelease("", func(r *helm.Release) { r.Name = "A_b" }), helm.Failure{Stage: helm.StageCheck, Diagnostic: diag.Diagnostic{Field: "spec.releaseName", Message: `"A_b"`}},
		},
		"inline value": {
			chartOf("values.schema.json", schema), newRelease("a: {'n': x}"),
			helm.Failure{Stage: helm.StageSchema, Diagnostic: diag.Diagnostic{
				Field:   "spec.values.a.n",
				Message: "at '/a/n': got string, want integer",
			}},
		},
		"secret value": {
			chartOf("values.schema.json", schema), newRelease("", fromSecret),
			helm.Failure{Stage: helm.StageSchema, Diagnostic: diag.Diagnostic{
				Field:   "spec.valuesFrom[0]",
				Message: "the value from Secret s is not allowed",
			}},
		},
		"required": {
			chartOf("templates/a.yaml", "\n{{ required `set it` .Values.a }}"), newRelease(""),
			helm.Failure{Stage: helm.StageTemplates, Diagnostic: diag.Diagnostic{
				File:    "app/templates/a.yaml",
				Line:    2,
				Message: "set it",
			}},
		},
		"a panic in a function": {
			chartOf("templates/a.yaml", `{{ first "text" }}`), newRelease(""),
			helm.Failure{Stage: helm.StageTemplates, Diagnostic: diag.Diagnostic{
				File:    "app/templates/a.yaml",
				Line:    1,
				Message: "Cannot find first",
			}},
		},
		"a panic in a library": {
			printing(configMap("a", "")), newRelease("", func(r *helm.Release) { r.PostRender.ClusterScoped = func(string, string) bool { panic("a fault") } }),
			helm.Failure{Stage: helm.StageTemplates, Diagnostic: diag.Diagnostic{Message: "a fault"}},
		},
		"malformed output": {
			printing(configMap("a", "") + "---\na: b: c\n"), newRelease(""),
			helm.Failure{Stage: helm.StageOutput, Diagnostic: diag.Diagnostic{
				File:    "app/templates/out.yaml",
				Message: "the document that starts at line 8",
			}},
		},
		"a schema without end": {
			chartOf("values.schema.json", schemaBomb()), newRelease(""), helm.Failure{Stage: helm.StageSchema, Diagnostic: diag.Diagnostic{Message: "limit of 200000 checks"}},
		},
		"a wide schema": {
			chartOf("values.schema.json", `{"allOf": [`+strings.Repeat("true,", 50_000)+`{}]}`), newRelease(""), helm.Failure{Stage: helm.StageSchema, Diagnostic: diag.Diagnostic{Message: "subschemas"}},
		},
		"aliases without end": {
			printing(aliasBomb()), newRelease(""), helm.Failure{Stage: helm.StageOutput, Diagnostic: diag.Diagnostic{
				File:    "app/templates/out.yaml",
				Message: "expansion of YAML aliases",
			}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := render(t, new(helm.Renderer), c.files, c.release, &cluster{}).Failure
			if got == nil || got.Stage != c.want.Stage || got.Field != c.want.Field || got.File != c.want.File || got.Line != c.want.Line ||
				!strings.Contains(got.Message, c.want.Message) || strings.Contains(got.Message, "hunter2") {
				t.Errorf("got %+v\nwant %+v", got, c.want)
			}
		})
	}
}

func schemaBomb() string {
	text := `{"$ref": "#/$defs/0", "$defs": {"60": {"type": "string"}`
	for i := range 60 {
		text += fmt.Sprintf(`, "%d": {"anyOf": [{"$ref": "#/$defs/%d"}, {"$ref": "#/$defs/%[2]d"}]}`, i, i+1)
	}
	return text + "}}"
}

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	return text
}

func TestASchemaCannotReadThisMachine(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, schema := range []string{`{"$ref": "file://%s"}`, `{"$ref": "../..%s"}`, `{"$schema": "file://%s"}`, `{"$id": "file://%s.d", "$ref": "schema.json"}`} {
		files := chartOf("values.schema.json", fmt.Sprintf(schema, filepath.ToSlash(file)))
		if f := render(t, new(helm.Renderer), files, newRelease(""), &cluster{}).Failure; f == nil || !strings.Contains(f.Message, "cannot name a file") {
			t.Errorf("%s: got %+v", schema, f)
		}
	}
}

func TestRemoteSchemas(t *testing.T) {
	files := chartOf("values.schema.json", `{"$ref": "https://schemas.example/a.json"}`)
	for name, c := range map[string]struct {
		err                error
		failure, unchecked string
	}{
		"apply":             {nil, "missing property 'a'", ""},
		"fail if absent":    {errors.New("404"), "404", ""},
		"may be unreadable": {fmt.Errorf("%w: timeout", helm.ErrUnreachable), "", "timeout"},
	} {
		renderer := &helm.Renderer{Fetch: func(context.Context, string) ([]byte, error) { return []byte(`{"required": ["a"]}`), c.err }}
		result := render(t, renderer, files, newRelease(""), &cluster{})
		if (result.Failure == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(result.Failure), c.failure) || !strings.Contains(fmt.Sprint(result.Unchecked), c.unchecked) {
			t.Errorf("they %s: got %+v, unchecked %q", name, result.Failure, result.Unchecked)
		}
	}
}

func TestAPlaceholderDoesNotBreakASchema(t *testing.T) {
	files := chartOf("values.schema.json", `{"properties": {"port": {"type": "integer"}}}`)
	for value, unchecked := range map[string]int{placeholder.For("a", "b"): 0, "80" + placeholder.For("a", "b"): 1} {
		result := render(t, new(helm.Renderer), files, newRelease("port: "+value), &cluster{})
		if result.Failure != nil || len(result.Unchecked) != unchecked {
			t.Errorf("%s: got %+v, unchecked %q", value, result.Failure, result.Unchecked)
		}
	}
}

func TestValuesNameTheirOrigin(t *testing.T) {
	release := newRelease("a: {inline: 3}", func(r *helm.Release) {
		r.Values.From = []values.Reference{{ValuesReference: meta.ValuesReference{Kind: "ConfigMap", Name: "c"}, Text: "a: {file: 2, inline: 2}"}}
	})
	leaves, err := new(helm.Renderer).Values(chartOf("values.yaml", "a: {default: 1, file: 1}").Artifact("app", "1"), release)
	var got []string
	for _, leaf := range leaves {
		got = append(got, fmt.Sprint(leaf.Name(), "=", leaf.Value, " ", leaf.Origin()))
	}
	want := []string{"a.default=1 chart default", "a.file=2 spec.valuesFrom[0]: ConfigMap c, key values.yaml", "a.inline=3 spec.values"}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}
