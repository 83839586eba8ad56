package hosttest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"
)

// An Author makes commits, at a fixed time so that their hashes repeat.
type Author struct {
	Name, Email string
	Time        int // in seconds since 1970
}

var tester = Author{"test", "test@example.com", 1700000000}

// env also keeps the user's settings out.
func (a Author) env() []string {
	env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		env = append(env, role+"_NAME="+a.Name, role+"_EMAIL="+a.Email, fmt.Sprintf("%s_DATE=%d +0000", role, a.Time))
	}
	return env
}

var gitEnv = tester.env()

// Git runs the git program in a directory, and returns its output.
func Git(t Failer, dir string, args ...string) string { return GitAs(t, tester, dir, args...) }

// GitAs is [Git] for another author.
func GitAs(t Failer, author Author, dir string, args ...string) string {
	return runGit(t, author, dir, "", args...)
}

func runGit(t Failer, author Author, dir, input string, args ...string) string {
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, append(author.env(), "PATH="+os.Getenv("PATH"))
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// A Repo is a bare repository that git itself serves. Its default branch is main.
type Repo struct {
	Dir string

	t       Failer
	commits int
	tips    map[string]string
}

// Repo returns the repository at a URL, which is made on first use. It is served
// with and without ".git", over HTTP, HTTPS and SSH.
func (h *Hosts) Repo(address string) *Repo {
	key := strings.TrimSuffix(h.locate(address), ".git")
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.repos[key] == nil {
		dir, err := os.MkdirTemp(h.dir, "git-")
		h.check(err)
		Git(h.t, dir, "init", "--quiet", "--bare", "--template=", "--initial-branch=main")
		repo := &Repo{Dir: dir, t: h.t, tips: map[string]string{}}
		h.repos[key], h.routes[key], h.routes[key+".git"] = repo, repo, repo
	}
	return h.repos[key]
}

// Commit adds a commit that holds exactly these files to a branch or a full
// reference, and returns its hash. Each is a second later than the last.
func (r *Repo) Commit(ref string, files Files) string {
	r.commits++
	author := tester
	author.Time += r.commits
	return r.CommitAs(author, "", ref, files)
}

// CommitAs is [Repo.Commit] with an author and a message.
func (r *Repo) CommitAs(author Author, message, ref string, files Files) string {
	if !strings.HasPrefix(ref, "refs/") {
		ref = "refs/heads/" + ref
	}
	script := fmt.Sprintf("commit %s\nmark :1\ncommitter %s <%s> %d +0000\ndata %d\n%s",
		ref, author.Name, author.Email, author.Time, len(message), message)
	if parent := r.tips[ref]; parent != "" {
		script += "from " + parent + "\ndeleteall\n"
	}
	for _, name := range files.names() {
		mode, content := "100644", files[name]
		if commit, ok := strings.CutPrefix(content, submoduleMark); ok {
			script += fmt.Sprintf("M 160000 %s %s\n", commit, name)
			continue
		}
		if target, ok := strings.CutPrefix(content, linkMark); ok {
			mode, content = "120000", target
		}
		script += fmt.Sprintf("M %s inline %s\ndata %d\n%s\n", mode, name, len(content), content)
	}
	r.tips[ref] = runGit(r.t, tester, r.Dir, script+"\nget-mark :1\n", "fast-import", "--quiet", "--force")
	return r.tips[ref]
}

// Explode makes a branch whose few objects stand for a billion files.
func (r *Repo) Explode(branch string) {
	entry := "100644 blob " + Git(r.t, r.Dir, "hash-object", "-w", "--stdin")
	var tree string
	for range 9 {
		var listing string
		for name := range 10 {
			listing += fmt.Sprintf("%s\t%d\n", entry, name)
		}
		tree = runGit(r.t, tester, r.Dir, listing, "mktree")
		entry = "040000 tree " + tree
	}
	Git(r.t, r.Dir, "branch", branch, Git(r.t, r.Dir, "commit-tree", "-m", branch, tree))
}

// Tag gives a commit an annotated tag, in place of any of that name.
func (r *Repo) Tag(name, commit string) { Git(r.t, r.Dir, "tag", "--force", "-m", name, name, commit) }

// Mirror takes over the branches and tags of a repository on disk.
func (r *Repo) Mirror(dir string) {
	Git(r.t, r.Dir, "fetch", "--quiet", "--prune", dir, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
}

// ServeHTTP speaks Git's smart protocol.
func (r *Repo) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	request = request.Clone(request.Context())
	switch {
	case request.Method == http.MethodPost:
		request.URL.Path = "/git-upload-pack"
	case strings.HasSuffix(request.URL.Path, "/info/refs"):
		request.URL.Path = "/info/refs"
	}
	(&cgi.Handler{
		Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append([]string{"GIT_PROJECT_ROOT=" + r.Dir, "GIT_HTTP_EXPORT_ALL=1"}, gitEnv...),
	}).ServeHTTP(w, request)
}
