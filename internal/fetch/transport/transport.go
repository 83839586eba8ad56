// Package transport makes every connection that flate makes.
//
// It applies the [Policy] to each request and each redirect, retries what may
// pass, gives up on a server that stalls, bounds the size of replies, and keeps
// credentials from following a redirect to another origin.
package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// DefaultStall is how long a server may send nothing.
const DefaultStall = 30 * time.Second

// A Policy says which connections may be made.
type Policy struct {
	Offline bool
	// AllowHosts lists "host", "host:port" and "*.domain". Nil allows all.
	AllowHosts []string
	// Stall replaces [DefaultStall].
	Stall time.Duration
	// Base holds roots that every route trusts, and the proxy of those that name
	// none. Its zero value leaves both to the system and the environment.
	Base Route
	// Sleep waits between attempts. Nil uses a timer.
	Sleep func(context.Context, time.Duration) error
}

// Check returns an error if the policy forbids a connection to host and port.
func (p Policy) Check(host, port string) error {
	if p.Offline {
		return Errorf(ErrOffline, "--offline forbids a connection to %s", host)
	}
	if p.AllowHosts == nil {
		return nil
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	for _, allowed := range p.AllowHosts {
		name, only, err := net.SplitHostPort(allowed)
		if err != nil {
			name, only = strings.Trim(allowed, "[]"), port
		}
		name = strings.ToLower(name)
		switch {
		case only != port:
		case name == "*", name == host, strings.HasPrefix(name, "*.") && strings.HasSuffix(host, name[1:]):
			return nil
		case name == "docker.io" && strings.HasSuffix(host, ".docker.io"): // The name users write is not the one served.
			return nil
		}
	}
	return Errorf(ErrNotAllowed, "host %s is not in --allow-hosts", host)
}

// A Route is how one source's connections are secured. Its zero value uses the
// system's roots and the proxy of the environment.
type Route struct {
	CA, Cert, Key string // PEM
	Proxy         string // URL, with its login
	SkipVerify    bool
}

// A Transport shares connections between all requests with the same [Route].
type Transport struct {
	policy Policy
	// large is held by the one reply that may grow past largeReply.
	large chan struct{}

	mu    sync.Mutex
	pools map[Route]*http.Transport
}

// New returns a Transport that obeys policy.
func New(policy Policy) *Transport {
	policy.Stall = cmp.Or(policy.Stall, DefaultStall)
	if policy.Sleep == nil {
		policy.Sleep = sleep
	}
	return &Transport{policy: policy, large: make(chan struct{}, 1), pools: map[Route]*http.Transport{}}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Close closes idle connections.
func (t *Transport) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, pool := range t.pools {
		pool.CloseIdleConnections()
	}
}

// TLS returns the route's TLS settings, or why its certificates are unusable.
func (r Route) TLS() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: r.SkipVerify, ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	var err error
	config.RootCAs, err = roots(r.CA)
	if err != nil {
		return nil, err
	}
	if r.Cert != "" || r.Key != "" {
		pair, err := tls.X509KeyPair([]byte(r.Cert), []byte(r.Key))
		if err != nil {
			return nil, fmt.Errorf("failed to parse the TLS certificate and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// roots returns the system's roots and those in pem, or nil for the system's alone.
func roots(pem string) (*x509.CertPool, error) {
	file := extraRoots()
	if pem == "" && file == nil {
		return nil, nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(file)
	if pem != "" && !pool.AppendCertsFromPEM([]byte(pem)) {
		return nil, errors.New("failed to parse the CA certificate")
	}
	return pool, nil
}

func (t *Transport) pool(route Route) (*http.Transport, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if pool := t.pools[route]; pool != nil {
		return pool, nil
	}
	secured := route
	secured.CA = strings.TrimSpace(route.CA + "\n" + t.policy.Base.CA)
	config, err := secured.TLS()
	if err != nil {
		return nil, err
	}
	proxy, err := t.proxy(route)
	if err != nil {
		return nil, err
	}
	pool := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true,
		DialContext:         (&net.Dialer{Timeout: t.policy.Stall}).DialContext,
		TLSHandshakeTimeout: t.policy.Stall, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 64,
		// Transparent decompression would also undo the gzip of an archive that a
		// server labels with Content-Encoding. Request.Text asks for it instead.
		DisableCompression: true,
	}
	if proxy != nil {
		pool.Proxy = http.ProxyURL(proxy)
	}
	t.pools[route] = pool
	return pool, nil
}

// proxy returns a route's proxy, or nil for the environment's. One that a source names is a host like any other.
func (t *Transport) proxy(route Route) (*url.URL, error) {
	address := cmp.Or(route.Proxy, t.policy.Base.Proxy)
	if address == "" {
		return nil, nil
	}
	proxy, err := url.Parse(address)
	if err != nil || proxy.Host == "" {
		return nil, errors.New("the proxy address is not a URL")
	}
	if route.Proxy == "" {
		return proxy, nil
	}
	return proxy, t.policy.Check(proxy.Hostname(), Port(proxy))
}

// Port returns a URL's port, or its scheme's default.
func Port(u *url.URL) string {
	return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443", "ssh": "22", "socks5": "1080"}[u.Scheme])
}

// SameOrigin reports whether two URLs have one scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && Port(a) == Port(b)
}
