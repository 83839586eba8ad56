// Package simtest gives tests a result to look at. Call [Shop], [Cluster] or [Merge].
package simtest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"flate/internal/fetch"
	"flate/internal/fetch/transport"
	"flate/internal/files/checkout"
	"flate/internal/hosttest"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
)

// Shop renders fixtures/shop, with admission, for a test that runs two directories below internal.
// The files of overlay, a txtar archive, are added to it. One named "file+" is appended to that file.
func Shop(t testing.TB, overlay string) *simulate.Result {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, shop := t.TempDir(), os.DirFS("../../../fixtures/shop")
	must(os.CopyFS(dir, shop))
	for _, file := range txtar.Parse([]byte(overlay)).Files {
		name, appends := strings.CutSuffix(file.Name, "+")
		if appends {
			before, err := fs.ReadFile(shop, name)
			must(err)
			file.Data = append(before, file.Data...)
		}
		must(os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
		must(os.WriteFile(filepath.Join(dir, name), file.Data, 0o600))
	}
	return run(t, dir, ".", simulate.Settings{Admit: true}, transport.Policy{Offline: true})
}

// Cluster renders files whose entry point is clusters/prod. It fetches from hosts, which may be nil.
func Cluster(t testing.TB, files hosttest.Files, settings simulate.Settings, hosts *hosttest.Hosts) *simulate.Cluster {
	t.Helper()
	dir, policy := t.TempDir(), transport.Policy{Offline: true}
	files.Write(t, dir)
	if hosts != nil {
		policy = hosts.Policy()
	}
	return run(t, dir, "clusters/prod", settings, policy).Clusters[0]
}

// Merge lands one set of files on a cluster that runs another, and reviews that.
func Merge(t testing.TB, before, after hosttest.Files, settings simulate.Settings) *simulate.Result {
	t.Helper()
	settings.Admit = true
	old, dir := t.TempDir(), t.TempDir()
	before.Write(t, old)
	after.Write(t, dir)
	shared := share(t, transport.Policy{Offline: true})
	baseline, work := options(t, old, "clusters", settings), options(t, dir, "clusters", settings)
	result, err := simulate.Merge(t.Context(), shared, baseline, work, true)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func run(t testing.TB, root, path string, settings simulate.Settings, policy transport.Policy) *simulate.Result {
	t.Helper()
	result, err := simulate.Run(t.Context(), share(t, policy), options(t, root, path, settings))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func share(t testing.TB, policy transport.Policy) *simulate.Shared {
	client := fetch.New(fetch.Options{Policy: policy})
	t.Cleanup(client.Close)
	return simulate.NewShared(client, nil, 0)
}

func options(t testing.TB, root, path string, settings simulate.Settings) simulate.Options {
	t.Helper()
	repository, err := checkout.OpenRoot(root)
	if err != nil {
		t.Fatal(err)
	}
	return simulate.Options{
		Checkout: repository, Dir: path, Entries: discovery.Find(repository.Tree(), path, nil).Entries,
		Settings: func(discovery.Entry) (simulate.Settings, error) { return settings, nil },
	}
}
