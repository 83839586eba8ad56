package checkout

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"flate/internal/trouble"
)

// A repository is a .git directory.
type repository struct {
	database

	// root is the work tree.
	root string
	// dir holds HEAD and the index, and common the rest. They differ in a linked worktree.
	dir, common string
	indexFile   string
	// configs holds the settings, from the weakest file to the strongest.
	configs []*config.Config
	// wantsGit says why the git program is missed, if it is.
	wantsGit string

	// staged returns the index, sorted by name. If that cannot be read, damage says so.
	staged func() []entry
	damage trouble.Log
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
	r := &repository{root: root, dir: dir, common: relativeTo(dir, readLine(filepath.Join(dir, "commondir")))}
	if readLine(filepath.Join(dir, "HEAD")) == "" && info.IsDir() {
		return nil, nil
	}
	// A worktree that is mounted without its repository still marks the root, and has its .gitignore files.
	own := []string{filepath.Join(r.common, "config"), filepath.Join(r.dir, "config.worktree")}
	for _, file := range append(globalConfigs(), own...) {
		if data, err := os.ReadFile(file); err == nil {
			settings := config.New()
			_ = config.NewDecoder(bytes.NewReader(data)).Decode(settings) // What precedes an error still counts.
			r.configs = append(r.configs, settings)
		}
	}
	r.indexFile, r.staged = indexFile(root, dir), sync.OnceValue(r.readIndex)
	if err := r.chooseDatabase(); err != nil {
		return nil, err
	}
	return r, nil
}

// indexFile returns the index of a repository, which for a hook may be a temporary one.
func indexFile(root, dir string) string {
	named, err := filepath.EvalSymlinks(relativeTo(root, os.Getenv("GIT_INDEX_FILE")))
	if err == nil && filepath.Dir(named) == dir {
		return named
	}
	return filepath.Join(dir, "index")
}

// holds reports whether a directory has an entry whose name matches a pattern.
func holds(dir, pattern string) bool {
	matches, _ := fs.Glob(os.DirFS(dir), pattern)
	return len(matches) > 0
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

func (r *repository) core(key string) string { return r.setting("core", key) }

func (r *repository) setting(name, key string) string {
	value := ""
	for _, settings := range r.configs {
		for _, section := range settings.Sections {
			if section.IsName(name) {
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

// branchAndHead returns what [Checkout] has under those names.
func (r *repository) branchAndHead() (branch, head string) {
	reference, head := r.head()
	if name, ok := strings.CutPrefix(reference, "refs/heads/"); ok {
		branch = name
	}
	return branch, cmp.Or(head, noCommit)
}

func (r *repository) readIndex() []entry {
	entries, err := r.index()
	if err != nil {
		r.damage.Add(trouble.Errorf("cannot read the Git index: %w; check it with: git status", withoutPath(err)))
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries
}

// trackedFrom returns the index entries at and after a name.
func (r *repository) trackedFrom(name string) []entry {
	entries := r.staged()
	i, _ := slices.BinarySearchFunc(entries, name, func(e entry, name string) int {
		return strings.Compare(e.name, name)
	})
	return entries[i:]
}

// tracked returns the index entry of a path, or nil.
func (r *repository) tracked(name string) *entry {
	entries := r.trackedFrom(name)
	if len(entries) > 0 && entries[0].name == name {
		return &entries[0]
	}
	return nil
}

func (r *repository) tracksBelow(dir string) bool {
	entries := r.trackedFrom(dir + "/")
	return len(entries) > 0 && strings.HasPrefix(entries[0].name, dir+"/")
}

// leavesOut reports whether a sparse checkout keeps a file off the disk.
func (r *repository) leavesOut(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if r.tracked(dir+"/") != nil { // A sparse index has one entry for a whole directory.
			return true
		}
	}
	staged := r.tracked(name)
	return staged != nil && staged.leftOut
}
