package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	registry "github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"flate/internal/fetch/transport"
)

// ParseRepository reads "oci://HOST/REPOSITORY", which must have no tag or digest.
func ParseRepository(address string, options ...name.Option) (name.Repository, error) {
	rest, ok := strings.CutPrefix(address, "oci://")
	if !ok {
		return name.Repository{}, transport.Errorf(ErrInvalidURL, "URL must be in format 'oci://<domain>/<org>/<repo>'")
	}
	repository, err := name.NewRepository(rest, options...)
	if err == nil {
		return repository, nil
	}
	if _, err := name.ParseReference(rest); err == nil {
		return repository, transport.Errorf(ErrInvalidURL, "URL must not contain a tag or digest; put it in spec.ref")
	}
	return repository, transport.Errorf(ErrInvalidURL, "could not parse reference: %s", transport.Redact(address))
}

// A session pulls from one repository under one login, with the library that Flux uses.
// Pass each error of its Puller through [registryError].
type session struct {
	*remote.Puller
	repository name.Repository
}

// session logs in to a repository, once.
func (c *Client) session(ctx context.Context, to target) (*session, error) {
	return c.sessions.Do(ctx, to, func() (*session, error) {
		var options []name.Option
		if to.creds.PlainHTTP {
			options = append(options, name.Insecure)
		}
		repository, err := ParseRepository(to.url, options...)
		if err != nil {
			return nil, err
		}
		scopes := []string{repository.Scope(registry.PullScope)}
		web := registryTransport{c, to.creds}
		loggedIn, err := registry.NewWithContext(ctx, repository.Registry, authenticator(to.creds), web, scopes)
		if err != nil {
			return nil, registryError(err)
		}
		puller, err := remote.NewPuller(remote.WithTransport(loggedIn), remote.WithJobs(parallelRequests))
		return &session{puller, repository}, err
	})
}

func authenticator(creds Credentials) authn.Authenticator {
	if !creds.HasLogin() {
		return authn.Anonymous
	}
	return authn.FromConfig(authn.AuthConfig{
		Username: creds.Username, Password: creds.Password,
		RegistryToken: creds.BearerToken, IdentityToken: creds.RefreshToken,
	})
}

// A registryTransport makes the library's requests under flate's policy, retries and limits.
type registryTransport struct {
	client *Client
	creds  Credentials
}

func (t registryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	at := request.URL
	carriesLogin := request.Header.Get("Authorization") != "" || request.Body != nil
	if t.creds.own && carriesLogin && at.Scheme != "https" && !isLoopback(at.Hostname()) {
		return nil, transport.Errorf(ErrRefused, "your own login is not sent without TLS")
	}
	send := func() (*transport.Response, error) {
		return t.client.web.Send(request, t.creds.Route, registryLimit(request))
	}
	var response *transport.Response
	var err error
	if at.Path == "/v2/" && !carriesLogin {
		// The library asks this for each repository, to learn how the host logs in.
		key := target{at.String(), Credentials{Route: t.creds.Route}}
		response, err = t.client.greetings.Do(request.Context(), key, send)
	} else {
		response, err = send()
	}
	if err != nil {
		return nil, err
	}
	return response.HTTP(request), nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// registryLimit returns the limit on a reply, by what was asked for before any redirect.
func registryLimit(request *http.Request) transport.Limit {
	for request.Response != nil {
		request = request.Response.Request
	}
	switch {
	case strings.Contains(request.URL.Path, "/blobs/sha256:"):
		return transport.Download
	case strings.HasSuffix(request.URL.Path, "/tags/list"):
		return pageLimit
	}
	return manifestLimit
}

var errorCode = regexp.MustCompile(`^[A-Z_]{1,40}$`)

// registryError gives an error of the library its kind. It keeps the registry's own code, such
// as MANIFEST_UNKNOWN, and drops the bodies and queries that it quotes, which may hold a login.
func registryError(err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("%s %s: %w", strings.ToUpper(failed.Op), transport.Redact(failed.URL), failed.Err)
	}
	refusal, ok := errors.AsType[*registry.Error](err)
	if !ok {
		message, _, _ := strings.Cut(err.Error(), ":\n")
		return transport.Errorf(ErrUnexpected, "unexpected reply from the registry: %.200s", message)
	}
	err = transport.StatusError(refusal.Request.URL.String(), refusal.StatusCode)
	if len(refusal.Errors) == 0 || !errorCode.MatchString(string(refusal.Errors[0].Code)) {
		return err
	}
	code := refusal.Errors[0].Code
	if code == registry.NameUnknownErrorCode {
		err = transport.Errorf(ErrHidden, "%w", err)
	}
	return fmt.Errorf("%w: %s", err, code)
}
