package fetch

import (
	"context"
	"fmt"
	"strings"
	"time"

	"flate/internal/cache"
	"flate/internal/fetch/transport"
)

// A request is a question as one caller puts it.
type request struct {
	ref Reference
	to  target
	// terms tells apart callers who would not accept the same answer. Most have none.
	terms string
}

type record struct {
	Resolution Resolution
	AsUser     bool
	// Personal marks an answer that the user's own login fetched, for whatever reason.
	Personal bool
	Doubtful bool
	Checked  time.Time
}

func (r request) cacheKey() string {
	address, login := transport.WithoutLogin(r.to.url), r.to.creds.fingerprint(r.to.url)
	return fmt.Sprintf("resolution 1 %q %q %q %q %s%s", r.ref.Kind, address, r.ref.Chart, r.ref.Track, login, r.terms)
}

// servedKey is the key of the record that the request's address has served some content.
func (r request) servedKey(digest string) string {
	return fmt.Sprintf("served 1 %q %s", transport.WithoutLogin(r.to.url), digest)
}

func (c *Client) request(ref Reference, creds Credentials) request {
	to := c.target(ref.URL, creds)
	ref.URL = transport.WithoutLogin(ref.URL)
	return request{ref: ref, to: to}
}

type pinsKey struct{}

// WithPins returns a context under which a lock file's answers outrank all
// others, so that the two sides of a diff can share one client. A pin with no
// digest names only a branch, tag or version, which is then looked up.
func WithPins(ctx context.Context, pins Answers) context.Context {
	return context.WithValue(ctx, pinsKey{}, pins)
}

func pinsOf(ctx context.Context) Answers {
	pins, _ := ctx.Value(pinsKey{}).(Answers)
	return pins
}

// resolve answers a reference that no hold can name.
func (c *Client) resolve(ctx context.Context, r request, ask func(target) (Resolution, error)) (Resolution, error) {
	return c.resolveHeld(ctx, r, func(to target, _ string) (Resolution, error) { return ask(to) })
}

// A question asks a host for a resolution. held is the name that a pin gives, or "".
type question func(to target, held string) (Resolution, error)

// resolveHeld answers a reference from the lock file, or else by lookUp. Where
// a pin has only a name, ask is given it in place of what the reference tracks.
func (c *Client) resolveHeld(ctx context.Context, r request, ask question) (resolution Resolution, err error) {
	resolution, pinned := pinsOf(ctx).find(r.ref)
	held := resolution.Name
	if !pinned || held != "" && resolution.Digest == "" {
		asked := r
		if held != "" {
			asked.ref.Track = "held " + held
		}
		resolution, err = c.lookUp(ctx, asked, func(to target) (Resolution, error) { return ask(to, held) })
	}
	note(ctx, r.ref, err, func(t *Trace) { t.answers[r.ref] = resolution })
	return resolution, err
}

// lookUp answers a reference from the vendor directory or the cache, or else by ask.
func (c *Client) lookUp(ctx context.Context, r request, ask func(target) (Resolution, error)) (Resolution, error) {
	return c.resolutions.Do(ctx, r, func() (Resolution, error) {
		if vendor := c.options.Vendor; vendor != nil {
			if resolution, ok := vendor.Answers.find(r.ref); ok {
				return resolution, nil
			}
		}
		if kept, ok := cache.Load[record](c.cache, r.cacheKey()); ok && c.trusts(ctx, r.ref, kept) {
			kept.Resolution.AsUser = kept.AsUser
			return kept.Resolution, nil
		}
		return c.ask(ctx, r, ask)
	})
}

func (c *Client) trusts(ctx context.Context, ref Reference, kept record) bool {
	age := c.options.Now().Sub(kept.Checked)
	digest := kept.Resolution.Digest
	switch {
	case !ref.Pinnable() && ref.Kind != KindOCI && ref.Kind != KindGit && digest != "" && !c.cache.Has(digest):
		return false // The content is evicted, and cannot be asked for by digest.
	case kept.Personal && c.options.User == nil:
		return false
	case c.options.Policy.Offline:
		return true
	case kept.Resolution.Status != 0:
		return false // Whoever puts a missing file in place expects the next run to see it.
	case kept.Doubtful:
		return false
	}
	fresh := 0 <= age && age < c.options.Refresh
	return fresh || ref.Fixed() || ref.Track == indexTrack && pinsOf(ctx).hasChartsOf(ref)
}

func (c *Client) ask(ctx context.Context, r request, ask func(target) (Resolution, error)) (Resolution, error) {
	if c.options.Policy.Offline {
		return Resolution{}, c.offline(r.ref.String())
	}
	var resolution Resolution
	var personal bool
	asUser, err := c.try(ctx, r.ref.Kind, r.to, func(to target) (err error) {
		resolution, err = ask(to)
		personal = to.creds.own
		return err
	})
	if err != nil {
		return Resolution{}, err
	}
	resolution.AsUser = asUser
	kept := record{resolution, asUser, personal, resolution.Doubtful, c.options.Now()}
	cache.Save(c.cache, r.cacheKey(), kept)
	if strings.HasPrefix(r.to.url, "oci://") && resolution.Name != "" { // so that pinning this answer costs no request
		kept.Resolution = Resolution{Digest: resolution.Digest}
		cache.Save(c.cache, r.byDigest(resolution.Digest).cacheKey(), kept)
	}
	if cache.ValidDigest(resolution.Digest) { // The host has just sent that content.
		cache.Save(c.cache, r.servedKey(resolution.Digest), true)
	}
	return resolution, nil
}

func (c *Client) offline(what string) error {
	where := "the cache does not hold"
	if c.options.Vendor != nil {
		where = "neither the vendor directory nor the cache holds"
	}
	return transport.Errorf(ErrOffline, "--offline: %s %s", where, what)
}
