package filetree

import (
	"bytes"
	"io"
	"io/fs"
	"time"
)

var (
	_ fs.ReadFileFS = (*Tree)(nil)
	_ fs.ReadDirFS  = (*Tree)(nil)
	_ fs.StatFS     = (*Tree)(nil)
	_ fs.SubFS      = (*Tree)(nil)
)

// FromFS returns fsys as a tree. Entries other than files and directories are left out.
func FromFS(fsys fs.FS) *Tree {
	if t, ok := fsys.(*Tree); ok {
		return t
	}
	return Dir(".", func() ([]*Tree, error) {
		list, err := fs.ReadDir(fsys, ".")
		var entries []*Tree
		for _, entry := range list {
			name := entry.Name()
			switch {
			case entry.IsDir():
				entries = append(entries, Lazy(name, func() (*Tree, error) {
					sub, err := fs.Sub(fsys, name)
					return FromFS(sub), err
				}))
			case entry.Type().IsRegular():
				entries = append(entries, File(name, func() ([]byte, error) { return fs.ReadFile(fsys, name) }))
			}
		}
		return entries, err
	})
}

// Name implements [fs.DirEntry].
func (t *Tree) Name() string { return t.name }

// IsDir implements [fs.DirEntry].
func (t *Tree) IsDir() bool { return t.mode.IsDir() }

// Type implements [fs.DirEntry].
func (t *Tree) Type() fs.FileMode { return t.mode }

// Info implements [fs.DirEntry]. Asking the result for a file's size reads the file.
func (t *Tree) Info() (fs.FileInfo, error) { return info{t}, nil }

// Stat implements [fs.StatFS].
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	entry, err := t.At(name)
	if err != nil {
		return nil, err
	}
	return info{entry}, nil
}

// Sub implements [fs.SubFS].
func (t *Tree) Sub(name string) (fs.FS, error) {
	entry, err := t.At(name)
	if err != nil {
		return nil, err
	}
	return entry, nil
}

// ReadFile implements [fs.ReadFileFS].
func (t *Tree) ReadFile(name string) ([]byte, error) {
	entry, err := t.At(name)
	if err != nil {
		return nil, err
	}
	data, err := entry.Bytes()
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return append([]byte{}, data...), nil
}

// ReadDir implements [fs.ReadDirFS].
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	dir, err := t.At(name)
	if err != nil {
		return nil, err
	}
	entries, err := dir.Entries()
	if err != nil {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: err}
	}
	list := make([]fs.DirEntry, len(entries))
	for i, entry := range entries {
		list[i] = entry
	}
	return list, nil
}

// Open implements [fs.FS].
func (t *Tree) Open(name string) (fs.File, error) {
	entry, err := t.At(name)
	if err != nil {
		return nil, err
	}
	if entry.IsDir() {
		list, err := t.ReadDir(name)
		if err != nil {
			return nil, err
		}
		return &openDir{handle{entry}, list}, nil
	}
	data, err := entry.Bytes()
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return openFile{handle{entry}, bytes.NewReader(data)}, nil
}

type info struct{ *Tree }

func (i info) ModTime() time.Time { return time.Time{} }
func (i info) Sys() any           { return nil }

func (i info) Size() int64 {
	data, _ := i.Bytes()
	return int64(len(data))
}

func (i info) Mode() fs.FileMode {
	if i.IsDir() || i.IsExecutable() {
		return i.mode | 0o755
	}
	return i.mode | 0o644
}

type handle struct{ entry *Tree }

func (h handle) Stat() (fs.FileInfo, error) { return info{h.entry}, nil }
func (h handle) Close() error               { return nil }

type openFile struct {
	handle
	*bytes.Reader
}

type openDir struct {
	handle
	rest []fs.DirEntry
}

func (d *openDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.entry.name, Err: errIsDir}
}

func (d *openDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.rest) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.rest) {
		n = len(d.rest)
	}
	list := d.rest[:n:n]
	d.rest = d.rest[n:]
	return list, nil
}

// Parse returns a function that makes something of a file once, and keeps it as long as the file. What it returns is
// shared.
func Parse[T any](parse func(content []byte) T) func(file *Tree) T {
	key := new(byte)
	return func(file *Tree) T {
		value, known := file.parsed.Load(key)
		if !known {
			data, _ := file.Bytes() // what cannot be read is empty
			value, _ = file.parsed.LoadOrStore(key, parse(data))
		}
		result, _ := value.(T)
		return result
	}
}
