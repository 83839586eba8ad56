package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"
)

func TestWatchRunsAgainOnEachSave(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"build", "test"} {
		dir := exampleCopy(t)
		ctx, interrupt := context.WithTimeout(t.Context(), time.Minute) // it only bounds a failure
		reader, writer := io.Pipe()
		go func() {
			Main(ctx, []string{command, dir, "--watch", "--cache-dir", t.TempDir()}, Env{Stdout: writer, Stderr: writer, Getenv: func(string) string { return "" }, Now: time.Now})
			_ = writer.Close()
		}()
		lines := bufio.NewScanner(reader)
		// until reads whole runs until one has said something.
		until := func(want string) {
			t.Helper()
			var said string
			for lines.Scan() {
				if said += lines.Text() + "\n"; strings.Contains(lines.Text(), "waiting for a change") && strings.Contains(said, want) {
					return
				}
			}
			t.Fatalf("%s ended without %q:\n%s", command, want, said)
		}
		until("web/hello")
		writeFile(t, dir, "infrastructure/new/dir/broken.yaml", "a: [")
		until("infrastructure/new/dir/broken.yaml:1")
		writeFile(t, dir, "infrastructure/new/dir/broken.yaml", "")
		until("web/hello")
		writeFile(t, dir, ".flate.yaml", "root: true\nkube-verison: 1.33\n")
		until("unknown key")
		writeFile(t, dir, ".flate.yaml", "root: true\n")
		until("assuming Flux 2.10 (--flux-version); Kubernetes")
		interrupt()
		_, _ = io.Copy(io.Discard, reader)
	}
}

// --max-memory ends a run through its context, and must not pass for success.
func TestWatchSaysWhyARunWasEnded(t *testing.T) {
	t.Parallel()
	limit := errors.New("past the limit")
	ctx, end := context.WithCancelCause(t.Context())
	end(limit)
	root := newRoot(&Env{Stdout: io.Discard, Stderr: io.Discard, Getenv: func(string) string { return "" }, Now: time.Now})
	root.SetArgs([]string{"build", exampleCopy(t), "--watch", "--offline", "--cache-dir", t.TempDir()})
	if err := root.ExecuteContext(ctx); !errors.Is(err, limit) {
		t.Errorf("the command ended with %v, want %v", err, limit)
	}
}
