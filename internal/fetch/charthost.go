package fetch

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"flate/internal/cache"
	"flate/internal/fetch/transport"
	"flate/internal/files/filetree"
)

// A chartHost is an http or https chart repository, under one login.
type chartHost struct {
	client     *Client
	repository ChartRepository
	to         target
}

func (h chartHost) index(ctx context.Context) (*index, error) {
	limit := h.repository.indexLimit()
	return h.client.indexes.Do(ctx, request{to: h.to, terms: fmt.Sprint(limit.Bytes)}, func() (*index, error) {
		address, err := below(h.to.url, "index.yaml")
		if err != nil {
			return nil, err
		}
		request := h.to.request(address, limit)
		request.Text = true
		response, err := h.client.web.Get(ctx, request)
		if err != nil {
			return nil, mayBeHidden(err)
		}
		if transport.IsWebPage(response.Body) {
			const page = "%s: not a chart repository's index, but a web page"
			return nil, transport.Errorf(errors.Join(ErrInvalidIndex, ErrUnexpected), page, transport.Redact(address))
		}
		index, err := parseIndex(response.Body)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", transport.Redact(address), err)
		}
		return index, nil
	})
}

func (h chartHost) entry(ctx context.Context, name, version string) (*indexEntry, error) {
	index, err := h.index(ctx)
	if err != nil {
		return nil, err
	}
	return index.find(name, version)
}

// resolve chooses a version, and makes sure that the host serves it.
func (h chartHost) resolve(ctx context.Context, name, version string) (Resolution, error) {
	entry, err := h.entry(ctx, name, version)
	if err != nil {
		return Resolution{}, err
	}
	address, listed := entry.URLs[0], "sha256:"+strings.TrimPrefix(entry.Digest, "sha256:")
	resolution := Resolution{Name: entry.Version}
	if transport.Redact(address) == address {
		resolution.URL = address
	}
	key := request{ref: Reference{URL: address}, to: h.to, terms: h.repository.terms()}
	resolution.Digest, err = h.client.archives.Do(ctx, key, func() (string, error) {
		return h.store(ctx, address, listed)
	})
	resolution.Doubtful = cache.ValidDigest(listed) && resolution.Digest != listed
	return resolution, err
}

// gzipMagic starts every packaged chart.
var gzipMagic = []byte{0x1f, 0x8b}

// store puts an archive in the cache, and returns its digest. Flux does not hold it to the
// one that is listed. If the cache has that one, the host need only send the first bytes.
func (h chartHost) store(ctx context.Context, address, listed string) (digest string, err error) {
	var header http.Header
	if h.client.cache.Has(listed) {
		header = http.Header{"Range": {"bytes=0-1"}}
	}
	response, err := h.download(ctx, address, header)
	if err != nil {
		return "", err
	}
	if response.Status == http.StatusPartialContent && bytes.Equal(response.Body, gzipMagic) {
		return listed, nil
	}
	if err := checkArchive(response.Body, listed); err != nil {
		return "", fmt.Errorf("failed to download chart: %s: %w", transport.Redact(response.URL.String()), err)
	}
	return h.client.cache.Put(response.Body), nil
}

// checkArchive keeps what is no packaged chart out of the cache. If the index
// lists other content, the host is at fault and the chart may be sound.
func checkArchive(data []byte, listed string) error {
	if cache.Digest(data) == listed && bytes.HasPrefix(data, gzipMagic) {
		return nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(unzipped, filetree.MaxSize))
	}
	if err == nil {
		return nil
	}
	err = transport.Errorf(ErrUnexpected, "the reply is not a packaged chart: %w", err)
	if cache.ValidDigest(listed) && cache.Digest(data) != listed {
		return transport.Errorf(ErrUnreachable, "%w; it does not match the index's digest", err)
	}
	return err
}

// downloadAgain returns the archive of a chart that was resolved earlier.
func (h chartHost) downloadAgain(ctx context.Context, name string, resolved Resolution) ([]byte, error) {
	if resolved.URL != "" {
		response, err := h.download(ctx, resolved.URL, nil)
		if err == nil {
			return response.Body, nil
		}
		if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	// The archive has moved since it was pinned, or its URL was a signed one.
	entry, err := h.entry(ctx, name, resolved.Name)
	if err != nil {
		return nil, err
	}
	response, err := h.download(ctx, entry.URLs[0], nil)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// download asks for a URL that the index lists.
func (h chartHost) download(ctx context.Context, listed string, header http.Header) (*transport.Response, error) {
	address, err := below(h.to.url, listed)
	if err != nil {
		return nil, err
	}
	if address == listed {
		address = h.client.target(address, Credentials{}).url
	}
	request := h.to.request(address, h.repository.chartLimit())
	request.Header = header
	if !h.to.creds.PassToOtherHosts && !sameOrigin(h.to.url, address) {
		request.Login = nil
	}
	response, err := h.client.web.Get(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("failed to download chart: %w", err)
	}
	return response, nil
}

// below resolves a URL from an index against the repository's, whose query it inherits.
func below(repository, reference string) (string, error) {
	base, err := url.Parse(repository)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" {
		return "", transport.Errorf(ErrInvalidURL, "invalid chart repository URL %q", transport.Redact(repository))
	}
	relative, err := url.Parse(reference)
	if err != nil {
		return "", fmt.Errorf("invalid chart URL %q", transport.Redact(reference))
	}
	if relative.IsAbs() {
		return reference, nil
	}
	base.RawPath = strings.TrimRight(base.EscapedPath(), "/") + "/"
	base.Path = strings.TrimRight(base.Path, "/") + "/"
	resolved := base.ResolveReference(relative)
	resolved.RawQuery = cmp.Or(base.RawQuery, resolved.RawQuery)
	return resolved.String(), nil
}
