package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/fetch/transport"
	"flate/internal/workspace"
	"flate/internal/workspace/pin"

	"flate/internal/workspace/config"
)

// renderFlags are those of every command that renders the tree.
type renderFlags struct {
	workspace.Options

	Path        string
	MaxMemory   int
	Progress    string
	Timings     bool
	WipeSecrets bool
}

func (f *renderFlags) register(cmd *cobra.Command) {
	f.registerRun(cmd)
	f.registerCluster(cmd.Flags())
	f.registerFetch(cmd.Flags())
}

func (f *renderFlags) registerRun(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.Path, "path", "p", "", "an entry point, or a `DIR` with clusters below it (default .)")
	flags.StringVar(&f.Config, "config", "",
		"read settings from `FILE` (default: "+config.Name+" at the root of the repository)")
	flags.BoolVar(&f.NoConfig, "no-config", false, "do not read "+config.Name)
	flags.StringSliceVar(&f.Clusters, "cluster", nil, "run only the clusters with these `NAMES`")
	flags.IntVar(&f.Concurrency, "concurrency", 0, "run `N` renders at once (default: one for each core)")
	addChoice(cmd, &f.Progress, "progress", "", "show progress on stderr; auto does on a terminal", "auto", "always", "never")
	flags.BoolVar(&f.Timings, "timings", false, "list the slowest objects on stderr")
	flags.BoolVar(&f.Tracked, "tracked", false, "leave out the files that were never added to Git, as a commit would")
	flags.BoolVar(&f.Decrypt, "decrypt", false, "decrypt SOPS files with your own keys")
	flags.BoolVar(&f.Kyverno, "kyverno", false, "apply the tree's Kyverno policies with the kyverno program")
	flags.BoolVar(&f.ShowSecrets, "show-secrets", false, "print secret values")
	flags.BoolVar(&f.WipeSecrets, "wipe-secrets", false, "mask secret values, which is the default")
	flags.IntVar(&f.MaxMemory, "max-memory", 4096, "give up once flate holds `N` MiB")
	markNarrowing(flags, "path", "cluster")
	markForbidden(flags, "max-memory", "config", "no-config", "tracked", "decrypt", "kyverno", "show-secrets")
}

// registerCluster adds the flags that .flate.yaml can set for each cluster.
func (f *renderFlags) registerCluster(flags *pflag.FlagSet) {
	c := &f.Cluster
	flags.StringVar(&c.KubeVersion, "kube-version", "", "the `VERSION` of Kubernetes (default "+facts.DefaultKube+")")
	flags.StringVar(&c.FluxVersion, "flux-version", "",
		"the `VERSION` of Flux (default: the one in the tree, or the newest)")
	flags.StringArrayVar(&c.ControllerFlags, "controller-flag", nil,
		"a `FLAG` that Flux's controllers run with, such as feature-gates=StrictPostBuildSubstitutions=false")
	flags.BoolVar(&c.Strict, "strict", false,
		"close the world: what the tree and --cluster-state do not hold does not exist")
	flags.StringArrayVar(&c.State, "cluster-state", nil,
		"a file or directory at `PATH` with objects that exist before Flux starts")
	flags.StringSliceVar(&c.APIVersions, "api-versions", nil,
		"`APIS` that are installed outside Git, as group/version or group/version/Kind")
	flags.StringSliceVar(&c.Namespaces, "assume-namespace", nil, "`NAMESPACES` that are made outside Git")
	flags.StringArrayVar(&c.CRDs, "crds", nil,
		"a file or directory at `PATH` with CRDs that are installed outside Git, or a catalogue of their JSON schemas")
	flags.StringArrayVar(&c.Policies, "policy", nil,
		"a file or directory at `PATH` with ValidatingAdmissionPolicies that are not in the cluster")
	flags.BoolVar(&c.AssumeSecrets, "assume-secrets", false,
		"take a Secret that nothing provides to exist, with unknown values")
	flags.StringArrayVar(&c.Sources, "source", nil,
		"read a source from a directory, as `NAME=DIR`, or from this checkout, as NAME")
	flags.StringSliceVar(&c.Levels.Silence, "silence", nil, "leave out the warnings with these `IDS`, or all")
	flags.StringSliceVar(&c.Levels.ErrorOn, "error-on", nil, "make errors of the warnings with these `IDS`, or of all")
}

func (f *renderFlags) registerFetch(flags *pflag.FlagSet) {
	o := &f.Fetch
	registerCacheDir(flags, &o.CacheDir)
	flags.BoolVar(&o.NoCache, "no-cache", false, "neither read nor write the cache")
	flags.DurationVar(&o.Refresh, "refresh", fetch.DefaultRefresh,
		"ask again for a branch, tag or range whose cached answer is older than `DURATION`")
	flags.BoolVar(&o.NoLock, "no-lock", false, "do not read "+pin.FileName)
	flags.BoolVar(&o.Offline, "offline", false, "make no connection: use only --vendor and the cache")
	flags.StringVar(&o.Vendor, "vendor", "", "read sources from the `DIR` that flate vendor wrote")
	flags.StringSliceVar(&o.AllowHosts, "allow-hosts", nil,
		"fetch only from these `HOSTS`, each as host, host:port or *.domain")
	flags.StringSliceVar(&o.Rewrites, "rewrite", nil, "fetch from a mirror, as `FROM=TO`, each the start of a URL")
	flags.DurationVar(&o.Timeout, "fetch-timeout", transport.DefaultStall,
		"give up on a host that sends nothing for `DURATION`")
	flags.StringVar(&o.RegistryConfig, "registry-config", "",
		"look for registry logins in this Docker config `FILE` first")
	flags.BoolVar(&o.Anonymous, "anonymous", false, "never fetch with your own logins")
	flags.BoolVar(&o.LiveInputs, "live-inputs", false,
		"let input providers ask the APIs of Git hosts for open requests")
	markForbidden(flags, "rewrite", "registry-config", "live-inputs", "fetch-timeout")
}

func registerCacheDir(flags *pflag.FlagSet, dir *string) {
	flags.StringVar(dir, "cache-dir", "",
		"keep downloads and renders in `DIR` (default: flate in the user's cache directory)")
	markForbidden(flags, "cache-dir")
}
