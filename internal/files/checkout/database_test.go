package checkout

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"flate/internal/hosttest"
	"flate/internal/trouble"
)

// unusualClones make a repository with each of the features, before its first commit and after its last.
var unusualClones = map[string]struct {
	init  []string
	after func(clone)
}{
	"SHA-256 objects": {init: []string{"--object-format=sha256"}},
	"a reftable":      {init: []string{"--ref-format=reftable"}},
	"a split index":   {after: func(c clone) { c.git("update-index", "--split-index") }},
	"packs of git maintenance": {after: func(c clone) {
		c.git("maintenance", "run", "--task=loose-objects") // packs the objects
		c.git("maintenance", "run", "--task=loose-objects") // deletes the loose copies
	}},
	"alternates": {after: func(c clone) {
		objects, lender := filepath.Join(c.dir, ".git", "objects"), filepath.Join(c.TempDir(), "objects")
		if err := os.Rename(objects, lender); err != nil {
			c.Fatal(err)
		}
		files{"info/alternates": lender}.Write(c, objects)
	}},
}

var branchFiles = files{".gitignore": "forced*\n", "a/forced.yaml": "2\n", "a/crlf.txt": "x\r\n"}

// unusualClone returns a clone on a branch that has left main, and the commit where it did.
func unusualClone(t *testing.T, feature string) (c clone, base string) {
	recipe := unusualClones[feature]
	c = clone{t, t.TempDir()}
	if err := exec.Command("git", append([]string{"init", "-qb", "main", c.dir}, recipe.init...)...).Run(); err != nil {
		t.Skipf("this git cannot make %s", feature)
	}
	base = c.commit(files{"a/forced.yaml": "1\n"})
	c.git("switch", "-qc", "change")
	c.commit(branchFiles)
	files{"a/forced-not.yaml": ""}.Write(t, c.dir)
	if recipe.after != nil {
		recipe.after(c)
	}
	return c, base
}

func TestWhatGoGitCannotReadIsReadWithGit(t *testing.T) {
	t.Parallel()
	for _, feature := range features {
		t.Run(feature.name, func(t *testing.T) {
			c, base := unusualClone(t, feature.name)
			opened := c.open()
			wantFiles(t, opened, branchFiles)
			if opened.Branch != "change" || opened.Head != c.git("rev-parse", "HEAD") {
				t.Errorf("HEAD is %s on %q", opened.Head, opened.Branch)
			}
			if got, err := opened.MergeBase(); got != base {
				t.Errorf("the merge base is %s, %v; want %s", got, err, base)
			}
			for revision, want := range map[string]files{"HEAD": branchFiles, "change~1": {"a/forced.yaml": "1\n"}} {
				at, err := opened.AtRevision(revision)
				if err != nil {
					t.Fatal(err)
				}
				wantFiles(t, at, want)
			}
		})
	}
}

func TestWithoutGitAnUnusualCloneIsReadOrRefused(t *testing.T) {
	for _, feature := range features {
		t.Run(feature.name, func(t *testing.T) {
			c, _ := unusualClone(t, feature.name)
			t.Setenv("PATH", "")
			opened, err := Open(c.dir)
			if err == nil {
				wantFiles(t, opened, branchFiles)
				opened, err = opened.AtRevision("HEAD")
			}
			if err == nil {
				wantFiles(t, opened, branchFiles)
			} else if !strings.Contains(err.Error(), feature.name+", so install git") {
				t.Errorf("the refusal does not say why: %v", err)
			}
		})
	}
}

func TestARevisionThatFailsIsNotTakenFromOrigin(t *testing.T) {
	t.Parallel()
	origin := newClone(t, files{"a": "1"})
	origin.commit(files{"a": "2"})
	c := origin.copy()
	c.git("reset", "-q", "--hard", "HEAD~1")
	for _, revision := range []string{"HEAD~1", "main~1"} {
		if at, err := c.open().AtRevision(revision); !errors.Is(err, ErrNoRevision) {
			t.Errorf("%s is %+v, %v", revision, at, err)
		}
	}
}

