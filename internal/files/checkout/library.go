package checkout

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"flate/internal/files/filetree"
)

// A library is the [database] that go-git reads.
type library struct {
	indexFile string

	mu      sync.Mutex // storage is not safe for concurrent use
	storage *filesystem.Storage
}

func openLibrary(r *repository) *library {
	files := dotgit.NewRepositoryFilesystem(osfs.New(r.dir), osfs.New(r.common))
	options := filesystem.Options{
		AlternatesFS:       osfs.New(filepath.VolumeName(r.dir) + string(filepath.Separator)),
		MaxOpenDescriptors: 16,
	}
	storage := filesystem.NewStorageWithOptions(files, cache.NewObjectLRU(32*cache.MiByte), options)
	return &library{indexFile: r.indexFile, storage: storage}
}

func (l *library) object(id string) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	hash := plumbing.NewHash(id)
	size, _ := l.storage.EncodedObjectSize(hash) // If it is missing, the next call says so.
	if err := new(filetree.Budget).Spend(id, size); err != nil {
		return nil, err
	}
	object, err := l.storage.EncodedObject(plumbing.AnyObject, hash)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return nil, errNoObject
	}
	if err != nil {
		return nil, err
	}
	content, err := object.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	data := make([]byte, object.Size())
	_, err = io.ReadFull(content, data)
	return data, err
}

func (l *library) head() (reference, commit string) {
	reference, _ = l.reference("HEAD")
	if reference == "refs/heads/.invalid" { // what a reftable leaves in the file
		return "", ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if ref, err := storer.ResolveReference(l.storage, plumbing.HEAD); err == nil {
		commit = ref.Hash().String()
	}
	return reference, commit
}

func (l *library) reference(name string) (target string, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ref, err := l.storage.Reference(plumbing.ReferenceName(name))
	if err != nil {
		return "", false
	}
	return ref.Target().String(), true
}

func (l *library) resolve(revision string) (id string, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	hash, err := (&git.Repository{Storer: l.storage}).ResolveRevision(plumbing.Revision(revision))
	if err != nil {
		return "", false
	}
	return hash.String(), true
}

func (l *library) index() ([]entry, error) {
	file, err := os.Open(l.indexFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var staged index.Index
	err = index.NewDecoder(bufio.NewReader(file)).Decode(&staged)
	// The entries come before a sparse index's extension, and before the sum that index.skipHash leaves out.
	if err != nil && !errors.Is(err, index.ErrUnknownExtension) && !errors.Is(err, index.ErrInvalidChecksum) {
		return nil, err
	}
	entries := make([]entry, len(staged.Entries))
	for i, e := range staged.Entries {
		entries[i] = entry{name: e.Name, mode: e.Mode, id: e.Hash.String(), leftOut: e.SkipWorktree}
	}
	return entries, nil
}
