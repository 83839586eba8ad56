package hosttest

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// Shared returns a path among the corpus and its tools, which are kept outside the repository:
// in the directory that SHARED names, or else in ../shared. Without them it skips the test.
func Shared(t testing.TB, path string) string {
	t.Helper()
	path = filepath.Join(cmp.Or(os.Getenv("SHARED"), filepath.Join(moduleRoot(), "..", "shared")), path)
	if testing.Short() {
		t.Skip("skipped under -short: it reads the corpus")
	}
	if _, err := os.Stat(path); err != nil {
		t.Skipf("skipped: it needs the corpus at %s", path)
	}
	return path
}

// moduleRoot returns the directory with go.mod, at or above that of the package under test.
func moduleRoot() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}
