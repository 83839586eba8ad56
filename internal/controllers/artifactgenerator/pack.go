package artifactgenerator

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"path"

	"flate/internal/cache"
	"flate/internal/fetch/ignore"
	"flate/internal/files/artifact"
	"flate/internal/files/filetree"
)

// pack makes the artifact of a finished directory. With no revision given, it
// is the digest of the tarball, which ends up in chart versions and so in labels.
func pack(staged *filetree.Tree, revision string) (*artifact.Artifact, error) {
	tree := ignore.ApplyDefaults(staged)
	sum := sha256.New()
	if err := writeTar(sum, tree); err != nil {
		return nil, err
	}
	result := &artifact.Artifact{
		FS: tree, Revision: revision, Digest: fmt.Sprintf("sha256:%x", sum.Sum(nil)), Immutable: true,
	}
	result.Archive = func() ([]byte, error) {
		var archive bytes.Buffer
		zipped := gzip.NewWriter(&archive)
		if err := writeTar(zipped, tree); err != nil {
			return nil, err
		}
		err := zipped.Close()
		return archive.Bytes(), err
	}
	if revision == "" {
		archive, err := result.Archive()
		if err != nil {
			return nil, err
		}
		result.Revision = "latest@" + cache.Digest(archive)
	}
	return result, nil
}

// writeTar writes the bytes that Flux's storage does: entries in lexical order, with no times or owners.
func writeTar(out io.Writer, tree *filetree.Tree) error {
	archive := tar.NewWriter(out)
	if err := writeEntry(archive, ".", tree); err != nil {
		return err
	}
	return archive.Close()
}

func writeEntry(archive *tar.Writer, name string, entry *filetree.Tree) error {
	if !entry.IsDir() {
		data, err := entry.Bytes()
		header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o600, Size: int64(len(data))}
		if entry.IsExecutable() {
			header.Mode = 0o700
		}
		if err == nil {
			err = archive.WriteHeader(header)
		}
		if err == nil {
			_, err = archive.Write(data)
		}
		return err
	}
	entries, err := entry.Entries()
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o750})
	}
	for _, child := range entries {
		if err == nil {
			err = writeEntry(archive, path.Join(name, child.Name()), child)
		}
	}
	return err
}
