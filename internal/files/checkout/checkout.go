// Package checkout reads the user's repository as Flux would see it once pushed.
//
// Call [Open] for the work tree, and [Checkout.AtRevision] for a commit. Nothing
// is written or fetched, and files are read only when asked for, so ask
// [Checkout.Err] afterwards. The git program is run only for what go-git cannot read.
package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"flate/internal/files/filetree"
	"flate/internal/trouble"
)

// A Checkout is one state of a repository. It keeps what it has read, so open
// it again to see later edits. It is safe for concurrent use.
type Checkout struct {
	// Root is the absolute directory of the work tree, without links.
	Root string
	// Branch is empty if HEAD is detached or there is no repository.
	Branch string
	// Head is the commit, or forty zeros if there is none.
	Head string
	// Remotes holds the URLs of all remotes, those of origin first.
	Remotes []string

	repo *repository // nil for a plain directory
	// prefix is the path of Root in the repository's work tree.
	prefix string
	// pinned is set when the files are those of Head, and not of the work tree.
	pinned bool
	// edited is set when the files stand for a commit that is yet to be made on top of Head.
	edited bool
	tree   *filetree.Tree
	// unread holds the trouble with files that should have been readable.
	unread *trouble.Log
}

const noCommit = "0000000000000000000000000000000000000000"

// Open returns the checkout that holds a path. Outside a Git repository, or in
// a directory that Git ignores, the root is the directory that the path's own
// Flux Kustomizations point into.
func Open(path string) (*Checkout, error) {
	dir, err := directory(path)
	if err != nil {
		return nil, err
	}
	c, err := enclosing(dir)
	if c != nil || err != nil {
		return c, err
	}
	return plain(guessRoot(dir)), nil
}

// OpenRoot returns a checkout whose root is exactly dir. A repository around it still says what is ignored.
func OpenRoot(path string) (*Checkout, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", path)
	}
	dir, err := directory(path)
	if err != nil {
		return nil, err
	}
	c, err := enclosing(dir)
	if err != nil {
		return nil, err
	}
	if c == nil {
		return plain(dir), nil
	}
	c.prefix, err = c.Rel(dir)
	if err != nil {
		return nil, err
	}
	c.tree, _ = c.tree.At(c.prefix)
	if c.tree == nil {
		return plain(dir), nil // It holds no file that Git would see, or is spelt in another case.
	}
	if c.prefix != "." {
		c.Root, c.Remotes = dir, nil
	}
	return c, nil
}

// directory returns the real, absolute directory that a path names or lies in.
func directory(path string) (string, error) {
	dir, err := realPath(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		dir = filepath.Dir(dir)
	}
	return dir, nil
}

