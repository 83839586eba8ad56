package checkout

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/hosttest"
)

type files = hosttest.Files

func TestMain(m *testing.M) {
	for _, variable := range targetVariables {
		_ = os.Unsetenv(variable)
	}
	_ = os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	_ = os.Setenv("XDG_CONFIG_HOME", os.DevNull)
	m.Run()
}

type clone struct {
	testing.TB
	dir string
}

func newClone(t testing.TB, content files) clone {
	c := clone{t, t.TempDir()}
	c.git("init", "-q", "-b", "main")
	c.commit(content)
	return c
}

func (c clone) git(args ...string) string { return hosttest.Git(c, c.dir, args...) }

func (c clone) commit(content files) string {
	content.Write(c, c.dir)
	c.git("add", "-A", "-f")
	c.git("commit", "-qm", "change", "--allow-empty")
	return c.git("rev-parse", "HEAD")
}

func (c clone) copy(flags ...string) clone {
	other := clone{c.TB, c.TempDir()}
	c.git(append([]string{"clone", "-q", "file://" + c.dir, other.dir}, flags...)...)
	return other
}

func (c clone) open() *Checkout {
	opened, err := Open(c.dir)
	if err != nil {
		c.Fatal(err)
	}
	return opened
}

func wantFiles(t *testing.T, c *Checkout, want files) {
	t.Helper()
	if diff := cmp.Diff(want, hosttest.Read(t, c.Tree())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSameRepository(t *testing.T) {
	groups := [][]string{
		{"https://github.com/a/b", "ssh://git@github.com/a/b.git", "git@GitHub.com:A/B.git", "https://x:y@github.com:443/a/b/", "ssh://git@ssh.github.com:443/a/b"},
		{"https://github.com/a/bb"},
		{"https://gitlab.com/a/b"},
		{"https://org@dev.azure.com/org/My%20Project/_git/r", "git@ssh.dev.azure.com:v3/org/My Project/r", "https://org.visualstudio.com/My%20Project/_git/r"},
		{"https://stash.example/scm/p/r.git", "ssh://git@stash.example:7999/p/r.git"},
	}
	for i, group := range groups {
		for j, other := range groups {
			for _, address := range group {
				if SameRepository(address, other[0]) != (i == j) {
					t.Errorf("%s and %s", address, other[0])
				}
			}
		}
	}
}

// TestTheWorkTreeIsWhatGitWouldAdd compares random .gitignore files with git itself.
func TestTheWorkTreeIsWhatGitWouldAdd(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(words string) string {
		all := strings.Split(words, " ")
		return all[random.IntN(len(all))]
	}
	c, content := newClone(t, files{"0/a/tracked.log": "", "0/.gitignore": "a/\n*.log"}), files{}
	for i := range 150 {
		dir := func() string { return path.Join(fmt.Sprint(i), pick(". a a/b b a/b/a"), "/") }
		for range 8 {
			content[path.Join(dir(), pick("x.log y.yaml c {x} #x !x [x] é"))] = ""
		}
		for range 4 {
			content[path.Join(dir(), ".gitignore")] += pick(`* */ *.log a a/ /a a/b **/b a/** a/**/c b/* /*.yaml {x} \#x \!x [a-c] [!a] \[x\] ? a** **.log !* !a !a/ !b !*.yaml !*/ !/a/b/`) + pick("\n \r\n")
		}
	}
	content.Write(t, c.dir)
	want := strings.Split(strings.Trim(c.git("ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00"), "\x00")
	slices.Sort(want)
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(hosttest.Read(t, c.open().Tree())))); diff != "" {
		t.Errorf("(-git +ours):\n%s", diff)
	}
}

func TestShapesOfAClone(t *testing.T) {
	t.Parallel()
	content := files{"a/b/c.yaml": "1\n2\n", "d/e/f.yaml": "3\n", "crlf.txt": "4\r\n"}
	origin := newClone(t, content)
	origin.commit(files{"link": hosttest.Link("a")})
	for name, prepare := range map[string]func() clone{
		"plain":     func() clone { return origin.copy() },
		"shallow":   func() clone { return origin.copy("--depth=1") },
		"CRLF":      func() clone { return origin.copy("-c", "core.autocrlf=true") },
		"no links":  func() clone { return origin.copy("-c", "core.symlinks=false") },
		"index v4":  func() clone { return origin.copy("-c", "index.version=4", "-c", "core.autocrlf=true") },
		"borrowing": func() clone { return origin.copy("--reference", origin.dir) },
		"sparse": func() clone {
			c := origin.copy("--sparse")
			c.git("sparse-checkout", "set", "a/b")
			return c
		},
		"sparse index": func() clone {
			c := origin.copy("--sparse")
			c.git("sparse-checkout", "set", "--sparse-index", "a/b")
			return c
		},
		"linked worktree": func() clone {
			linked := clone{t, filepath.Join(t.TempDir(), "My Repo@2")}
			origin.copy().git("worktree", "add", "-q", "--detach", linked.dir)
			return linked
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := prepare()
			opened, err := Open(filepath.Join(c.dir, "a", "b"))
			if err != nil {
				t.Fatal(err)
			}
			wantFiles(t, opened, content)
			at, err := opened.AtRevision("HEAD")
			if err != nil {
				t.Fatal(err)
			}
			if wantFiles(t, at, content); opened.Head != c.git("rev-parse", "HEAD") || !opened.Matches("file://"+origin.dir) {
				t.Errorf("got HEAD %s and remotes %v", opened.Head, opened.Remotes)
			}
		})
	}
}

