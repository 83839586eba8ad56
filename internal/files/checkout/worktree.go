package checkout

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"flate/internal/files/filetree"
	"flate/internal/trouble"
)

// A workTree shows a directory as "git add -A" would stage it. With no
// repository nothing is ignored: an unpacked archive holds only tracked files.
type workTree struct {
	root   string
	repo   *repository
	unread *trouble.Log
}

func newWorkTree(root string, repo *repository) *workTree {
	return &workTree{root, repo, new(trouble.Log)}
}

// rules are what holds in one directory.
type rules struct {
	ignore     []ignoreRule
	attributes []attributeRule
	// excluded leaves only tracked files in it.
	excluded bool
}

func (w *workTree) tree() *filetree.Tree { return w.dir(".", rules{ignore: w.excludes()}) }

func (w *workTree) onDisk(name string) string { return filepath.Join(w.root, filepath.FromSlash(name)) }

// excludes returns the rules that do not come from .gitignore files.
func (w *workTree) excludes() []ignoreRule {
	if w.repo == nil {
		return nil
	}
	global := cmp.Or(w.repo.core("excludesFile"), inGitConfigHome("ignore"))
	if rest, ok := strings.CutPrefix(global, "~/"); ok {
		global = inHome(rest)
	}
	mine, _ := os.ReadFile(global)
	local, _ := os.ReadFile(filepath.Join(w.repo.common, "info", "exclude"))
	return parseIgnore(string(mine)+"\n"+string(local), ".")
}

// rulesFile returns the text of a .gitignore or .gitattributes. Git does not follow a link of that name.
func (w *workTree) rulesFile(dir, name string) string {
	file := w.onDisk(path.Join(dir, name))
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(file)
	return string(data)
}

// ignoresDir reports whether Git ignores a directory and tracks nothing in it.
func (w *workTree) ignoresDir(dir string) bool {
	if dir == "." {
		return false
	}
	patterns, at := w.excludes(), "."
	for segment := range strings.SplitSeq(dir, "/") {
		patterns = append(patterns, parseIgnore(w.rulesFile(at, ".gitignore"), at)...)
		at = path.Join(at, segment)
		if ignored(patterns, at, true) {
			return !w.repo.tracksBelow(dir)
		}
	}
	return false
}

// dir returns a directory, given the rules from above it.
func (w *workTree) dir(dir string, above rules) *filetree.Tree {
	return filetree.Dir(path.Base(dir), func() ([]*filetree.Tree, error) {
		list, err := os.ReadDir(w.onDisk(dir))
		has := func(name string) bool {
			return slices.ContainsFunc(list, func(entry fs.DirEntry) bool { return entry.Name() == name })
		}
		if dir != "." && has(".git") && (w.repo == nil || !w.repo.tracksBelow(dir)) {
			return nil, nil // a submodule, or another checkout
		}
		own := above
		if w.repo != nil && has(".gitignore") {
			own.ignore = slices.Concat(own.ignore, parseIgnore(w.rulesFile(dir, ".gitignore"), dir))
		}
		if w.repo != nil && has(".gitattributes") {
			own.attributes = slices.Concat(own.attributes, parseAttributes(w.rulesFile(dir, ".gitattributes"), dir))
		}
		entries := w.leftOut(dir, has)
		if entries != nil && errors.Is(err, fs.ErrNotExist) {
			return entries, nil
		}
		for _, found := range list {
			if file := w.file(path.Join(dir, found.Name()), found, own); file != nil {
				entries = append(entries, file)
			}
		}
		return entries, w.failed(dir, err)
	})
}

// file returns an entry of a directory, of any type, or nil if Git would not add it.
func (w *workTree) file(name string, found fs.DirEntry, in rules) *filetree.Tree {
	in.excluded = in.excluded || ignored(in.ignore, name, found.IsDir())
	switch {
	case found.Name() == ".git":
	case found.IsDir():
		sub := w.dir(name, in)
		return sub.Unless(func() bool {
			return (in.excluded && !w.repo.tracksBelow(name) || sub.IsEmpty()) && !w.isSubmodule(name)
		})
	case in.excluded && w.repo.tracked(name) == nil:
	case found.Type() == fs.ModeSymlink || w.isFlattenedLink(name):
		return filetree.Link(found.Name(), func() ([]byte, error) {
			target, err := os.Readlink(w.onDisk(name))
			return []byte(filepath.ToSlash(target)), err
		})
	case found.Type().IsRegular():
		file := filetree.File(found.Name(), func() ([]byte, error) {
			data, err := w.read(name)
			return w.asCommitted(name, data, in.attributes), w.failed(name, err)
		})
		return file.ExecutableIf(func() bool { return w.isExecutable(name) })
	}
	return nil
}

// failed returns the error of a read, which may be nil, as flate's own trouble.
// What has been deleted since its directory was listed is merely absent.
func (w *workTree) failed(name string, err error) error {
	err = withoutPath(err)
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, filetree.ErrLimit) {
		return err
	}
	if w.repo != nil && (w.repo.tracked(name) != nil || w.repo.tracksBelow(name)) {
		w.unread.Add(trouble.Errorf("cannot read %s: %w", name, err))
	}
	return trouble.Mark(err)
}

// leftOut returns the entries of a directory that a sparse checkout keeps off the disk. Flux still sees them.
func (w *workTree) leftOut(dir string, onDisk func(name string) bool) (entries []*filetree.Tree) {
	if w.repo == nil || w.repo.core("sparseCheckout") != "true" {
		return nil
	}
	prefix := strings.TrimPrefix(dir+"/", "./")
	for _, staged := range w.repo.trackedFrom(prefix) {
		rest, within := strings.CutPrefix(staged.name, prefix)
		if !within {
			break
		}
		name, below, _ := strings.Cut(rest, "/")
		listed := len(entries) > 0 && entries[len(entries)-1].Name() == name
		switch {
		case !staged.leftOut || name == "" || listed || onDisk(name):
		case below != "":
			entries = append(entries, w.dir(prefix+name, rules{}))
		default: // A sparse index has one entry for a whole directory.
			entries = append(entries, stored{w.repo, w.unread}.file(prefix+name, staged))
		}
	}
	return entries
}

// withoutPath keeps the checkout's location out of messages. The tree adds the path from the root.
func withoutPath(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // Only a bare PathError can be taken apart.
		return pathErr.Err
	}
	return err
}

func (w *workTree) hasMode(name string, mode filemode.FileMode) bool {
	entry := w.repo.tracked(name)
	return entry != nil && entry.mode == mode
}

func (w *workTree) isSubmodule(name string) bool {
	return w.repo != nil && w.hasMode(name, filemode.Submodule)
}

// isFlattenedLink reports whether a file stands for a link, as where Git cannot make links.
func (w *workTree) isFlattenedLink(name string) bool {
	return w.repo != nil && w.repo.core("symlinks") == "false" && w.hasMode(name, filemode.Symlink)
}

func (w *workTree) isExecutable(name string) bool {
	if w.repo != nil && w.repo.core("fileMode") == "false" {
		return w.hasMode(name, filemode.Executable)
	}
	info, err := os.Lstat(w.onDisk(name))
	return err == nil && info.Mode()&0o100 != 0
}

func (w *workTree) read(name string) ([]byte, error) {
	file, err := os.Open(w.onDisk(name))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if err := new(filetree.Budget).Spend(name, info.Size()); err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(file)
	return data.Bytes(), err
}
