package cli

import (
	"os/exec"
	"path/filepath"
	"testing"

	"flate/internal/hosttest"
)

// A newcomer runs flate at the root of a real repository, with nothing from outside Git.
func TestRealRepositoriesAreGreenOnTheFirstTry(t *testing.T) {
	shared := filepath.Dir(hosttest.Shared(t, "corpus"))
	t.Parallel()
	world := filepath.Join(t.TempDir(), "world")
	if output, err := exec.Command("go", "build", "-C", filepath.Join(shared, "tools"), "-o", world, "./cmd/world").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	const green = "flate test --kube-version 1.34.3"
	// In this a source of variables really is absent: one error names it, and init mends that.
	const afterInit = "test $(" + green + " | grep -c '^error: .*variables in use') = 1 && flate init && " + green
	for entry, script := range map[string]string{
		"helm-example": green, "helm-example-classic": green, "monitoring": green, "multi-tenancy": green,
		"resourceset-fleet": green + " --cluster production", "radix": afterInit, "home-ops": green,
	} {
		if output, err := exec.Command(world, filepath.Join(shared, "corpus", entry), "sh", "-c", script).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", entry, err, output)
		}
	}
}