func TestRemotesHoldNoToken(t *testing.T) {
	t.Parallel()
	c := newClone(t, nil)
	c.git("remote", "add", "other", "hub:a/b")
	c.git("remote", "add", "origin", "https://ci:s3cret@git.example/a/b")
	c.git("config", "url.git@github.com:.insteadOf", "hub:")
	if diff := cmp.Diff([]string{"https://git.example/a/b", "hub:a/b", "git@github.com:a/b"}, c.open().Remotes); diff != "" {
		t.Error(diff)
	}
}

func TestAPlainDirectoryFindsItsRoot(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	content := files{"k8s/flux/apps.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nspec: {path: ./k8s/apps}", "k8s/apps/a.yaml": ""}
	content.Below("repo").Write(t, dir)
	content.Below("repo/base").Write(t, dir)
	c, _ := Open(filepath.Join(dir, "repo", "k8s", "flux"))
	baseline, _ := Open(filepath.Join(dir, "repo", "base", "k8s", "flux"))
	wantFiles(t, baseline, content)
	wantFiles(t, c.Without(baseline), content)
	if _, err := c.Rel(dir); err == nil {
		t.Error("a path above the root was accepted")
	}
}

func TestAClustersOwnDirectoryOfTheSameNameIsNoEvidence(t *testing.T) {
	t.Parallel()
	dir, content := t.TempDir(), files{"clusters/prod/apps/ks.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nspec: {path: ./apps}", "apps/a.yaml": ""}
	content.Write(t, dir)
	c, _ := Open(filepath.Join(dir, "clusters", "prod"))
	wantFiles(t, c, content)
}

func TestAManifestCannotRaiseTheRootOfAPlainDirectory(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	const reaching = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nspec: {path: private}"
	files{"private/key": "", "repo/clusters/prod/a.yaml": reaching, "flux/clusters/prod/a.yaml": reaching}.Write(t, dir)
	for name, tc := range map[string]struct{ cwd, path, variable, value, want string }{
		"the working directory": {"repo", ".", "WORKSPACE", "absent", "repo"},
		"the CI workspace":      {"flux", "clusters/prod", "GITHUB_WORKSPACE", "flux", "flux"},
		"the home directory":    {"private", "../repo/clusters/prod", "HOME", ".", "repo"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(filepath.Join(dir, tc.cwd))
			t.Setenv(tc.variable, filepath.Join(dir, tc.value))
			if c, err := Open(tc.path); err != nil || c.Root != filepath.Join(dir, tc.want) {
				t.Errorf("got %+v, %v", c, err)
			}
		})
	}
}

func TestRevisionsAndMergeBase(t *testing.T) {
	t.Parallel()
	origin := newClone(t, files{"a": "first"})
	base := origin.commit(files{"a": "base"})
	origin.git("tag", "-m", "v1", "v1")
	origin.git("switch", "-qc", "cafe")
	origin.commit(files{"a": "feature"})
	origin.git("switch", "-q", "main")
	origin.commit(files{"a": "later"})

	full := origin.copy("--branch=cafe").open()
	for revision, want := range map[string]string{"main": "later", "origin/main~2": "first", "v1": "base", base[:10]: "base", "cafe": "feature"} {
		at, err := full.AtRevision(revision)
		if err != nil {
			t.Fatal(err)
		}
		wantFiles(t, at, files{"a": want})
	}
	if got, err := full.MergeBase(); got != base {
		t.Errorf("the merge base is %s, %v; want %s", got, err, base)
	}

	shallow := origin.copy("--branch=cafe", "--depth=1").open()
	_, atErr := shallow.AtRevision("main")
	_, baseErr := shallow.MergeBase()
	for _, err := range []error{atErr, baseErr} {
		if !errors.Is(err, ErrNoRevision) || !strings.Contains(err.Error(), "origin main:refs/remotes/origin/main") {
			t.Errorf("a shallow clone does not name the fetch: %v", err)
		}
	}
}

func FuzzGitignore(f *testing.F) {
	f.Add("*.log\n!a/**\n\\#x \n[a-\n{a,b}", "a/x.log")
	f.Fuzz(func(t *testing.T, text, name string) {
		if len(text) > 60 || len(name) > 30 {
			return
		}
		_ = canonical(text)
		if ignored(parseIgnore(text+"\n!*", "."), "dir/"+strings.ReplaceAll(name, "/", "")+"x", false) {
			t.Errorf("the last rule of %q did not decide", text)
		}
	})
}

func BenchmarkOpenAndReadAll(b *testing.B) {
	content := files{".gitignore": "*.log\n/bin\n"}
	for i := range 1000 {
		content[fmt.Sprintf("apps/%d/%d.yaml", i/4, i)] = strings.Repeat("key: value\n", 100)
	}
	c := newClone(b, content)
	for b.Loop() {
		hosttest.Read(b, c.open().Tree())
	}
}
