package atomicfile

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/hosttest"
)

func wantFiles(t *testing.T, dir string, want hosttest.Files) {
	t.Helper()
	if diff := cmp.Diff(want, hosttest.Read(t, os.DirFS(dir))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestReplaceClearsWhatAKilledWriteLeft(t *testing.T) {
	dir := t.TempDir()
	litter, others := temporaryPrefix("out")+"X", temporaryPrefix("other")+"X"
	hosttest.Files{"out": "old", litter: "half", others: "under way"}.Write(t, dir)
	if err := Replace(filepath.Join(dir, "out"), []byte("new")); err != nil || !IsTemporary(litter) {
		t.Fatal(err)
	}
	wantFiles(t, dir, hosttest.Files{"out": "new", others: "under way"})
}

func TestOnlyRedirectFollowsALink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs links and permissions")
	}
	dir := t.TempDir()
	hosttest.Files{"file": "old", "followed": hosttest.Link("file"), "replaced": hosttest.Link("file")}.Write(t, dir)
	file := filepath.Join(dir, "file")
	for _, err := range []error{
		os.Chmod(file, 0o640),
		Redirect(filepath.Join(dir, "followed"), []byte("new")),
		Replace(filepath.Join(dir, "replaced"), []byte("own")),
		Redirect(os.DevNull, []byte("gone")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	wantFiles(t, dir, hosttest.Files{"file": "new", "followed": hosttest.Link("file"), "replaced": "own"})
	if info, _ := os.Stat(file); info.Mode().Perm() != 0o640 {
		t.Errorf("the mode has become %v", info.Mode())
	}
}
