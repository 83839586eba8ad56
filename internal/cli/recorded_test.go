package cli

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"flate/internal/hosttest"
	"flate/internal/hosttest/recording"
)

const recordedCases = "../../fixtures/conformance/*.txtar"

func TestRecordingsOfRealFlux(t *testing.T) {
	t.Parallel()
	recording.Each(t, recordedCases, func(t *testing.T, c *recording.Case) {
		replayBuild(t, c)
		if c.Merge {
			replayDiff(t, c)
		} else {
			replayTest(t, c)
		}
		if changes := hosttest.Git(t, c.Repo, "status", "--porcelain"); changes != "" {
			t.Errorf("the checkout was changed:\n%s", changes)
		}
	})
}

// replay runs a command on a case, in this process. It must end with a verdict.
func replay(t *testing.T, c *recording.Case, command string, flags ...string) transcript {
	t.Helper()
	var stdout, stderr strings.Builder
	code := Main(t.Context(), c.Args(command, flags...), envOf(c, &stdout, &stderr))
	if code != ExitSuccess && code != ExitFailures {
		t.Fatalf("%s exits with %d:\n%s", command, code, &stderr)
	}
	return transcript{code, stdout.String(), stderr.String()}
}

func envOf(c *recording.Case, stdout, stderr io.Writer) Env {
	unset := func(string) string { return "" }
	return Env{Stdout: stdout, Stderr: stderr, Getenv: unset, Now: time.Now, Network: c.Network()}
}

func replayBuild(t *testing.T, c *recording.Case) {
	t.Helper()
	flags := []string{"--strict", "--keep-going", "--show-secrets"}
	cold := replay(t, c, "build", flags...)
	for _, fault := range c.Want.CompareObjects(t, cold.Stdout) {
		t.Error(fault)
	}
	red := cold.Code == ExitFailures
	if red && !c.Want.Failed() || !red && c.Want.RenderFailed() {
		t.Errorf("build exits with %d:\n%s", cold.Code, cold.Stderr)
	}
	if warm := replay(t, c, "build", flags...); warm.Stdout != cold.Stdout {
		t.Error("a second build, from the cache, differs from the first")
	}
}

func replayTest(t *testing.T, c *recording.Case) {
	t.Helper()
	run := replay(t, c, "test", "--strict", "-o", "json")
	var report struct{ Objects []recording.Status }
	if err := json.Unmarshal([]byte(run.Stdout), &report); err != nil {
		t.Fatal(err)
	}
	for _, fault := range c.Want.CompareStatuses(report.Objects) {
		t.Error(fault)
	}
	if red := run.Code == ExitFailures; red != c.Want.Failed() {
		t.Errorf("test exits with %d", run.Code)
	}
}

func replayDiff(t *testing.T, c *recording.Case) {
	t.Helper()
	run := replay(t, c, "diff", "--strict", "-o", "json")
	var review recording.Review
	if err := json.Unmarshal([]byte(run.Stdout), &review); err != nil {
		t.Fatal(err)
	}
	for _, fault := range c.Want.CompareReview(review) {
		t.Error(fault)
	}
	if red := run.Code == ExitFailures; red != c.Want.Failed() {
		t.Errorf("diff exits with %d", run.Code)
	}
}
