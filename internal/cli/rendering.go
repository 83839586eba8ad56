package cli

import (
	"github.com/spf13/cobra"

	"flate/internal/workspace/config"
)

// renderFlags are those of every command that renders the tree.
type renderFlags struct {
	Path, Config string
	NoConfig     bool
	Clusters     []string
	Concurrency  int
	MaxMemory    int
	Progress     string
	Timings      bool

	Decrypt, ShowSecrets, WipeSecrets bool

	fetch fetchFlags
	// cluster only receives the command line. Read a cluster's own with [workspace.flagsFor].
	cluster clusterFlags
}

func (f *renderFlags) register(cmd *cobra.Command) {
	f.registerRun(cmd)
	f.cluster.register(cmd.Flags())
	f.fetch.register(cmd.Flags())
}

func (f *renderFlags) registerRun(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.Path, "path", "p", "", "an entry point, or a `DIR` with clusters below it (default .)")
	flags.StringVar(&f.Config, "config", "", "read settings from `FILE` (default: "+config.Name+" at the root of the repository)")
	flags.BoolVar(&f.NoConfig, "no-config", false, "do not read "+config.Name)
	flags.StringSliceVar(&f.Clusters, "cluster", nil, "run only the clusters with these `NAMES`")
	flags.IntVar(&f.Concurrency, "concurrency", 0, "run `N` renders at once (default: one for each core)")
	addChoice(cmd, &f.Progress, "progress", "", "show progress on stderr; auto does on a terminal", "auto", "always", "never")
	flags.BoolVar(&f.Timings, "timings", false, "list the slowest objects on stderr")
	flags.BoolVar(&f.Decrypt, "decrypt", false, "decrypt SOPS files with your own keys")
	flags.BoolVar(&f.ShowSecrets, "show-secrets", false, "print secret values")
	flags.BoolVar(&f.WipeSecrets, "wipe-secrets", false, "mask secret values, which is the default")
	flags.IntVar(&f.MaxMemory, "max-memory", 4096, "give up once flate holds `N` MiB")
	config.Forbid(flags, "max-memory")
	config.Paths(flags, "path")
	config.Narrows(flags, "path", "cluster")
	config.Forbid(flags, "config", "no-config", "decrypt", "show-secrets")
}
