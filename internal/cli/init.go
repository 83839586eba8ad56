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
	"strconv"

	"github.com/spf13/cobra"

	"flate/internal/cache"
	"flate/internal/controllers/kustomization"
	"flate/internal/diag/terminal"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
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
			defer w.close()
			return runInit(cmd.Context(), w, &opts)
		},
	}
	opts.register(cmd)
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "print the file instead of writing it")
	cmd.Flags().BoolVar(&opts.Schema, "schema", false, "print the file's JSON schema, for editors")
	config.Forbid(cmd.Flags(), "schema")
	return cmd
}

func runInit(ctx context.Context, w *workspace, opts *initOptions) error {
	if opts.NoConfig {
		return errors.New("init adds to " + config.Name + ", so it cannot go without reading it; drop --no-config")
	}
	w.admit, w.assume = true, []manifest.GroupKind{manifest.ConfigMap, manifest.Secret}
	result, err := w.simulate(ctx)
	if err != nil {
		return err
	}
	if result.Unreachable() {
		return errors.New("nothing was written: what seems to be missing may come from a source that could not be reached\n  hint: flate test names it")
	}
	path := cmp.Or(opts.Config, filepath.Join(w.checkout.Root, config.Name))
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	additions := w.additions(result)
	after := before
	if len(additions) > 0 || len(before) == 0 {
		if after, err = config.Amend(before, additions); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	switch {
	case opts.DryRun:
		_, err = w.masked(w.env.Stdout, result).Write(after)
	case bytes.Equal(before, after):
		w.env.note("nothing is missing; %s stays as it is", config.Name)
	default:
		if err = cache.WriteFile(path, after, 0o644); err == nil {
			w.env.note("wrote %s; review it, and commit it", path)
		}
	}
	if scanner := scansRoot(result); scanner != nil && opts.Config == "" && len(before) == 0 {
		w.env.note("%s takes every YAML file of the repository for a manifest, and would fail on this one: add %s to .sourceignore", scanner.ID, config.Name)
	}
	if err == nil && result.Failed() {
		w.env.note("the tree has other failures: run flate test, and flate init again once they are mended")
	}
	return err
}

// scansRoot returns a Kustomization that builds the root of the checkout with no kustomization file, or nil.
func scansRoot(result *simulate.Result) *scheduler.Unit {
	for _, c := range result.Clusters {
		for _, u := range c.Units {
			if detail, ok := u.Detail.(*kustomization.Detail); ok && slices.Contains(detail.Dirs, ".") && c.Unit(detail.Source).Status.Artifact.Checkout {
				return u
			}
		}
	}
	return nil
}

// additions returns what the file lacks. In a repository with several clusters each gets its own.
func (w *workspace) additions(result *simulate.Result) []config.Addition {
	var all []config.Addition
	for _, name := range []string{"kube-version", "flux-version"} {
		if flag := w.cmd.Flags().Lookup(name); config.Given(flag) && !w.config.Has(name, flag.Value.String()) {
			all = append(all, config.Addition{Key: name, YAML: strconv.Quote(flag.Value.String())})
		}
	}
	several := len(result.Clusters) > 1 || len(w.config.Clusters) > 0 || len(discovery.All(w.checkout.Tree())) > 1
	for _, c := range result.Clusters {
		first := len(all)
		missing := c.Missing()
		for _, name := range missing.Namespaces {
			all = append(all, config.Addition{Key: "assume-namespace", YAML: config.Scalar(name), InList: true})
		}
		for _, api := range missing.APIs {
			all = append(all, config.Addition{Key: "api-versions", YAML: config.Scalar(api), InList: true})
		}
		for _, o := range missing.Objects {
			standIn := config.StandIn(o.ID, o.Keys)
			standIn.Comment = describeStandIn(o)
			if all = append(all, standIn); o.Doubt != "" {
				w.env.note("%s may be a mistake and not missing: %s", o.ID, o.Doubt)
			}
		}
		for i := first; i < len(all) && several; i++ {
			all[i].Cluster = w.config.KeyOf(c.Name, c.Path)
		}
	}
	return all
}

func describeStandIn(o simulate.MissingObject) string {
	text := "An empty value is unknown; a real one gives a truer render. Do not put secrets here."
	if len(o.Keys) == 0 {
		text = "With no keys listed it may hold any."
	}
	if len(o.Readers) > 1 {
		text = fmt.Sprintf("Read by %s and %d more.\n%s", o.Readers[0], len(o.Readers)-1, text)
	} else if len(o.Readers) == 1 {
		text = fmt.Sprintf("Read by %s.\n%s", o.Readers[0], text)
	}
	if o.Doubt != "" {
		text += "\nThis may be a mistake instead: " + o.Doubt
	}
	return terminal.Text(text)
}
