// Package recording replays, for tests, what real Flux did with the small
// repositories in fixtures/conformance.
//
// [Each] runs a test for every case. A [Case] is a Git checkout with its remote
// hosts being served: run flate with [Case.Args] over [Case.Network], and give
// its output to the Compare methods of [Case.Want].
package recording

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"flate/internal/fetch/transport"
	"flate/internal/hosttest"
)

// A Case is one recording, unpacked for the time of a test.
type Case struct {
	// Repo is the checkout, and Entry the directory in it from which Flux starts.
	Repo, Entry string
	// State is the file of the objects that exist before Flux starts, or "".
	State string
	// Merge tells that the checkout has two commits, and that Want is about the second landing on the first.
	Merge bool
	Hosts *hosttest.Hosts
	Want  Want
	// Mention is what a finding must say of a case in fixtures/mistakes.
	Mention string

	cache string
}

// settings are those of case.yaml.
type settings struct{ Origin, Branch, Path string }

// Each runs test, in parallel subtests, on every case that a pattern such as "../../fixtures/conformance/*.txtar" matches.
func Each(t *testing.T, pattern string, test func(*testing.T, *Case)) {
	t.Helper()
	files, _ := filepath.Glob(pattern)
	if len(files) == 0 {
		t.Fatalf("no case matches %s", pattern)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			test(t, Open(t, file))
		})
	}
}

// Open unpacks a case, and reads its recording.
func Open(t testing.TB, file string) *Case {
	t.Helper()
	c := Unpack(t, file)
	c.Want = readWant(t, read(t, file).In("want"))
	return c
}

// Unpack commits the repository of a case, and serves its remote hosts.
func Unpack(t testing.TB, file string) *Case {
	t.Helper()
	sections := read(t, file)
	set := settings{Origin: "https://git.example.com/acme/fleet", Branch: "main", Path: "clusters/prod"}
	decode(t, sections["case.yaml"], &set)

	dir := t.TempDir()
	c := &Case{Repo: filepath.Join(dir, "repo"), Hosts: hosttest.New(t), cache: filepath.Join(dir, "cache")}
	c.Entry = filepath.Join(c.Repo, set.Path)
	if state := sections["cluster.yaml"]; state != "" {
		hosttest.Files{"cluster.yaml": state}.Write(t, dir)
		c.State = filepath.Join(dir, "cluster.yaml")
	}

	sections.In("repo").Write(t, c.Repo)
	hosttest.Git(t, c.Repo, "init", "--quiet", "--template=", "--initial-branch", set.Branch)
	hosttest.Git(t, c.Repo, "remote", "add", "origin", set.Origin)
	hosttest.Git(t, c.Repo, "add", "--all")
	commitIndex(t, c.Repo, set.Branch)

	next, removed := sections.In("next"), sections["next.removed"]
	c.Merge = len(next) > 0 || removed != ""
	if c.Merge {
		c.commitNext(t, next, removed)
	}
	serve(t, c.Hosts, sections.In("remote"))
	c.Mention = strings.TrimSpace(sections["want/mention"])
	return c
}

// Args returns the command line that runs a command on the case, with the recording's versions and a cache of its own.
// Flux's verdict is that of --strict, which is left to the caller.
func (c *Case) Args(command string, flags ...string) []string {
	args := []string{
		command, c.Entry, "--flux-version", "2.9", "--kube-version", "1.34.3", "--cache-dir", c.cache, "--anonymous",
	}
	if c.State != "" {
		args = append(args, "--cluster-state", c.State)
	}
	if c.Merge {
		args = append(args, "--base", "HEAD~1")
	}
	return append(args, flags...)
}

// Network leads a run in this process to the case's hosts.
func (c *Case) Network() transport.Route { return c.Hosts.Policy().Base }

func read(t testing.TB, file string) hosttest.Files {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	sections := hosttest.Files{}
	for _, section := range archive.Files {
		if name, target, isLink := strings.Cut(section.Name, " -> "); isLink {
			sections[name] = hosttest.Link(target)
		} else {
			sections[name] = string(section.Data)
		}
	}
	return sections
}

func decode(t testing.TB, text string, into any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), into); err != nil {
		t.Fatal(err)
	}
}

func (c *Case) commitNext(t testing.TB, added hosttest.Files, removed string) {
	for name := range strings.Lines(removed) {
		if err := os.RemoveAll(filepath.Join(c.Repo, strings.TrimSpace(name))); err != nil {
			t.Fatal(err)
		}
	}
	added.Write(t, c.Repo)
	hosttest.Git(t, c.Repo, "add", "--all")
	commitIndex(t, c.Repo, "next")
}

// commitIndex commits with the author and time of the recordings, whose objects may hold the commit's hash.
func commitIndex(t testing.TB, dir, message string) {
	hosttest.GitAs(t, recorder, dir, "commit", "--quiet", "--allow-empty", "--message", message)
}

var recorder = hosttest.Author{Name: "case", Email: "case@example.com", Time: 1767225600}
