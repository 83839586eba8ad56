package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"flate/internal/report"
)

type testOptions struct {
	renderFlags
	selection

	Format string
	Watch  bool
	out    outputFile
}

func newTestCommand(env *Env) *cobra.Command {
	var opts testOptions
	cmd := &cobra.Command{
		Use:     "test [KIND [NAME]] [PATH]",
		Short:   "Say of each Flux object whether it would become ready",
		Example: "  flate test",
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := opts.parseArgs(args)
			if err != nil {
				return err
			}
			return opts.repeat(env, cmd, path, &opts.Watch, func(w *workspace) error { return runTest(cmd.Context(), w, &opts) })
		},
	}
	flags := cmd.Flags()
	opts.renderFlags.register(cmd)
	opts.selection.register(flags)
	opts.out.register(flags)
	registerWatch(flags, &opts.Watch)
	addChoice(cmd, &opts.Format, "output", "o", "the format", "text", "json")
	return cmd
}

func runTest(ctx context.Context, w *workspace, opts *testOptions) error {
	if err := opts.compile(); err != nil {
		return err
	}
	w.admit = true
	result, err := w.simulate(ctx)
	if err != nil {
		return err
	}
	write := report.Problems
	if opts.Format == "json" {
		write = report.JSON
	}
	if err := opts.out.write(w.env.Stdout, func(out io.Writer) error { return write(w.masked(out, result), result) }); err != nil {
		return err
	}
	return verdict(result)
}
