package workspace_test

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"flate/internal/hosttest"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/views/report"
	"flate/internal/views/stream"
	"flate/internal/workspace"
)

// A repo is a copy of a fixture. An empty text is an absent file.
type repo struct {
	testing.TB
	dir   string
	texts map[string]string
}

func copyOf(t testing.TB, fixture string) *repo {
	r, files := &repo{t, t.TempDir(), map[string]string{}}, os.DirFS("../../fixtures/"+fixture)
	r.must(fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if data, _ := fs.ReadFile(files, name); err == nil && !entry.IsDir() {
			r.save(name, string(data))
		}
		return err
	}))
	return r
}

func (r *repo) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *repo) save(name, text string) {
	r.texts[name] = text
	path := filepath.Join(r.dir, name)
	r.must(os.RemoveAll(path))
	if text != "" {
		r.must(os.MkdirAll(filepath.Dir(path), 0o700))
		r.must(os.WriteFile(path, []byte(text), 0o600))
	}
}

func (r *repo) open(kept *workspace.Resident) *workspace.Workspace {
	w, err := workspace.Open(r.dir, workspace.Options{
		Resident: kept, NoConfig: true, Cluster: workspace.ClusterOptions{State: []string{"testdata/settings.yaml"}},
		Getenv: os.Getenv, Now: time.Now,
		Fetch: workspace.FetchOptions{NoCache: true, Offline: true, Timeout: time.Second, Refresh: time.Hour},
	})
	r.must(err)
	return w
}

// answer returns all that test and build would print. In a clone, that is for a merge onto HEAD.
func answer(ctx context.Context, w *workspace.Workspace) (string, *simulate.Result) {
	task := workspace.Task{Admit: true}
	if w.Checkout.IsGit() && len(w.Checkout.Remotes) > 0 {
		task.Base = &workspace.Base{Revision: "HEAD"}
	}
	result, err := w.Run(ctx, task)
	if err != nil {
		return err.Error(), nil
	}
	var text strings.Builder
	all := func(*scheduler.Unit, *manifest.Object) bool { return true }
	_ = report.Formats.Write(&text, "json", report.Styled{Report: report.New(result, report.Options{})}) // a builder takes all
	_ = stream.Formats.Write(&text, "json", stream.Items(result, stream.Options{Keep: all, Locate: true}))
	return text.String(), result
}

// mutate returns a text as a person might leave it.
func mutate(random *rand.Rand, text string) string {
	lines := strings.SplitAfter(text, "\n")
	i := random.IntN(len(lines))
	switch random.IntN(8) {
	case 0:
		return strings.Join(slices.Delete(lines, i, i+1), "")
	case 1:
		return "# a comment moves all lines\n" + text
	case 2:
		return ""
	}
	lines[i] = strings.Replace(lines[i], "\n", fmt.Sprint(random.IntN(10), "\n"), 1)
	return strings.Join(lines, "")
}

func TestAfterAnyEditsAResidentAnswersAsAColdRun(t *testing.T) {
	for i, fixture := range []string{"shop", "example", "starter", "shop", "example"} {
		seed, merges := uint64(i), i == 4
		t.Run(fmt.Sprint(fixture, seed), func(t *testing.T) {
			t.Parallel()
			r, random, kept := copyOf(t, fixture), rand.New(rand.NewPCG(seed, 17)), &workspace.Resident{}
			if merges {
				for _, args := range []string{"init -b main", "remote add origin https://git.example.com/fleet", "add .", "commit -m first"} {
					hosttest.Git(t, r.dir, strings.Fields(args)...)
				}
			}
			original, unsaved := maps.Clone(r.texts), map[string][]byte{}
			names := append(slices.Sorted(maps.Keys(original)), ".sourceignore", "clusters/prod/new.yaml")
			extra := map[string]string{
				".sourceignore":          names[random.IntN(len(original))] + "\n",
				"clusters/prod/new.yaml": "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: new\n",
			}
			w, recalled := r.open(kept), 0
			var touched []string
			for step := range 40 {
				name := names[random.IntN(len(names))]
				text := mutate(random, original[name]+extra[name])
				if touched = append(touched, name); len(touched) > 2 { // so that the tree stays mostly sound
					name, text, touched = touched[0], original[touched[0]], touched[1:len(touched)-1]
				}
				if text != "" && random.IntN(3) > 0 {
					unsaved[name] = []byte(text)
				} else {
					delete(unsaved, name)
					r.save(name, text)
					w = r.open(kept)
				}
				cold := r.open(nil)
				cold.SetUnsaved(unsaved)
				w.SetUnsaved(unsaved)
				if random.IntN(4) == 0 { // an edit overtakes a run
					ctx, cancel := context.WithCancel(t.Context())
					after := random.IntN(6)
					_, _ = w.Run(ctx, workspace.Task{Admit: true, Progress: func(_ string, settled, _ int) {
						if settled >= after {
							cancel()
						}
					}})
					cancel()
				}
				want, _ := answer(t.Context(), cold)
				got, result := answer(t.Context(), w)
				if d := gocmp.Diff(want, got); d != "" {
					t.Fatalf("step %d, after an edit of %s (-cold +resident):\n%s", step, name, d)
				}
				if result != nil {
					result = cmp.Or(result.Baseline, result)
					recalled += len(result.Clusters[0].Units) - len(reconciled(result))
				}
			}
			if recalled < 40 {
				t.Errorf("only %d reconciliations were recalled", recalled)
			}
		})
	}
}

// reconciled names the objects whose controllers have run.
func reconciled(result *simulate.Result) (names []string) {
	for _, u := range result.Clusters[0].Units {
		if !u.Recalled {
			names = append(names, u.ID.Kind+" "+u.ID.Name)
		}
	}
	return names
}

func TestAnEditWakesOnlyItsReaders(t *testing.T) {
	r, kept := copyOf(t, "shop"), &workspace.Resident{}
	answer(t.Context(), r.open(kept))
	for _, c := range []struct{ file, old, now, want string }{
		{"apps/base/cache.yaml", "7.4.1", "7.4.2", "HelmRelease cache, Kustomization apps"},
		{"platform/settings.yaml", "shop.example", "store.example", "Kustomization apps, Kustomization platform"},
		{"charts/cache/values.yaml", "example.com", "example.org", "HelmChart shop-cache, HelmRelease cache"},
	} {
		r.save(c.file, strings.Replace(r.texts[c.file], c.old, c.now, 1))
		_, result := answer(t.Context(), r.open(kept))
		names := slices.DeleteFunc(reconciled(result), func(name string) bool { return name == "GitRepository flux-system" })
		if slices.Sort(names); strings.Join(names, ", ") != c.want {
			t.Errorf("%s: reconciled %v", c.file, names)
		}
	}
}

// BenchmarkKeystroke also reports by how much the live heap has grown since the tenth edit.
func BenchmarkKeystroke(b *testing.B) {
	r := copyOf(b, "shop")
	w := r.open(&workspace.Resident{})
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	const file = "apps/base/cache.yaml"
	early := heap()
	for i := 0; b.Loop(); i++ {
		w.SetUnsaved(map[string][]byte{file: []byte(strings.Replace(r.texts[file], "7.4.1", fmt.Sprint("7.4.", i), 1))})
		if answer(b.Context(), w); i == 10 {
			early = heap()
		}
	}
	b.ReportMetric(heap()/early, "growth")
	runtime.KeepAlive(w)
}
