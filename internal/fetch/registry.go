package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"

	"flate/internal/fetch/transport"
)

// ParseRepository reads "oci://HOST/REPOSITORY", which must have no tag or digest.
func ParseRepository(address string) (name.Repository, error) {
	rest, ok := strings.CutPrefix(address, "oci://")
	if !ok {
		return name.Repository{}, transport.Errorf(ErrInvalidURL, "URL must be in format 'oci://<domain>/<org>/<repo>'")
	}
	repository, err := name.NewRepository(rest)
	if err == nil {
		return repository, nil
	}
	if _, err := name.ParseReference(rest); err == nil {
		return repository, transport.Errorf(ErrInvalidURL, "URL must not contain a tag or digest; put it in spec.ref")
	}
	return repository, transport.Errorf(ErrInvalidURL, "could not parse reference: %s", transport.Redact(address))
}

// A registry is a session with one host under one login. It speaks the pull
// side of the OCI distribution protocol in as few round trips as it can: the
// first real request serves as the ping, and a token is tried for other
// repositories until the host shows that it wants one for each.
type registry struct {
	web   *transport.Transport
	host  string
	creds Credentials

	greeting sync.Mutex // held by the first request, whose challenge the others use
	greeted  bool
	ping     sync.Once

	mu        sync.Mutex
	scheme    string
	challenge map[string]string      // of the Bearer scheme, once seen
	logins    map[string]http.Header // by repository
	scopes    map[string]string      // that challenges have named, by repository
	latest    http.Header
	scoped    bool // a token of one repository failed for another
}

func (c *Client) registry(ctx context.Context, to target) (*registry, string, error) {
	repository, err := ParseRepository(to.url)
	if err != nil {
		return nil, "", err
	}
	host := repository.RegistryStr()
	session, err := c.registries.Do(ctx, request{to: target{host, to.creds}}, func() (*registry, error) {
		return &registry{web: c.web, host: host, creds: to.creds, scheme: "https", logins: map[string]http.Header{}, scopes: map[string]string{}}, nil
	})
	return session, repository.RepositoryStr(), err
}

// get requests a path below /v2/REPOSITORY/, or a whole URL that the registry gave.
func (r *registry) get(ctx context.Context, repository string, request transport.Request) (*transport.Response, error) {
	r.greeting.Lock()
	if r.greeted {
		r.greeting.Unlock()
		return r.authorized(ctx, repository, request, func() {})
	}
	greeted := sync.OnceFunc(func() { r.greeted = true; r.greeting.Unlock() })
	defer greeted()
	return r.authorized(ctx, repository, request, greeted)
}

// authorized makes the request, logging in as needed. It calls loggedIn once a login is at hand.
func (r *registry) authorized(ctx context.Context, repository string, request transport.Request, loggedIn func()) (*transport.Response, error) {
	r.mu.Lock()
	login, own := r.logins[repository]
	borrowed := !own && r.challenge != nil
	if !own {
		login = r.latest
	}
	skip := borrowed && r.scoped
	r.mu.Unlock()

	if !skip {
		response, err := r.send(ctx, repository, request, login)
		if err != nil {
			return nil, err
		}
		// A 401 is the first challenge or an expired token. A borrowed token may fail in any way.
		challenged := r.learn(response, repository) || login == nil && r.challengesOnlyAtTheRoot(ctx, response)
		if !challenged && (!borrowed || response.Status/100 != 4) {
			return response, registryError(response)
		}
	}
	for second := false; ; second = true {
		scope := r.scope(repository)
		login, err := r.login(ctx, repository, scope)
		if err != nil {
			return nil, err
		}
		loggedIn()
		response, err := r.send(ctx, repository, request, login)
		if err != nil {
			return nil, err
		}
		// The registry may know the repository by another name, which only its challenge tells.
		if second || !r.learn(response, repository) || r.scope(repository) == scope {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.scoped = r.scoped || borrowed && response.Status/100 == 2
			return response, registryError(response)
		}
	}
}

// scope returns what to ask a token for: what a challenge has named, or else the usual.
func (r *registry) scope(repository string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.scopes[repository], "repository:"+repository+":pull")
}

