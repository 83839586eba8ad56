package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"flate/internal/cache"
	"flate/internal/source/transport"
)

// A Kind is the kind of thing that a [Reference] names.
type Kind string

// The kinds, with what their resolutions hold.
const (
	KindGit     Kind = "git"      // the branch or tag, and its commit
	KindOCI     Kind = "oci"      // the tag, and its manifest's digest
	KindChart   Kind = "chart"    // the version, the archive's digest and its URL; for a registry, as KindOCI
	KindGitRefs Kind = "git-refs" // the chosen branches or tags, as items
	KindOCITags Kind = "oci-tags" // the chosen tags, as items
	KindTree    Kind = "tree"     // the digest of a commit's snapshot
	KindFile    Kind = "file"     // the digest of the body
	KindForge   Kind = "forge"    // the digest of the pages of a Git host's API
	KindBucket  Kind = "bucket"   // the keys and their ETags as items, or the digest of one object
)

// A Reference is a question for a host. It holds no credentials.
type Reference struct {
	Kind Kind   `json:"kind"`
	URL  string `json:"url"`
	// Chart is the chart's name, for [KindChart].
	Chart string `json:"chart,omitempty"`
	// Track is what is followed, as "branch main" or "semver 1.x".
	Track string `json:"track,omitempty"`
}

func (r Reference) String() string {
	return strings.Join(strings.Fields(fmt.Sprint(r.Kind, " ", transport.Redact(r.URL), " ", r.Chart, " ", r.Track)), " ")
}

// Compare orders references by URL first.
func (r Reference) Compare(other Reference) int {
	return cmp.Or(cmp.Compare(r.URL, other.URL), cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Chart, other.Chart), cmp.Compare(r.Track, other.Track))
}

// Fixed reports whether the answer can never change.
func (r Reference) Fixed() bool {
	field, _, _ := strings.Cut(r.Track, " ")
	return field == "commit" || field == "digest" || field == "etag"
}

// Pinnable reports whether the answer can change, and its host can be asked for an earlier one.
func (r Reference) Pinnable() bool {
	return !r.Fixed() && r.Track != indexTrack && r.Kind != KindFile && r.Kind != KindForge && r.Kind != KindBucket
}

// A Resolution is the answer to a [Reference].
type Resolution struct {
	Name   string `json:"name,omitempty"`
	Digest string `json:"digest,omitempty"` // "sha1:" and a commit, or "sha256:" and a sum
	URL    string `json:"url,omitempty"`
	Items  []Item `json:"items,omitempty"`
	// AsUser reports that only the user's own login was accepted.
	AsUser bool `json:"-"`
}

// An Item is one entry of a listing.
type Item struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

// Revision returns Flux's form: "NAME@DIGEST", or the digest alone.
func (r Resolution) Revision() string {
	if r.Name == "" || r.Digest == "" {
		return r.Name + r.Digest
	}
	return r.Name + "@" + r.Digest
}

// A request is a question as one caller puts it.
type request struct {
	ref Reference
	to  target
}

type record struct {
	Resolution Resolution
	AsUser     bool
	Checked    time.Time
}

func (r request) cacheKey() string {
	return fmt.Sprintf("resolution 1 %q %q %q %q %s",
		r.ref.Kind, transport.WithoutLogin(r.to.url), r.ref.Chart, r.ref.Track, r.to.creds.fingerprint(r.to.url))
}

func (c *Client) request(ref Reference, creds Credentials) request {
	to := c.target(ref.URL, creds)
	ref.URL = transport.WithoutLogin(ref.URL)
	return request{ref, to}
}

// resolve answers a reference from the lock, the vendor directory or the cache, or else by ask.
func (c *Client) resolve(ctx context.Context, r request, ask func(target) (Resolution, error)) (Resolution, error) {
	resolution, err := c.resolutions.do(ctx, r, func() (Resolution, error) {
		if pin, ok := c.options.Pins[r.ref]; ok {
			return pin, nil
		}
		if vendor := c.options.Vendor; vendor != nil {
			if resolution, ok := vendor.Resolutions[r.ref]; ok {
				return resolution, nil
			}
		}
		if kept, ok := cache.Load[record](c.cache, r.cacheKey()); ok && c.trusts(r.ref, kept) {
			kept.Resolution.AsUser = kept.AsUser
			return kept.Resolution, nil
		}
		return c.ask(ctx, r, ask)
	})
	traceOf(ctx).resolved(r.ref, resolution, err)
	return resolution, err
}