func realPath(path string) (string, error) {
	real, err := filepath.Abs(path)
	if err == nil {
		real, err = filepath.EvalSymlinks(real)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return real, err
}

func plain(root string) *Checkout {
	work := newWorkTree(root, nil)
	return &Checkout{Root: root, Head: noCommit, prefix: ".", tree: work.tree(), unread: work.unread}
}

// enclosing returns the Git checkout that dir is part of, or nil.
func enclosing(dir string) (*Checkout, error) {
	for root := dir; ; root = filepath.Dir(root) {
		repo, err := openRepository(root)
		if err != nil {
			return nil, err
		}
		if repo != nil {
			work := newWorkTree(root, repo)
			if rel, _ := filepath.Rel(root, dir); work.ignoresDir(filepath.ToSlash(rel)) {
				return nil, nil
			}
			c := &Checkout{Root: root, repo: repo, prefix: ".", tree: work.tree(), unread: work.unread}
			c.Branch, c.Head = repo.branchAndHead()
			c.Remotes = repo.remotes()
			return c, nil
		}
		if root == filepath.Dir(root) {
			return nil, nil
		}
	}
}

// Rel returns a path on this machine as a slash path from the root.
func (c *Checkout) Rel(path string) (string, error) {
	real, err := realPath(path)
	if err != nil {
		return "", err
	}
	rel, err := filepath.Rel(c.Root, real)
	if err != nil || !filepath.IsLocal(rel) {
		return "", fmt.Errorf("%s is outside the repository at %s", path, c.Root)
	}
	return filepath.ToSlash(rel), nil
}

// Tree returns the files that a push would hold. Submodules are empty
// directories, and Flux's own ignore rules are not applied.
func (c *Checkout) Tree() *filetree.Tree { return c.tree }

// Err returns the trouble with the first file or directory that could not be
// read so far, whoever asked for it. What Git does not track, and what a sparse
// checkout leaves out, is an error only to its reader.
func (c *Checkout) Err() error {
	if c.repo == nil {
		return nil
	}
	return cmp.Or(c.repo.damage.Err(), c.unread.Err())
}

// Tracked returns the work tree without the files that "git add" has never seen.
func (c *Checkout) Tracked() *Checkout {
	if c.repo == nil || c.pinned {
		return c
	}
	work := newWorkTree(c.repo.root, c.repo)
	tracked := *c
	tracked.tree, tracked.unread = below(work.dir(".", rules{excluded: true}), c.prefix), work.unread
	return &tracked
}

// below returns a directory of a tree. It is empty if the tree has none, and unreadable if the way there is.
func below(tree *filetree.Tree, dir string) *filetree.Tree {
	return filetree.Lazy(".", func() (*filetree.Tree, error) {
		found, err := tree.At(dir)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !found.IsDir() {
			return filetree.Empty("."), nil
		}
		return found, err
	})
}

// Part returns the checkout whose root is a directory of this one, in the same state.
func (c *Checkout) Part(dir string) *Checkout {
	part := *c
	part.Root, part.prefix = filepath.Join(c.Root, dir), filepath.ToSlash(filepath.Join(c.prefix, dir))
	part.tree, part.Remotes = below(c.tree, dir), nil
	return &part
}

// After returns the checkout with another revision than that of a baseline, as it will have once it is committed.
func (c *Checkout) After(baseline *Checkout) *Checkout {
	after := *c
	after.edited = c.Head == baseline.Head
	return &after
}

// Without returns the checkout less another that lies in its work tree, such as the baseline of a diff.
func (c *Checkout) Without(other *Checkout) *Checkout {
	dir, err := c.Rel(other.Root)
	if err != nil || dir == "." || c.pinned {
		return c
	}
	rest := *c
	rest.tree = c.tree.With(dir, filetree.Empty("").Unless(func() bool { return true }))
	return &rest
}

// IsGit reports whether the checkout has a Git repository.
func (c *Checkout) IsGit() bool { return c.repo != nil }

// WithUnsaved returns the work tree with other texts for some files, by their slash paths. What Git ignores stays out.
func (c *Checkout) WithUnsaved(texts map[string][]byte) *Checkout {
	edited := *c
	for name, text := range texts {
		file, err := c.tree.At(name)
		_, diskErr := os.Lstat(filepath.Join(c.Root, name))
		if err == nil && !file.IsDir() || errors.Is(diskErr, fs.ErrNotExist) {
			edited.tree = edited.tree.With(name, filetree.Text("", text))
		}
	}
	return &edited
}

// Revision names all of the checkout's state but the files of a work tree.
func (c *Checkout) Revision() string {
	return fmt.Sprintln(c.Root, c.prefix, c.Branch, c.Digest(), c.pinned, c.Remotes)
}

// Identity tells this checkout's files from those of any other in the process, and
// reports whether it names the same files in every run.
func (c *Checkout) Identity() (id string, immutable bool) {
	if c.pinned {
		return "commit " + c.Head + " " + c.prefix, true
	}
	return fmt.Sprint("directory ", c.Root, " ", c.tree.Serial()), false
}

// Resolve returns the absolute form of a path that need not exist, with its links followed.
func Resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return resolved, err
	}
	parent, err := Resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}
