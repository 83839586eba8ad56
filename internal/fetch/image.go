package fetch

import (
	"context"
	"errors"

	"flate/internal/cache"
)

// FindImage asks "oci://HOST/REPOSITORY" for a tag or a digest, and downloads nothing that is there.
// The error is [ErrNotFound] if the registry says that it is not, and also [ErrHidden] if it knows no such repository.
func (c *Client) FindImage(ctx context.Context, address, tagOrDigest string) error {
	r := c.request(Reference{Kind: KindOCI, URL: address, Track: "image " + tagOrDigest}, AsUser())
	_, err := c.lookUp(ctx, r, func(to target) (Resolution, error) {
		s, err := c.session(ctx, to)
		if err != nil {
			return Resolution{}, err
		}
		found, err := s.Head(ctx, s.repository.Tag(tagOrDigest))
		if err == nil {
			return Resolution{Digest: found.Digest.String()}, nil
		}
		if err := registryError(err); errors.Is(err, ErrUnreachable) && !errors.Is(err, ErrUnexpected) {
			return Resolution{}, err
		}
		// Only the reply to a GET says why.
		data, err := c.downloadManifest(ctx, to, tagOrDigest)
		return Resolution{Digest: cache.Digest(data)}, err
	})
	return err
}
