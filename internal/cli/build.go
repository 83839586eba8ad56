package cli

import (
	"context"
	"errors"
	"io"

	"flate/internal/workspace"

	"github.com/spf13/cobra"

	"flate/internal/simulate"
	"flate/internal/views/stream"
)

type buildOptions struct {
	renderFlags
	selection

	Format    string
	Target    string
	KeepGoing bool
	Watch     bool
	merge     mergeFlag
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
  flate build ./clusters/prod -n monitoring -o json
  flate build ./clusters/prod --base main`,
		ValidArgsFunction: completeOwners(env, &opts.renderFlags),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := opts.parseArgs(args)
			if err != nil {
				return err
			}
			return opts.repeat(env, cmd, path, &opts.Watch, func(w *invocation) error { return runBuild(cmd.Context(), w, &opts) })
		},
	}
	flags := cmd.Flags()
	opts.renderFlags.register(cmd)
	opts.selection.register(flags)
	opts.registerSkipKinds(flags)
	opts.out.register(flags)
	opts.merge.register(flags,
		"print what stands once the work tree has landed on a cluster that runs the Git revision `REV`")
	registerWatch(flags, &opts.Watch)
	addChoice(cmd, &opts.Format, "output", "o", "the format", stream.Formats.Names()...)
	flags.StringVar(&opts.Target, "target", "",
		"print only what is applied through the kubeConfig `NAMESPACE/NAME`, or with \"hub\" through none")
	flags.BoolVar(&opts.KeepGoing, "keep-going", false, "print what was rendered even after a failure")
	markNarrowing(flags, "target")
	return cmd
}

func runBuild(ctx context.Context, w *invocation, opts *buildOptions) error {
	if err := opts.Compile(); err != nil {
		return err
	}
	result, err := w.simulate(ctx, workspace.Task{Base: opts.merge.base(), Selection: &opts.Selection})
	if err != nil {
		return err
	}
	problem := w.problems(result)
	if errors.Is(problem, errFailures) && !opts.KeepGoing {
		return errFailures
	}
	if err := opts.Check(result); err != nil && result.Verdict() == simulate.Green {
		return err
	}
	if err := stream.CheckTarget(result, opts.Target); err != nil && result.Verdict() == simulate.Green {
		return err
	}
	items := stream.Items(result, stream.Options{
		Keep: opts.Object, Target: opts.Target, Locate: opts.Format == "json",
	})
	write := func(out io.Writer) error { return stream.Formats.Write(out, opts.Format, items) }
	if err := opts.out.write(w.env.Stdout, write); err != nil {
		return err
	}
	return problem
}
