package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"flate/internal/fetch/transport"
	"flate/internal/fetch/versions"
)

// A ChartRepository is where charts come from.
type ChartRepository struct {
	// URL is http, https or oci.
	URL string
	// MaxIndex and MaxChart are source-controller's limits, in bytes. Zero is its default.
	MaxIndex, MaxChart int64
}

// limit returns one of Flux's limits, or flate's own if that is lower.
func limit(name string, bytes int64) transport.Limit {
	if bytes > transport.Download.Bytes {
		return transport.Download
	}
	return transport.Limit{Name: name, Bytes: bytes, OfFlux: true}
}

func (r ChartRepository) indexLimit() transport.Limit {
	return limit("chart index size", cmp.Or(r.MaxIndex, 50<<20))
}

func (r ChartRepository) chartLimit() transport.Limit {
	return limit("chart size", cmp.Or(r.MaxChart, 10<<20))
}

// terms keeps an answer under one limit from serving another.
func (r ChartRepository) terms() string {
	if r.MaxIndex == 0 && r.MaxChart == 0 {
		return ""
	}
	return fmt.Sprintf(" within %d and %d", r.MaxIndex, r.MaxChart)
}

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
	track := "version " + cmp.Or(version, "*")
	return Reference{Kind: KindChart, URL: strings.TrimRight(repository, "/"), Chart: name, Track: track}
}

// Chart returns the chart that a version or range selects.
func (c *Client) Chart(
	ctx context.Context, repository ChartRepository, name, version string, creds Credentials,
) (*Chart, error) {
	r := c.request(ChartReference(repository.URL, name, version), creds)
	version = cmp.Or(version, "*")
	if strings.HasPrefix(repository.URL, "oci://") {
		r.to = c.target(r.ref.URL+"/"+name, creds)
		return c.registryChart(ctx, r, version, repository.chartLimit())
	}
	r.terms = repository.terms()
	resolution, err := c.resolveHeld(ctx, r, func(to target, held string) (Resolution, error) {
		return chartHost{c, repository, to}.resolve(ctx, name, cmp.Or(held, version))
	})
	if err != nil {
		return nil, err
	}
	blob, err := c.blob(ctx, r, resolution.Digest, func(ctx context.Context, to target) ([]byte, error) {
		return chartHost{c, repository, to}.downloadAgain(ctx, name, resolution)
	})
	if err != nil {
		return nil, err
	}
	return &Chart{resolution.Name, resolution.AsUser, blob}, nil
}

func (c *Client) registryChart(ctx context.Context, r request, version string, limit transport.Limit) (*Chart, error) {
	ref := OCIRef{SemVer: version, ChartTags: true, strict: true} // hr-oci-range-v-tags
	if _, exact := versions.Parse(version); exact {
		ref = OCIRef{Tag: strings.ReplaceAll(version, "+", "_")}
	}
	image, err := c.image(ctx, r, ref)
	if errors.Is(err, ErrNoTag) && errors.Is(err, ErrNotFound) {
		err = transport.Errorf(ErrNoVersion, "could not locate a version of '%s' matching '%s': %w", r.ref.Chart,
			version, err)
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
	blob, err := image.layer(ctx, mediaType, limit)
	if err != nil {
		return nil, fmt.Errorf("failed to pull chart %s: %w", r.ref.Chart, err)
	}
	return &Chart{strings.ReplaceAll(image.Name, "_", "+"), image.AsUser, blob}, nil
}

// ChartIndex checks that an http or https chart repository serves an index, and returns its digest.
func (c *Client) ChartIndex(ctx context.Context, repository ChartRepository, creds Credentials) (Resolution, error) {
	r := c.request(Reference{Kind: KindChart, URL: strings.TrimRight(repository.URL, "/"), Track: indexTrack}, creds)
	r.terms = repository.terms()
	return c.resolve(ctx, r, func(to target) (Resolution, error) {
		index, err := chartHost{c, repository, to}.index(ctx)
		if err != nil {
			return Resolution{}, err
		}
		return Resolution{Name: index.digest}, nil
	})
}

// indexTrack marks the reference to a repository's index as a whole.
const indexTrack = "index"
