package checkout

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"flate/internal/files/filetree"
	"flate/internal/trouble"
)

// ErrNoRevision is in the error for a revision that the repository does not hold.
var ErrNoRevision = errors.New("no such revision")

// AtRevision returns the checkout as it is at a revision, in Git's notation. A
// branch that exists only on origin may be named without "origin/". Root,
// Branch and Remotes stay as they are, so both sides of a diff mean the same sources.
func (c *Checkout) AtRevision(revision string) (*Checkout, error) {
	if c.repo == nil {
		return nil, fmt.Errorf("%w %q: %s is not in a Git repository", ErrNoRevision, revision, c.Root)
	}
	commit, err := c.repo.commit(revision)
	if err != nil {
		return nil, err
	}
	at := *c
	at.Head, at.pinned, at.unread = commit.id, true, new(trouble.Log)
	at.tree = below(stored{c.repo, at.unread}.tree(".", commit.tree), c.prefix)
	return &at, nil
}

// Digest returns the commit as Flux writes it in a revision, with the name of its hash.
func (c *Checkout) Digest() string {
	id := c.Head
	if c.edited {
		id = fmt.Sprintf("%x", sha256.Sum256([]byte(id)))[:len(id)]
	}
	if len(id) > len(noCommit) {
		return "sha256:" + id
	}
	return "sha1:" + id
}

func (r *repository) commit(revision string) (commit, error) {
	// go-git reads these forms as if the suffix were absent, which would be the wrong commit.
	misread := strings.Contains(revision, "@{") || strings.Contains(revision, ":") || strings.Contains(revision, "..")
	if revision == "" || misread {
		const hint = "give a branch, a tag or a commit, with ~ or ^ if need be"
		return commit{}, fmt.Errorf("%w %q: %s", ErrNoRevision, revision, hint)
	}
	id, ok := r.resolve(r.qualified(revision))
	if !ok {
		return commit{}, fmt.Errorf("%w %q in this clone; %s", ErrNoRevision, revision, r.fetchHint(revision))
	}
	return r.readCommit(id)
}

// referenceRules are the places where Git looks for a name, and then origin's branches.
var referenceRules = append(slices.Clone(plumbing.RefRevParseRules[1:]), "refs/remotes/origin/%s")

// qualified spells out the reference that a revision starts with. So go-git takes no
// name such as "cafe" for a hash, and no revision that fails is tried as another.
func (r *repository) qualified(revision string) string {
	end := strings.IndexAny(revision+"~", "~^")
	if revision[:end] == "HEAD" {
		return revision
	}
	for _, rule := range referenceRules {
		full := fmt.Sprintf(rule, revision[:end])
		if _, ok := r.reference(full); ok {
			return full + revision[end:]
		}
	}
	return revision
}

func (r *repository) isShallow() bool { return readLine(filepath.Join(r.common, "shallow")) != "" }

// fetchHint says which command would bring a revision.
func (r *repository) fetchHint(revision string) string {
	depth := ""
	if r.isShallow() {
		depth = "--depth=1 "
	}
	branch := strings.TrimPrefix(strings.TrimPrefix(revision, "refs/remotes/"), "origin/")
	switch {
	case r.wantsGit != "":
		return r.wantsGit
	case strings.ContainsAny(revision, "~^") && depth != "":
		return "it is shallow, so run: git fetch --unshallow origin"
	case strings.ContainsAny(revision, "~^"):
		return "check it with: git rev-parse " + revision
	case plumbing.IsHash(revision):
		return "run: git fetch " + depth + "origin " + revision
	default:
		return fmt.Sprintf("for a branch, run: git fetch %sorigin %s:refs/remotes/origin/%s", depth, branch, branch)
	}
}

// stored shows the objects of a repository as files.
type stored struct {
	repo   *repository
	unread *trouble.Log
}

