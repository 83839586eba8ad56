package fetch

import (
	"context"

	"flate/internal/cache"
	"flate/internal/files/filetree"
)

// Unpack returns the files of a gzipped tar archive. An archive that an earlier
// run found sound is not read until one of its files is.
func (c *Client) Unpack(ctx context.Context, blob Blob) (*filetree.Tree, error) {
	return c.trees.Do(ctx, blob.Digest, func() (*filetree.Tree, error) {
		tree := LazyUnpack(blob)
		key := "sound archive 1 " + blob.Digest
		if sound, _ := cache.Load[bool](c.cache, key); !sound {
			if _, err := tree.Entries(); err != nil {
				return nil, err
			}
			cache.Save(c.cache, key, true)
		}
		return tree, nil
	})
}

// LazyUnpack returns the files of a gzipped tar archive. If it is unsound, reading them fails.
func LazyUnpack(blob Blob) *filetree.Tree {
	return filetree.Lazy(".", func() (*filetree.Tree, error) {
		data, err := blob.Bytes()
		if err != nil {
			return nil, err
		}
		return filetree.Untar(data)
	})
}
