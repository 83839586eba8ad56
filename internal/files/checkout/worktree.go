package checkout

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"flate/internal/files/filetree"
)

// A workTree shows a directory as "git add -A" would stage it. With no
// repository nothing is ignored: an unpacked archive holds only tracked files.
type workTree struct {
	root string
	repo *repository
}

func (w *workTree) tree() *filetree.Tree { return w.dir(".", w.excludes(), false) }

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

// rulesIn adds a directory's .gitignore to the rules above it. Git does not follow a link of that name.
func (w *workTree) rulesIn(dir string, above []ignoreRule) []ignoreRule {
	file := w.onDisk(path.Join(dir, ".gitignore"))
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return above
	}
	data, _ := os.ReadFile(file)
	return append(slices.Clip(above), parseIgnore(string(data), dir)...)
}

// ignoresDir reports whether Git ignores a directory and tracks nothing in it.
func (w *workTree) ignoresDir(dir string) bool {
	if dir == "." {
		return false
	}
	rules, at := w.excludes(), "."
	for segment := range strings.SplitSeq(dir, "/") {
		rules = w.rulesIn(at, rules)
		if at = path.Join(at, segment); ignored(rules, at, true) {
			return !w.repo.tracksBelow(dir)
		}
	}
	return false
}

// dir returns a directory. If it is excluded, only tracked files are left in it.
func (w *workTree) dir(dir string, above []ignoreRule, excluded bool) *filetree.Tree {
	return filetree.Dir(path.Base(dir), func() ([]*filetree.Tree, error) {
		list, err := os.ReadDir(w.onDisk(dir))
		has := func(name string) bool {
			return slices.ContainsFunc(list, func(entry fs.DirEntry) bool { return entry.Name() == name })
		}
		if dir != "." && has(".git") && (w.repo == nil || !w.repo.tracksBelow(dir)) {
			return nil, nil // a submodule, or another checkout
		}
		rules := above
		if w.repo != nil && has(".gitignore") {
			rules = w.rulesIn(dir, above)
		}
		var entries []*filetree.Tree
		for _, entry := range list {
			name := path.Join(dir, entry.Name())
			switch out := excluded || ignored(rules, name, entry.IsDir()); {
			case entry.Name() == ".git":
			case entry.IsDir():
				sub := w.dir(name, rules, out)
				entries = append(entries, sub.Unless(func() bool {
					return (out && !w.repo.tracksBelow(name) || sub.IsEmpty()) && !w.isSubmodule(name)
				}))
			case out && w.repo.tracked(name) == nil:
			case entry.Type() == fs.ModeSymlink || w.isFlattenedLink(name):
				entries = append(entries, filetree.Link(entry.Name(), func() ([]byte, error) {
					target, err := os.Readlink(w.onDisk(name))
					return []byte(filepath.ToSlash(target)), err
				}))
			case entry.Type().IsRegular():
				file := filetree.File(entry.Name(), func() ([]byte, error) { return w.read(name) })
				entries = append(entries, file.ExecutableIf(func() bool { return w.isExecutable(name) }))
			}
		}
		if absent := w.leftOut(dir, has); absent != nil {
			return append(entries, absent...), nil
		}
		return entries, withoutPath(err)
	})
}

// leftOut returns the entries of a directory that a sparse checkout keeps off the disk. Flux still sees them.
func (w *workTree) leftOut(dir string, onDisk func(name string) bool) (entries []*filetree.Tree) {
	if w.repo == nil || w.repo.core("sparseCheckout") != "true" {
		return nil
	}
	prefix := strings.TrimPrefix(dir+"/", "./")
	for _, staged := range w.repo.trackedFrom(prefix) {
		rest, within := strings.CutPrefix(staged.Name, prefix)
		if !within {
			break
		}
		switch name, below, _ := strings.Cut(rest, "/"); {
		case !staged.SkipWorktree || name == "" || onDisk(name) || len(entries) > 0 && entries[len(entries)-1].Name() == name:
		case below != "":
			entries = append(entries, w.dir(prefix+name, nil, false))
		default: // A sparse index has one entry for a whole directory.
			entries = append(entries, w.repo.entry(prefix+name, staged.Mode, staged.Hash))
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
	return entry != nil && entry.Mode == mode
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
		return nil, withoutPath(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err == nil {
		err = new(filetree.Budget).Spend(name, info.Size())
	}
	if err != nil {
		return nil, withoutPath(err)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(file); err != nil {
		return nil, withoutPath(err)
	}
	return w.asCommitted(name, data.Bytes()), nil
}

// asCommitted undoes the CRLF of a checkout, which Flux never sees.
func (w *workTree) asCommitted(name string, data []byte) []byte {
	if w.repo == nil || !bytes.Contains(data, []byte("\r\n")) || bytes.IndexByte(data, 0) >= 0 {
		return data
	}
	converted := bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	if entry := w.repo.tracked(name); entry != nil {
		switch entry.Hash {
		case plumbing.ComputeHash(plumbing.BlobObject, data):
			return data
		case plumbing.ComputeHash(plumbing.BlobObject, converted):
			return converted
		}
		// An edited file keeps the line ends of its staged version, which the index's size alone does not tell.
		if staged, err := w.repo.blob(name, entry.Hash); err == nil && bytes.Contains(staged, []byte("\r\n")) {
			return data
		}
	}
	if w.convertsLineEnds(name) {
		return converted
	}
	return data
}

// convertsLineEnds reads the "text" and "eol" attributes, and otherwise core.autocrlf.
func (w *workTree) convertsLineEnds(name string) bool {
	setting := strings.ToLower(w.repo.core("autocrlf"))
	// Git for Windows turns it on in a system file whose place only that program knows.
	converts := setting == "true" || setting == "input" || setting == "" && runtime.GOOS == "windows"
	dir := "."
	for segment := range strings.SplitSeq(name, "/") {
		file := w.onDisk(path.Join(dir, ".gitattributes"))
		if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
			for line := range strings.Lines(readLine(file)) {
				fields := strings.Fields(line)
				if len(fields) < 2 || !ignored(parseIgnore(fields[0], dir), name, false) {
					continue
				}
				for _, attribute := range fields[1:] {
					switch attribute {
					case "text", "text=auto", "eol=lf", "eol=crlf":
						converts = true
					case "-text", "binary":
						converts = false
					}
				}
			}
		}
		dir = path.Join(dir, segment)
	}
	return converts
}
