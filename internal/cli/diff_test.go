package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"flate/internal/hosttest"
	"flate/internal/manifest"
)

// TestReviewsOfRealRepositories runs scripts that edit the corpus beside the
// repository. "corpus NAME" copies one to ./repo and serves all charts.
func TestReviewsOfRealRepositories(t *testing.T) {
	corpus := hosttest.Shared(t, "corpus")
	commands := maps.Clone(scriptCommands)
	commands["corpus"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Setenv("CASE", filepath.Join(corpus, args[0]))
		ts.Check(os.CopyFS(ts.MkAbs("repo"), os.DirFS(filepath.Join(corpus, args[0], "repo"))))
		remote := filepath.Join(corpus, "remote")
		ts.Check(fs.WalkDir(os.DirFS(remote), ".", func(dir string, _ fs.DirEntry, err error) error {
			if _, absent := os.Stat(filepath.Join(remote, dir, "Chart.yaml")); err != nil || absent != nil {
				return err
			}
			if place, isOCI := strings.CutPrefix(dir, "oci/"); isOCI {
				commands["serve"](ts, false, []string{"oci", "oci://" + strings.Replace(place, "/@", ":", 1), filepath.Join(remote, dir)})
			} else {
				commands["serve"](ts, false, []string{"chart", "https://" + path.Dir(strings.TrimPrefix(dir, "helm/")), filepath.Join(remote, dir)})
			}
			return fs.SkipDir
		}))
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/corpus", Cmds: commands, Setup: setUpScript})
}

// A world is a small repository with knobs that reach objects by every route:
// variables, components, patches, a shared chart, values files and moves.
type world [12]int

func (w world) files() hosttest.Files {
	flux := func(name, spec string) string {
		return fmt.Sprintf(`---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s, namespace: flux-system}, spec: {interval: 1h, prune: true,
  path: ./%[1]s, sourceRef: {kind: GitRepository, name: flux-system}, targetNamespace: flux-system, %s}}
`, name, spec)
	}
	data := func(name string, value any) string {
		return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: flux-system}\ndata:\n  value: '%v'\n", name, value)
	}
	release := func(name, values string) string {
		return fmt.Sprintf(`---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: %s}, spec: {interval: 1h, values: {%s},
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}, valuesFrom: [{kind: ConfigMap, name: shared, valuesKey: value, optional: true}]}}
`, name, values)
	}
	const variables = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"
	files := hosttest.Files{
		"clusters/prod/all.yaml": flux("base", "") + flux("a", "dependsOn: [{name: base}], "+variables) +
			flux("b", fmt.Sprintf("components: [../extra], commonMetadata: {labels: {tier: t%d}}, %s", w[0], variables)),
		"base/vars.yaml":           data("vars", fmt.Sprint("v", w[1])),
		"a/release.yaml":           release(fmt.Sprint("web", w[2]/2), `inline: "${value}"`),
		"b/release.yaml":           release("api", fmt.Sprint("inline: ", w[3])),
		"extra/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [extra.yaml]}",
		"extra/extra.yaml":         data("extra", []string{"x", "${value}", "y"}[w[4]]),
		"chart/Chart.yaml":         fmt.Sprintf("{apiVersion: v2, name: app, version: %d.%d.%d}", w[5], w[6], w[7]),
		"chart/values.yaml":        fmt.Sprint("file: ", w[6]),
		"chart/templates/a.yaml": data("'{{ .Release.Name }}'", `{{ .Values.inline }} {{ .Values.file }}`) +
			[]string{"", data("'{{ .Release.Name }}-version'", "{{ .Chart.Version }}"), "# a comment"}[w[7]],
		[]string{"a", "b", "unused"}[w[8]] + "/moving.yaml": data("moving", "m"),
		"README.md": fmt.Sprint(w[9]),
	}
	if w[10] > 0 {
		files["base/shared.yaml"] = data("shared", fmt.Sprint("file: s", w[10]))
	}
	if w[11] > 0 {
		files["base/seen.yaml"] = data("seen", w[11])
	}
	return files
}

func outputOf(t *testing.T, args ...string) []byte {
	t.Helper()
	run := transcribe(t, args...)
	if run.Code != ExitSuccess {
		t.Fatalf("flate %s: exit code %d\n%s", strings.Join(args, " "), run.Code, run.Stderr)
	}
	return []byte(run.Stdout)
}

