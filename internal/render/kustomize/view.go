package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// sourceRoot is where the artifact is mounted. A fixed place keeps the location
// of the checkout out of messages and memo keys.
const sourceRoot = "/flate-artifact"

// A view is the file system of one build: the artifact, the remote bases, and
// files made on the way. Nothing else can be read, and nothing written.
type view struct {
	// FileSystem is nil: kustomize calls only the methods below.
	filesys.FileSystem

	mounts map[string]fs.FS
	// made holds files that replace or add to those of the mounts, by absolute path.
	made map[string][]byte
	// filter rewrites a file as it is read.
	filter func(file string, data []byte) ([]byte, error)

	tally tally
	// onlyText holds each file that an entry names, and whether all such entries are a generator's files.
	onlyText map[string]bool
	// alone is set while the build holds the write lock on the schema.
	alone bool
	// abort is the first error that must end the build. kustomize takes most
	// errors of a file system as a reason to try something else.
	abort error
	// lastRead and lastMissed are the last file read, and the last looked for in
	// vain since then. They tell where a failed build stopped.
	lastRead, lastMissed string
}

func newView(source fs.FS) *view {
	return &view{mounts: map[string]fs.FS{sourceRoot: source}, made: map[string][]byte{}, onlyText: map[string]bool{}}
}

var errOutside = errors.New("the path leaves the source")

// resolve returns the mount that holds name, and the path within it.
func (v *view) resolve(name string) (fs.FS, string, error) {
	root, rest := splitMount(name)
	if mounted := v.mounts[root]; mounted != nil {
		return mounted, rest, nil
	}
	return nil, "", &fs.PathError{Op: "open", Path: name, Err: errOutside}
}

func splitMount(name string) (root, rest string) {
	first, rest, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return "/" + first, path.Clean(rest)
}

func clean(name string) string { return path.Clean("/" + filepath.ToSlash(name)) }

func isKustomizationFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
}

func (v *view) stat(name string) (isDir bool, err error) {
	if _, ok := v.made[name]; ok {
		return false, nil
	}
	mounted, inner, err := v.resolve(name)
	if err != nil {
		return false, err
	}
	info, err := fs.Stat(mounted, inner)
	if err != nil {
		return false, err
	}
	return info.IsDir(), nil
}

func (v *view) isFile(name string) bool {
	isDir, err := v.stat(name)
	return err == nil && !isDir
}

func (v *view) Exists(name string) bool {
	_, err := v.stat(clean(name))
	return err == nil
}

func (v *view) IsDir(name string) bool {
	isDir, _ := v.stat(clean(name))
	return isDir
}

func (v *view) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = clean(name)
	isDir, err := v.stat(name)
	if err != nil {
		v.lastMissed = name
		return "", "", err
	}
	if isDir {
		return filesys.ConfirmedDir(filepath.FromSlash(name)), "", nil
	}
	return filesys.ConfirmedDir(filepath.FromSlash(path.Dir(name))), path.Base(name), nil
}

func (v *view) ReadFile(name string) ([]byte, error) {
	if v.abort != nil {
		return nil, v.abort
	}
	name = clean(name)
	data, err := v.raw(name)
	if err != nil {
		if !isKustomizationFile(name) && !v.Exists(name) {
			v.lastMissed = name
		}
		return nil, err
	}
	v.lastRead, v.lastMissed = name, ""
	err = v.tally.charge(name, data, v.onlyText[name])
	if err == nil {
		data, err = v.filter(name, data)
	}
	if err != nil {
		v.abort = fmt.Errorf("%s: %w", display(name), err)
		return nil, v.abort
	}
	return data, nil
}

func (v *view) raw(name string) ([]byte, error) {
	if data, ok := v.made[name]; ok {
		return data, nil
	}
	mounted, inner, err := v.resolve(name)
	if err != nil {
		return nil, err
	}
	return fs.ReadFile(mounted, inner)
}

// display returns a path of the view as it is named in the artifact.
func display(name string) string { return strings.TrimPrefix(name, sourceRoot+"/") }
