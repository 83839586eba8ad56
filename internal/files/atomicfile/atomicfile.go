// Package atomicfile writes files so that a reader, a full disk or a kill finds
// the old content or the new, and never a part.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// mark is in the name of a file that is still being written.
const mark = ".flate-tmp-"

// IsTemporary reports whether a name is that of a file which a write has not finished.
func IsTemporary(name string) bool {
	return strings.HasPrefix(name, ".") && strings.Contains(name, mark)
}

// Replace puts a file at a path, in place of any file or link. It keeps the
// permissions of a file that was there, and clears what killed writes left beside it.
func Replace(path string, data []byte) error {
	dir := filepath.Dir(path)
	siblings, _ := os.ReadDir(dir) // If it cannot be listed, the write says why.
	for _, sibling := range siblings {
		if strings.HasPrefix(sibling.Name(), temporaryPrefix(path)) {
			_ = os.Remove(filepath.Join(dir, sibling.Name()))
		}
	}
	return ReplaceVia(dir, path, data, 0o666)
}

func temporaryPrefix(path string) string {
	name := filepath.Base(path)
	return "." + name[:min(len(name), 128)] + mark
}

// ReplaceVia is [Replace] with the temporary file in a directory that the caller
// keeps clear. A new file gets mode, less the umask.
func ReplaceVia(scratch, path string, data []byte, mode fs.FileMode) error {
	temporary := filepath.Join(scratch, temporaryPrefix(path)+rand.Text()[:10])
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return named(path, err)
	}
	if old, err := os.Lstat(path); err == nil && old.Mode().IsRegular() {
		_ = file.Chmod(old.Mode().Perm()) // Not every file system has permissions.
	}
	_, err = file.Write(data)
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return named(path, err)
}

// named returns the error of a temporary file as that of its path.
func named(path string, err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		return &fs.PathError{Op: "write", Path: path, Err: cause}
	}
	return err
}

// Redirect writes to a path that the user has named, as a shell's ">" would: through
// a link, and into a device or a pipe. Whatever can be replaced in one step is.
func Redirect(path string, data []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) && !isLink(path) {
		return Replace(path, data)
	}
	if err == nil && replaceable(path) {
		// A file that is mounted by itself, or lies in a closed directory, can only be written in place.
		err := Replace(target, data)
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EBUSY) {
			return err
		}
	}
	return os.WriteFile(path, data, 0o666)
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// replaceable reports whether a path is a writable file, and no name of a descriptor such as /dev/stdout.
func replaceable(path string) bool {
	info, err := os.Stat(path)
	isDescriptor := strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") ||
		strings.HasPrefix(path, "/proc/")
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o200 != 0 && !isDescriptor
}
