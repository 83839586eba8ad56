package filetree

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// Untar unpacks a gzipped tar archive in memory, as Flux does on disk: symbolic
// links are skipped, and other special files and names that leave the
// directory are errors.
func Untar(archive []byte) (*Tree, error) {
	var b Builder
	if err := b.untar(archive, ".", new(Budget), true); err != nil {
		return nil, err
	}
	return b.Tree(), nil
}

// Extract unpacks an archive below dir as [Untar] does, except that a symbolic link is an error.
func (b *Builder) Extract(archive []byte, dir string, budget *Budget) error {
	return b.untar(archive, dir, budget, false)
}

// measuredAbove is the unpacked size from which an archive is measured before any more is kept.
const measuredAbove = 16 << 20

func (b *Builder) untar(archive []byte, dir string, budget *Budget, skipLinks bool) error {
	before, measured := *budget, false
	return eachEntry(archive, func(header *tar.Header, content io.Reader) error {
		if header.Typeflag == tar.TypeSymlink && !skipLinks {
			return fmt.Errorf("tar file entry %.200q is a symlink, which is not allowed in this context", header.Name)
		}
		if !measured && budget.size-before.size+header.Size > measuredAbove {
			measured = true
			measure := func(header *tar.Header, _ io.Reader) error { return before.Spend(header.Name, header.Size) }
			if err := eachEntry(archive, measure); err != nil {
				return err
			}
		}
		return b.addTarEntry(header, content, dir, budget)
	})
}

func eachEntry(archive []byte, visit func(*tar.Header, io.Reader) error) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return fmt.Errorf("requires gzip-compressed body: %w", err)
	}
	// Extended headers are read inside Next, where the budget cannot see them.
	stream := &io.LimitedReader{R: unzipped, N: 2 * MaxSize}
	for reader := tar.NewReader(stream); ; {
		header, err := reader.Next()
		switch {
		case stream.N <= 0:
			return fmt.Errorf("%w: the archive is larger than the unpacked size limit of %d MiB", ErrLimit, MaxSize>>20)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return fmt.Errorf("tar error: %w", err)
		}
		if err := visit(header, reader); err != nil {
			return err
		}
	}
}

func (b *Builder) addTarEntry(header *tar.Header, content io.Reader, dir string, budget *Budget) error {
	name := header.Name
	escapes := path.IsAbs(name) || strings.Contains(name, `\`) || slices.Contains(strings.Split(name, "/"), "..")
	if name == "" || len(name) > 4096 || escapes {
		return fmt.Errorf("tar contained invalid name %.200q", name)
	}
	name = path.Join(dir, name)
	if err := budget.Spend(name, header.Size); err != nil {
		return err
	}
	mode := header.FileInfo().Mode()
	switch {
	case header.Typeflag == tar.TypeSymlink:
		return nil
	case mode.IsDir():
		return b.Mkdir(name)
	case !mode.IsRegular():
		return fmt.Errorf("tar file entry %q contained unsupported file type %v", header.Name, mode)
	}
	// A hard link counts as a regular file with no content, as it does for Flux.
	data := make([]byte, header.Size)
	if _, err := io.ReadFull(content, data); err != nil {
		return fmt.Errorf("tar error: %q: %w", header.Name, err)
	}
	executable := header.Mode&0o111 != 0
	return b.Add(name, Text("", data).ExecutableIf(func() bool { return executable }))
}
