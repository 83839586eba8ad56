package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"flate/internal/cache"
	"flate/internal/fetch/transport"
	"flate/internal/fetch/versions"
)

// ChartMediaType is the type of the layer that holds a packaged chart.
const ChartMediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

var manifestLimit = transport.Limit{Name: "manifest size", Bytes: 4 << 20}

// ErrNoTag is in an error that arose while a tag was being chosen from the repository's list.
var ErrNoTag = errors.New("no tag could be chosen")

// An OCIRef chooses an artifact: by Digest, else SemVer, else Tag, else "latest".
type OCIRef struct {
	Digest, SemVer, SemVerFilter, Tag string
	// ChartTags reads "_" in a tag as "+", as Helm writes it.
	ChartTags bool
	// strict passes over the tags that are no strict versions, such as v1.0.0, as Helm does.
	strict bool
}

func (r OCIRef) track() string {
	switch {
	case r.Digest != "":
		return "digest " + r.Digest
	case r.SemVer == "":
		return "tag " + cmp.Or(r.Tag, "latest")
	}
	track := "semver " + r.SemVer
	if r.SemVerFilter != "" {
		track += " matching " + r.SemVerFilter
	}
	if r.ChartTags {
		track += " (chart)"
	}
	return track
}

// OCIReference returns the reference that [Client.OCI] resolves.
func OCIReference(address string, ref OCIRef) Reference {
	return Reference{Kind: KindOCI, URL: address, Track: ref.track()}
}

// An Image is an OCI manifest. Its Resolution has the tag and the manifest's digest.
type Image struct {
	Resolution
	Annotations map[string]string

	layers  []descriptor
	client  *Client
	request request
}

type descriptor struct {
	MediaType, Digest string
	Size              int64
	Platform          *struct{ OS, Architecture string }
}

type ociManifest struct {
	Annotations       map[string]string
	Layers, Manifests []descriptor
}

// OCI returns the manifest that ref chooses in "oci://HOST/REPOSITORY".
func (c *Client) OCI(ctx context.Context, address string, ref OCIRef, creds Credentials) (*Image, error) {
	if _, err := ParseRepository(address); err != nil {
		return nil, err
	}
	return c.image(ctx, c.request(OCIReference(address, ref), creds), ref)
}

func (c *Client) image(ctx context.Context, r request, ref OCIRef) (*Image, error) {
	resolution, err := c.resolveHeld(ctx, r, func(to target, held string) (Resolution, error) {
		if held != "" {
			return c.resolveImage(ctx, to, OCIRef{Tag: strings.ReplaceAll(held, "+", "_")})
		}
		return c.resolveImage(ctx, to, ref)
	})
	if _, pinned := pinsOf(ctx).find(r.ref); pinned && err == nil {
		resolution.AsUser, err = c.checkAccess(ctx, r, resolution.Digest)
	}
	if err != nil {
		return nil, err
	}
	manifest, err := c.manifest(ctx, r, resolution.Digest)
	if err == nil && len(manifest.Manifests) > 0 {
		// Of an index, Flux's library takes the entry for linux/amd64, which one with no platform counts as.
		i := slices.IndexFunc(manifest.Manifests, func(d descriptor) bool {
			return d.Platform == nil || d.Platform.OS == "linux" && d.Platform.Architecture == "amd64"
		})
		if i < 0 {
			return nil, fmt.Errorf("%s: no child with platform linux/amd64 in the index", r.ref)
		}
		manifest, err = c.manifest(ctx, r, manifest.Manifests[i].Digest)
	}
	if err != nil {
		return nil, err
	}
	return &Image{resolution, manifest.Annotations, manifest.Layers, c, r}, nil
}

// byDigest returns the request for one manifest of the same repository.
func (r request) byDigest(digest string) request {
	r.ref.Track = OCIRef{Digest: digest}.track()
	return r
}

// checkAccess has the registry accept a caller once, whose pin would otherwise be served from what another fetched.
func (c *Client) checkAccess(ctx context.Context, r request, digest string) (asUser bool, err error) {
	if _, err := c.vendoredBlob(ctx, digest); err == nil || c.options.Policy.Offline {
		return false, nil
	}
	resolution, err := c.lookUp(ctx, r.byDigest(digest), func(to target) (Resolution, error) {
		return c.resolveImage(ctx, to, OCIRef{Digest: digest})
	})
	if err != nil {
		note(ctx, r.ref, err, nil)
	}
	return resolution.AsUser, err
}

func (c *Client) resolveImage(ctx context.Context, to target, ref OCIRef) (Resolution, error) {
	tag := cmp.Or(ref.Tag, "latest")
	switch {
	case ref.Digest != "":
		tag = ""
		if !cache.ValidDigest(ref.Digest) {
			return Resolution{}, transport.Errorf(ErrNoTag, "%.80q is not a SHA-256 digest", ref.Digest)
		}
	case ref.SemVer != "":
		var err error
		tag, err = c.highestTag(ctx, to, ref)
		if err != nil {
			return Resolution{}, transport.Errorf(ErrNoTag, "%w", err)
		}
	}
	data, err := c.downloadManifest(ctx, to, tag+ref.Digest)
	if err != nil {
		return Resolution{}, err
	}
	if got := cache.Digest(data); ref.Digest != "" && got != ref.Digest {
		const format = "%s: %w: want %s, got %s"
		return Resolution{}, transport.Errorf(ErrUnreachable, format, to.url, errChanged, ref.Digest, got)
	}
	if _, err := parseManifest(data); err != nil {
		return Resolution{}, fmt.Errorf("%s: %w", to.url, err)
	}
	return Resolution{Name: tag, Digest: c.cache.Put(data)}, nil
}

