package transport

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// The kinds of failure, for [errors.Is].
var (
	// ErrUnreachable means that no answer was had, so nothing is known about the source.
	ErrUnreachable = errors.New("unreachable")
	// ErrNotFound means that the host answered, and lacks what was asked for.
	ErrNotFound = errors.New("not found")
	// ErrRefused means that the host wants other credentials.
	ErrRefused = errors.New("login refused")
	// ErrUnexpected means that the host answered outside its protocol, as with a
	// web page or status 400. That is how some hosts ask for a login.
	ErrUnexpected = errors.New("unexpected reply")
	// ErrTooLarge means that a reply is past its [Limit].
	ErrTooLarge = errors.New("too large")
	// ErrOffline is an [ErrUnreachable] for which no connection was tried, because of --offline.
	ErrOffline = fmt.Errorf("%w: offline", ErrUnreachable)
	// ErrRateLimited is an [ErrUnreachable] that a login might avoid.
	ErrRateLimited = fmt.Errorf("%w: rate limited", ErrUnreachable)
	// ErrNotAllowed is an [ErrUnreachable] for which no connection was tried, because of --allow-hosts.
	ErrNotAllowed = fmt.Errorf("%w: host not allowed", ErrUnreachable)
)

type failure struct {
	error
	kind error
}

func (f failure) Unwrap() []error { return []error{f.kind, f.error} }

// Errorf formats an error that is also of the given kind, which its text does not repeat.
func Errorf(kind error, format string, args ...any) error {
	return failure{fmt.Errorf(format, args...), kind}
}

// Redact returns a URL without its login and query, either of which may hold a secret.
func Redact(address string) string {
	address, _, _ = strings.Cut(WithoutLogin(address), "?")
	return address
}

// WithoutLogin returns a URL without its user and password. An SSH URL keeps its user.
func WithoutLogin(address string) string {
	scheme, rest, ok := strings.Cut(address, "://")
	if !ok {
		return address
	}
	end := len(rest) // A malformed password may hold a slash.
	if _, err := url.Parse(address); err == nil {
		end = strings.IndexAny(rest+"/", "/?#")
	}
	at := strings.LastIndex(rest[:end], "@")
	if at < 0 {
		return address
	}
	if user, _, _ := strings.Cut(rest[:at], ":"); scheme == "ssh" {
		return scheme + "://" + user + rest[at:]
	}
	return scheme + "://" + rest[at+1:]
}
