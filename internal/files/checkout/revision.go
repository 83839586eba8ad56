package checkout

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"flate/internal/files/filetree"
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
	at.Head, at.pinned = commit.Hash.String(), true
	if at.tree, err = c.repo.tree(".", commit.TreeHash).At(c.prefix); err != nil {
		at.tree = filetree.Empty(".")
	}
	return &at, nil
}

func (r *repository) commit(revision string) (*object.Commit, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range []string{revision, "origin/" + revision} {
		// go-git reads these forms as if the suffix were absent, which would be the wrong commit.
		if strings.Contains(name, "@{") || strings.Contains(name, ":") || strings.Contains(name, "..") || revision == "" {
			return nil, fmt.Errorf("%w %q: give a branch, a tag or a commit, with ~ or ^ if need be", ErrNoRevision, revision)
		}
		if hash, err := (&git.Repository{Storer: r.storage}).ResolveRevision(plumbing.Revision(r.qualified(name))); err == nil {
			return object.GetCommit(r.storage, *hash)
		}
	}
	return nil, fmt.Errorf("%w %q in this clone; %s", ErrNoRevision, revision, r.fetchHint(revision))
}

// qualified spells out the reference that a revision starts with, since go-git
// would take a name such as "cafe" for the start of a hash first.
func (r *repository) qualified(revision string) string {
	end := strings.IndexAny(revision+"~", "~^")
	for _, rule := range plumbing.RefRevParseRules[1:] {
		full := fmt.Sprintf(rule, revision[:end])
		if _, err := r.storage.Reference(plumbing.ReferenceName(full)); err == nil {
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
	switch branch := strings.TrimPrefix(strings.TrimPrefix(revision, "refs/remotes/"), "origin/"); {
	case r.usesReftable():
		return "its references are in the reftable format, so give a commit: $(git rev-parse " + revision + ")"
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

func (r *repository) usesReftable() bool {
	return readLine(filepath.Join(r.dir, "HEAD")) == "ref: refs/heads/.invalid"
}

func missingObject(err error) error {
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return errors.New("the clone lacks this Git object; a partial clone needs: git fetch --refetch --no-filter origin")
	}
	return err
}

func (r *repository) tree(dir string, hash plumbing.Hash) *filetree.Tree {
	return filetree.Dir(path.Base(dir), func() ([]*filetree.Tree, error) {
		if err := new(filetree.Budget).Spend(dir, 0); err != nil {
			return nil, err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		tree, err := object.GetTree(r.storage, hash)
		if err != nil {
			return nil, missingObject(err)
		}
		entries := make([]*filetree.Tree, len(tree.Entries))
		for i, entry := range tree.Entries {
			entries[i] = r.entry(path.Join(dir, entry.Name), entry.Mode, entry.Hash).Named(entry.Name)
		}
		return entries, nil
	})
}

func (r *repository) entry(name string, mode filemode.FileMode, hash plumbing.Hash) *filetree.Tree {
	read := func() ([]byte, error) { return r.blob(name, hash) }
	switch mode {
	case filemode.Dir:
		return r.tree(name, hash)
	case filemode.Submodule:
		return filetree.Empty(path.Base(name))
	case filemode.Symlink:
		return filetree.Link(path.Base(name), read)
	}
	return filetree.File(path.Base(name), read).ExecutableIf(func() bool { return mode == filemode.Executable })
}

func (r *repository) blob(name string, hash plumbing.Hash) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if size, err := r.storage.EncodedObjectSize(hash); err == nil {
		if err := new(filetree.Budget).Spend(name, size); err != nil {
			return nil, err
		}
	}
	blob, err := r.storage.EncodedObject(plumbing.BlobObject, hash)
	if err != nil {
		return nil, missingObject(err)
	}
	content, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	data := make([]byte, blob.Size())
	_, err = io.ReadFull(content, data)
	return data, err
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
		if entry, err := c.tree.At(dir); err != nil || dir == "." || !entry.IsDir() || !entry.IsEmpty() {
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

func (r *repository) gitlink(revision, name string) (string, error) {
	commit, err := r.commit(revision)
	if err != nil {
		return "", err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	tree, err := commit.Tree()
	if err != nil {
		return "", err
	}
	entry, err := tree.FindEntry(name)
	if err != nil {
		return "", err
	}
	return entry.Hash.String(), nil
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
