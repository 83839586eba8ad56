package kustomize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"flate/internal/cache/memo"
)

// Remotes fetches what kustomization files name by URL. kustomize would use its
// own HTTP client and the git program, unrecorded and uncached.
type Remotes interface {
	// File returns what a URL serves. An error that wraps [ErrNoFile] says that
	// the server answered, but not with a file.
	File(ctx context.Context, url string) ([]byte, error)
	// Tree returns the files of a Git repository and their revision. An empty ref is the default branch.
	Tree(ctx context.Context, url, ref string, submodules bool) (files fs.FS, revision string, err error)
}

// ErrNoFile is how [Remotes.File] tells a refusal from a failure to connect.
var ErrNoFile = errors.New("the URL serves no file")

// A remote is a directory of a Git repository, as kustomize spells it.
type remote struct {
	url, dir, ref string
	submodules    bool
}

// remoteHost matches all before a repository's path: a URL's scheme and host, user@host: as in scp, or GitHub's bare name.
var remoteHost = regexp.MustCompile(`(?i)^(?:git::)?((?:https?|ssh|file)://[^/]*/|[a-z][a-z0-9-]*@[^/:]+[/:]|github\.com[/:])`)

// parseRemote reports whether kustomize would take text for a Git repository.
func parseRemote(text string) (remote, bool) {
	text, query, _ := strings.Cut(text, "?")
	match := remoteHost.FindStringSubmatch(text)
	if match == nil {
		return remote{}, false
	}
	host, rest := match[1], text[len(match[0]):]
	if strings.HasPrefix(strings.ToLower(host), "github.com") {
		host = "https://github.com/"
	}
	values, _ := url.ParseQuery(query) // what does not parse counts as absent
	r := remote{ref: values.Get("version"), submodules: true}
	if ref := values.Get("ref"); ref != "" {
		r.ref = ref
	}
	if wanted, err := strconv.ParseBool(values.Get("submodules")); err == nil {
		r.submodules = wanted
	}
	r.url, r.dir = splitRepository(rest)
	r.url, r.dir = host+r.url, path.Clean(strings.TrimPrefix(r.dir, "/"))
	return r, true
}

// splitRepository cuts a URL's path where the repository ends and a directory in it starts.
func splitRepository(text string) (repository, dir string) {
	if before, after, azure := strings.Cut(text, "_git/"); azure {
		name, dir, _ := strings.Cut(after, "/")
		return before + "_git/" + name, dir
	}
	if repository, dir, marked := strings.Cut(text, "//"); marked {
		return repository, dir
	}
	if repository, dir, suffixed := strings.Cut(text, ".git"); suffixed {
		return repository + ".git", dir
	}
	if parts := strings.SplitN(text, "/", 3); len(parts) == 3 {
		return parts[0] + "/" + parts[1], parts[2]
	}
	return text, ""
}

func isHTTP(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https")
}

// The questions that a build asks about remote entries.
const (
	askURL  = "url:"
	askTree = "tree:"
)

