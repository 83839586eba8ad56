package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"flate/internal/filetree"
)

const (
	// A server that answers "not now" is asked for about 2.5 seconds; a connection that breaks, less.
	statusAttempts     = 8
	connectionAttempts = 4
	firstBackoff       = 25 * time.Millisecond
	maxBackoff         = time.Second
	// maxRetryAfter bounds the sum of the waits that a server may ask for.
	maxRetryAfter = time.Minute
	// maxStalls bounds one attempt as a multiple of the stall time, for a server that drips bytes.
	maxStalls = 20
)

var errStalled = errors.New("the server stalled")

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
		case errors.Is(err, filetree.ErrLimit):
			return nil, err
		case err != nil:
			if attempt >= connectionAttempts || lasting(err) {
				return nil, Errorf(ErrUnreachable, "%w", err)
			}
		case !response.passing() || attempt >= statusAttempts:
			return response, nil
		default:
			after := retryAfter(response.Header, time.Now())
			if asked += after; asked > maxRetryAfter {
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
	return untrusted || isLookup && lookup.IsNotFound || isNet && timeout.Timeout() ||
		errors.Is(err, errStalled) || errors.Is(err, http.ErrSchemeMismatch)
}

// retryAfter reads the header in both its forms: seconds, or a date.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if server, err := http.ParseTime(header.Get("Date")); err == nil {
		now = server
	}
	return min(max(date.Sub(now), 0), 24*time.Hour)
}

func (t *Transport) attempt(pool *http.Transport, request *http.Request, limit Limit) (*Response, error) {
	ctx, alive, stop := t.watch(request.Context())
	defer stop()
	request = request.Clone(ctx)
	if request.GetBody != nil {
		request.Body, _ = request.GetBody()
	}
	reply, err := pool.RoundTrip(request)
	if err != nil {
		return nil, cause(ctx, err)
	}
	defer func() { _ = reply.Body.Close() }()
	alive()
	response := &Response{Status: reply.StatusCode, Header: reply.Header, URL: request.URL}
	body := watchedReader{reply.Body, alive}
	switch {
	case request.Method == http.MethodHead:
	case reply.StatusCode/100 != 2:
		response.Body, _ = io.ReadAll(io.LimitReader(body, 64<<10))
	default:
		if response.Body, err = limit.ReadAll(body, reply.ContentLength); err != nil {
			if errors.Is(err, io.ErrUnexpectedEOF) {
				err = fmt.Errorf("the reply was cut short: %w", err)
			}
			return nil, cause(ctx, err)
		}
	}
	return response, nil
}

// watch returns a context that ends when alive has not been called for the stall time.
func (t *Transport) watch(parent context.Context) (ctx context.Context, alive, stop func()) {
	stall := t.policy.Stall
	ctx, cancel := context.WithCancelCause(parent)
	idle := time.AfterFunc(stall, func() {
		cancel(fmt.Errorf("%w: it sent nothing for %s (--fetch-timeout)", errStalled, stall))
	})
	whole := time.AfterFunc(maxStalls*stall, func() {
		cancel(fmt.Errorf("%w: the reply took over %s, %d times --fetch-timeout", errStalled, maxStalls*stall, maxStalls))
	})
	return ctx, func() { idle.Reset(stall) }, func() { idle.Stop(); whole.Stop(); cancel(nil) }
}

func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

type watchedReader struct {
	io.Reader
	alive func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.alive()
	}
	return n, err
}
