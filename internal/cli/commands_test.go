package cli

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// scriptCommand adds a command that takes at least so many arguments, and cannot be negated.
func scriptCommand(usage string, least int, run func(ts *testscript.TestScript, args []string)) {
	name, _, _ := strings.Cut(usage, " ")
	scriptCommands[name] = func(ts *testscript.TestScript, neg bool, args []string) {
		if neg || len(args) < least {
			ts.Fatalf("usage: %s", usage)
		}
		run(ts, args)
	}
}

func init() {
	// It runs a program and checks its exit code. stdout and stderr then match its output.
	scriptCommand("exits N PROGRAM [ARG...]", 2, func(ts *testscript.TestScript, args []string) {
		code := 0
		if err := ts.Exec(args[1], args[2:]...); err != nil {
			exit, ok := errors.AsType[*exec.ExitError](err)
			if !ok {
				ts.Fatalf("%v", err)
			}
			code = exit.ExitCode()
		}
		if strconv.Itoa(code) != args[0] {
			ts.Fatalf("exit code %d, want %s", code, args[0])
		}
	})
	scriptCommand("copy FROM-DIR TO-DIR", 2, func(ts *testscript.TestScript, args []string) {
		ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
	})
	// It replaces the first OLD, which must be there. In both, \n is a line end.
	scriptCommand("replace FILE OLD NEW", 3, func(ts *testscript.TestScript, args []string) {
		before, after, found := strings.Cut(ts.ReadFile(args[0]), strings.ReplaceAll(args[1], `\n`, "\n"))
		if !found {
			ts.Fatalf("%s has no %q", args[0], args[1])
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+strings.ReplaceAll(args[2], `\n`, "\n")+after), 0o644))
	})
	// It checks that there are files below DIR, and that none holds a TEXT.
	scriptCommand("lacks DIR TEXT...", 2, func(ts *testscript.TestScript, args []string) {
		dir, files := os.DirFS(ts.MkAbs(args[0])), 0
		ts.Check(fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			files++
			data, err := fs.ReadFile(dir, name)
			for _, text := range args[1:] {
				if bytes.Contains(data, []byte(text)) {
					ts.Fatalf("%s holds %q", name, text)
				}
			}
			return err
		}))
		if files == 0 {
			ts.Fatalf("%s has no files", args[0])
		}
	})
}

// A transcript is all that a run of flate gives.
type transcript struct {
	Code           int
	Stdout, Stderr string
}

// transcribe runs flate in this process, with an empty environment.
func transcribe(t *testing.T, args ...string) transcript {
	t.Helper()
	var stdout, stderr strings.Builder
	code := Main(t.Context(), args, Env{Stdout: &stdout, Stderr: &stderr, Getenv: func(string) string { return "" }, Now: time.Now})
	return transcript{code, stdout.String(), stderr.String()}
}

// exampleCopy returns a directory with the example in it.
func exampleCopy(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../fixtures/example")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func writeFile(t testing.TB, dir, name, text string) {
	t.Helper()
	file := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}