func TestAMissingObjectIsTrouble(t *testing.T) {
	t.Parallel()
	origin := newClone(t, files{"in/a": "old", "out/b": "b"})
	origin.commit(files{"in/a": "new"})
	origin.git("config", "uploadpack.allowFilter", "true")
	for name, tc := range map[string]struct {
		filter, revision, file string
		// split has the git program read the clone.
		split, failsTheRun bool
	}{
		"a file of the baseline":        {filter: "blob:none", revision: "HEAD~1", file: "in/a", failsTheRun: true},
		"the same through git":          {filter: "blob:none", revision: "HEAD~1", file: "in/a", failsTheRun: true, split: true},
		"a directory of the baseline":   {filter: "tree:0", revision: "HEAD~1", file: "in/a", failsTheRun: true},
		"a file that is left out":       {filter: "blob:none", file: "out/b"},
		"the same file in the baseline": {filter: "blob:none", revision: "HEAD~1", file: "out/b"},
	} {
		t.Run(name, func(t *testing.T) {
			c := origin.copy("--sparse", "--filter="+tc.filter)
			c.git("sparse-checkout", "set", "in")
			if tc.split {
				c.git("update-index", "--split-index")
			}
			state := c.open()
			if tc.revision != "" {
				state, _ = state.AtRevision(tc.revision)
			}
			_, err := state.Tree().ReadFile(tc.file)
			if !trouble.Is(err) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "--refetch") {
				t.Errorf("reading gives %v", err)
			}
			if (state.Err() != nil) != tc.failsTheRun {
				t.Errorf("the checkout's error is %v", state.Err())
			}
		})
	}
}

func TestADamagedIndexIsTrouble(t *testing.T) {
	t.Parallel()
	c := newClone(t, branchFiles)
	if err := os.Truncate(filepath.Join(c.dir, ".git", "index"), 40); err != nil {
		t.Fatal(err)
	}
	opened := c.open()
	if hosttest.Read(t, opened.Tree()); !trouble.Is(opened.Err()) {
		t.Errorf("got %v", opened.Err())
	}
}

func TestAFileUnderLFSIsItsPointer(t *testing.T) {
	t.Parallel()
	const pointer = "version https://git-lfs.github.com/spec/v1\n" +
		"oid sha256:ca3d163bab055381827226140568f3bef7eaac187cebd76878e0b63e9e442356\nsize 3\n"
	c := newClone(t, files{"early.json": "{}\n", "fetched.json": pointer, "skipped.json": pointer})
	attributes := files{".gitattributes": "*.json filter=lfs diff=lfs -text\n", "plain/.gitattributes": "* !filter\n"}
	attributes.Write(t, c.dir)
	files{"fetched.json": "{}\n", "new.json": "{}\n", "empty.json": "", "plain/a.json": "{}\n"}.Write(t, c.dir)
	wantFiles(t, c.open(), files{
		".gitattributes": attributes[".gitattributes"], "plain/.gitattributes": attributes["plain/.gitattributes"],
		"early.json": "{}\n", "plain/a.json": "{}\n", "empty.json": "",
		"fetched.json": pointer, "skipped.json": pointer, "new.json": pointer,
	})
}

func TestTrackedLeavesOutWhatWasNeverAdded(t *testing.T) {
	c := newClone(t, files{"a/old": "1"})
	committed, _ := os.ReadFile(filepath.Join(c.dir, ".git", "index"))
	files{"a/old": "2", "a/added": "", "a/forgotten": "", "b/forgotten": ""}.Write(t, c.dir)
	c.git("add", "a/added")
	wantFiles(t, c.open().Tracked(), files{"a/old": "2", "a/added": ""})

	// "git commit a/old" gives its hooks an index without the rest of what is staged.
	files{".git/next-index.lock": string(committed)}.Write(t, c.dir)
	t.Setenv("GIT_INDEX_FILE", ".git/next-index.lock")
	wantFiles(t, c.open().Tracked(), files{"a/old": "2"})
}
