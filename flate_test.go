package flate_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"flate"
	"flate/internal/cli"
	"flate/internal/hosttest"
)

// example returns the entry point of a repository that has the example as its one commit, and files on top of that.
func example(t *testing.T, files hosttest.Files) string {
	t.Helper()
	dir := t.TempDir()
	hosttest.Read(t, os.DirFS("fixtures/example")).Write(t, dir)
	for _, args := range []string{"init -b main", "add .", "commit -m example"} {
		hosttest.Git(t, dir, strings.Fields(args)...)
	}
	files.Write(t, dir)
	return filepath.Join(dir, "clusters", "prod")
}

func open(t *testing.T, dir string, options flate.Options) *flate.Workspace {
	t.Helper()
	options.CacheDir = t.TempDir()
	workspace, err := flate.Open(dir, options)
	if err != nil {
		t.Fatal(err)
	}
	return workspace
}

func decoded(t *testing.T, text []byte) (value map[string]any) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func command(t *testing.T, args ...string) map[string]any {
	t.Helper()
	var out bytes.Buffer
	env := cli.Env{Stdout: &out, Stderr: t.Output(), Getenv: func(string) string { return "" }, Now: time.Now}
	cli.Main(t.Context(), append(args, "-o", "json", "--no-cache"), env)
	return decoded(t, out.Bytes())
}

const secret = "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: flux-system}, stringData: {word: hunter2}}"

func TestResultsAreThoseOfTheCommands(t *testing.T) {
	dir := example(t, hosttest.Files{
		".flate.yaml":              "kube-version: 1.32\ncommands: {build: {skip-kinds: [Service]}, test: {flux-version: 2.8}}",
		"clusters/prod/login.yaml": secret,
	})
	workspace := open(t, dir, flate.Options{})
	compare := func(want, got any, err error) {
		text, _ := json.Marshal(map[string]any{"": got})
		if diff := cmp.Diff(want, decoded(t, text)[""]); diff != "" || err != nil {
			t.Errorf("%v (-command +API):\n%s", err, diff)
		}
	}
	var calls sync.WaitGroup
	calls.Go(func() {
		report, err := workspace.Test(t.Context())
		compare(command(t, "test", dir), report, err)
	})
	calls.Go(func() {
		review, err := workspace.Diff(t.Context(), "main")
		compare(command(t, "diff", dir, "--base", "main"), review, err)
	})
	calls.Go(func() {
		result, err := workspace.Build(t.Context())
		printed := command(t, "build", dir)
		compare(printed["items"], result.Objects, err)
		for i, o := range result.Objects {
			origin := printed["origins"].([]any)[i].(map[string]any)
			if o.File == "" || origin["file"] != o.File || origin["line"] != float64(o.Line) {
				t.Errorf("%s is at %s:%d, and the command says %v", o.GetName(), o.File, o.Line, origin)
			}
		}
	})
	calls.Wait()
}

func TestSecretsAreMaskedUnlessAskedFor(t *testing.T) {
	dir := example(t, hosttest.Files{"clusters/prod/login.yaml": secret})
	for _, show := range []bool{false, true} {
		result, err := open(t, dir, flate.Options{ShowSecrets: show}).Build(t.Context())
		text, _ := json.Marshal(result)
		if shown := regexp.MustCompile("hunter2|aHVudGVyMg").Match(text); shown != show || err != nil {
			t.Errorf("with ShowSecrets %v: %v, %s", show, err, text)
		}
	}
}

func TestOptionsOutrankTheFile(t *testing.T) {
	dir := example(t, hosttest.Files{".flate.yaml": "clusters: {prod: {kube-version: 1.32}}"})
	report, err := open(t, dir, flate.Options{KubeVersion: "1.33.1"}).Test(t.Context())
	if err != nil || report.Clusters[0].KubeVersion != "1.33.1" {
		t.Errorf("%v, %+v", err, report)
	}
}

func TestOpenRefusesAMisspeltKey(t *testing.T) {
	_, err := flate.Open(example(t, hosttest.Files{".flate.yaml": "kube-verison: 1.32"}), flate.Options{})
	if err == nil || !strings.Contains(err.Error(), `did you mean "kube-version"`) {
		t.Errorf("got %v", err)
	}
}

