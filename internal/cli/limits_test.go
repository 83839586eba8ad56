package cli

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"flate/tools/bench/usage"
)

// An excess is a few files that would exhaust time or memory.
type excess struct {
	name  string
	files func() map[string]string
	// limit is what the refusal must say.
	limit string
	// red marks one that Flux fails too. Any other says nothing about the tree, and ends with exit code 2.
	red   bool
	flags []string
	// slow marks one that takes seconds to reach. The scheduler's tests reach it with a lower limit.
	slow bool
}

func repeatf(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "+", fmt.Sprint(i+1)).Replace(format))
	}
	return text.String()
}

func oneFile(text func() string) func() map[string]string {
	return func() map[string]string { return map[string]string{"app/a.yaml": text()} }
}

// inChart returns a release of a chart that has one file.
func inChart(name, text string) func() map[string]string {
	return func() map[string]string {
		return map[string]string{
			"chart/Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}", "chart/" + name: text,
			"app/a.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a, namespace: flux-system}\n" +
				"spec: {interval: 1m, chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}}\n",
		}
	}
}

const (
	someConfigMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: default}\n"
	appOwner      = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: %s, namespace: flux-system}\n" +
		"spec:\n  interval: 1m\n  prune: true\n  path: ./app\n  sourceRef: {kind: GitRepository, name: flux-system}\n"
	someSet = "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {name: s#, namespace: default}\nspec:\n  resourcesTemplate: |\n"
)

// descendant returns a Kustomization of ./app whose name is longer than its parent's.
func descendant(letter string) string {
	return "---\n" + fmt.Sprintf(appOwner, "'${N:=n}"+letter+"'") + "  postBuild: {substitute: {N: '${N:=n}" + letter + "'}}\n"
}

var excesses = []excess{
	{name: "nesting", red: true, limit: "500 levels of YAML nesting", files: oneFile(func() string { return someConfigMap + "x: " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) })},
	{name: "aliases", red: true, limit: "expansion of YAML aliases", files: oneFile(func() string { return someConfigMap + "a0: &a0 x\n" + repeatf(30, "a+: &a+ [*a#, *a#, *a#]\n") })},
	{name: "aliases from a variable", red: true, limit: "expansion of YAML aliases", files: func() map[string]string {
		return map[string]string{
			"app/a.yaml":             someConfigMap + "x: ${V}\n",
			"clusters/prod/app.yaml": fmt.Sprintf(appOwner, "app") + "  postBuild: {substitute: {V: '[&a0 x" + repeatf(30, ", &a+ [*a#, *a#, *a#]") + "]'}}\n",
		}
	}},
	{name: "substitution", red: true, limit: "8 MiB for one object", files: func() map[string]string {
		return map[string]string{
			"app/a.yaml":             someConfigMap + "x: " + strings.Repeat("${V}", 100_000),
			"clusters/prod/app.yaml": fmt.Sprintf(appOwner, "app") + "  postBuild: {substitute: {V: " + strings.Repeat("v", 100_000) + "}}\n",
		}
	}},
	{name: "objects in a build", limit: "20000 objects in one kustomize build", files: oneFile(func() string { return repeatf(30_000, "---\nkind: A\nmetadata: {name: a#}\n") })},
	{name: "bases that double", limit: "2000 uses of one file", files: func() map[string]string {
		files := map[string]string{"app/kustomization.yaml": "resources: [../d0]", "d40/kustomization.yaml": "resources: []\nnamespace: x"}
		for i := range 40 {
			files[fmt.Sprintf("d%d/kustomization.yaml", i)] = fmt.Sprintf("resources: [../d%d, ../d%[1]d]", i+1)
		}
		return files
	}},
	{name: "a patch that doubles", red: true, limit: "exceeding the limit", files: func() map[string]string {
		return map[string]string{
			"app/a.yaml":             someConfigMap + "x: {text: " + strings.Repeat("x", 1000) + "}\n",
			"app/kustomization.yaml": "resources: [a.yaml]\npatches:\n- target: {kind: ConfigMap}\n  patch: |\n" + repeatf(40, "    - {op: copy, from: /x, path: /x/c#}\n"),
		}
	}},
	{name: "template steps", limit: "loop turns", files: oneFile(func() string { return repeatf(1, someSet+"    << range 1000000000000 >><< end >>\n") })},
	{name: "template output", limit: "larger than 32 MiB", files: oneFile(func() string { return repeatf(1, someSet+"    << range 1000000 >><< repeat 10000 \"x\" >><< end >>\n") })},
	{name: "chart memory", limit: "256 MiB of text and data", files: inChart("templates/a.yaml", `{{ $l := list }}{{ range 99 }}{{ $l = list $l (repeat 9999999 "x") }}{{ end }}`)},
	{name: "chart recursion", red: true, limit: "2000 deep", files: inChart("templates/a.yaml", `{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`)},
	{name: "chart output", limit: "500000 YAML nodes", files: inChart("templates/a.yaml", `x: [{{ repeat 9999999 "a," }}]`)},
	{name: "chart time", slow: true, limit: "more than 20s", files: inChart("templates/a.yaml", `{{ regexMatch (print (repeat 50 "a{900}") "b") (repeat 30000000 "a") }}`)},
	{name: "schema checks", limit: "200000 checks", files: inChart("values.schema.json",
		`{"$ref": "\u0023/$defs/0", "$defs": {`+repeatf(60, `"#": {"allOf": [{"$ref": "\u0023/$defs/+"}, {"$ref": "\u0023/$defs/+"}]}, `)+`"60": {}}}`)},
	{name: "emission depth", red: true, limit: "50 owners above an object", files: oneFile(func() string { return descendant("a") })},
	{name: "Flux objects", slow: true, limit: "20000 Flux objects", files: oneFile(func() string { return descendant("a") + descendant("b") + descendant("c") })},
	{name: "objects", slow: true, limit: "100000 objects", files: oneFile(func() string {
		return repeatf(50, "---\n"+someSet+"    << range $i := until 20000 >>\n    ---\n    {apiVersion: x.example/v1, kind: A, metadata: {name: a#-<< $i >>}}\n    << end >>\n")
	})},
	{name: "replacements that double", limit: "300 MiB of memory", flags: []string{"--max-memory", "300"}, files: func() map[string]string {
		return map[string]string{
			"app/a.yaml": someConfigMap + "x: {a: b}\n",
			"app/kustomization.yaml": "resources: [a.yaml]\nreplacements:\n" +
				repeatf(40, "- {source: {kind: ConfigMap, fieldPath: x}, targets: [{select: {kind: ConfigMap}, fieldPaths: [x.c#], options: {create: true}}]}\n"),
		}
	}},
	// These come last, since a child's peak counts the memory of the test that starts it.
	{name: "nodes", limit: "1000000 YAML nodes", files: oneFile(func() string { return someConfigMap + "x:\n" + strings.Repeat("- a\n", 2_000_000) })},
	{name: "file size", limit: "64 MiB of YAML", files: oneFile(func() string { return someConfigMap + strings.Repeat("#", 65<<20) })},
}