func (c *Client) trusts(ref Reference, kept record) bool {
	// These answers are worth nothing once their content is evicted, since it cannot be asked for by digest.
	if !ref.Pinnable() && ref.Kind != KindOCI && ref.Kind != KindGit && kept.Resolution.Digest != "" && !c.cache.Has(kept.Resolution.Digest) {
		return false
	}
	age := c.options.Now().Sub(kept.Checked)
	return ref.Fixed() || c.options.Policy.Offline || 0 <= age && age < c.options.Refresh
}

func (c *Client) ask(ctx context.Context, r request, ask func(target) (Resolution, error)) (Resolution, error) {
	if c.options.Policy.Offline {
		return Resolution{}, c.offline(r.ref.String())
	}
	var resolution Resolution
	asUser, err := c.try(ctx, r.ref.Kind, r.to, func(to target) (err error) {
		resolution, err = ask(to)
		return err
	})
	if err != nil {
		return Resolution{}, err
	}
	resolution.AsUser = asUser
	cache.Save(c.cache, r.cacheKey(), record{resolution, asUser, c.options.Now()})
	return resolution, nil
}

func (c *Client) offline(what string) error {
	where := "the cache does not hold"
	if c.options.Vendor != nil {
		where = "neither the vendor directory nor the cache holds"
	}
	return transport.Errorf(ErrOffline, "--offline: %s %s", where, what)
}

// A Blob is content that has been downloaded, and is read when first needed.
type Blob struct {
	Digest string // "sha256:" and the sum of the bytes
	read   func() ([]byte, error)
}

// Bytes reads the content and checks it, on every call. A damaged cache entry
// is downloaded again. The caller must not change the result.
func (b Blob) Bytes() ([]byte, error) { return b.read() }

// errChanged means that a host served other bytes than the digest names.
var errChanged = errors.New("the content does not match its digest")

// blob makes sure that the content with that digest is at hand.
func (c *Client) blob(ctx context.Context, r request, digest string, download func(context.Context, target) ([]byte, error)) (Blob, error) {
	if !cache.ValidDigest(digest) {
		return Blob{}, fmt.Errorf("%s: %.80q is not a SHA-256 digest", r.ref, digest)
	}
	if vendor := c.options.Vendor; vendor != nil && vendor.Has(digest) {
		return traceOf(ctx).read(Blob{digest, func() ([]byte, error) { return vendor.Blob(digest) }}), nil
	}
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
		if got := c.cache.Put(data); got != digest {
			// A later run must ask again, and not trust the answer that led here.
			cache.Save(c.cache, r.cacheKey(), "stale")
			return nil, fmt.Errorf("%s: %w: want %s, got %s", r.ref, errChanged, digest, got)
		}
		return data, nil
	}
	_, err := c.downloads.do(ctx, request{Reference{Track: digest}, r.to}, func() (_ struct{}, err error) {
		defer c.lock(digest)()
		if !c.cache.Has(digest) {
			_, err = fetch(ctx)
		}
		return struct{}{}, err
	})
	if err != nil {
		return Blob{}, err
	}
	return traceOf(ctx).read(Blob{digest, func() ([]byte, error) {
		defer c.lock(digest)()
		if data, ok := c.cache.Get(digest); ok {
			return data, nil
		}
		return fetch(context.WithoutCancel(ctx))
	}}), nil
}

// content resolves a reference whose answer is the digest of whatever download returns.
func (c *Client) content(ctx context.Context, r request, download func(context.Context, target) ([]byte, error)) (Blob, Resolution, error) {
	resolution, err := c.resolve(ctx, r, func(to target) (Resolution, error) {
		data, err := download(ctx, to)
		if err != nil {
			return Resolution{}, err
		}
		return Resolution{Digest: c.cache.Put(data)}, nil
	})
	if err != nil {
		return Blob{}, resolution, err
	}
	blob, err := c.blob(ctx, r, resolution.Digest, download)
	return blob, resolution, err
}
