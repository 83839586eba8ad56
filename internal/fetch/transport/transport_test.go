package transport_test

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"flate/internal/fetch/transport"
	"flate/internal/files/filetree"
	"flate/internal/hosttest"
)

const address = "https://a.example/file"

func get(t *testing.T, policy transport.Policy, request transport.Request) error {
	web := transport.New(policy)
	defer web.Close()
	_, err := web.Get(t.Context(), request)
	return err
}

func TestRetries(t *testing.T) {
	const now = "Mon, 01 Jan 2024 00:00:00 GMT"
	for name, tc := range map[string]struct {
		status int
		header http.Header
		body   string
		wait   time.Duration // before the second try, or 0 for none
		want   error
	}{
		"503":                     {status: 503, wait: 25 * time.Millisecond},
		"Retry-After in seconds":  {status: 429, header: http.Header{"Retry-After": {"7"}}, wait: 7 * time.Second},
		"Retry-After as a date":   {status: 503, header: http.Header{"Date": {now}, "Retry-After": {"Mon, 01 Jan 2024 00:00:09 GMT"}}, wait: 9 * time.Second},
		"Retry-After too far off": {status: 429, header: http.Header{"Retry-After": {"3600"}}, want: transport.ErrRateLimited},
		"quota that returns soon": {status: 403, header: http.Header{"Date": {now}, "X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1704067205"}}, wait: 5 * time.Second},
		"quota that returns late": {status: 429, header: http.Header{"Date": {now}, "X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1704070000"}}, want: transport.ErrRateLimited},
		"secondary rate limit":    {status: 403, body: "You have exceeded a secondary rate limit", want: transport.ErrRateLimited},
		"403":                     {status: 403, want: transport.ErrRefused},
		"404":                     {status: 404, want: transport.ErrNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			hosts := hosttest.New(t)
			hosts.File(address, "content")
			hosts.Intercept("a.example", hosttest.Every(2, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				for key, values := range tc.header {
					w.Header()[key] = values
				}
				http.Error(w, tc.body, tc.status)
			}))
			policy, waited := hosts.Policy(), time.Duration(0)
			policy.Sleep = func(_ context.Context, d time.Duration) error { waited += d; return nil }
			if err := get(t, policy, transport.Request{URL: address}); !errors.Is(err, tc.want) || waited != tc.wait {
				t.Errorf("got %v after waiting %s; want %v after %s", err, waited, tc.want, tc.wait)
			}
		})
	}
}

func TestBrokenServers(t *testing.T) {
	for text, tc := range map[string]struct {
		fault hosttest.Intercept
		kind  error
	}{
		"502 Bad Gateway":     {hosttest.Fail(502), transport.ErrUnreachable},
		"cut short":           {hosttest.Cut, transport.ErrUnreachable},
		"sent nothing":        {hosttest.Stall, transport.ErrUnreachable},
		"test limit of 2 MiB": {hosttest.Endless, filetree.ErrLimit},
		"more than 10":        {hosttest.Redirect("https://a.example"), nil},
		"limit exceeded": {func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = zipped.Write(make([]byte, 3<<20))
			_ = zipped.Close()
		}, filetree.ErrLimit},
	} {
		hosts := hosttest.New(t)
		hosts.File(address, "content")
		hosts.Intercept("a.example", tc.fault)
		policy := hosts.Policy()
		if text == "sent nothing" {
			policy.Stall = 20 * time.Millisecond
		}
		err := get(t, policy, transport.Request{URL: address + "?token=s3cret", Text: true, Limit: transport.Limit{Name: "test", Bytes: 2 << 20}})
		if err == nil || tc.kind != nil && !errors.Is(err, tc.kind) || strings.Contains(err.Error(), "s3cret") ||
			!strings.Contains(err.Error(), text) && policy.Stall == 0 {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestLargeRepliesTakeTurns(t *testing.T) {
	hosts := hosttest.New(t)
	hosts.File(address, strings.Repeat("x", 17<<20))
	web := transport.New(hosts.Policy())
	defer web.Close()
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			if response, err := web.Get(t.Context(), transport.Request{URL: address}); err != nil || len(response.Body) != 17<<20 {
				t.Errorf("a reply is not whole: %v", err)
			}
		})
	}
	all.Wait()
}

func TestALoginFollowsNoRedirectToAnotherOrigin(t *testing.T) {
	for target, sent := range map[string]bool{
		"https://a.example/moved": true, "https://b.example/moved": false, "https://sub.a.example/moved": false,
		"https://a.example:8443/moved": false, "http://a.example/moved": false,
	} {
		hosts := hosttest.New(t)
		hosts.File(target, "content")
		hosts.Handle(address, http.RedirectHandler(target, http.StatusFound).ServeHTTP)
		if err := get(t, hosts.Policy(), transport.Request{URL: address, Login: http.Header{"Private-Token": {"s3cret"}}}); err != nil {
			t.Fatal(err)
		}
		if requests := hosts.Requests(); slices.ContainsFunc(requests, func(r string) bool { return strings.HasSuffix(r, "/moved +login") }) != sent {
			t.Errorf("%s: %v", target, requests)
		}
	}
}

func TestPolicy(t *testing.T) {
	policy := transport.Policy{AllowHosts: []string{"A.example", "*.cdn.example", "git.example:22", "[::1]:5000", "docker.io"}}
	for hostPort, want := range map[string]bool{
		"a.example 443": true, "a.example. 80": true, "x.y.cdn.example 443": true, "git.example 22": true, "::1 5000": true, "auth.docker.io 443": true,
		"aa.example 443": false, "a.example.evil 443": false, "cdn.example 443": false, "evilcdn.example 443": false, "git.example 443": false,
	} {
		host, port, _ := strings.Cut(hostPort, " ")
		if err := policy.Check(host, port); (err == nil) != want {
			t.Errorf("%s: %v", hostPort, err)
		}
	}

	hosts := hosttest.New(t)
	closed := hosts.Policy()
	closed.Offline = true
	if err := get(t, closed, transport.Request{URL: address}); !errors.Is(err, transport.ErrOffline) {
		t.Errorf("offline: %v", err)
	}
	policy.Base = closed.Base
	if err := get(t, policy, transport.Request{URL: address, Route: transport.Route{Proxy: closed.Base.Proxy}}); !errors.Is(err, transport.ErrNotAllowed) {
		t.Errorf("through a proxy that a source names: %v", err)
	}
	if requests := hosts.Requests(); requests != nil {
		t.Errorf("requests were made: %v", requests)
	}
}

func FuzzRedact(f *testing.F) {
	for _, seed := range []string{"plain", "with/slash", "with@at", "with?mark", "with#hash", "%zz", "1234/x"} {
		f.Add("https", seed)
		f.Add("ssh", seed)
	}
	f.Fuzz(func(t *testing.T, scheme, password string) {
		if scheme != "ssh" {
			scheme = "https"
		}
		written := fmt.Sprintf("%s://user:S3CRET%sS3CRET@host.example/path", scheme, password)
		if parsed, err := url.Parse(written); err == nil && parsed.Host != "host.example" {
			return // It is a URL of another host, with the rest in its path.
		}
		if got := transport.Redact(written); strings.Contains(got, "S3CRET") {
			t.Errorf("%q became %q", written, got)
		}
	})
}
