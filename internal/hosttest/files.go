package hosttest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Files holds content by slash path.
type Files map[string]string

const linkMark, submoduleMark = "\x00link ", "\x00submodule "

// Link returns the content that makes an entry of [Files] a symbolic link.
func Link(target string) string { return linkMark + target }

// Submodule returns the content that makes an entry of [Files] a submodule at a commit.
func Submodule(commit string) string { return submoduleMark + commit }

// names returns the paths in the order of a walk through the directories.
func (f Files) names() []string {
	return slices.SortedFunc(maps.Keys(f), func(a, b string) int {
		return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
	})
}

// Below returns the files moved into a directory.
func (f Files) Below(dir string) Files {
	moved := Files{}
	for name, content := range f {
		moved[path.Join(dir, name)] = content
	}
	return moved
}

// In returns the files of a directory, by their paths in it.
func (f Files) In(dir string) Files {
	inside := Files{}
	for name, content := range f {
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			inside[rest] = content
		}
	}
	return inside
}

// Tar returns the files as a gzipped tar archive. Names are written as they are, unsafe ones too.
func (f Files) Tar() []byte { return f.tar(gzip.DefaultCompression) }

// StoredTar is [Files.Tar] without compression, so that its digest does not depend on the compressor.
func (f Files) StoredTar() []byte { return f.tar(gzip.NoCompression) }

func (f Files) tar(level int) []byte {
	var archive bytes.Buffer
	zipped := must(gzip.NewWriterLevel(&archive, level))
	w := tar.NewWriter(zipped)
	for _, name := range f.names() {
		header, content := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(f[name]))}, f[name]
		if target, ok := strings.CutPrefix(content, linkMark); ok {
			header, content = &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}, ""
		}
		_ = w.WriteHeader(header)
		must(w.Write([]byte(content)))
	}
	_ = w.Close()
	_ = zipped.Close()
	return archive.Bytes()
}

// Write puts the files into a directory on disk.
func (f Files) Write(t Failer, dir string) {
	for name, content := range f {
		file := filepath.Join(dir, filepath.FromSlash(name))
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if target, isLink := strings.CutPrefix(content, linkMark); err == nil && isLink {
			err = os.Symlink(target, file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatalf("hosttest: %v", err)
		}
	}
}

// Read returns the files of a file system.
func Read(t Failer, fsys fs.FS) Files {
	files := Files{}
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if entry.Type() == fs.ModeSymlink {
			target, err := fs.ReadLink(fsys, name)
			files[name] = Link(target)
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		files[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatalf("hosttest: %v", err)
	}
	return files
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
