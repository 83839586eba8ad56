package helm_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	fluxapi "github.com/fluxcd/pkg/apis/kustomize"
	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"flate/internal/hosttest"
	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/render/helm/chart"
	"flate/internal/render/helm/postrender"
	"flate/internal/render/kustomize"
)

// sent returns what a result sends after its CRDs, each object once.
func sent(result helm.Result) []*manifest.Object {
	var objects []*manifest.Object
	for _, o := range slices.Concat(result.Objects, result.Pre, result.Post) {
		if !slices.Contains(objects, o) {
			objects = append(objects, o)
		}
	}
	return objects
}

// matchHelm fails unless Helm sends the same objects, or fails too. Of an
// object with seeded values only the name can be compared.
func matchHelm(t *testing.T, renderer *helm.Renderer, files chart.Files, release helm.Release) helm.Result {
	t.Helper()
	result := renderer.Render(t.Context(), files.Artifact("chart", "1"), release, &cluster{})
	objects, err := byHelm(files, release)
	if (result.Failure != nil) != (err != nil) {
		t.Fatalf("flate's failure: %+v\nHelm's failure: %v", result.Failure, err)
	}
	got, want, seeded := []string{}, []string{}, map[manifest.ID]bool{}
	show := func(o *manifest.Object) string {
		if seeded[o.ID] {
			return o.ID.String()
		}
		return string(manifest.AppendYAML(nil, o))
	}
	for _, o := range sent(result) {
		seeded[o.ID] = seeded[o.ID] || o.Seeded
		got = append(got, show(o))
	}
	for _, content := range objects {
		o, err := manifest.New(content)
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, show(o))
	}
	// Hooks go by weight when they run, and are listed by kind until then.
	// Where they are split off first, the items of a List keep the List's place.
	ordered := len(result.Objects)
	if release.PostRender.Strategy != postrender.Combined {
		ordered = 0
	}
	slices.Sort(got[ordered:])
	slices.Sort(want[min(ordered, len(want)):])
	if diff := cmp.Diff(strings.Join(want, "---\n"), strings.Join(got, "---\n")); diff != "" {
		t.Errorf("(-Helm +flate):\n%.4000s", diff)
	}
	return result
}

// modes are the ways in which versions of Flux and postRenderStrategy treat a chart's output.
var modes = map[string]func(*helm.Release){
	"combined": func(*helm.Release) {},
	"separate": func(r *helm.Release) { r.PostRender.Strategy = postrender.Separate },
	"nohooks":  func(r *helm.Release) { r.PostRender.Strategy = postrender.NoHooks },
	"helm3":    asHelm3,
	"patched": func(r *helm.Release) {
		r.PostRender.Annotations = map[string]string{"team": "1"}
		r.PostRender.Kustomizations = []kustomize.Spec{
			{Patches: []fluxapi.Patch{{Target: &fluxapi.Selector{Kind: "ConfigMap"}, Patch: `[{op: add, path: /immutable, value: true}]`}}},
			{Images: []fluxapi.Image{{Name: "nginx", NewTag: "2"}}},
		}
	},
}

func asHelm3(r *helm.Release) {
	r.HelmVersion, r.KeepNulls, r.PostRender.Helm3, r.PostRender.Strategy = "v3.19", true, true, postrender.NoHooks
}

