// Package hosttest plays remote hosts on loopback, for tests: Git over HTTP and
// SSH, OCI registries, Helm repositories, S3 buckets, files and paged APIs.
//
// The hosts go by any name, such as git.example, behind one SOCKS5 proxy, so
// manifests need no port filled in and no request can leave the machine. In a
// Go test call [New] and give [Hosts.Policy] to the source client. In a script
// use [Setup] and [Commands].
package hosttest

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"flate/internal/fetch/transport"
)

// PageSize is how many items a listing has on one page. It is small so that every test pages.
const PageSize = 3

// A Failer ends a test, as [testing.T] and a script do.
type Failer interface {
	Fatalf(format string, args ...any)
}

// Hosts is a running set of hosts. It is safe for concurrent use.
type Hosts struct {
	t     Failer
	dir   string
	proxy net.Listener
	web   *http.Server
	conns connections
	// public signs for every host that is not in private.
	public *authority

	mu         sync.Mutex
	routes     map[string]http.Handler // by host and path, for all below that path
	intercepts map[string]Intercept
	logins     map[string]login
	private    map[string]*authority
	repos      map[string]*Repo
	registries map[string]*registry
	charts     map[string]map[string][]chartMetadata // by repository and name
	requests   []string
	ssh        sshServer
}

type login struct{ user, password string }

// An Intercept sees a host's requests first, and may pass them on to next.
type Intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)

// New starts hosts that last as long as the test.
func New(t testing.TB) *Hosts {
	h := start(t, t.TempDir())
	t.Cleanup(h.close)
	return h
}

func start(t Failer, dir string) *Hosts {
	h := &Hosts{
		t: t, dir: dir, public: newAuthority(),
		routes: map[string]http.Handler{}, intercepts: map[string]Intercept{},
		logins: map[string]login{}, private: map[string]*authority{},
		repos: map[string]*Repo{}, registries: map[string]*registry{}, charts: map[string]map[string][]chartMetadata{},
		conns: connections{make(chan net.Conn), make(chan struct{})},
	}
	h.check(os.WriteFile(h.caFile(), []byte(h.public.pem), 0o600))
	var err error
	h.proxy, err = net.Listen("tcp", "127.0.0.1:0")
	h.check(err)
	h.web = &http.Server{
		Handler: http.HandlerFunc(h.serve), ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: time.Minute,
	}
	go func() { _ = h.web.Serve(h.conns) }()
	go h.accept()
	return h
}

func (h *Hosts) close() {
	_ = h.proxy.Close()
	_ = h.web.Close()
}

func (h *Hosts) check(err error) {
	if err != nil {
		h.t.Fatalf("hosttest: %v", err)
	}
}

func (h *Hosts) caFile() string { return filepath.Join(h.dir, "ca.pem") }

func (h *Hosts) proxyURL() string { return "socks5://" + h.proxy.Addr().String() }

// Policy leads a client in this process to the hosts. Its retries do not wait.
func (h *Hosts) Policy() transport.Policy {
	return transport.Policy{
		Base:  transport.Route{CA: h.public.pem, Proxy: h.proxyURL()},
		Sleep: func(context.Context, time.Duration) error { return nil },
	}
}

// Env leads another process to the hosts.
func (h *Hosts) Env() []string {
	return []string{"HTTPS_PROXY=" + h.proxyURL(), "HTTP_PROXY=" + h.proxyURL(), "ALL_PROXY=" + h.proxyURL(),
		"SSL_CERT_FILE=" + h.caFile()}
}

// locate returns the host and path of a URL, as routes has them.
func (h *Hosts) locate(address string) string {
	at, err := url.Parse(address)
	h.check(err)
	return at.Hostname() + strings.TrimRight(at.Path, "/")
}

// Handle serves a URL and all below it, over HTTP and HTTPS alike. The longest match answers.
func (h *Hosts) Handle(address string, handler http.HandlerFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.routes[h.locate(address)] = handler
}

// File serves content at a URL.
func (h *Hosts) File(address, content string) {
	h.Handle(address, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	})
}

// Intercept puts a function before a host, in place of any earlier one. Nil removes it.
func (h *Hosts) Intercept(host string, intercept Intercept) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.intercepts[host] = intercept
}

// Login makes a host demand a login. The password also serves as a token, and the user as an S3 access key.
func (h *Hosts) Login(host, user, password string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.logins[host] = login{user, password}
}

// Requests returns the requests since the last call, sorted, each as "GET
// host/path?query". One that carried a login or a token ends in " +login".
func (h *Hosts) Requests() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	requests := h.requests
	h.requests = nil
	slices.Sort(requests)
	return requests
}

func (h *Hosts) record(request string, withLogin bool) {
	if withLogin {
		request += " +login"
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.requests = append(h.requests, request)
}

func hostOf(r *http.Request) string { return (&url.URL{Host: r.Host}).Hostname() }

func (h *Hosts) serve(w http.ResponseWriter, r *http.Request) {
	h.record(r.Method+" "+hostOf(r)+r.URL.RequestURI(), r.Header.Get("Authorization")+r.Header.Get("Private-Token") != "")
	h.mu.Lock()
	intercept := h.intercepts[hostOf(r)]
	h.mu.Unlock()
	if intercept != nil {
		intercept(w, r, http.HandlerFunc(h.route))
		return
	}
	h.route(w, r)
}

func (h *Hosts) route(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	var handler http.Handler
	for key := hostOf(r) + r.URL.Path + "/"; handler == nil && strings.Contains(key, "/"); {
		key = key[:strings.LastIndex(key, "/")]
		handler = h.routes[key]
	}
	_, checksItself := handler.(*registry)
	h.mu.Unlock()
	switch {
	case !checksItself && !h.authorized(r):
		w.Header().Set("WWW-Authenticate", `Basic realm="hosttest"`)
		http.Error(w, "unauthorized", http.StatusUnauthorized)
	case handler == nil:
		http.NotFound(w, r)
	default:
		handler.ServeHTTP(w, r)
	}
}

func (h *Hosts) authorized(r *http.Request) bool {
	h.mu.Lock()
	want, closed := h.logins[hostOf(r)]
	h.mu.Unlock()
	user, password, _ := r.BasicAuth()
	scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return !closed || want == login{user, password} || r.Header.Get("Private-Token") == want.password ||
		(scheme == "Bearer" || scheme == "token") && value == want.password ||
		scheme == "AWS4-HMAC-SHA256" && strings.HasPrefix(value, "Credential="+want.user+"/")
}

// Private gives a host a certificate authority of its own, and makes it demand
// a client certificate. It returns that authority, a certificate and its key, in PEM.
func (h *Hosts) Private(host string) (ca, cert, key string) {
	own := newAuthority()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.private[host] = own
	cert, key = own.issue("client")
	return own.pem, cert, key
}

func (h *Hosts) tlsConfig(host string) *tls.Config {
	h.mu.Lock()
	defer h.mu.Unlock()
	if own := h.private[host]; own != nil {
		return &tls.Config{
			Certificates: own.serving(host), ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: own.pool(),
		}
	}
	return &tls.Config{Certificates: h.public.serving(host)}
}
