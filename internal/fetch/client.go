// Package fetch fetches Git commits, OCI artifacts, charts, buckets and files.
//
// Make one [Client] for a run. Every fetch takes two steps. A [Reference] is
// first resolved to a [Resolution], which names content by its hash; the
// content then comes as a [Blob]. The lock file, a vendor directory and the
// cache each answer one step or both, and the network is asked last.
//
// Resolutions are kept apart by [Credentials], so a source that a host would
// refuse fails even when a sibling has fetched the same content.
package fetch

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"flate/internal/cache"
	"flate/internal/cache/once"
	"flate/internal/fetch/transport"
	"flate/internal/files/filetree"
)

// The kinds of failure, for [errors.Is]. Any other error means a malformed request or reply.
var (
	// ErrUnreachable means that no answer was had, so nothing is known about the source.
	ErrUnreachable = transport.ErrUnreachable
	// ErrNotFound means that the host lacks the repository, reference, version or file.
	ErrNotFound = transport.ErrNotFound
	// ErrRefused means that the host wants other credentials.
	ErrRefused = transport.ErrRefused
	// ErrUnexpected means that the host answered outside its protocol, which may be its way to ask for a login.
	ErrUnexpected = transport.ErrUnexpected
	// ErrOffline is the [ErrUnreachable] of --offline.
	ErrOffline = transport.ErrOffline
	// ErrNotAllowed is the [ErrUnreachable] of --allow-hosts.
	ErrNotAllowed = transport.ErrNotAllowed
	// ErrLimit means that a reply or an archive is past a limit that only flate has.
	ErrLimit = filetree.ErrLimit
	// ErrHidden is the [ErrNotFound] of a whole repository, which hosts also say of a private one.
	ErrHidden = fmt.Errorf("%w: absent or private", ErrNotFound)
	// ErrInvalidURL means that a URL cannot name a source of that kind.
	ErrInvalidURL = errors.New("invalid URL")
)

// errWebPage is for a page, such as one about maintenance, that a host sends in place of content.
var errWebPage = transport.Errorf(ErrUnreachable, "the host sent a web page in its place")

// DefaultRefresh is how long the cache may answer for a moving reference.
const DefaultRefresh = 10 * time.Minute

// Options configure a [Client]. The zero value fetches everything, and keeps it in memory.
type Options struct {
	Cache *cache.Cache
	// Refresh is how long a cached resolution of a moving reference is trusted.
	Refresh time.Duration
	Policy  transport.Policy
	// Rewrites send requests to mirrors. References keep the original URL.
	Rewrites []Rewrite
	// Vendor outranks the cache.
	Vendor *Vendor
	// User finds the user's own logins. Nil means that there are none.
	User User
	Now  func() time.Time
}

// A Vendor holds everything that an earlier run fetched.
type Vendor struct {
	Answers Answers
	// Blob returns the content with that digest, checked, or an error that is [fs.ErrNotExist].
	Blob func(digest string) ([]byte, error)
}

// A Client does each piece of work once, and remembers failures too. It is safe
// for concurrent use. Make a new one to see moving references move.
type Client struct {
	options Options
	cache   *cache.Cache
	web     *transport.Transport

	resolutions once.Map[request, Resolution]
	downloads   once.Map[request, struct{}]
	trees       once.Map[string, *filetree.Tree]
	adverts     once.Map[target, *advert]
	indexes     once.Map[request, *index]
	archives    once.Map[request, string]
	tagLists    once.Map[target, []string]
	sessions    once.Map[target, *session]
	greetings   once.Map[target, *transport.Response]
	logins      once.Map[loginKey, *Credentials]
	locks       sync.Map // name of content → *sync.Mutex, held while it is downloaded
}

// New returns a client. It does no I/O.
func New(options Options) *Client {
	if options.Cache == nil {
		options.Cache = cache.Open("")
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Client{options: options, cache: options.Cache, web: transport.New(options.Policy)}
}

// Offline reports whether no host may be asked.
func (c *Client) Offline() bool { return c.options.Policy.Offline }

// Close closes idle connections.
func (c *Client) Close() { c.web.Close() }

func (c *Client) lock(name string) (unlock func()) {
	held, _ := c.locks.LoadOrStore(name, new(sync.Mutex))
	mu := held.(*sync.Mutex)
	mu.Lock()
	return mu.Unlock
}
