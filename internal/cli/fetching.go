package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"flate/internal/cache"
	"flate/internal/fetch"
	"flate/internal/fetch/login"
	"flate/internal/fetch/transport"
	"flate/internal/fetch/vendored"
	"flate/internal/files/checkout"
	"flate/internal/workspace/config"
	"flate/internal/workspace/pin"
)

// fetchFlags say where sources come from, and what is kept of them.
type fetchFlags struct {
	CacheDir, Vendor, RegistryConfig    string
	NoCache, NoLock, Offline, Anonymous bool
	AllowHosts, Rewrites                []string
	Refresh, Timeout                    time.Duration
	LiveInputs                          bool
}

func (f *fetchFlags) register(flags *pflag.FlagSet) {
	registerCacheDir(flags, &f.CacheDir)
	flags.BoolVar(&f.NoCache, "no-cache", false, "neither read nor write the cache")
	flags.DurationVar(&f.Refresh, "refresh", fetch.DefaultRefresh, "ask again for a branch, tag or range whose cached answer is older than `DURATION`")
	flags.BoolVar(&f.NoLock, "no-lock", false, "do not read "+pin.FileName)
	flags.BoolVar(&f.Offline, "offline", false, "make no connection: use only --vendor and the cache")
	flags.StringVar(&f.Vendor, "vendor", "", "read sources from the `DIR` that flate vendor wrote")
	flags.StringSliceVar(&f.AllowHosts, "allow-hosts", nil, "fetch only from these `HOSTS`, each as host, host:port or *.domain")
	flags.StringSliceVar(&f.Rewrites, "rewrite", nil, "fetch from a mirror, as `FROM=TO`, each the start of a URL")
	flags.DurationVar(&f.Timeout, "fetch-timeout", transport.DefaultStall, "give up on a host that sends nothing for `DURATION`")
	flags.StringVar(&f.RegistryConfig, "registry-config", "", "look for registry logins in this Docker config `FILE` first")
	flags.BoolVar(&f.Anonymous, "anonymous", false, "never fetch with your own logins")
	flags.BoolVar(&f.LiveInputs, "live-inputs", false, "let input providers ask the APIs of Git hosts for open requests")
	config.Paths(flags, "vendor")
	config.Forbid(flags, "rewrite", "registry-config", "live-inputs", "fetch-timeout")
}

func registerCacheDir(flags *pflag.FlagSet, dir *string) {
	flags.StringVar(dir, "cache-dir", "", "keep downloads and renders in `DIR` (default: flate in the user's cache directory)")
	config.Forbid(flags, "cache-dir")
}

func openCache(dir string) *cache.Cache { return cache.Open(cmp.Or(dir, cache.DefaultDir())) }

// options returns those of the client that fetches for a checkout.
func (f *fetchFlags) options(env *Env, repository *checkout.Checkout) (options fetch.Options, err error) {
	if err := f.check(); err != nil {
		return options, err
	}
	options = fetch.Options{
		Cache: openCache(f.CacheDir), Refresh: f.Refresh, Now: env.Now,
		Policy: transport.Policy{Offline: f.Offline, AllowHosts: f.AllowHosts, Stall: f.Timeout, Base: env.Network},
	}
	if f.NoCache {
		options.Cache = cache.Open("")
	}
	for _, text := range f.Rewrites {
		rewrite, err := fetch.ParseRewrite(text)
		if err != nil {
			return options, fmt.Errorf("--rewrite: %w", err)
		}
		options.Rewrites = append(options.Rewrites, rewrite)
	}
	if !f.Anonymous {
		user := &login.User{RegistryConfig: f.RegistryConfig, Remotes: repository.Remotes}
		if options.User = user; repository.IsGit() {
			user.Repository = repository.Root
		}
	}
	if f.Vendor != "" {
		if options.Vendor, err = vendored.Open(f.Vendor); err != nil {
			return options, fmt.Errorf("--vendor: %w", err)
		}
	}
	return options, nil
}

func (f *fetchFlags) check() error {
	for i, host := range f.AllowHosts {
		if f.AllowHosts[i] = strings.TrimSpace(host); strings.ContainsAny(f.AllowHosts[i], "/@ ") {
			return fmt.Errorf("--allow-hosts: %q is not a host; write host, host:port or *.domain, with commas between them", transport.Redact(host))
		}
	}
	if _, err := os.Stat(f.RegistryConfig); f.RegistryConfig != "" && err != nil {
		return fmt.Errorf("--registry-config: %w", err)
	}
	if f.Timeout <= 0 || f.Refresh < 0 {
		return errors.New("--fetch-timeout must be above 0, and --refresh 0 or above")
	}
	return nil
}

// lock reads the lock file. That of the work tree counts even if Git ignores it, as a rule for *.lock does.
func (w *workspace) lock(state *checkout.Checkout) (*pin.Lock, error) {
	if state == w.checkout {
		return pin.Load(os.DirFS(state.Root))
	}
	return pin.Load(state.Tree())
}

// pins returns those of the lock file in one state of the repository. Since Flux
// does not read that file or a vendor directory, the user is told of both.
func (w *workspace) pins(state *checkout.Checkout) (fetch.Answers, error) {
	if state == w.checkout && w.sourceOptions.Vendor != nil {
		w.env.note("sources come from the vendor directory %s", w.flags.fetch.Vendor)
	}
	if w.flags.fetch.NoLock {
		return nil, nil
	}
	lock, err := w.lock(state)
	switch {
	case err != nil && state != w.checkout: // A broken baseline must not block the change that repairs it.
		w.env.note("the baseline's pins are not used: %v", err)
		return nil, nil
	case err != nil:
		return nil, err
	case state == w.checkout && len(lock.Entries) > 0:
		w.env.note("%s pins %s", pin.FileName, english.Plural(len(lock.Entries), "reference", ""))
	}
	return lock.Pins(), nil
}
