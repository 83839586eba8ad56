package fetch

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"

	"flate/internal/cache"
	"flate/internal/fetch/transport"
	"flate/internal/files/filetree"
)

// snapshot returns the files of a commit as a zip archive, from which one file
// can be read alone. A submodule is a directory whose comment is its commit.
func (c *Client) snapshot(ctx context.Context, r request, hash plumbing.Hash) (Blob, error) {
	r.ref = Reference{Kind: KindTree, URL: r.ref.URL, Track: "commit " + hash.String()}
	return c.content(ctx, r, func(ctx context.Context, to target) ([]byte, error) {
		remote, err := c.advert(ctx, to)
		if err != nil {
			return nil, err
		}
		// The host has now accepted this caller, who may share another's download.
		key := fmt.Sprint("snapshot 1 ", strings.TrimSuffix(transport.WithoutLogin(to.url), ".git"), " ", hash)
		defer c.lock(key)()
		digest, _ := cache.Load[string](c.cache, key)
		if data, ok := c.cache.Get(digest); ok {
			return data, nil
		}
		objects, err := c.fetchCommit(ctx, remote, hash)
		if err != nil {
			return nil, err
		}
		data, err := writeSnapshot(objects, hash)
		if err == nil {
			cache.Save(c.cache, key, c.cache.Put(data))
		}
		return data, err
	})
}

type snapshotWriter struct {
	*zip.Writer
	objects *memory.Storage
	budget  filetree.Budget
}

func writeSnapshot(objects *memory.Storage, hash plumbing.Hash) ([]byte, error) {
	commit, err := object.GetCommit(objects, hash)
	if err != nil {
		return nil, transport.Errorf(ErrNotFound, "unable to resolve commit object for '%s': %w", hash, err)
	}
	var archive bytes.Buffer
	w := snapshotWriter{Writer: zip.NewWriter(&archive), objects: objects}
	compressor, _ := flate.NewWriter(nil, flate.BestSpeed)
	w.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) {
		compressor.Reset(out)
		return compressor, nil
	})
	if err := w.tree("", commit.TreeHash); err != nil {
		return nil, fmt.Errorf("commit %s: %w", hash, err)
	}
	err = w.Close()
	return archive.Bytes(), err
}

func (w *snapshotWriter) tree(dir string, hash plumbing.Hash) error {
	tree, err := object.GetTree(w.objects, hash)
	if err != nil {
		return err
	}
	for _, entry := range tree.Entries {
		if !fs.ValidPath(entry.Name) || entry.Name == "." || strings.Contains(entry.Name, "/") ||
			strings.EqualFold(entry.Name, ".git") {
			return fmt.Errorf("invalid path %q", dir+entry.Name)
		}
		size, _ := w.objects.EncodedObjectSize(entry.Hash)
		name := dir + entry.Name
		if err := w.budget.Spend(name, size); err != nil {
			return err
		}
		switch entry.Mode {
		case filemode.Dir:
			err = w.tree(name+"/", entry.Hash)
		case filemode.Submodule:
			_, err = w.CreateHeader(&zip.FileHeader{Name: name + "/", Comment: entry.Hash.String()})
		default:
			err = w.file(name, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *snapshotWriter) file(name string, entry object.TreeEntry) error {
	blob, err := w.objects.EncodedObject(plumbing.BlobObject, entry.Hash)
	if err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	header := &zip.FileHeader{Name: name}
	if blob.Size() > 1<<10 {
		header.Method = zip.Deflate
	}
	if mode, err := entry.Mode.ToOSFileMode(); err == nil {
		header.SetMode(mode)
	}
	out, err := w.CreateHeader(header)
	if err != nil {
		return err
	}
	content, err := blob.Reader()
	if err == nil {
		_, err = io.Copy(out, content)
	}
	return err
}

// openSnapshot returns a snapshot's files, and the commit of each submodule by path.
func openSnapshot(blob Blob) (*filetree.Tree, map[string]string, error) {
	data, err := blob.Bytes()
	if err != nil {
		return nil, nil, err
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, nil, fmt.Errorf("snapshot %s: %w", blob.Digest, err)
	}
	var tree filetree.Builder
	var budget filetree.Budget
	submodules := map[string]string{}
	for _, file := range archive.File {
		read := func() ([]byte, error) {
			content, err := file.Open()
			if err != nil {
				return nil, err
			}
			return fileLimit.ReadAll(content, int64(file.UncompressedSize64))
		}
		name, isDir := strings.CutSuffix(file.Name, "/")
		err = budget.Spend(name, int64(file.UncompressedSize64))
		switch {
		case err != nil:
		case isDir:
			submodules[name], err = file.Comment, tree.Mkdir(name)
		case file.Mode()&fs.ModeSymlink != 0:
			err = tree.Add(name, filetree.Link("", read))
		default:
			err = tree.Add(name, filetree.File("", read).ExecutableIf(func() bool { return file.Mode()&0o111 != 0 }))
		}
		if err != nil {
			return nil, nil, fmt.Errorf("snapshot %s: %w", blob.Digest, err)
		}
	}
	return tree.Tree(), submodules, nil
}
