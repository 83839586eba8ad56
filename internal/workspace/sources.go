package workspace

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"flate/internal/cache"
	"flate/internal/fetch"
	"flate/internal/fetch/login"
	"flate/internal/fetch/transport"
	"flate/internal/fetch/vendored"
	"flate/internal/files/atomicfile"
	"flate/internal/files/checkout"
	"flate/internal/workspace/pin"
)

// OpenCache returns the cache in dir, or with an empty one the user's.
func OpenCache(dir string) *cache.Cache { return cache.Open(cmp.Or(dir, cache.DefaultDir())) }

// sourceOptions returns those of the client that fetches for the checkout.
func (w *Workspace) sourceOptions() (options fetch.Options, err error) {
	f := w.Fetch
	options = fetch.Options{
		Cache: OpenCache(f.CacheDir), Refresh: f.Refresh, Now: w.Now,
		Policy: transport.Policy{Offline: f.Offline, Stall: f.Timeout, Base: f.Network},
	}
	for _, host := range f.AllowHosts {
		options.Policy.AllowHosts = append(options.Policy.AllowHosts, strings.TrimSpace(host))
	}
	if f.NoCache {
		options.Cache = cache.Open("")
	}
	if f.AskHosts && !w.given("refresh") {
		options.Refresh = 0
	}
	for _, text := range f.Rewrites {
		rewrite, err := fetch.ParseRewrite(text)
		if err != nil {
			return options, fmt.Errorf("--rewrite: %w", err)
		}
		options.Rewrites = append(options.Rewrites, rewrite)
	}
	if !f.Anonymous {
		user := &login.User{RegistryConfig: f.RegistryConfig, Remotes: w.Checkout.Remotes}
		if w.Checkout.IsGit() {
			user.Repository = w.Checkout.Root
		}
		options.User = user
	}
	if f.Vendor != "" && (!f.AskHosts || f.Offline) {
		options.Vendor, err = vendored.Open(f.Vendor)
		if err != nil {
			return options, fmt.Errorf("--vendor: %w", err)
		}
	}
	return options, nil
}

// Lock reads the lock file of the work tree. It counts even if Git ignores it, as a rule for *.lock does.
func (w *Workspace) Lock() (*pin.Lock, error) { return pin.Load(os.DirFS(w.Checkout.Root)) }

// SaveLock replaces the lock file of the work tree.
func (w *Workspace) SaveLock(lock *pin.Lock) error {
	if err := atomicfile.Replace(filepath.Join(w.Checkout.Root, pin.FileName), lock.Bytes()); err != nil {
		return fmt.Errorf("%s: %w", pin.FileName, err)
	}
	return nil
}

// pins returns those of the lock file in one state of the repository. Since Flux
// does not read that file or a vendor directory, the user is told of both.
func (w *Workspace) pins(state *checkout.Checkout) (fetch.Answers, error) {
	if state == w.Checkout && w.sources.Vendor != nil {
		w.note("sources come from the vendor directory %s", w.Fetch.Vendor)
	}
	if w.Fetch.NoLock {
		return nil, nil
	}
	if state != w.Checkout {
		lock, err := pin.Load(state.Tree())
		if err != nil { // A broken baseline must not block the change that repairs it.
			w.note("the baseline's pins are not used: %v", err)
			return nil, nil
		}
		return lock.Pins(), nil
	}
	lock, err := w.Lock()
	if err != nil {
		return nil, err
	}
	if len(lock.Entries) > 0 {
		w.note("%s pins %s", pin.FileName, english.Plural(len(lock.Entries), "reference", ""))
	}
	return lock.Pins(), nil
}
