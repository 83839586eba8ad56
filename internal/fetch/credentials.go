package fetch

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"

	"flate/internal/cache"
	"flate/internal/fetch/transport"
)

// Credentials say how one source logs in. The zero value is anonymous.
type Credentials struct {
	// Username and Password are also a bucket's access key and secret key.
	// Password also unlocks Identity.
	Username, Password string
	BearerToken        string
	// RefreshToken is a registry's identity token.
	RefreshToken string
	// Identity and KnownHosts are the text of an SSH key and of a known_hosts file.
	Identity, KnownHosts string
	transport.Route
	// PlainHTTP lets a registry or bucket be reached without TLS.
	PlainHTTP bool
	// PassToOtherHosts sends the login to any host that a chart repository's index names.
	PassToOtherHosts bool
	// AsUser lets the user's own login be tried when the host refuses an anonymous request.
	AsUser bool

	own      bool // these are the user's
	mirrored bool // a rewrite leads to another host than the cluster asks
}

// AsUser returns anonymous credentials that fall back on the user's own.
func AsUser() Credentials { return Credentials{AsUser: true} }

// Format keeps the values out of messages.
func (Credentials) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "credentials") }

// HasLogin reports whether the credentials name anyone.
func (c Credentials) HasLogin() bool {
	return c.Username+c.Password+c.BearerToken+c.RefreshToken+c.Identity != ""
}

func (c Credentials) withoutLogin() Credentials {
	return Credentials{Route: c.Route, PlainHTTP: c.PlainHTTP, AsUser: c.AsUser}
}

// fingerprint tells credentials apart in the cache. It is too short to confirm a guessed password.
func (c Credentials) fingerprint(address string) string {
	type fields Credentials
	return cache.Digest(fmt.Appendf(nil, "%#v %q", fields(c), address))[len("sha256:"):][:8]
}

// header returns the Authorization header, or nil.
func (c Credentials) header() http.Header {
	switch {
	case c.BearerToken != "":
		return http.Header{"Authorization": {"Bearer " + c.BearerToken}}
	case c.Username != "" || c.Password != "":
		pair := base64.StdEncoding.EncodeToString([]byte(c.Username + ":" + c.Password))
		return http.Header{"Authorization": {"Basic " + pair}}
	}
	return nil
}

// request returns a GET with the target's login. That of a source follows redirects as it does under Flux.
func (to target) request(address string, limit transport.Limit) transport.Request {
	return transport.Request{
		URL: address, Limit: limit, Route: to.creds.Route, Login: to.creds.header(), LoginToSubdomains: !to.creds.own,
	}
}

type loginKey struct {
	kind Kind
	url  string
}

// WantsLogin reports whether a host might have answered otherwise to someone else.
func WantsLogin(err error) bool {
	return errors.Is(err, ErrRefused) || errors.Is(err, ErrHidden) || errors.Is(err, ErrUnexpected)
}

// try calls do as [Client.tryAsUser] does. What a mirror refuses says nothing about the host that the cluster asks.
func (c *Client) try(ctx context.Context, kind Kind, to target, do func(target) error) (asUser bool, err error) {
	asUser, err = c.tryAsUser(ctx, kind, to, do)
	if to.creds.mirrored && WantsLogin(err) {
		return false, transport.Errorf(ErrUnreachable, "after --rewrite: %w", err)
	}
	return asUser && !to.creds.mirrored, err
}

// tryAsUser calls do, and once more with the user's login if that is allowed and may
// help. It reports whether that login did what the cluster could not.
func (c *Client) tryAsUser(ctx context.Context, kind Kind, to target, do func(target) error) (asUser bool, err error) {
	err = do(to)
	// Hosts limit anonymous callers sooner.
	mayHelp := WantsLogin(err) || errors.Is(err, transport.ErrRateLimited)
	if !mayHelp || !to.creds.AsUser || to.creds.HasLogin() || c.options.User == nil {
		return false, err
	}
	own, lookupErr := c.logins.Do(ctx, loginKey{kind, to.url}, func() (*Credentials, error) {
		return c.userLogin(ctx, kind, to.url)
	})
	if lookupErr != nil {
		return false, fmt.Errorf("%w (your own login could not be read: %s)", err, lookupErr.Error())
	}
	if own == nil {
		return false, err
	}
	// A manifest may not lead the user's login through its proxy, or past the check of a certificate.
	creds := *own
	creds.Route, creds.own = transport.Route{CA: to.creds.CA, Cert: to.creds.Cert, Key: to.creds.Key}, true
	ownErr := do(target{to.url, creds})
	if !errors.Is(ownErr, ErrRefused) || errors.Is(err, ErrRefused) {
		return !errors.Is(err, transport.ErrRateLimited), ownErr
	}
	return false, err
}
