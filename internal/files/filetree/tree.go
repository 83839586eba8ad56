// Package filetree is the read-only file system behind every artifact.
//
// A [Tree] is immutable and lazy: a directory is listed and a file is read when
// first asked for, and once only, so all readers see the same bytes. Names are
// matched exactly on every system, and no name leads outside the tree. Symbolic
// links are kept but invisible, unless [Tree.FollowLinks] is used.
package filetree

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A Tree is a file, a link or a directory. A directory is an [fs.FS].
// It is safe for concurrent use.
type Tree struct {
	name       string
	mode       fs.FileMode
	content    func() ([]byte, error)
	entries    func() ([]*Tree, error) // sorted by name, hidden ones included
	executable func() bool             // nil means no
	hidden     func() bool             // nil means never
	// loaded and asked tell whether anyone has seen the content or the entries, and whether it is hidden.
	loaded, asked *atomic.Bool
	serial        uint64
	// parsed holds what [Parse] has made of a file.
	parsed *sync.Map
}

// lazily returns a function that loads a value once, and a flag that is set from then on.
func lazily[T any](load func() (T, error)) (func() (T, error), *atomic.Bool) {
	loaded := new(atomic.Bool)
	return sync.OnceValues(func() (T, error) {
		loaded.Store(true)
		return load()
	}), loaded
}

// File returns a file whose content comes from read.
func File(name string, read func() ([]byte, error)) *Tree {
	file := &Tree{name: name, parsed: new(sync.Map)}
	file.content, file.loaded = lazily(read)
	return file
}

// Text returns a file whose content is at hand.
func Text(name string, data []byte) *Tree {
	return &Tree{name: name, parsed: new(sync.Map), content: func() ([]byte, error) { return data, nil }}
}

// Link returns a symbolic link whose target comes from read.
func Link(name string, read func() ([]byte, error)) *Tree {
	link := File(name, read)
	link.mode = fs.ModeSymlink
	return link
}

// Dir returns a directory whose entries come from list, in any order.
func Dir(name string, list func() ([]*Tree, error)) *Tree {
	dir := &Tree{name: name, mode: fs.ModeDir, serial: serials.Add(1)}
	dir.entries, dir.loaded = lazily(func() ([]*Tree, error) {
		entries, err := list()
		slices.SortFunc(entries, func(a, b *Tree) int { return strings.Compare(a.name, b.name) })
		return entries, err
	})
	return dir
}

var serials atomic.Uint64

// Serial tells a directory from all others that the process has made. An address would not do, since it is used again.
func (t *Tree) Serial() uint64 { return t.serial }

// Empty returns a directory with no entries.
func Empty(name string) *Tree {
	return Dir(name, func() ([]*Tree, error) { return nil, nil })
}

// Lazy returns the directory that load gives when it is first listed.
func Lazy(name string, load func() (*Tree, error)) *Tree {
	return Dir(name, func() ([]*Tree, error) {
		dir, err := load()
		if err != nil {
			return nil, err
		}
		entries, err := dir.entries()
		return slices.Clone(entries), err
	})
}

// Named returns t under another name.
func (t *Tree) Named(name string) *Tree {
	named := *t
	named.name = name
	return &named
}

// ExecutableIf returns a file that is executable if executable says so.
func (t *Tree) ExecutableIf(executable func() bool) *Tree {
	file := *t
	file.executable = executable
	return &file
}

// IsExecutable reports the one bit of a file's mode that artifacts keep.
func (t *Tree) IsExecutable() bool { return t.executable != nil && t.executable() }

// Unless returns t as an entry that does not exist if hidden says so. The
// question is put off until someone asks for that entry or lists its directory.
func (t *Tree) Unless(hidden func() bool) *Tree {
	entry := *t
	entry.asked = new(atomic.Bool)
	entry.hidden = sync.OnceValue(func() bool {
		entry.asked.Store(true)
		return !t.exists() || hidden()
	})
	return &entry
}

func (t *Tree) exists() bool { return t.hidden == nil || !t.hidden() }

func (t *Tree) isLink() bool { return t.mode == fs.ModeSymlink }

// IsEmpty reports whether a directory is known to hold nothing, not even a link.
func (t *Tree) IsEmpty() bool {
	entries, err := t.entries()
	return err == nil && !slices.ContainsFunc(entries, (*Tree).exists)
}