func readArchive(t testing.TB, name string) *txtar.Archive {
	t.Helper()
	archive, err := txtar.ParseFile(path.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

// printing returns a chart whose one template prints text as it is.
func printing(text string) chart.Files {
	return chartOf("out.txt", text, "templates/out.yaml", `{{ .Files.Get "out.txt" }}`)
}

func TestOutputMatchesHelm(t *testing.T) {
	for _, file := range readArchive(t, "outputs.txtar").Files {
		for name, mode := range modes {
			t.Run(file.Name+"/"+name, func(t *testing.T) {
				result := matchHelm(t, new(helm.Renderer), printing(string(file.Data)), newRelease("", mode))
				if refused := strings.HasPrefix(file.Name, "refused"); name == "combined" && refused != (result.Failure != nil) {
					t.Errorf("failure: %+v", result.Failure)
				}
			})
		}
	}
}

func FuzzOutput(f *testing.F) {
	for _, file := range readArchive(f, "outputs.txtar").Files {
		f.Add(string(file.Data))
	}
	f.Fuzz(func(t *testing.T, text string) {
		defer func() {
			if recover() != nil { // flate recovers by itself
				t.Skip("Helm panics")
			}
		}()
		matchHelm(t, new(helm.Renderer), printing(text), newRelease(""))
	})
}

// One renderer serves all releases, so an edit to the shared chart would show in a later one.
func TestSharedChartMatchesHelm(t *testing.T) {
	files := chart.Files{}
	for _, file := range readArchive(t, "family.txtar").Files {
		files[file.Name] = file.Data
	}
	renderer := new(helm.Renderer)
	for i, inline := range []string{
		``,
		`{db: {enabled: false}, tags: {extras: true}}`,
		`{cache: {enabled: true, size: 2000000}, global: {env: test, more: {a: null}}}`,
		`{db: {port: null, options: {tls: null}}, nothing: null, table: {kept: null, new: null}}`,
		`{db: {port: text}}`,
		`{replicas: -1}`,
		`{db: 7}`,
		`{tags: {extras: false}, cache: {enabled: maybe}, imported: {port: 1}}`,
		``,
	} {
		for _, name := range []string{"combined", "helm3"} {
			t.Run(fmt.Sprint(i, "/", name), func(t *testing.T) { matchHelm(t, renderer, files, newRelease(inline, modes[name])) })
		}
	}
}

// corpusCharts returns the real charts beside the repository, by directory.
func corpusCharts(t testing.TB) map[string]chart.Files {
	t.Helper()
	charts, remote := map[string]chart.Files{}, os.DirFS(hosttest.Shared(t, "corpus/remote"))
	err := fs.WalkDir(remote, ".", func(dir string, entry fs.DirEntry, err error) error {
		if _, absent := fs.Stat(remote, path.Join(dir, chart.MetadataFile)); err != nil || !entry.IsDir() || absent != nil {
			return err
		}
		if charts[dir], err = chart.FromDirectory(remote, dir); err != nil {
			return err
		}
		return fs.SkipDir
	})
	if err != nil {
		t.Fatal(err)
	}
	return charts
}

// neededValues are for the real charts that render little or nothing by default.
var neededValues = map[string]string{
	"app-template": `{controllers: {main: {containers: {app: {image: {repository: a, tag: "1"}, env: {A: 1, B: "{{ .Release.Name }}"}}}}},
  service: {app: {controller: main, ports: {http: {port: 80}}}}, persistence: {data: {accessMode: ReadWriteOnce, size: 1Gi}}}`,
	"loki":                  `{loki: {useTestSchema: true, storage: {bucketNames: {chunks: a, ruler: b, admin: c}}}}`,
	"gha-runner-scale-set/": `{githubConfigUrl: "https://example.com/a", githubConfigSecret: s, controllerServiceAccount: {name: a, namespace: b}}`,
}

func valuesFor(dir string) string {
	for name, needed := range neededValues {
		if strings.Contains(dir, name) {
			return needed
		}
	}
	return ""
}

func TestRealChartsMatchHelm(t *testing.T) {
	for dir, files := range corpusCharts(t) {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			renderer := new(helm.Renderer)
			for _, name := range []string{"combined", "helm3"} {
				release := newRelease(valuesFor(dir), modes[name])
				release.SkipSchema = strings.Contains(string(files["values.schema.json"]), `"$ref": "http`) // Helm would download it
				result := matchHelm(t, renderer, files, release)
				if result.Failure != nil {
					t.Errorf("both fail, so nothing is compared: %s", result.Failure.Message)
				}
			}
		})
	}
}

func BenchmarkRender(b *testing.B) {
	for dir, files := range corpusCharts(b) {
		if !strings.Contains(dir, "app-template") && !strings.HasSuffix(dir, "kube-prometheus-stack/@75.3.6") {
			continue
		}
		name, renderer, a := path.Base(path.Dir(dir)), new(helm.Renderer), files.Artifact("chart", "1")
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if result := renderer.Render(b.Context(), a, newRelease(neededValues[name]), &cluster{}); result.Failure != nil {
					b.Fatal(result.Failure.Message)
				}
			}
		})
	}
}
