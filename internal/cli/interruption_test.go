package cli

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"flate/internal/hosttest"
)

// "damage DIR" changes one byte in the middle of every file below a directory.
func init() {
	scriptCommands["damage"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(name string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(name); err == nil && len(data) > 0 {
				data[len(data)/2] ^= 1
				return os.WriteFile(name, data, 0o600)
			}
			return err
		}))
	}
}

// A fetchingTree is a repository with a Git, an OCI and a chart source, all on hosts.example.
type fetchingTree struct {
	hosts *hosttest.Hosts
	dir   string
	want  []byte
}

func newFetchingTree(t *testing.T) *fetchingTree {
	const source = "---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: %s, metadata: {name: app, namespace: flux-system}, spec: {interval: 1m, %s}}\n"
	const release = "---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: %s, namespace: flux-system}, spec: {interval: 1m, %s}}\n"
	tree, chart := &fetchingTree{hosts: hosttest.New(t), dir: t.TempDir()}, hosttest.ChartFiles("app", "1.0.0")
	tree.hosts.Repo("https://hosts.example/app").Commit("master", chart)
	tree.hosts.Push("oci://hosts.example/app:1.0.0", chart)
	tree.hosts.Chart("https://hosts.example/charts", chart)
	hosttest.Files{"clusters/prod/apps.yaml": fmt.Sprintf(source, "GitRepository", `url: "https://hosts.example/app"`) +
		fmt.Sprintf(source, "OCIRepository", `url: "oci://hosts.example/app", ref: {tag: 1.0.0}`) +
		fmt.Sprintf(source, "HelmRepository", `url: "https://hosts.example/charts"`) +
		fmt.Sprintf(release, "git", "chart: {spec: {chart: ., sourceRef: {kind: GitRepository, name: app}}}") +
		fmt.Sprintf(release, "oci", "chartRef: {kind: OCIRepository, name: app}") +
		fmt.Sprintf(release, "index", "chart: {spec: {chart: app, sourceRef: {kind: HelmRepository, name: app}}}"),
	}.Write(t, tree.dir)
	var err error
	if tree.want, err = tree.build(t.TempDir()).Output(); err != nil || bytes.Count(tree.want, []byte("kind: ConfigMap")) != 3 {
		t.Fatalf("the first build: %v\n%s", err, tree.want)
	}
	return tree
}

func (tree *fetchingTree) build(cache string) *exec.Cmd {
	cmd := exec.Command("flate", "build", "clusters/prod", "--cache-dir", cache)
	cmd.Dir, cmd.Env = tree.dir, tree.hosts.Env()
	return cmd
}

func (tree *fetchingTree) check(t *testing.T, cache, when string) {
	if got, err := tree.build(cache).Output(); err != nil || !bytes.Equal(got, tree.want) {
		t.Errorf("%s: %v\n%s", when, err, got)
	}
}

func TestAKillSpoilsNoLaterRun(t *testing.T) {
	t.Parallel()
	tree := newFetchingTree(t)
	for last := range int64(len(tree.hosts.Requests())) {
		cache := t.TempDir()
		var count atomic.Int64
		victim, started := tree.build(cache), make(chan struct{})
		tree.hosts.Intercept("hosts.example", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(w, r)
			if <-started; count.Add(1) == last+1 {
				_ = http.NewResponseController(w).Flush()
				_ = victim.Process.Kill()
			}
		})
		if err := victim.Start(); err != nil {
			t.Fatal(err)
		}
		close(started)
		_ = victim.Wait()
		tree.hosts.Intercept("hosts.example", nil)
		tree.check(t, cache, fmt.Sprintf("after a kill at request %d", last+1))
	}
}

func TestEightRunsShareOneCacheWhileItIsCollected(t *testing.T) {
	t.Parallel()
	tree, cache := newFetchingTree(t), t.TempDir()
	var runs sync.WaitGroup
	for i := range 8 {
		runs.Go(func() {
			tree.check(t, cache, "beside others")
			if i%3 != 0 {
				return
			}
			if out, err := exec.Command("flate", "cache", "gc", "--all", "--cache-dir", cache).CombinedOutput(); err != nil {
				t.Errorf("gc: %v\n%s", err, out)
			}
		})
	}
	runs.Wait()
	tree.check(t, cache, "afterwards")
}
