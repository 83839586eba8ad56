package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"flate/internal/files/atomicfile"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/workspace"
	"flate/internal/workspace/config"
)

type initOptions struct {
	renderFlags

	DryRun, Schema bool
}

func newInitCommand(env *Env) *cobra.Command {
	var opts initOptions
	cmd := &cobra.Command{
		Use:   "init [PATH]",
		Short: "Write " + config.Name + " from what a run finds missing",
		Long: `Render the tree, and declare in ` + config.Name + ` what it needs from outside Git: stand-ins for ConfigMaps
and Secrets, namespaces, and kinds without a CRD. An existing file keeps its content and comments.`,
		Example: `  flate init --kube-version 1.34.3
  flate init --dry-run ./clusters/prod`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Schema {
				schema, err := config.Schema(configurable(cmd.Root()))
				if err == nil {
					_, err = env.Stdout.Write(schema)
				}
				return err
			}
			w, err := opts.open(env, cmd, append(args, "")[0])
			if err != nil {
				return err
			}
			defer w.Close()
			return runInit(cmd.Context(), w, &opts)
		},
	}
	opts.register(cmd)
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "print the file instead of writing it")
	cmd.Flags().BoolVar(&opts.Schema, "schema", false, "print the file's JSON schema, for editors")
	markForbidden(cmd.Flags(), "schema")
	return cmd
}

func runInit(ctx context.Context, w *invocation, opts *initOptions) error {
	if opts.NoConfig {
		return errors.New("init adds to " + config.Name + ", so it cannot go without reading it; drop --no-config")
	}
	task := workspace.Task{Admit: true, Assume: []manifest.GroupKind{manifest.ConfigMap, manifest.Secret}}
	result, err := w.simulate(ctx, task)
	if err != nil {
		return err
	}
	path := cmp.Or(opts.Config, filepath.Join(w.Checkout.Root, config.Name))
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	additions := w.Additions(result)
	w.tell()
	after := before
	if len(additions) > 0 || len(before) == 0 {
		after, err = config.Amend(before, additions)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	switch {
	case opts.DryRun:
		_, err = w.env.Stdout.Write(after)
	case bytes.Equal(before, after):
		w.env.note("nothing is missing; %s stays as it is", config.Name)
	default:
		err = atomicfile.Replace(path, after)
		if err == nil {
			w.env.note("wrote %s; review it, and commit it", path)
		}
	}
	if scanner := workspace.ScansRoot(result); scanner != nil && opts.Config == "" && len(before) == 0 {
		w.env.note("%s takes every YAML file of the repository for a manifest, and would fail on this one: add %s to .sourceignore", scanner.ID, config.Name)
	}
	if slices.ContainsFunc(result.Clusters, (*simulate.Cluster).Unreachable) {
		w.env.note("a source could not be reached, so more may be missing: flate test names it")
	}
	if err == nil && result.Verdict() == simulate.Red {
		w.env.note("the tree has other failures: run flate test, and flate init again once they are mended")
	}
	return err
}
