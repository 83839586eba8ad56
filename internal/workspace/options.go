package workspace

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"flate/internal/analysis/lint"
	"flate/internal/fetch/transport"
	"flate/internal/workspace/config"
)

// Options are the settings of a workspace. Most have a flag, which the manual explains.
type Options struct {
	// Config names the file to read in place of the repository's .flate.yaml, and NoConfig reads none.
	Config   string
	NoConfig bool
	// From stands for the current directory where no path is named.
	From string
	// Command chooses a section of the file's "commands".
	Command string
	// Given names the keys that the caller has set, and that the file therefore leaves alone.
	Given []string
	// Extra holds further keys for the file to set, such as how a command prints.
	Extra []config.Key

	// Clusters chooses some by name.
	Clusters    []string
	Concurrency int
	// Tracked leaves out the files that were never added to Git.
	Tracked bool
	// Kyverno runs that program over the objects.
	Kyverno bool
	// Decrypt opens SOPS files with the user's keys.
	Decrypt, ShowSecrets bool
	Cluster              ClusterOptions
	Fetch                FetchOptions

	// Resident, if set, keeps what this workspace learns for the next.
	Resident *Resident

	Getenv func(string) string
	Now    func() time.Time
}

// ClusterOptions are those that the file can set for each cluster.
type ClusterOptions struct {
	KubeVersion, FluxVersion string
	ControllerFlags          []string
	Strict                   bool
	State                    []string
	APIVersions, Namespaces  []string
	CRDs, Policies           []string
	AssumeSecrets            bool
	Sources                  []string
	Levels                   lint.Levels
}

// FetchOptions say where sources come from, and what is kept of them.
type FetchOptions struct {
	CacheDir, Vendor, RegistryConfig    string
	NoCache, NoLock, Offline, Anonymous bool
	AllowHosts, Rewrites                []string
	Refresh, Timeout                    time.Duration
	LiveInputs                          bool
	// AskHosts is for a caller that records answers: it gets fresh ones, unless it may not connect or Refresh is given.
	AskHosts bool
	// RenderAll sets aside the renders that earlier runs have left in the cache.
	RenderAll bool
	// Network holds a proxy and further roots for all connections. Its zero value leaves both to the system.
	Network transport.Route
}

// Keys returns those by which the file sets the options. path receives the directory to start from.
func (o *Options) Keys(path *string) []config.Key {
	return append(o.Cluster.Keys(),
		config.TextKey("path", path).As(config.WholePath).Narrowing(),
		config.WordsKey("cluster", &o.Clusters).Narrowing(),
		config.NumberKey("concurrency", &o.Concurrency),
		config.SwitchKey("no-cache", &o.Fetch.NoCache),
		config.DurationKey("refresh", &o.Fetch.Refresh),
		config.SwitchKey("no-lock", &o.Fetch.NoLock),
		config.SwitchKey("offline", &o.Fetch.Offline),
		config.TextKey("vendor", &o.Fetch.Vendor).As(config.WholePath),
		config.WordsKey("allow-hosts", &o.Fetch.AllowHosts),
		config.SwitchKey("anonymous", &o.Fetch.Anonymous),
	)
}

// Keys returns those by which the file sets the options.
func (o *ClusterOptions) Keys() []config.Key {
	return []config.Key{
		config.TextKey("kube-version", &o.KubeVersion),
		config.TextKey("flux-version", &o.FluxVersion),
		config.ListKey("controller-flag", &o.ControllerFlags),
		config.SwitchKey("strict", &o.Strict),
		config.ListKey("cluster-state", &o.State).As(config.WholePath),
		config.WordsKey("api-versions", &o.APIVersions),
		config.WordsKey("assume-namespace", &o.Namespaces),
		config.ListKey("crds", &o.CRDs).As(config.PathOrURL),
		config.ListKey("policy", &o.Policies).As(config.WholePath),
		config.SwitchKey("assume-secrets", &o.AssumeSecrets),
		config.ListKey("source", &o.Sources).As(config.NamedPath),
		config.WordsKey("silence", &o.Levels.Silence),
		config.WordsKey("error-on", &o.Levels.ErrorOn),
	}
}

func (o *Options) given(name string) bool { return slices.Contains(o.Given, name) }

// ungiven returns the keys that are left to the file.
func (o *Options) ungiven(keys []config.Key) []config.Key {
	return slices.DeleteFunc(keys, func(key config.Key) bool { return o.given(key.Name) })
}

func (o *Options) check() error {
	for _, host := range o.Fetch.AllowHosts {
		if strings.ContainsAny(strings.TrimSpace(host), "/@ ") {
			const format = "--allow-hosts: %q is not a host; write host, host:port or *.domain, with commas between them"
			return fmt.Errorf(format, transport.Redact(host))
		}
	}
	if _, err := os.Stat(o.Fetch.RegistryConfig); o.Fetch.RegistryConfig != "" && err != nil {
		return fmt.Errorf("--registry-config: %w", err)
	}
	switch {
	case o.Concurrency < 0:
		return errors.New("--concurrency must be at least 1")
	case o.Fetch.Timeout <= 0 || o.Fetch.Refresh < 0:
		return errors.New("--fetch-timeout must be above 0, and --refresh 0 or above")
	}
	return nil
}

// CommandKeys names the keys of the file that only a command has a use for, mostly on how to print.
var CommandKeys = []string{
	"accept-danger", "all", "check", "color", "data-kinds", "dry-run",
	"fail-on", "hide-path", "keep-going", "limit-bytes", "namespace", "only-new", "output", "progress",
	"selector", "skip-kinds", "skip-secrets", "skip-unknown", "strip-attr", "target", "timings", "unified", "verbose",
	"wipe-secrets",
}