func TestARedTreeFailsABuildAndIsReportedByATest(t *testing.T) {
	workspace := open(t, example(t, hosttest.Files{"apps/prod/kustomization.yaml": "resources: [absent.yaml]"}), flate.Options{})
	result, err := workspace.Build(t.Context())
	if !errors.Is(err, flate.ErrFailed) || !strings.Contains(err.Error(), "absent.yaml") || len(result.Objects) == 0 {
		t.Errorf("the build gives %v, %+v", err, result)
	}
	if report, err := workspace.Test(t.Context()); err != nil || !report.Failed() {
		t.Errorf("the test gives %v, %+v", err, report)
	}
}

const remoteSource = `
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: far, namespace: flux-system}
spec: {interval: 1h, url: oci://registry.example.com/far}
`

func TestAReportOnOneDirectoryIsCompleteWithoutAnUnrelatedSource(t *testing.T) {
	dir := example(t, hosttest.Files{"clusters/prod/source.yaml": remoteSource})
	apps := filepath.Join(dir, "..", "..", "apps", "prod")
	if report, err := open(t, apps, flate.Options{Offline: true}).Test(t.Context()); err != nil || len(report.Objects) == 0 {
		t.Errorf("the test gives %v, %+v", err, report)
	}
}

func TestAFailureDoesNotHideThatASourceWasNotReached(t *testing.T) {
	dir := example(t, hosttest.Files{"apps/prod/kustomization.yaml": "resources: [absent.yaml]"})
	hosttest.Git(t, dir, "commit", "-am", "break the apps")
	hosttest.Files{"source.yaml": remoteSource}.Write(t, dir)
	workspace := open(t, dir, flate.Options{Offline: true})
	if _, err := workspace.Build(t.Context()); !errors.Is(err, flate.ErrFailed) || !errors.Is(err, flate.ErrIncomplete) {
		t.Errorf("the build gives %v", err)
	}
	if report, err := workspace.Test(t.Context()); !errors.Is(err, flate.ErrIncomplete) || !report.Failed() {
		t.Errorf("the test gives %v, %+v", err, report)
	}
	if review, err := workspace.Diff(t.Context(), "HEAD"); !errors.Is(err, flate.ErrIncomplete) || review.Failed() {
		t.Errorf("the diff gives %v, %+v", err, review)
	}
}

func TestTheHostIsLeftAloneAndOfflineHolds(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	globals := func() string {
		percent := debug.SetGCPercent(100)
		debug.SetGCPercent(percent)
		return fmt.Sprintf("%p %p %p %p %d %q", os.Stderr, http.DefaultTransport, log.Writer(), slog.Default(), percent, os.Environ())
	}
	before := globals()
	for _, field := range []string{
		"resources: [%s/a.yaml]", "resources: [%s/a.git//b]", "components: [%s/a.git//b]", "crds: [%s/a.json]",
		"{resources: [../base], patches: [{path: %s/a.yaml}]}", "configMapGenerator: [{name: a, files: [%s/a]}]",
	} {
		dir := example(t, hosttest.Files{"apps/prod/kustomization.yaml": fmt.Sprintf(field, server.URL)})
		if _, err := open(t, dir, flate.Options{Offline: true}).Build(t.Context()); err == nil || requests.Load() > 0 {
			t.Errorf("%s gives %v after %d requests", field, err, requests.Load())
		}
	}
	if _, err := open(t, example(t, nil), flate.Options{}).Test(t.Context()); err != nil || globals() != before {
		t.Errorf("%v; the globals were\n%s\nand are\n%s", err, before, globals())
	}
}

// The program and the go.mod of the manual build outside this module.
func TestTheManualsProgramRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles flate once more")
	}
	page, err := os.ReadFile("docs/api.md")
	clone, _ := os.Getwd()
	module, _ := os.ReadFile("go.mod")
	sums, _ := os.ReadFile("go.sum")
	if err != nil {
		t.Fatal(err)
	}
	// These are the lines that go mod tidy would add. It needs the network, for modules that no build downloads.
	_, requires, _ := strings.Cut(string(module), "\nrequire")
	block := func(language string) string {
		return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1])
	}
	dir := filepath.Join(example(t, nil), "..", "..")
	hosttest.Files{
		"go.mod":  strings.Replace(block("go.mod"), "../flate", clone, 1) + "require" + requires,
		"go.sum":  string(sums),
		"main.go": block("go"),
	}.Write(t, dir)
	cmd := exec.CommandContext(t.Context(), "go", "run", ".")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "Deployment hello: charts/hello/") {
		t.Errorf("%v: %s", err, out)
	}
}
