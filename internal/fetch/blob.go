package fetch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"flate/internal/cache"
	"flate/internal/fetch/transport"
	"flate/internal/trouble"
)

// A Blob is content that has been downloaded, and is read when first needed.
type Blob struct {
	Digest string // "sha256:" and the sum of the bytes
	read   func() ([]byte, error)
}

// Bytes reads the content and checks it, on every call. A damaged cache entry
// is downloaded again. The caller must not change the result.
func (b Blob) Bytes() ([]byte, error) {
	data, err := b.read()
	return data, trouble.Mark(err) // The host has served it before.
}

// A downloader asks a host for content.
type downloader func(context.Context, target) ([]byte, error)

// errChanged means that a host served other bytes than the digest names.
var errChanged = errors.New("the content does not match its digest")

// blob makes sure that the content with that digest is at hand.
func (c *Client) blob(ctx context.Context, r request, digest string, download downloader) (Blob, error) {
	if !cache.ValidDigest(digest) {
		return Blob{}, fmt.Errorf("%s: %.80q is not a SHA-256 digest", r.ref, digest)
	}
	blob, err := c.vendoredBlob(ctx, digest)
	if errors.Is(err, fs.ErrNotExist) {
		blob, err = c.cachedBlob(ctx, r, digest, download)
	}
	note(ctx, r.ref, err, func(t *Trace) { t.blobs[digest] = blob })
	return blob, err
}

func (c *Client) vendoredBlob(ctx context.Context, digest string) (Blob, error) {
	vendor := c.options.Vendor
	if vendor == nil {
		return Blob{}, fs.ErrNotExist
	}
	_, err := c.downloads.Do(ctx, request{ref: Reference{Track: digest}}, func() (struct{}, error) {
		_, err := vendor.Blob(digest)
		return struct{}{}, err
	})
	if err != nil {
		return Blob{}, transport.Errorf(ErrUnreachable, "%w", err)
	}
	return Blob{digest, func() ([]byte, error) { return vendor.Blob(digest) }}, nil
}

func (c *Client) cachedBlob(ctx context.Context, r request, digest string, download downloader) (Blob, error) {
	fetch := func(ctx context.Context) (data []byte, err error) {
		if c.options.Policy.Offline {
			return nil, c.offline(fmt.Sprintf("%s of %s", digest, r.ref))
		}
		_, err = c.try(ctx, r.ref.Kind, r.to, func(to target) (err error) {
			data, err = download(ctx, to)
			return err
		})
		if err != nil {
			return nil, err
		}
		if got := cache.Digest(data); got != digest {
			// A later run must ask again, and not trust the answer that led here.
			cache.Save(c.cache, r.cacheKey(), "stale")
			err := fmt.Errorf("%s: %w: want %s, got %s", r.ref, errChanged, digest, got)
			if _, pinned := pinsOf(ctx).find(r.ref); pinned {
				return nil, fmt.Errorf("%w; if the change is expected, run flate pin --update", err)
			}
			// A reply was damaged, or the content has just changed.
			return nil, transport.Errorf(ErrUnreachable, "%w", err)
		}
		cache.Save(c.cache, r.servedKey(c.cache.Put(data)), true)
		return data, nil
	}
	_, err := c.downloads.Do(ctx, request{ref: Reference{Track: digest}, to: r.to}, func() (_ struct{}, err error) {
		defer c.lock(digest)()
		// That another address has served it does not show that this one would.
		served, _ := cache.Load[bool](c.cache, r.servedKey(digest))
		if !served && !c.Offline() || !c.cache.Has(digest) {
			_, err = fetch(ctx)
		}
		return struct{}{}, err
	})
	if err != nil {
		return Blob{}, err
	}
	return Blob{digest, func() ([]byte, error) {
		defer c.lock(digest)()
		if data, ok := c.cache.Get(digest); ok {
			return data, nil
		}
		return fetch(context.WithoutCancel(ctx))
	}}, nil
}

// content resolves a reference whose answer is the digest of whatever download returns.
func (c *Client) content(ctx context.Context, r request, download downloader) (Blob, error) {
	resolution, err := c.resolve(ctx, r, func(to target) (Resolution, error) {
		data, err := download(ctx, to)
		if err != nil {
			return Resolution{}, err
		}
		return Resolution{Digest: c.cache.Put(data)}, nil
	})
	if err != nil {
		return Blob{}, err
	}
	return c.blob(ctx, r, resolution.Digest, download)
}
