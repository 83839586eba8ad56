package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"flate/internal/workspace"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flate/internal/diag"
	"flate/internal/views/report"
)

type testOptions struct {
	renderFlags
	selection

	Format       string
	Verbose      bool
	ListWarnings bool
	CheckImages  bool
	Watch        bool
	merge        mergeFlag
	out          outputFile
}

func newTestCommand(env *Env) *cobra.Command {
	var opts testOptions
	cmd := &cobra.Command{
		Use:   "test [KIND [NAME]] [PATH]",
		Short: "Say of each Flux object whether it would become ready",
		Long: `Render the tree, have a simulated API server judge every object, and say of each Flux object whether it
would become ready. Each cause is printed once, with the file and line to edit.

KIND (all, ks, hr or rs) and NAME narrow the report to those objects, what they apply and what holds them back.`,
		Example: `  flate test
  flate test ./clusters/prod --kube-version 1.33 --strict
  flate test --base origin/main
  flate test --error-on dropped-field --silence two-owners
  flate test -o junit --output-file flate.xml`,
		ValidArgsFunction: completeOwners(env, &opts.renderFlags),
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.ListWarnings {
				return listWarnings(env.Stdout)
			}
			path, err := opts.parseArgs(args)
			if err != nil {
				return err
			}
			return opts.repeat(env, cmd, path, &opts.Watch, func(w *invocation) error { return runTest(cmd.Context(), w, &opts) })
		},
	}
	flags := cmd.Flags()
	opts.renderFlags.register(cmd)
	opts.selection.register(flags)
	opts.out.register(flags)
	opts.merge.register(flags, "judge only what the work tree brings to a cluster that runs the Git revision `REV`")
	registerWatch(flags, &opts.Watch)
	addChoice(cmd, &opts.Format, "output", "o", "the format", report.Formats.Names()...)
	flags.BoolVarP(&opts.Verbose, "verbose", "v", false, "print every finding, and not only the first few of each kind")
	flags.BoolVar(&opts.ListWarnings, "list-warnings", false, "print the id and meaning of every warning, and test nothing")
	markForbidden(flags, "list-warnings")
	registerCheckImages(flags, &opts.CheckImages)
	return cmd
}

func registerCheckImages(flags *pflag.FlagSet, on *bool) {
	flags.BoolVar(on, "check-images", false,
		"ask the registries whether the images exist; with a baseline, only the new ones")
	markForbidden(flags, "check-images")
}

func runTest(ctx context.Context, w *invocation, opts *testOptions) error {
	if err := opts.Compile(); err != nil {
		return err
	}
	result, err := w.simulate(ctx, workspace.Task{
		Admit: true, CheckImages: opts.CheckImages, Base: opts.merge.base(), Selection: &opts.Selection,
	})
	if err != nil {
		return err
	}
	options := w.reportOptions()
	options.Complete, options.OnlyNew, options.Verbose = opts.Name != "", result.Baseline != nil, opts.Verbose
	options.Selected, err = opts.Reported(result)
	if err != nil {
		return err
	}
	r := report.New(result, options)
	style := report.Style{Colour: opts.out.path == "" && w.env.colours(w.env.Stdout), Verbose: opts.Verbose}
	write := func(out io.Writer) error {
		return report.Formats.Write(out, opts.Format, report.Styled{Report: r, Style: style})
	}
	if err := opts.out.write(w.env.Stdout, write); err != nil {
		return err
	}
	return ending(r.Verdict())
}

func listWarnings(out io.Writer) error {
	var text strings.Builder
	for _, kind := range diag.Catalogue {
		fmt.Fprintf(&text, "%-21s %s\n", kind.ID, kind.Summary)
	}
	_, err := io.WriteString(out, text.String())
	return err
}