// fullRender builds a directory with no cache, and returns its objects by name.
func fullRender(t *testing.T, dir string, flags ...string) map[string]any {
	var list struct{ Items []map[string]any }
	if err := json.Unmarshal(outputOf(t, append([]string{"build", dir, "--no-cache", "-o", "json"}, flags...)...), &list); err != nil || len(list.Items) == 0 {
		t.Fatalf("%d objects, %v", len(list.Items), err)
	}
	objects := map[string]any{}
	for _, o := range list.Items {
		objects[fmt.Sprint(o["kind"], " ", manifest.Field[string](o, "metadata", "name"))] = o
	}
	return objects
}

// leaves adds the paths at which two values differ, stopping at lists.
func leaves(found map[string]string, at string, before, after any) {
	a, isMap := before.(map[string]any)
	b, bothMaps := after.(map[string]any)
	if isMap && bothMaps {
		for _, key := range slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))) {
			leaves(found, at+"."+key, a[key], b[key])
		}
	} else if !reflect.DeepEqual(before, after) {
		found[at] = fmt.Sprint(before, " -> ", after)
	}
}

// No chart of a world has a history: none looks anything up, and each edit has a version of its own.
func TestAMergeWithNoHistoryEndsWhereAFreshBuildDoes(t *testing.T) {
	r, repo, cache := rand.New(rand.NewPCG(5, 5)), t.TempDir(), t.TempDir()
	hosttest.Git(t, repo, "init", "-q")
	place := func(w world) {
		for _, dir := range []string{"a", "b", "base", "unused"} {
			if err := os.RemoveAll(filepath.Join(repo, dir)); err != nil {
				t.Fatal(err)
			}
		}
		w.files().Write(t, repo)
	}
	var w world
	place(w)
	before, changes := fullRender(t, repo), 0
	for round := range 40 {
		hosttest.Git(t, repo, "add", "-A")
		hosttest.Git(t, repo, "commit", "-q", "--allow-empty", "-m", "edit")
		orig := t.TempDir()
		w.files().Write(t, orig)
		for range 1 + r.IntN(3) {
			w[r.IntN(len(w))] = r.IntN(3)
		}
		place(w)
		after, want, got := fullRender(t, repo), map[string]string{}, map[string]string{}
		leaves(want, "", before, after)
		if d := cmp.Diff(after, fullRender(t, repo, "--base", "HEAD")); d != "" {
			t.Fatalf("round %d (-fresh +merged):\n%s", round, d)
		}

		text := outputOf(t, "diff", repo, "--base", "HEAD", "--cache-dir", cache, "-o", "json")
		var review struct {
			Changes []struct {
				Object manifest.ID
				Edits  []struct {
					Path     string
					From, To any
				}
			}
		}
		if err := json.Unmarshal(text, &review); err != nil && len(text) > 0 {
			t.Fatal(err)
		}
		for _, c := range review.Changes {
			for _, e := range c.Edits {
				got[strings.TrimSuffix(fmt.Sprintf(".%s %s.%s", c.Object.Kind, c.Object.Name, e.Path), ".")] = fmt.Sprint(e.From, " -> ", e.To)
			}
		}
		if d := cmp.Diff(want, got); d != "" {
			t.Fatalf("round %d (-full renders +diff):\n%s", round, d)
		}
		other := outputOf(t, "diff", repo, "--path-orig", orig, "--no-cache", "-o", "json")
		if commit := regexp.MustCompile(`sha1:\w+`); !bytes.Equal(commit.ReplaceAll(text, nil), commit.ReplaceAll(other, nil)) {
			t.Fatalf("round %d (-revision +directory):\n%s", round, cmp.Diff(string(text), string(other)))
		}
		before, changes = after, changes+len(got)
	}
	if changes < 80 {
		t.Errorf("the edits made only %d changes", changes)
	}
}

// The charts have a history here, which a merge without a cause to upgrade must not stir.
func TestATreeMergedOntoItselfHasNoEffect(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for range 15 {
		var w world
		for i := range w {
			w[i] = r.IntN(3)
		}
		files, before, after := w.files(), t.TempDir(), t.TempDir()
		files["chart/templates/history.yaml"] = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-history"},
  data: {a: "{{ .Release.Revision }} {{ randAlpha 4 }} {{ len (lookup "v1" "ConfigMap" "flux-system" "seen") }}"}}`
		files.Write(t, before)
		files["README.md"] = "another commit"
		files.Write(t, after)
		if review := outputOf(t, "diff", after, "--path-orig", before, "--no-cache"); len(review) > 0 {
			t.Fatalf("%v gives\n%s", w, review)
		}
	}
}
