package transport

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	// A server that answers "not now" is asked for about 2.5 seconds; a connection that breaks, less.
	statusAttempts     = 8
	connectionAttempts = 4
	firstBackoff       = 25 * time.Millisecond
	maxBackoff         = time.Second
	// maxRetryAfter bounds the sum of the waits that a server may ask for.
	maxRetryAfter = time.Minute
)

// retry makes one request, without following redirects, until its outcome is final.
func (t *Transport) retry(request *http.Request, route Route, limit Limit) (*Response, error) {
	ctx, at := request.Context(), request.URL
	if at.Scheme != "http" && at.Scheme != "https" || at.Host == "" {
		return nil, errors.New("only http and https URLs can be fetched")
	}
	if err := t.policy.Check(at.Hostname(), Port(at)); err != nil {
		return nil, err
	}
	pool, err := t.pool(route)
	if err != nil {
		return nil, err
	}
	var asked time.Duration
	for attempt := 1; ; attempt++ {
		response, err := t.attempt(pool, request, limit)
		wait := min(firstBackoff<<(attempt-1), maxBackoff)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, ErrTooLarge):
			return nil, err
		case err != nil:
			if attempt >= connectionAttempts || lasting(err) {
				return nil, Errorf(ErrUnreachable, "%w", err)
			}
		case !passing(response.Status) && !response.rateLimited() || attempt >= statusAttempts:
			return response, nil
		default:
			after := response.retryAfter(time.Now())
			asked += after
			if asked > maxRetryAfter {
				return response, nil
			}
			wait = max(wait, after)
		}
		if err := t.policy.Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

// lasting reports whether another attempt would only fail in the same way.
func lasting(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	timeout, isNet := errors.AsType[net.Error](err)
	_, noTLS := errors.AsType[tls.RecordHeaderError](err)
	return untrusted || noTLS || isLookup && lookup.IsNotFound || isNet && timeout.Timeout() || errors.Is(err, errStalled)
}

// retryAfter returns the wait that a reply asks for: by Retry-After, in seconds
// or as a date, or by GitHub's time at which the quota returns.
func (r *Response) retryAfter(now time.Time) time.Duration {
	value := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	date, err := http.ParseTime(value)
	reset, resetErr := strconv.ParseInt(r.Header.Get("X-Ratelimit-Reset"), 10, 64)
	switch {
	case err == nil:
	case resetErr == nil && r.Header.Get("X-Ratelimit-Remaining") == "0":
		date = time.Unix(reset, 0)
	case r.Status == http.StatusForbidden: // GitHub then wants over a minute.
		return 2 * maxRetryAfter
	default:
		return 0
	}
	if server, err := http.ParseTime(r.Header.Get("Date")); err == nil {
		now = server
	}
	return min(max(date.Sub(now), 0), 24*time.Hour)
}

func (t *Transport) attempt(pool *http.Transport, request *http.Request, limit Limit) (*Response, error) {
	watch := t.watch(request.Context())
	defer watch.stop()
	request = request.Clone(watch.ctx)
	if request.GetBody != nil {
		request.Body, _ = request.GetBody()
	}
	reply, err := pool.RoundTrip(request)
	if err != nil {
		return nil, watch.cause(err)
	}
	defer func() { _ = reply.Body.Close() }()
	watch.alive()
	response := &Response{Status: reply.StatusCode, Header: reply.Header, URL: request.URL}
	body := watch.reader(reply.Body)
	switch {
	case request.Method == http.MethodHead:
	case reply.StatusCode/100 != 2:
		response.Body, _ = io.ReadAll(io.LimitReader(body, 64<<10))
	default:
		response.Body, err = limit.ReadAll(body, reply.ContentLength)
		if err != nil {
			if errors.Is(err, io.ErrUnexpectedEOF) {
				err = fmt.Errorf("the reply was cut short: %w", err)
			}
			return nil, watch.cause(err)
		}
	}
	return response, nil
}
