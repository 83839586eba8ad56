package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"flate/internal/simulate"
	"flate/internal/views/stream"
	"flate/internal/workspace/config"
)

type buildOptions struct {
	renderFlags
	selection

	Format    string
	Target    string
	KeepGoing bool
	Watch     bool
	out       outputFile
}

func newBuildCommand(env *Env) *cobra.Command {
	var opts buildOptions
	cmd := &cobra.Command{
		Use:   "build [KIND [NAME]] [PATH]",
		Short: "Print every object that Flux would apply",
		Long: `Print every object that Flux would apply, with Flux's own objects, CRDs, hooks and owner labels.

KIND (all, ks, hr or rs) and NAME choose the owners whose objects are printed. After a failure anywhere
in the tree only the errors are printed, unless --keep-going.`,
		Example: `  flate build ./clusters/prod
  flate build hr podinfo ./clusters/prod
  flate build ./clusters/prod -n monitoring -o json`,
		ValidArgsFunction: completeOwners(env, &opts.renderFlags),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := opts.parseArgs(args)
			if err != nil {
				return err
			}
			return opts.repeat(env, cmd, path, &opts.Watch, func(w *workspace) error { return runBuild(cmd.Context(), w, &opts) })
		},
	}
	flags := cmd.Flags()
	opts.renderFlags.register(cmd)
	opts.selection.register(flags)
	opts.registerSkipKinds(flags)
	opts.out.register(flags)
	registerWatch(flags, &opts.Watch)
	addChoice(cmd, &opts.Format, "output", "o", "the format", "yaml", "json")
	flags.StringVar(&opts.Target, "target", "", "print only what is applied through the kubeConfig `NAMESPACE/NAME`, or with \"hub\" through none")
	flags.BoolVar(&opts.KeepGoing, "keep-going", false, "print what was rendered even after a failure")
	config.Narrows(flags, "target")
	return cmd
}

func runBuild(ctx context.Context, w *workspace, opts *buildOptions) error {
	if err := opts.compile(); err != nil {
		return err
	}
	result, err := w.simulate(ctx)
	if err != nil {
		return err
	}
	problem := w.problems(result)
	if errors.Is(problem, errFailures) && !opts.KeepGoing {
		return errFailures
	}
	if err := opts.check(result); err != nil && verdict(result) == nil {
		return err
	}
	items, err := opts.items(w, result)
	if err != nil {
		return err
	}
	write := stream.YAML
	if opts.Format == "json" {
		write = stream.JSON
	}
	if err := opts.out.write(w.env.Stdout, func(out io.Writer) error { return write(out, items) }); err != nil {
		return err
	}
	return problem
}

func (opts *buildOptions) items(w *workspace, result *simulate.Result) ([]stream.Item, error) {
	var items []stream.Item
	var targets []string
	secrets := result.Secrets().Distinctive()
	for _, c := range result.Clusters {
		for owner, o := range c.Applied() {
			target := cmp.Or(owner.Target, "hub")
			if !slices.Contains(targets, target) {
				targets = append(targets, target)
			}
			if !opts.object(owner, o) || opts.Target != "" && opts.Target != target {
				continue
			}
			item := stream.Item{Object: w.shown(o), Owner: owner.ID, Target: owner.Target}
			if len(result.Clusters) > 1 {
				item.Cluster = c.Name
			}
			if !opts.ShowSecrets {
				item.Owner.Name, item.Owner.Namespace, item.Target = secrets.Text(owner.ID.Name), secrets.Text(owner.ID.Namespace), secrets.Text(owner.Target)
			}
			items = append(items, item)
		}
	}
	if opts.Target != "" && !slices.Contains(targets, opts.Target) && verdict(result) == nil {
		return nil, fmt.Errorf("nothing is applied to %s\n  hint: the targets are %s", opts.Target, secrets.Text(strings.Join(targets, ", ")))
	}
	return items, nil
}