func (s stored) tree(dir, id string) *filetree.Tree {
	return filetree.Dir(path.Base(dir), func() ([]*filetree.Tree, error) {
		if err := new(filetree.Budget).Spend(dir, 0); err != nil {
			return nil, err
		}
		entries, err := s.repo.readTree(dir, id)
		s.unread.Add(err)
		files := make([]*filetree.Tree, len(entries))
		for i, e := range entries {
			files[i] = s.file(path.Join(dir, e.name), e).Named(e.name)
		}
		return files, err
	})
}

// file returns the entry at a path, of any type.
func (s stored) file(name string, e entry) *filetree.Tree {
	read := func() ([]byte, error) {
		data, err := s.repo.read(name, e.id)
		if err != nil && !errors.Is(err, filetree.ErrLimit) && !s.repo.leavesOut(name) {
			s.unread.Add(err)
		}
		return data, err
	}
	switch e.mode {
	case filemode.Dir:
		return s.tree(name, e.id)
	case filemode.Submodule:
		return filetree.Empty(path.Base(name))
	case filemode.Symlink:
		return filetree.Link(path.Base(name), read)
	}
	return filetree.File(path.Base(name), read).ExecutableIf(func() bool { return e.mode == filemode.Executable })
}

// ErrSubmodule is in the error for a submodule whose files are not on this machine.
var ErrSubmodule = errors.New("is not initialised")

// WithSubmodules returns [Checkout.Tree] with the submodules filled in, at any depth.
func (c *Checkout) WithSubmodules() (*filetree.Tree, error) {
	tree := c.tree
	data, _ := tree.ReadFile(".gitmodules")
	modules := config.NewModules()
	if err := modules.Unmarshal(data); err != nil {
		return nil, fmt.Errorf(".gitmodules: %w", err)
	}
	dirs := map[string]bool{}
	for _, module := range modules.Submodules {
		dirs[path.Clean(module.Path)] = true
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		// Only what the tree shows as a submodule counts, so that the path cannot lead elsewhere.
		entry, err := c.tree.At(dir)
		if err != nil || dir == "." || !entry.IsDir() || !entry.IsEmpty() {
			continue
		}
		files, err := c.submodule(dir)
		if err != nil {
			return nil, fmt.Errorf("submodule %q %w", dir, err)
		}
		tree = tree.With(dir, files)
	}
	return tree, nil
}

func (c *Checkout) submodule(dir string) (*filetree.Tree, error) {
	root := filepath.Join(c.Root, filepath.FromSlash(dir))
	module, err := enclosing(root)
	if trouble.Is(err) {
		return nil, err
	}
	if err != nil || module == nil || module.Root != root {
		return nil, ErrSubmodule
	}
	if c.pinned {
		hash, err := c.repo.gitlink(c.Head, path.Join(c.prefix, dir))
		if err == nil {
			module, err = module.AtRevision(hash)
		}
		if err != nil {
			return nil, fmt.Errorf("%w at that commit: %w", ErrSubmodule, err)
		}
	}
	return module.WithSubmodules()
}

// gitlink returns the commit that a submodule has in one of this repository.
func (r *repository) gitlink(commit, name string) (string, error) {
	c, err := r.readCommit(commit)
	if err != nil {
		return "", err
	}
	id := c.tree
	for segment := range strings.SplitSeq(name, "/") {
		entries, err := r.readTree(name, id)
		i := slices.IndexFunc(entries, func(e entry) bool { return e.name == segment })
		if i < 0 {
			return "", cmp.Or(err, fs.ErrNotExist)
		}
		id = entries[i].id
	}
	return id, nil
}

// Counterpart returns dir as of c's own state if both are of one repository, and otherwise dir.
func (c *Checkout) Counterpart(dir *Checkout) *Checkout {
	switch {
	case dir.Root == c.Root:
		return c
	case c.pinned && dir.repo != nil && dir.repo.dir == c.repo.dir:
		if at, err := dir.AtRevision(c.Head); err == nil {
			return at
		}
	}
	return dir
}