// Entries returns the files and directories in a directory, sorted by name.
func (t *Tree) Entries() ([]*Tree, error) {
	if !t.IsDir() {
		return nil, errNotDir
	}
	all, err := t.entries()
	entries := make([]*Tree, 0, len(all))
	for _, entry := range all {
		if !entry.isLink() && entry.exists() {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// Bytes returns a file's content, which the caller must not change.
func (t *Tree) Bytes() ([]byte, error) {
	if t.IsDir() {
		return nil, errIsDir
	}
	return t.content()
}

var (
	errNotDir = errors.New("not a directory")
	errIsDir  = errors.New("is a directory")
)

// child returns the entry of that name, links included.
func (t *Tree) child(name string) (*Tree, error) {
	if !t.IsDir() {
		return nil, fs.ErrNotExist
	}
	entries, err := t.entries()
	if err != nil {
		return nil, err
	}
	i, ok := slices.BinarySearchFunc(entries, name, func(t *Tree, name string) int {
		return strings.Compare(t.name, name)
	})
	if !ok || !entries[i].exists() {
		return nil, fs.ErrNotExist
	}
	return entries[i], nil
}

// At returns the file or directory at a path that [fs.ValidPath] accepts.
func (t *Tree) At(name string) (*Tree, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	if name == "." {
		return t.Named("."), nil
	}
	for segment := range strings.SplitSeq(name, "/") {
		var err error
		t, err = t.child(segment)
		if err == nil && t.isLink() {
			err = fs.ErrNotExist
		}
		if err != nil {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
	return t, nil
}

// Map returns a directory in which each entry is replaced by what change returns.
func (t *Tree) Map(change func(entry *Tree) *Tree) *Tree {
	dir := Dir(t.name, func() ([]*Tree, error) {
		entries, err := t.entries()
		changed := make([]*Tree, len(entries))
		for i, entry := range entries {
			changed[i] = change(entry)
		}
		return changed, err
	})
	dir.hidden, dir.asked = t.hidden, t.asked
	return dir
}

// With returns a tree that has entry at a path, in place of whatever was there.
// Missing directories on the way are made, and a file on the way is replaced.
func (t *Tree) With(name string, entry *Tree) *Tree {
	if name == "." {
		return entry
	}
	first, rest, nested := strings.Cut(name, "/")
	return Dir(t.name, func() ([]*Tree, error) {
		entries, err := t.entries()
		added := entry.Named(first)
		if nested {
			parent, err := t.child(first)
			if err != nil || !parent.IsDir() {
				parent = Empty(first)
			}
			added = parent.With(rest, entry)
		}
		entries = slices.DeleteFunc(slices.Clone(entries), func(e *Tree) bool { return e.name == first })
		return append(entries, added), err
	})
}

// maxLinks bounds the links followed for one entry, and the depth below followed links.
const maxLinks = 40

// FollowLinks returns the tree as a plain clone shows it: a link stands for its
// target. One that dangles, leaves the tree or names its own ancestor stays invisible.
func (t *Tree) FollowLinks() *Tree { return t.follow(t, []string{"."}) }

// follow wraps dir, which was reached through the real paths in trail.
func (t *Tree) follow(dir *Tree, trail []string) *Tree {
	return dir.Map(func(entry *Tree) *Tree {
		target, real := entry, path.Join(trail[len(trail)-1], entry.name)
		if entry.isLink() {
			target, real = t.resolve(real)
			if target == nil || slices.Contains(trail, real) || len(trail) > maxLinks {
				return entry
			}
		}
		if target.IsDir() {
			target = t.follow(target, append(slices.Clip(trail), real))
		}
		return target.Named(entry.name)
	})
}

// resolve returns what a path leads to and its path without links, or nil.
func (t *Tree) resolve(name string) (*Tree, string) {
	stack, rest, links := []*Tree{t}, strings.Split(name, "/"), 0
	for len(rest) > 0 {
		segment := rest[0]
		rest = rest[1:]
		switch segment {
		case "", ".":
			continue
		case "..":
			stack = stack[:len(stack)-1]
			if len(stack) == 0 {
				return nil, ""
			}
			continue
		}
		next, err := stack[len(stack)-1].child(segment)
		if err != nil {
			return nil, ""
		}
		if !next.isLink() {
			stack = append(stack, next)
			continue
		}
		target, err := next.content()
		links++
		if err != nil || links > maxLinks || path.IsAbs(string(target)) {
			return nil, ""
		}
		rest = append(strings.Split(string(target), "/"), rest...)
	}
	real := "."
	for _, entry := range stack[1:] {
		real = path.Join(real, entry.name)
	}
	return stack[len(stack)-1], real
}

// Select returns the files whose paths keep accepts, and the directories that lead to them.
func (t *Tree) Select(keep func(name string) bool) *Tree { return t.selectBelow("", keep) }

func (t *Tree) selectBelow(dir string, keep func(string) bool) *Tree {
	return t.Map(func(entry *Tree) *Tree {
		name := dir + entry.name
		if !entry.IsDir() {
			return entry.Unless(func() bool { return !keep(name) })
		}
		sub := entry.selectBelow(name+"/", keep)
		return sub.Unless(sub.IsEmpty)
	})
}