func (c *Client) highestTag(ctx context.Context, to target, ref OCIRef) (string, error) {
	filter, err := regexp.Compile(ref.SemVerFilter)
	if err != nil {
		return "", fmt.Errorf("invalid semverFilter: %w", err)
	}
	tags, err := c.tags(ctx, to)
	if err != nil {
		return "", err
	}
	var candidates []string
	for _, tag := range tags {
		version := tag
		if ref.ChartTags {
			version = strings.ReplaceAll(tag, "_", "+")
		}
		if filter.MatchString(tag) && (!ref.strict || versions.IsStrict(version)) {
			candidates = append(candidates, version)
		}
	}
	best, err := versions.Highest(candidates, ref.SemVer)
	if len(best) == 0 {
		if loose, _ := versions.Highest(tags, ref.SemVer); ref.strict && loose != nil {
			const hint = "no match found for semver: %s; a range passes over a tag such as %s, so name that version"
			return "", transport.Errorf(ErrNotFound, hint, ref.SemVer, loose[0])
		}
		return "", cmp.Or(err, transport.Errorf(ErrNotFound, "no match found for semver: %s", ref.SemVer))
	}
	return strings.ReplaceAll(best[0], "+", "_"), nil
}

func validTag(tag string) bool {
	return tag != "" && len(tag) <= 128 && tag[0] != '.' && tag[0] != '-' &&
		strings.Trim(tag, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-") == ""
}

func (c *Client) downloadManifest(ctx context.Context, to target, tagOrDigest string) ([]byte, error) {
	if !validTag(tagOrDigest) && !cache.ValidDigest(tagOrDigest) {
		return nil, fmt.Errorf("%.200q is not a valid tag", tagOrDigest)
	}
	s, err := c.session(ctx, to)
	if err != nil {
		return nil, err
	}
	// A digest goes as a tag too: the caller checks it, and tells a damaged reply from a failure.
	found, err := s.Get(ctx, s.repository.Tag(tagOrDigest))
	if err != nil {
		return nil, registryError(err)
	}
	return found.Manifest, nil
}

// usualLayer bounds the memory that a manifest's word alone can claim.
const usualLayer = 32 << 20

func (c *Client) downloadLayer(ctx context.Context, to target, stated descriptor) ([]byte, error) {
	s, err := c.session(ctx, to)
	if err != nil {
		return nil, err
	}
	layer, err := s.Layer(ctx, s.repository.Digest(stated.Digest))
	if err != nil {
		return nil, registryError(err)
	}
	content, err := layer.Compressed()
	if err != nil {
		return nil, registryError(err)
	}
	defer func() { _ = content.Close() }()
	// It is in memory, so only its digest can be wrong, which the caller checks.
	var data bytes.Buffer
	data.Grow(int(min(max(stated.Size, 0), usualLayer)) + bytes.MinRead)
	_, _ = data.ReadFrom(content)
	return data.Bytes(), nil
}

func (c *Client) manifest(ctx context.Context, r request, digest string) (*ociManifest, error) {
	blob, err := c.blob(ctx, r, digest, func(ctx context.Context, to target) ([]byte, error) {
		return c.downloadManifest(ctx, to, digest)
	})
	if err != nil {
		return nil, err
	}
	data, err := blob.Bytes()
	if err != nil {
		return nil, err
	}
	return parseManifest(data)
}

func parseManifest(data []byte) (*ociManifest, error) {
	var manifest ociManifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, transport.Errorf(ErrUnexpected, "the reply is not an OCI manifest: %w", err)
	}
	return &manifest, nil
}

// Layer downloads the first layer of a media type, or for "" the first of all.
func (i *Image) Layer(ctx context.Context, mediaType string) (Blob, error) {
	return i.layer(ctx, mediaType, transport.Download)
}

func (i *Image) layer(ctx context.Context, mediaType string, limit transport.Limit) (Blob, error) {
	if len(i.layers) == 0 {
		return Blob{}, errors.New("no layers found in artifact")
	}
	for _, layer := range i.layers {
		if mediaType != "" && layer.MediaType != mediaType {
			continue
		}
		if err := limit.Check(layer.Size); err != nil {
			return Blob{}, fmt.Errorf("%s: %w", i.request.ref, err)
		}
		return i.client.blob(ctx, i.request, layer.Digest, func(ctx context.Context, to target) ([]byte, error) {
			return i.client.downloadLayer(ctx, to, layer)
		})
	}
	return Blob{}, fmt.Errorf("failed to find layer with media type '%s' in artifact", mediaType)
}