// challengesOnlyAtTheRoot asks /v2/, where the protocol starts, after a 403 or 404 that carried no challenge.
func (r *registry) challengesOnlyAtTheRoot(ctx context.Context, refused *transport.Response) bool {
	if refused.Status != http.StatusForbidden && refused.Status != http.StatusNotFound {
		return false
	}
	r.ping.Do(func() {
		root, err := r.web.Do(ctx, transport.Request{URL: refused.URL.Scheme + "://" + r.host + "/v2/", Route: r.creds.Route, Limit: manifestLimit})
		if err == nil {
			r.learn(root, "")
		}
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.challenge != nil || r.creds.HasLogin()
}

func (r *registry) send(ctx context.Context, repository string, request transport.Request, login http.Header) (*transport.Response, error) {
	request.Login, request.Route = login, r.creds.Route
	if strings.HasPrefix(request.URL, "http") {
		return r.web.Do(ctx, request)
	}
	r.mu.Lock()
	scheme := r.scheme
	r.mu.Unlock()
	rest := "://" + r.host + "/v2/" + repository + "/" + request.URL
	request.URL = scheme + rest
	response, err := r.web.Do(ctx, request)
	if scheme == "https" && errors.Is(err, ErrUnreachable) && r.allowsPlainHTTP() {
		request.URL = "http" + rest
		if response, plainErr := r.web.Do(ctx, request); plainErr == nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.scheme = "http"
			return response, nil
		}
	}
	return response, err
}

// allowsPlainHTTP follows Flux's library, which also allows it for local and
// private addresses. The user's own login travels in the clear only to this machine.
func (r *registry) allowsPlainHTTP() bool {
	if r.creds.own {
		host := (&url.URL{Host: r.host}).Hostname()
		return host == "localhost" || net.ParseIP(host).IsLoopback()
	}
	parsed, err := name.NewRegistry(r.host)
	return r.creds.PlainHTTP || err == nil && parsed.Scheme() == "http"
}

var challengeParam = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))`)
})

// bearerChallenge returns the parameters of a Bearer challenge among WWW-Authenticate headers.
func bearerChallenge(headers []string) map[string]string {
	for _, header := range headers {
		for i := range len(header) - len("bearer") {
			if !strings.EqualFold(header[i:i+len("bearer ")], "bearer ") || i > 0 && header[i-1] != ',' && header[i-1] != ' ' {
				continue
			}
			params := map[string]string{}
			for _, match := range challengeParam().FindAllStringSubmatch(header[i:], -1) {
				if key := strings.ToLower(match[1]); params[key] == "" {
					params[key] = strings.ReplaceAll(match[2], `\`, "") + match[3]
				}
			}
			return params
		}
	}
	return nil
}

// learn notes a challenge, and reports whether answering it could help.
// One from a host that the registry redirected to is not answered.
func (r *registry) learn(response *transport.Response, repository string) bool {
	if response.Status != http.StatusUnauthorized || !sameOrigin(response.URL.String(), response.URL.Scheme+"://"+r.host) {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if challenge := bearerChallenge(response.Header.Values("Www-Authenticate")); challenge != nil {
		r.challenge, r.scopes[repository] = challenge, challenge["scope"]
	}
	return r.challenge != nil || r.creds.HasLogin()
}

func (r *registry) login(ctx context.Context, repository, scope string) (http.Header, error) {
	r.mu.Lock()
	challenge, scheme := r.challenge, r.scheme
	r.mu.Unlock()
	login := r.creds.header()
	if challenge != nil && r.creds.BearerToken == "" {
		token, err := r.token(ctx, challenge, scope, scheme)
		if err != nil {
			return nil, err
		}
		login = http.Header{"Authorization": {"Bearer " + token}}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logins[repository], r.latest = login, login
	return login, nil
}

func (r *registry) token(ctx context.Context, challenge map[string]string, scope, scheme string) (string, error) {
	realm, err := url.Parse(challenge["realm"])
	if err != nil || realm.Scheme != "https" && realm.Scheme != scheme {
		return "", fmt.Errorf("%s names a token service that is not an https URL", r.host)
	}
	query := realm.Query()
	query["scope"] = strings.Fields(scope)
	if service := challenge["service"]; service != "" {
		query.Set("service", service)
	}
	response, err := r.askForToken(ctx, *realm, query)
	if err == nil {
		err = registryError(response)
	}
	if err != nil {
		return "", err
	}
	var reply struct {
		Token       string `json:"token"`
		AccessToken string `json:"access_token"`
	}
	if json.Unmarshal(response.Body, &reply) != nil || reply.Token+reply.AccessToken == "" {
		return "", fmt.Errorf("%s: the reply holds no token", transport.Redact(realm.String()))
	}
	return cmp.Or(reply.Token, reply.AccessToken), nil
}

// askForToken trades a refresh token by OAuth 2. Where there is none, or the service lacks that, it uses GET.
func (r *registry) askForToken(ctx context.Context, realm url.URL, query url.Values) (*transport.Response, error) {
	creds := r.creds
	if creds.RefreshToken != "" {
		form := maps.Clone(query)
		maps.Copy(form, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {creds.RefreshToken}, "client_id": {"flate"}, "scope": {strings.Join(query["scope"], " ")}})
		response, err := r.web.Do(ctx, transport.Request{
			Method: http.MethodPost, URL: realm.String(), Body: []byte(form.Encode()), Route: creds.Route, Limit: manifestLimit,
			Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
		})
		if err != nil || response.Status != http.StatusNotFound && response.Status != http.StatusMethodNotAllowed {
			return response, err
		}
		creds.Password = cmp.Or(creds.Password, creds.RefreshToken)
	}
	realm.RawQuery = query.Encode()
	return r.web.Do(ctx, transport.Request{URL: realm.String(), Login: creds.header(), Route: creds.Route, Limit: manifestLimit})
}

// registryError adds the registry's own code, such as MANIFEST_UNKNOWN, to the error of a status.
func registryError(response *transport.Response) error {
	err := response.Err()
	var reply struct{ Errors []struct{ Code string } }
	if err == nil || json.Unmarshal(response.Body, &reply) != nil || len(reply.Errors) == 0 {
		return err
	}
	if reply.Errors[0].Code == "NAME_UNKNOWN" {
		err = transport.Errorf(ErrHidden, "%w", err)
	}
	if code := reply.Errors[0].Code; len(code) < 40 && strings.Trim(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == "" {
		return fmt.Errorf("%w: %s", err, code)
	}
	return err
}
