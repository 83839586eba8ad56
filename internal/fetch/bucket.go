package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/sync/errgroup"

	"flate/internal/cache"
	"flate/internal/cache/once"
	"flate/internal/fetch/ignore"
	"flate/internal/fetch/transport"
	"flate/internal/files/filetree"
)

// A BucketRef names the objects of an S3 bucket.
type BucketRef struct {
	Endpoint, Bucket, Region, Prefix string
	// Ignore holds patterns that follow those of the bucket's own .sourceignore.
	Ignore string
}

// A Bucket is the objects of a bucket, each under its full key.
type Bucket struct {
	Revision string
	AsUser   bool
	Tree     *filetree.Tree
}

// Bucket downloads the objects that ref selects. An object is downloaded once for each ETag.
func (c *Client) Bucket(ctx context.Context, ref BucketRef, creds Credentials) (*Bucket, error) {
	address := "https://" + ref.Endpoint + "/" + ref.Bucket
	if creds.PlainHTTP {
		address = "http" + strings.TrimPrefix(address, "https")
	}
	if strings.Contains(ref.Endpoint, "://") || strings.Contains(strings.TrimRight(ref.Endpoint, "/"), "/") {
		return nil, transport.Errorf(ErrInvalidURL, "the endpoint must be a host and port, with no scheme or path")
	}
	b := &bucketReader{client: c, ref: ref}
	track := strings.TrimSpace("prefix " + ref.Prefix)
	b.request = c.request(Reference{Kind: KindBucket, URL: address, Track: track}, creds)
	listing, err := c.resolve(ctx, b.request, func(to target) (Resolution, error) {
		listing, err := b.list(ctx, to)
		if errors.Is(err, errOtherRegion) && ref.Region == "" { // The session now knows which.
			return b.list(ctx, to)
		}
		return listing, err
	})
	if err != nil {
		return nil, err
	}
	items, err := b.selected(ctx, listing.Items)
	if err != nil {
		return nil, err
	}
	blobs := make([]Blob, len(items))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i, item := range items {
		group.Go(func() (err error) {
			err = groupCtx.Err()
			if err == nil {
				blobs[i], err = b.object(ctx, item)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var tree filetree.Builder
	var lines []byte
	for i, item := range items {
		lines = fmt.Appendf(lines, "%s %s\n", item.Name, item.Digest)
		if err := tree.Add(path.Clean("/" + item.Name)[1:], filetree.File("", blobs[i].Bytes)); err != nil {
			return nil, fmt.Errorf("failed to store object %q: %w", item.Name, err)
		}
	}
	return &Bucket{cache.Digest(lines), listing.AsUser, tree.Tree()}, nil
}

type bucketReader struct {
	client   *Client
	ref      BucketRef
	request  request
	sessions once.Map[target, *minio.Core]

	mu     sync.Mutex
	budget filetree.Budget
}

// session returns a client, and the bucket's name after rewrites.
func (b *bucketReader) session(ctx context.Context, to target) (*minio.Core, string, error) {
	at, err := url.Parse(to.url)
	if err != nil {
		return nil, "", transport.Errorf(ErrInvalidURL, "invalid endpoint %q", transport.Redact(to.url))
	}
	session, err := b.sessions.Do(ctx, to, func() (*minio.Core, error) {
		return minio.NewCore(at.Host, &minio.Options{
			Creds:  credentials.NewStaticV4(to.creds.Username, to.creds.Password, to.creds.BearerToken),
			Secure: at.Scheme == "https", Region: b.ref.Region, MaxRetries: 1,
			Transport: &bucketTransport{web: b.client.web, route: to.creds.Route},
		})
	})
	return session, strings.Trim(at.Path, "/"), err
}

// A bucketTransport makes the library's requests, and checks the pages of a listing.
type bucketTransport struct {
	web   *transport.Transport
	route transport.Route
	pages atomic.Int64
}

func (t *bucketTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.web.Send(request, t.route, fileLimit)
	switch {
	case err != nil:
		return nil, err
	case response.Status != http.StatusOK || !request.URL.Query().Has("encoding-type"):
	case transport.IsWebPage(response.Body):
		return nil, errWebPage
	case !bytes.Contains(response.Body, []byte("<ListBucketResult")):
		// S3 may send an error with status 200, which the library would take for an empty bucket.
		return nil, transport.Errorf(ErrUnreachable, "the reply is not a listing")
	case t.pages.Add(1) > maxPages:
		return nil, fmt.Errorf("%w: the listing is longer than the limit of %d pages", ErrLimit, maxPages)
	}
	return response.HTTP(request), nil
}

// list returns the keys below the prefix, and the top .sourceignore wherever the prefix is.
func (b *bucketReader) list(ctx context.Context, to target) (Resolution, error) {
	session, bucket, err := b.session(ctx, to)
	if err != nil {
		return Resolution{}, err
	}
	var items []Item
	// Google's S3 interface lacks the second version of the listing.
	isGoogle := strings.HasSuffix(session.EndpointURL().Host, "storage.googleapis.com")
	options := minio.ListObjectsOptions{Prefix: b.ref.Prefix, Recursive: true, UseV1: isGoogle}
	for object := range session.ListObjectsIter(ctx, bucket, options) {
		if object.Err != nil {
			return Resolution{}, bucketError(object.Err, "failed to list bucket '%s'", bucket)
		}
		items = append(items, Item{object.Key, object.ETag})
		if len(items) > filetree.MaxEntries {
			return Resolution{}, fmt.Errorf("%w: bucket '%s' has more objects than the file count limit of %d",
				ErrLimit, bucket, filetree.MaxEntries)
		}
	}
	if !slices.ContainsFunc(items, isIgnoreFile) && b.ref.Prefix != "" {
		object, err := session.StatObject(ctx, bucket, ignore.FileName, minio.StatObjectOptions{})
		if err == nil {
			items = append(items, Item{ignore.FileName, object.ETag})
		} else if err = bucketError(err, "failed to get %s", ignore.FileName); !errors.Is(err, ErrNotFound) {
			return Resolution{}, err
		}
	}
	slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(a.Name, b.Name) })
	return Resolution{Items: items}, ctx.Err()
}

func isIgnoreFile(item Item) bool { return item.Name == ignore.FileName }

func (b *bucketReader) selected(ctx context.Context, items []Item) ([]Item, error) {
	var patterns []byte
	if i := slices.IndexFunc(items, isIgnoreFile); i >= 0 {
		blob, err := b.object(ctx, items[i])
		if err == nil {
			patterns, err = blob.Bytes()
		}
		if err != nil {
			return nil, err
		}
	}
	ignored := ignore.Keys(string(patterns) + "\n" + b.ref.Ignore)
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool {
		return !strings.HasPrefix(item.Name, b.ref.Prefix) || strings.HasSuffix(item.Name, "/") || ignored(item.Name)
	}), nil
}

func (b *bucketReader) object(ctx context.Context, item Item) (Blob, error) {
	r := b.request
	r.ref.Track = "etag " + item.Digest + " of " + item.Name
	if item.Digest == "" {
		r.ref.Track = "key " + item.Name
	}
	return b.client.content(ctx, r, func(ctx context.Context, to target) ([]byte, error) {
		session, bucket, err := b.session(ctx, to)
		if err != nil {
			return nil, err
		}
		body, object, _, err := session.GetObject(ctx, bucket, item.Name, minio.GetObjectOptions{})
		if err != nil {
			return nil, bucketError(err, "failed to get object %q", item.Name)
		}
		defer func() { _ = body.Close() }()
		if object.ETag != "" && item.Digest != "" && object.ETag != item.Digest {
			cache.Save(b.client.cache, b.request.cacheKey(), "stale")
			return nil, transport.Errorf(ErrUnreachable, "object %q changed while the bucket was being read; run again",
				item.Name)
		}
		data, err := io.ReadAll(body)
		if object.ETag == "" && item.Digest != "" && transport.IsWebPage(data) {
			return nil, fmt.Errorf("object %q: %w", item.Name, errWebPage)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		return data, cmp.Or(err, b.budget.Spend(item.Name, int64(len(data))))
	})
}

// errOtherRegion means that S3 answered with the region in which the bucket lies.
var errOtherRegion = errors.New("the bucket is in another region")

func bucketError(err error, format string, args ...any) error {
	what := fmt.Sprintf(format, args...)
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	reply := minio.ToErrorResponse(err)
	switch {
	case reply.StatusCode == http.StatusUnauthorized, reply.StatusCode == http.StatusForbidden:
		return transport.Errorf(ErrRefused, "%s: %.60q", what, reply.Code)
	case reply.StatusCode == http.StatusNotFound:
		return transport.Errorf(ErrNotFound, "%s: %.60q", what, reply.Code)
	case reply.Region != "":
		return transport.Errorf(errOtherRegion, "%s: %.60q: the bucket is in region %.30q", what, reply.Code,
			reply.Region)
	case reply.StatusCode != 0:
		return transport.Errorf(ErrUnexpected, "%s: status %d: %.60q", what, reply.StatusCode, reply.Code)
	}
	return fmt.Errorf("%s: %w", what, err)
}
