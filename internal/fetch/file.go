package fetch

import (
	"context"
	"errors"
	"net/http"

	"flate/internal/fetch/transport"
	"flate/internal/files/filetree"
)

var (
	fileLimit    = transport.Limit{Name: "file size", Bytes: filetree.MaxFileSize}
	serviceLimit = transport.Limit{Name: "input provider", Bytes: 900 << 10, OfFlux: true}
)

// File returns the body of an http or https URL. The caller must not change it.
func (c *Client) File(ctx context.Context, address string, creds Credentials) ([]byte, error) {
	return c.get(ctx, Reference{Kind: KindFile, URL: address}, creds, fileLimit, nil)
}

// Service returns the JSON reply of an ExternalService input provider.
func (c *Client) Service(ctx context.Context, address string, creds Credentials) ([]byte, error) {
	ref := Reference{Kind: KindFile, URL: address, Track: "json"}
	return c.get(ctx, ref, creds, serviceLimit, http.Header{"Accept": {"application/json"}})
}

func (c *Client) get(
	ctx context.Context, ref Reference, creds Credentials, limit transport.Limit, header http.Header,
) ([]byte, error) {
	r := c.request(ref, creds)
	download := func(ctx context.Context, to target) (*transport.Response, error) {
		request := to.request(to.url, limit)
		request.Header = header
		return c.web.Get(ctx, request)
	}
	// A refusal is an answer too: offline, it tells kustomize's remote base from a file.
	resolution, err := c.resolve(ctx, r, func(to target) (Resolution, error) {
		response, err := download(ctx, to)
		switch {
		case err == nil:
			return Resolution{Digest: c.cache.Put(response.Body), Doubtful: transport.IsWebPage(response.Body)}, nil
		case response != nil && !errors.Is(err, ErrUnreachable):
			return Resolution{Status: response.Status}, nil
		}
		return Resolution{}, err
	})
	if resolution.Status != 0 {
		err = transport.StatusError(ref.URL, resolution.Status)
	}
	if err != nil {
		return nil, err
	}
	blob, err := c.blob(ctx, r, resolution.Digest, func(ctx context.Context, to target) ([]byte, error) {
		response, err := download(ctx, to)
		if err != nil {
			return nil, err
		}
		return response.Body, nil
	})
	if err != nil {
		return nil, err
	}
	return blob.Bytes()
}
