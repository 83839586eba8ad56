//go:build unix

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"flate/internal/cli"
)

const asFlate = "RUN_AS_FLATE"

func TestMain(m *testing.M) {
	if os.Getenv(asFlate) != "" {
		main()
	}
	os.Exit(m.Run())
}

// flate returns a run of the program with no home directory, and what it says on stderr.
func flate(args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd, said := exec.Command(os.Args[0], append(args, "--kube-version", "1.34", "--flux-version", "2.9")...), &bytes.Buffer{}
	cmd.Env, cmd.Stderr = []string{asFlate + "=1"}, said
	return cmd, said
}

func TestAClosedPipeIsQuiet(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	for _, command := range [][]string{{"build"}, {"test"}, {"get", "all"}, {"tree"}} {
		cmd, said := flate(append(command, "-p", "../../fixtures/example")...)
		cmd.Stdout = writer
		if err := cmd.Run(); err != nil || said.Len() > 0 {
			t.Errorf("%s: %v: %s", command, err, said)
		}
	}
}

func TestCtrlCEndsARunThatWaitsForAHost(t *testing.T) {
	asked := make(chan struct{}, 100)
	host := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-r.Context().Done()
	}))
	defer host.Close()
	dir := t.TempDir()
	source := fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: a, namespace: default}, spec: {url: %q}}", host.URL)
	if err := os.WriteFile(filepath.Join(dir, "source.yaml"), []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd, said := flate("build", dir, "--fetch-timeout", "1h")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		<-asked
		_ = cmd.Process.Signal(os.Interrupt)
	}()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != cli.ExitInterrupted || said.Len() > 0 {
		t.Errorf("%v: %s", err, said)
	}
}
