package checkout

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// A repository is a .git directory.
type repository struct {
	// dir holds HEAD and the index, and common the rest. They differ in a linked worktree.
	dir, common string
	// configs holds the settings, from the weakest file to the strongest.
	configs []*config.Config
	index   func() []*index.Entry // sorted by name

	mu      sync.Mutex // storage is not safe for concurrent use
	storage *filesystem.Storage
}

// openRepository returns the repository whose work tree is root, or nil.
func openRepository(root string) (*repository, error) {
	dir := filepath.Join(root, ".git")
	info, _ := os.Stat(dir)
	if info == nil {
		return nil, nil
	}
	if !info.IsDir() {
		target, ok := strings.CutPrefix(readLine(dir), "gitdir: ")
		if !ok {
			return nil, fmt.Errorf("%s is neither a directory nor a \"gitdir:\" line", dir)
		}
		dir = relativeTo(root, target)
	}
	r := &repository{dir: dir, common: relativeTo(dir, readLine(filepath.Join(dir, "commondir")))}
	if readLine(filepath.Join(dir, "HEAD")) == "" && info.IsDir() {
		return nil, nil
	}
	// A worktree that is mounted without its repository still marks the root, and has its .gitignore files.
	files := dotgit.NewRepositoryFilesystem(osfs.New(r.dir), osfs.New(r.common))
	r.storage = filesystem.NewStorageWithOptions(files, cache.NewObjectLRU(32*cache.MiByte), filesystem.Options{
		AlternatesFS: osfs.New(filepath.VolumeName(dir) + string(filepath.Separator)), MaxOpenDescriptors: 16,
	})
	for _, file := range append(globalConfigs(), filepath.Join(r.common, "config"), filepath.Join(r.dir, "config.worktree")) {
		if data, err := os.ReadFile(file); err == nil {
			settings := config.New()
			_ = config.NewDecoder(bytes.NewReader(data)).Decode(settings) // What precedes an error still counts.
			r.configs = append(r.configs, settings)
		}
	}
	r.index = sync.OnceValue(r.readIndex)
	return r, nil
}

func readLine(file string) string {
	data, _ := os.ReadFile(file)
	return strings.TrimSpace(string(data))
}

func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// inHome returns a path below the user's home, or "" if there is none.
func inHome(path string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, path)
}

func inGitConfigHome(name string) string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		return filepath.Join(dir, "git", name)
	}
	return inHome(".config/git/" + name)
}

func globalConfigs() []string {
	if file, ok := os.LookupEnv("GIT_CONFIG_GLOBAL"); ok {
		return []string{file}
	}
	return []string{inGitConfigHome("config"), inHome(".gitconfig")}
}

// core returns a setting of the [core] section.
func (r *repository) core(key string) string {
	value := ""
	for _, settings := range r.configs {
		for _, section := range settings.Sections {
			if section.IsName("core") {
				value = cmp.Or(section.Option(key), value)
			}
		}
	}
	return value
}

func (r *repository) subsections(name string) (all []*config.Subsection) {
	for _, settings := range r.configs {
		for _, section := range settings.Sections {
			if section.IsName(name) {
				all = append(all, section.Subsections...)
			}
		}
	}
	return all
}

// remotes returns each remote's URLs, also as insteadOf expands them.
func (r *repository) remotes() []string {
	var origin, others []string
	for _, remote := range r.subsections("remote") {
		urls := slices.Concat(remote.OptionAll("url"), remote.OptionAll("pushurl"))
		for _, address := range urls {
			for _, rule := range r.subsections("url") {
				for _, prefix := range rule.OptionAll("insteadOf") {
					if rest, ok := strings.CutPrefix(address, prefix); ok {
						urls = append(urls, rule.Name+rest)
					}
				}
			}
		}
		if remote.Name == "origin" {
			origin = append(origin, urls...)
		} else {
			others = append(others, urls...)
		}
	}
	urls := slices.Concat(origin, others)
	for i, address := range urls { // CI systems put a token in the URL.
		if scheme, rest, ok := strings.Cut(address, "://"); ok && strings.HasPrefix(scheme, "http") {
			host, _, _ := strings.Cut(rest, "/")
			urls[i] = scheme + "://" + rest[strings.LastIndex(host, "@")+1:]
		}
	}
	return urls
}

func (r *repository) head() (branch, commit string) {
	commit = noCommit
	if ref, err := r.storage.Reference(plumbing.HEAD); err == nil && ref.Target().IsBranch() && ref.Target() != "refs/heads/.invalid" {
		branch = strings.TrimPrefix(ref.Target().String(), "refs/heads/")
	}
	if ref, err := storer.ResolveReference(r.storage, plumbing.HEAD); err == nil {
		commit = ref.Hash().String()
	}
	return branch, commit
}

func (r *repository) readIndex() []*index.Entry {
	file, err := os.Open(filepath.Join(r.dir, "index"))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	var tracked index.Index
	_ = index.NewDecoder(bufio.NewReader(file)).Decode(&tracked) // The entries precede any extension that is not understood.
	slices.SortStableFunc(tracked.Entries, func(a, b *index.Entry) int { return strings.Compare(a.Name, b.Name) })
	return tracked.Entries
}

// trackedFrom returns the index entries at and after a name.
func (r *repository) trackedFrom(name string) []*index.Entry {
	entries := r.index()
	i, _ := slices.BinarySearchFunc(entries, name, func(e *index.Entry, name string) int { return strings.Compare(e.Name, name) })
	return entries[i:]
}

// tracked returns the index entry of a path, or nil.
func (r *repository) tracked(name string) *index.Entry {
	if entries := r.trackedFrom(name); len(entries) > 0 && entries[0].Name == name {
		return entries[0]
	}
	return nil
}

func (r *repository) tracksBelow(dir string) bool {
	entries := r.trackedFrom(dir + "/")
	return len(entries) > 0 && strings.HasPrefix(entries[0].Name, dir+"/")
}
