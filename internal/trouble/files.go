package trouble

import (
	"context"
	"io/fs"
)

// Files returns a view of fsys that notes the trouble of each read in ctx. It is
// for readers that take any error of a file system for an absent file.
func Files(ctx context.Context, fsys fs.FS) fs.FS {
	return files{fsys, func(err error) error { return Note(ctx, err) }}
}

type files struct {
	fsys fs.FS
	note func(error) error
}

func (f files) Open(name string) (fs.File, error) {
	file, err := f.fsys.Open(name)
	return file, f.note(err)
}

func (f files) ReadFile(name string) ([]byte, error) {
	data, err := fs.ReadFile(f.fsys, name)
	return data, f.note(err)
}

func (f files) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(f.fsys, name)
	return entries, f.note(err)
}

func (f files) Stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(f.fsys, name)
	return info, f.note(err)
}