// refuse runs flate on an excess in a process of its own, and returns its peak memory in MiB where that is known.
func (e excess) refuse(tb testing.TB, dir string) float64 {
	tb.Helper()
	var said bytes.Buffer
	cmd := exec.Command("flate", append([]string{"build", filepath.Join(dir, "clusters", "prod"), "--no-cache"}, e.flags...)...)
	cmd.Dir, cmd.Stderr = dir, &said
	if err := cmd.Run(); err == nil || !strings.Contains(said.String(), e.limit) {
		tb.Fatalf("%v, and no word of %q in:\n%.2000s", err, e.limit, said.Bytes())
	}
	if red := cmd.ProcessState.ExitCode() == ExitFailures; red != e.red {
		tb.Errorf("exit code %d:\n%.2000s", cmd.ProcessState.ExitCode(), said.Bytes())
	}
	return float64(usage.PeakMemory(cmd.ProcessState) >> 20)
}

func (e excess) write(tb testing.TB) string {
	tb.Helper()
	dir := tb.TempDir()
	writeFile(tb, dir, "clusters/prod/app.yaml", fmt.Sprintf(appOwner, "app")+"  postBuild: {substitute: {N: top}}\n")
	for name, text := range e.files() {
		writeFile(tb, dir, name, text)
	}
	return dir
}

func TestPastALimitFlateRefusesAndNamesIt(t *testing.T) {
	for _, e := range excesses {
		if e.slow {
			continue
		}
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			e.refuse(t, e.write(t))
		})
	}
}

// BenchmarkRefusal gives the figures of docs/security.md.
func BenchmarkRefusal(b *testing.B) {
	for _, e := range excesses {
		b.Run(e.name, func(b *testing.B) {
			dir := e.write(b)
			for b.Loop() {
				b.ReportMetric(e.refuse(b, dir), "peak-MiB")
			}
		})
	}
}
