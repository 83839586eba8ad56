package transport

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 10

// A Request must be safe to repeat.
type Request struct {
	Method string // GET by default
	URL    string
	Header http.Header
	// Login holds the headers that only the URL's own origin may see.
	Login http.Header
	// LoginToSubdomains lets Login follow a redirect to another port or a subdomain, as Go's own client does.
	LoginToSubdomains bool
	Body              []byte
	Route             Route
	Limit             Limit // [Download] by default
	// Text lets the server compress the reply.
	Text bool
}

// A Response is a whole reply.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	URL    *url.URL // after redirects

	asked *url.URL
}

// Do follows redirects and returns the last reply, whatever its status.
func (t *Transport) Do(ctx context.Context, r Request) (*Response, error) {
	first, err := url.Parse(r.URL)
	if err != nil {
		return nil, fmt.Errorf("invalid URL %q", Redact(r.URL))
	}
	r.Method = cmp.Or(r.Method, http.MethodGet)
	for at, hops := first, 0; ; hops++ {
		response, err := t.hop(ctx, r, at, trusts(first, at) || r.LoginToSubdomains && within(first, at))
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", r.Method, Redact(at.String()), err)
		}
		location := response.Header.Get("Location")
		if response.Status/100 != 3 || location == "" {
			response.asked = first
			return response, nil
		}
		next, err := at.Parse(location)
		if err != nil || hops == maxRedirects {
			return nil, fmt.Errorf("%s %s: the redirects are malformed or more than %d", r.Method, Redact(r.URL),
				maxRedirects)
		}
		if response.Status == http.StatusSeeOther && r.Method == http.MethodPost {
			r.Method, r.Body = http.MethodGet, nil
		}
		if r.Body != nil && !SameOrigin(at, next) { // A body may hold a token.
			return nil, fmt.Errorf("%s %s: redirected to another host, %s", r.Method, Redact(r.URL), next.Host)
		}
		at = next
	}
}

// trusts reports whether a login for a may go to b: the same origin, or its host moved from HTTP to HTTPS.
func trusts(a, b *url.URL) bool {
	return SameOrigin(a, b) || a.Scheme == "http" && b.Scheme == "https" && a.Port() == "" &&
		strings.EqualFold(a.Host, b.Host)
}

// within reports whether b is at the host of a or below it, and no less secure.
func within(a, b *url.URL) bool {
	domain, host := "."+strings.ToLower(a.Hostname()), "."+strings.ToLower(b.Hostname())
	return strings.HasSuffix(host, domain) && (a.Scheme == "http" || b.Scheme == "https")
}

// SawLogin reports whether the reply comes from the origin that the request's login is for.
func (r *Response) SawLogin() bool { return trusts(r.asked, r.URL) }

func (t *Transport) hop(ctx context.Context, r Request, at *url.URL, trusted bool) (*Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, at.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, errors.New("invalid URL")
	}
	request.Header.Set("User-Agent", "flate")
	if r.Text {
		request.Header.Set("Accept-Encoding", "gzip")
	}
	if password, _ := at.User.Password(); at.User != nil {
		request.SetBasicAuth(at.User.Username(), password)
	}
	for name, values := range r.Header {
		request.Header[name] = values
	}
	for name, values := range r.Login {
		if trusted {
			request.Header[name] = values
		}
	}
	limit := cmp.Or(r.Limit, Download)
	response, err := t.retry(request, r.Route, limit)
	if err == nil && r.Text && len(response.Body) > 0 && response.Header.Get("Content-Encoding") == "gzip" {
		var text io.Reader
		text, err = gzip.NewReader(bytes.NewReader(response.Body))
		if err == nil {
			response.Body, err = limit.ReadAll(text, -1)
		}
	}
	return response, err
}

// Get is [Transport.Do] with a status other than 2xx as an error.
func (t *Transport) Get(ctx context.Context, r Request) (*Response, error) {
	response, err := t.Do(ctx, r)
	if err != nil {
		return nil, err
	}
	return response, response.Err()
}

// Err returns nil for a 2xx status, and otherwise an error of the kind that the
// status means. It quotes nothing of the body, which may echo a credential.
func (r *Response) Err() error {
	switch {
	case r.Status/100 == 2:
		return nil
	case r.rateLimited():
		return Errorf(ErrRateLimited, "%s (rate limit)", StatusError(r.URL.String(), r.Status).Error())
	}
	return StatusError(r.URL.String(), r.Status)
}

// StatusError returns the error, of the kind that it means, for a status other than 2xx.
func StatusError(address string, status int) error {
	err := fmt.Errorf("%s: %d %s", Redact(address), status, http.StatusText(status))
	switch {
	case passing(status), status == http.StatusProxyAuthRequired:
		return Errorf(ErrUnreachable, "%w", err)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return Errorf(ErrRefused, "%w", err)
	case status == http.StatusNotFound, status == http.StatusGone:
		return Errorf(ErrNotFound, "%w", err)
	}
	return Errorf(ErrUnexpected, "%w", err)
}

// passing reports whether a status is about the server's state and not about the request.
func passing(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// rateLimited also knows GitHub's ways to say so with a 403.
func (r *Response) rateLimited() bool {
	if r.Status != http.StatusForbidden {
		return r.Status == http.StatusTooManyRequests
	}
	return r.Header.Get("Retry-After") != "" || r.Header.Get("X-Ratelimit-Remaining") == "0" ||
		bytes.Contains(r.Body, []byte("rate limit"))
}

// Next returns the URL of the next page by the Link header (RFC 8288), or "".
// A page at another origin is an error, since the request's login would go there.
func (r *Response) Next() (string, error) {
	for rest := strings.Join(r.Header.Values("Link"), ","); ; {
		_, link, ok := strings.Cut(rest, "<")
		if !ok {
			return "", nil
		}
		var target string
		target, rest, _ = strings.Cut(link, ">")
		params, _, _ := strings.Cut(rest, "<")
		if !relatesNext(params) {
			continue
		}
		next, err := r.URL.Parse(target)
		if err != nil || !trusts(r.asked, next) {
			return "", fmt.Errorf("%s: the link to the next page is malformed or leads to another host",
				Redact(r.URL.String()))
		}
		return next.String(), nil
	}
}

func relatesNext(params string) bool {
	for param := range strings.SplitSeq(strings.ToLower(params), ";") {
		name, value, _ := strings.Cut(param, "=")
		if strings.TrimSpace(name) == "rel" && strings.Contains(" "+strings.Trim(value, `", `)+" ", " next ") {
			return true
		}
	}
	return false
}

// Send makes one request of a library, which follows redirects by itself. A
// status that says nothing about the request, such as 503, is an error.
func (t *Transport) Send(request *http.Request, route Route, limit Limit) (*Response, error) {
	response, err := t.retry(request, route, limit)
	if err == nil && (passing(response.Status) || response.rateLimited()) {
		return nil, response.Err()
	}
	return response, err
}

// HTTP returns the reply as an [http.RoundTripper] does.
func (r *Response) HTTP(request *http.Request) *http.Response {
	return &http.Response{
		StatusCode: r.Status, Status: http.StatusText(r.Status), Header: r.Header, Request: request,
		Body: io.NopCloser(bytes.NewReader(r.Body)), ContentLength: int64(len(r.Body)),
	}
}

// IsWebPage reports whether a body is HTML, such as the page with which a host asks for a login or for patience.
func IsWebPage(body []byte) bool { return strings.HasPrefix(http.DetectContentType(body), "text/html") }
