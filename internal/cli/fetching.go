package cli

import (
	"github.com/spf13/pflag"

	"flate/internal/cache"
	"flate/internal/checkout"
	"flate/internal/config"
	"flate/internal/source"
	"flate/internal/source/transport"
)

// fetchFlags say where sources come from, and what is kept of them.
type fetchFlags struct {
	CacheDir   string
	NoCache    bool
	Offline    bool
	AllowHosts []string
	LiveInputs bool
}

func (f *fetchFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.CacheDir, "cache-dir", "", "keep downloads and renders in `DIR` (default: flate in the user's cache directory)")
	flags.BoolVar(&f.NoCache, "no-cache", false, "neither read nor write the cache")
	flags.BoolVar(&f.Offline, "offline", false, "make no connection")
	flags.StringSliceVar(&f.AllowHosts, "allow-hosts", nil, "fetch only from these `HOSTS`, each as host, host:port or *.domain")
	flags.BoolVar(&f.LiveInputs, "live-inputs", false, "let input providers ask GitHub and GitLab")
	config.Forbid(flags, "cache-dir", "live-inputs")
}

// cache returns the cache that the flags choose.
func (f *fetchFlags) cache() *cache.Cache {
	switch {
	case f.NoCache:
		return cache.Open("")
	case f.CacheDir != "":
		return cache.Open(f.CacheDir)
	}
	return cache.Open(cache.DefaultDir())
}

// options returns those of the client that fetches for a checkout.
func (f *fetchFlags) options(env *Env, _ *checkout.Checkout) (source.Options, error) {
	return source.Options{
		Cache: f.cache(), Refresh: source.DefaultRefresh, Now: env.Now,
		Policy: transport.Policy{Offline: f.Offline, AllowHosts: f.AllowHosts},
	}, nil
}
