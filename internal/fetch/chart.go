package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"flate/internal/fetch/transport"
	"flate/internal/fetch/versions"
)

// Flux's own limits.
var (
	indexLimit = transport.Limit{Name: "chart index size", Bytes: 50 << 20, OfFlux: true}
	chartLimit = transport.Limit{Name: "chart size", Bytes: 10 << 20, OfFlux: true}
)

// ErrNoVersion is the [ErrNotFound] of a repository that lacks the chart or a version in the range.
var ErrNoVersion = fmt.Errorf("%w: no such chart version", ErrNotFound)

// A Chart is a packaged chart from a repository.
type Chart struct {
	// Version is as the index or the tag has it, with "+" for a tag's "_".
	Version string
	// AsUser reports that only the user's own login was accepted.
	AsUser bool
	Blob
}

// ChartReference returns the reference that [Client.Chart] resolves.
func ChartReference(repository, name, version string) Reference {
	return Reference{Kind: KindChart, URL: strings.TrimRight(repository, "/"), Chart: name, Track: "version " + cmp.Or(version, "*")}
}

// Chart returns the chart that a version or range selects in a repository, whose URL is http, https or oci.
func (c *Client) Chart(ctx context.Context, repository, name, version string, creds Credentials) (*Chart, error) {
	r := c.request(ChartReference(repository, name, version), creds)
	version = cmp.Or(version, "*")
	if strings.HasPrefix(repository, "oci://") {
		r.to = c.target(r.ref.URL+"/"+name, creds)
		return c.registryChart(ctx, r, version)
	}
	resolution, err := c.resolveHeld(ctx, r, func(to target, held string) (Resolution, error) {
		return c.resolveChart(ctx, to, name, cmp.Or(held, version))
	})
	if err != nil {
		return nil, err
	}
	blob, err := c.blob(ctx, r, resolution.Digest, func(ctx context.Context, to target) ([]byte, error) {
		if resolution.URL != "" {
			if data, err := c.downloadChart(ctx, to, resolution.URL); !errors.Is(err, ErrNotFound) {
				return data, err
			}
		}
		// The archive has moved since it was pinned, or its URL was a signed one.
		entry, err := c.indexEntry(ctx, to, name, resolution.Name)
		if err != nil {
			return nil, err
		}
		return c.downloadChart(ctx, to, entry.URLs[0])
	})
	if err != nil {
		return nil, err
	}
	return &Chart{resolution.Name, resolution.AsUser, blob}, nil
}

func (c *Client) registryChart(ctx context.Context, r request, version string) (*Chart, error) {
	ref := OCIRef{SemVer: version, ChartTags: true}
	if _, exact := versions.Parse(version); exact {
		ref = OCIRef{Tag: strings.ReplaceAll(version, "+", "_")}
	}
	image, err := c.image(ctx, r, ref)
	if errors.Is(err, ErrNoTag) && errors.Is(err, ErrNotFound) {
		err = transport.Errorf(ErrNoVersion, "could not locate a version of '%s' matching '%s': %w", r.ref.Chart, version, err)
	}
	if err != nil {
		return nil, err
	}
	mediaType := "application/tar+gzip" // what Helm wrote before 3.7
	for _, layer := range image.layers {
		if layer.MediaType == ChartMediaType {
			mediaType = ChartMediaType
		}
	}
	blob, err := image.Layer(ctx, mediaType)
	if err != nil {
		return nil, fmt.Errorf("failed to pull chart %s: %w", r.ref.Chart, err)
	}
	return &Chart{strings.ReplaceAll(image.Name, "_", "+"), image.AsUser, blob}, nil
}

func (c *Client) resolveChart(ctx context.Context, to target, name, version string) (Resolution, error) {
	entry, err := c.indexEntry(ctx, to, name, version)
	if err != nil {
		return Resolution{}, err
	}
	resolution := Resolution{Name: entry.Version, Digest: "sha256:" + strings.TrimPrefix(entry.Digest, "sha256:")}
	if address := entry.URLs[0]; transport.Redact(address) == address {
		resolution.URL = address
	}
	// The index's digest only saves a download: Flux does not hold an archive to it.
	defer c.lock(resolution.Digest)()
	if !c.cache.Has(resolution.Digest) {
		data, err := c.downloadChart(ctx, to, entry.URLs[0])
		if err != nil {
			return Resolution{}, err
		}
		resolution.Digest = c.cache.Put(data)
	}
	return resolution, nil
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
	base.Path, base.RawPath = strings.TrimRight(base.Path, "/")+"/", strings.TrimRight(base.EscapedPath(), "/")+"/"
	resolved := base.ResolveReference(relative)
	resolved.RawQuery = cmp.Or(base.RawQuery, resolved.RawQuery)
	return resolved.String(), nil
}

func (c *Client) downloadChart(ctx context.Context, to target, reference string) ([]byte, error) {
	address, err := below(to.url, reference)
	if err != nil {
		return nil, err
	}
	if address == reference {
		address = c.target(address, Credentials{}).url
	}
	request := transport.Request{URL: address, Route: to.creds.Route, Limit: chartLimit}
	if to.creds.PassToOtherHosts || sameOrigin(to.url, address) {
		request.Login = to.creds.header()
	}
	response, err := c.web.Get(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("failed to download chart: %w", err)
	}
	return response.Body, nil
}

// ChartIndex checks that an http or https chart repository serves an index, and returns its digest.
func (c *Client) ChartIndex(ctx context.Context, repository string, creds Credentials) (Resolution, error) {
	r := c.request(Reference{Kind: KindChart, URL: strings.TrimRight(repository, "/"), Track: indexTrack}, creds)
	return c.resolve(ctx, r, func(to target) (Resolution, error) {
		index, err := c.index(ctx, to)
		if err != nil {
			return Resolution{}, err
		}
		return Resolution{Name: index.digest}, nil
	})
}

// indexTrack marks the reference to a repository's index as a whole.
const indexTrack = "index"

func (c *Client) index(ctx context.Context, to target) (*index, error) {
	return c.indexes.Do(ctx, request{to: to}, func() (*index, error) {
		address, err := below(to.url, "index.yaml")
		if err != nil {
			return nil, err
		}
		response, err := c.web.Get(ctx, transport.Request{URL: address, Login: to.creds.header(), Route: to.creds.Route, Limit: indexLimit, Text: true})
		if err != nil {
			return nil, mayBeHidden(err)
		}
		index, err := parseIndex(response.Body)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", transport.Redact(address), err)
		}
		return index, nil
	})
}

func (c *Client) indexEntry(ctx context.Context, to target, name, version string) (*indexEntry, error) {
	index, err := c.index(ctx, to)
	if err != nil {
		return nil, err
	}
	return index.find(name, version)
}
