package chart_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"flate/internal/files/artifact"
	"flate/internal/render/helm/chart"
)

var metadata = []byte("apiVersion: v2\nname: app\nversion: 1.0.0\n")

func pack(t *testing.T, files chart.Files) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for name, data := range files {
		if err := archive.WriteHeader(&tar.Header{Name: "app/" + name, Size: int64(len(data))}); err != nil {
			t.Fatal(err)
		}
		_, _ = archive.Write(data) // Close reports a failure
	}
	if archive.Close() != nil || zipped.Close() != nil {
		t.Fatal("cannot pack the chart")
	}
	return out.Bytes()
}

func TestADirectoryLosesWhatIsIgnored(t *testing.T) {
	fsys := fstest.MapFS{"app/.helmignore": {Data: []byte("*.md\nci/\n")}, "app/Chart.yaml": {Data: append([]byte("\ufeff"), metadata...)}}
	for _, name := range []string{"app/README.md", "app/ci/values.yaml", "app/templates/.swap", "app/templates/a.yaml", "other/b.yaml"} {
		fsys[name] = &fstest.MapFile{}
	}
	files, err := chart.FromDirectory(fsys, "app")
	if diff := cmp.Diff([]string{".helmignore", "Chart.yaml", "templates/a.yaml"}, slices.Sorted(maps.Keys(files))); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	if !bytes.Equal(files[chart.MetadataFile], metadata) {
		t.Errorf("the byte order mark is kept: %q", files[chart.MetadataFile])
	}
}

func TestHostileChartsAreRefused(t *testing.T) {
	nested := chart.Files{chart.MetadataFile: metadata}
	for range 40 {
		nested = chart.Files{chart.MetadataFile: metadata, "charts/app.tgz": pack(t, nested)}
	}
	wide := chart.Files{chart.MetadataFile: metadata}
	heavy := pack(t, chart.Files{chart.MetadataFile: metadata, "zeros": make([]byte, 4<<20)})
	for i := range 30 {
		wide["charts/"+strings.Repeat("a", i+1)+".tgz"] = heavy
	}
	aliased := chart.Files{chart.MetadataFile: metadata}
	for range 12 {
		thrice := "dependencies: [{name: app, alias: a}, {name: app, alias: b}, {name: app, alias: c}]"
		aliased = chart.Files{chart.MetadataFile: append(slices.Clip(metadata), thrice...), "charts/app.tgz": pack(t, aliased)}
	}
	for want, files := range map[string]chart.Files{
		"nodes of values":              aliased,
		"nest more than 32 deep":       nested,
		"larger than the maximum size": wide,
		"parent directory":             {chart.MetadataFile: metadata, "charts/a.tgz": pack(t, chart.Files{"../../x": nil})},
		"maximum file size":            {chart.MetadataFile: metadata, "charts/a.tgz": pack(t, chart.Files{"x": make([]byte, 6<<20)})},
	} {
		if _, err := chart.Load(files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}

func TestALibraryLoadsEqualFilesOnce(t *testing.T) {
	var library chart.Library
	first, err := library.LoadFiles(chart.Files{chart.MetadataFile: metadata})
	second, _ := library.Load(chart.Files{chart.MetadataFile: metadata}.Artifact("app", "other revision"))
	if err != nil || first != second {
		t.Errorf("got %p and %p, %v", first, second, err)
	}
}

func TestWithin(t *testing.T) {
	for name, want := range map[string]string{"": ".", "./": ".", "./a/b/": "a/b", "/a": "a", "../../a": "a", "a/../../b": "b"} {
		if got := artifact.Path(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestWithBuild(t *testing.T) {
	if got, err := chart.WithBuild("v1.4+old", "0a1b.1"); got != "1.4.0+0a1b.1" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzDefaults(f *testing.F) {
	for _, text := range []string{"", "# none", "---\na: |\n  text", "a: 1\n---\nb: [no, 0644, 1e3]\n", "- a", `{"a": 1}`, "a: 1\r\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, helmErr := loader.LoadValues(strings.NewReader(text))
		loaded, err := chart.Load(chart.Files{chart.MetadataFile: metadata, chart.ValuesFile: []byte(text)})
		if err != nil || helmErr != nil {
			if (err == nil) != (helmErr == nil) {
				t.Fatalf("got %v, and Helm %v", err, helmErr)
			}
			return
		}
		resolved, err := loaded.Resolve(chart.Settings{KeepNulls: true})
		if err != nil || len(want)+len(resolved.Values) > 0 && !reflect.DeepEqual(resolved.Values.AsMap(), want) {
			t.Fatalf("got %#v, %v\nwant %#v", resolved, err, want)
		}
	})
}
