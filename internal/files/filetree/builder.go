package filetree

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"flate/internal/trouble"
)

// Limits on one tree that comes from outside: an archive, a commit or a bucket.
const (
	MaxFileSize = 128 << 20
	MaxSize     = 512 << 20
	MaxEntries  = 250_000
	MaxDepth    = 128
)

// ErrLimit is in every error about input that is past a limit which only flate
// has. It is flate's own [trouble].
var ErrLimit = trouble.Errorf("limit exceeded")

// A Budget counts the entries of one tree against the limits.
type Budget struct{ size, entries int64 }

// Spend counts one entry, before its content is read.
func (b *Budget) Spend(name string, size int64) error {
	b.size += size
	b.entries++
	switch {
	case size < 0 || size > MaxFileSize:
		return fmt.Errorf("%w: %q is larger than the file size limit of %d MiB", ErrLimit, name, MaxFileSize>>20)
	case b.size > MaxSize:
		return fmt.Errorf("%w: the files are larger than the unpacked size limit of %d MiB", ErrLimit, MaxSize>>20)
	case b.entries > MaxEntries:
		return fmt.Errorf("%w: there are more entries than the file count limit of %d", ErrLimit, MaxEntries)
	case strings.Count(name, "/") >= MaxDepth:
		return fmt.Errorf("%w: %.60q… is nested deeper than the directory depth limit of %d", ErrLimit, name, MaxDepth)
	}
	return nil
}

// A Builder assembles a tree from paths. Its zero value is an empty directory.
type Builder struct {
	files map[string]*Tree
	dirs  map[string]*Builder
	count int // directories made, kept at the root
}

// Mkdir makes a directory and those above it.
func (b *Builder) Mkdir(name string) error {
	_, err := b.mkdir(name)
	return err
}

func (b *Builder) mkdir(name string) (*Builder, error) {
	if !fs.ValidPath(name) {
		return nil, fmt.Errorf("invalid path %q", name)
	}
	dir := b
	if name == "." {
		return dir, nil
	}
	for segment := range strings.SplitSeq(name, "/") {
		if dir.files[segment] != nil {
			return nil, &fs.PathError{Op: "mkdir", Path: name, Err: errNotDir}
		}
		if dir.dirs == nil {
			dir.dirs = map[string]*Builder{}
		}
		if dir.dirs[segment] == nil {
			b.count++
			if b.count > MaxEntries {
				return nil, fmt.Errorf("%w: there are more directories than the file count limit of %d", ErrLimit,
					MaxEntries)
			}
			dir.dirs[segment] = &Builder{}
		}
		dir = dir.dirs[segment]
	}
	return dir, nil
}

// Add puts a file or link at a path, replacing an earlier one.
func (b *Builder) Add(name string, file *Tree) error {
	if !fs.ValidPath(name) || name == "." {
		return fmt.Errorf("invalid path %q", name)
	}
	dir, err := b.mkdir(path.Dir(name))
	if err != nil {
		return err
	}
	base := path.Base(name)
	if dir.dirs[base] != nil {
		return &fs.PathError{Op: "create", Path: name, Err: errIsDir}
	}
	if dir.files == nil {
		dir.files = map[string]*Tree{}
	}
	dir.files[base] = file.Named(base)
	return nil
}

// Lookup returns the file at a path, or else whether a directory is there.
func (b *Builder) Lookup(name string) (file *Tree, isDir bool) {
	if name == "." {
		return nil, true
	}
	first, rest, nested := strings.Cut(name, "/")
	dir := b.dirs[first]
	switch {
	case !nested:
		return b.files[first], dir != nil
	case dir != nil:
		return dir.Lookup(rest)
	}
	return nil, false
}

// Tree returns the result. The Builder must not be used afterwards.
func (b *Builder) Tree() *Tree { return b.tree(".") }

func (b *Builder) tree(name string) *Tree {
	return Dir(name, func() ([]*Tree, error) {
		entries := make([]*Tree, 0, len(b.files)+len(b.dirs))
		for _, file := range b.files {
			entries = append(entries, file)
		}
		for name, dir := range b.dirs {
			entries = append(entries, dir.tree(name))
		}
		return entries, nil
	})
}