// localise returns the text of an entry in dir with any URL replaced by the path of a fetched copy.
func (b *build) localise(dir string, e entry) (string, error) {
	repository, isGit := parseRemote(e.text)
	switch {
	case isHTTP(e.text):
	case !isGit || !e.base:
		return e.text, b.confine(dir, e)
	case b.view.isFile(path.Join(dir, e.text)):
		return "./" + e.text, b.confine(dir, e) // if it does not parse, kustomize would go on to run git
	}
	if b.remotes == nil {
		return "", fmt.Errorf("%s cannot be fetched here", e.text)
	}
	// The mount's name depends on the entry alone, so that a cycle of remote bases is one of directories.
	mount := "/flate-remote-" + memo.KeyOf(e.text).String()[:12]
	up := strings.Repeat("../", strings.Count(dir, "/"))
	b.origins[mount] = repository
	// A URL that names a ref or marks a directory serves a web page at best.
	if isHTTP(e.text) && (!e.base || repository.ref == "" || looksLikeFile(repository.dir)) {
		data, err := b.remotes.File(b.ctx, e.text)
		b.note(askURL+e.text, urlAnswer(data, err))
		if err == nil && (!e.base || !isPage(data)) {
			b.view.made[mount+"/file"] = data
			return up + mount[1:] + "/file", nil
		}
		if err != nil && (!e.base || !errors.Is(err, ErrNoFile) || looksLikeFile(repository.dir)) {
			return "", b.fetchFailed(e.text, err)
		}
	}
	switch {
	case b.request.NoRemoteBases:
		return "", fmt.Errorf("remote base %s is refused: the controller runs with --no-remote-bases", e.text)
	case strings.HasPrefix(strings.ToLower(repository.url), "file:") || !fs.ValidPath(repository.dir):
		return "", fmt.Errorf("remote base %s: %w", e.text, errOutside)
	}
	files, revision, err := b.remotes.Tree(b.ctx, repository.url, repository.ref, repository.submodules)
	if err != nil {
		return "", b.fetchFailed(e.text, err)
	}
	b.note(askTree+e.text, revision)
	b.view.mounts[mount] = files
	return up + path.Join(mount[1:], repository.dir), nil
}

// confine keeps an entry within its own mount, and a file that a remote base loads below that base.
func (b *build) confine(dir string, e entry) error {
	target := path.Join(dir, e.text)
	if path.IsAbs(e.text) {
		target = path.Clean(e.text)
	}
	home, _ := splitMount(dir)
	if mount, _ := splitMount(target); mount != home || path.IsAbs(e.text) {
		return fmt.Errorf("%s: %w", e.text, errOutside)
	}
	if home != sourceRoot && !strings.HasPrefix(target, dir+"/") && b.view.isFile(target) {
		return fmt.Errorf("security; file '%s' of a remote base is not in or below its directory", e.text)
	}
	return nil
}

func looksLikeFile(name string) bool {
	extension := path.Ext(name)
	return extension == ".yaml" || extension == ".yml" || extension == ".json"
}

// isPage reports whether data is the web page of a repository rather than manifests.
func isPage(data []byte) bool {
	return strings.HasPrefix(strings.TrimSpace(string(data[:min(len(data), 512)])), "<")
}

func (b *build) fetchFailed(text string, err error) error {
	b.fetchErr = fmt.Errorf("accumulating resources from '%s': %w", text, err)
	return b.fetchErr
}

func (b *build) note(question, answer string) {
	b.reads = append(b.reads, memo.Read{Question: question, Answer: answer})
}

func urlAnswer(data []byte, err error) string {
	switch {
	case errors.Is(err, ErrNoFile), err == nil && isPage(data):
		return "no file"
	case err != nil:
		return "failed"
	}
	return memo.KeyOf(string(data)).String()
}

// answerRemote answers a question that localise has noted.
func answerRemote(ctx context.Context, remotes Remotes, question string) string {
	if text, ok := strings.CutPrefix(question, askURL); ok {
		return urlAnswer(remotes.File(ctx, text))
	}
	repository, _ := parseRemote(strings.TrimPrefix(question, askTree))
	// A failure matches no revision.
	_, revision, _ := remotes.Tree(ctx, repository.url, repository.ref, repository.submodules)
	return revision
}

// restoreOrigin makes the origin annotation of a fetched object name its repository, not its mount.
func (b *build) restoreOrigin(annotation string) string {
	location, rest, _ := strings.Cut(annotation, "\n")
	field, name, _ := strings.Cut(location, ": ")
	mount, inner := splitMount(strings.TrimLeft(name, "./"))
	repository, fetched := b.origins[mount]
	if !fetched {
		return annotation
	}
	if b.view.mounts[mount] == nil {
		inner = repository.dir
	}
	source := "repo: " + repository.url + "\n"
	if repository.ref != "" {
		source += "ref: " + repository.ref + "\n"
	}
	if field == "path" {
		return "path: " + inner + "\n" + source + rest
	}
	return source + field + ": " + inner + "\n" + rest
}
