package cli

import (
	"context"
	"io"
	"strings"

	"flate/internal/workspace"

	"github.com/spf13/cobra"

	"flate/internal/views/tree"
)

type treeOptions struct {
	renderFlags

	Format string
	All    bool
	out    outputFile
}

func newTreeCommand(env *Env) *cobra.Command {
	var opts treeOptions
	cmd := &cobra.Command{
		Use:   "tree [PATH]",
		Short: "Draw owners and dependencies in bootstrap order",
		Long: `Draw each Flux object below the one that applies it, with its state and what it depends on.
Siblings come in the order in which a fresh cluster can start them.`,
		Example: `  flate tree -p ./clusters/prod
  flate tree -o mermaid
  flate tree -o dot | dot -Tsvg > flux.svg`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := opts.open(env, cmd, strings.Join(args, ""))
			if err != nil {
				return err
			}
			defer w.Close()
			return runTree(cmd.Context(), w, &opts)
		},
	}
	opts.register(cmd)
	opts.out.register(cmd.Flags())
	addChoice(cmd, &opts.Format, "output", "o", "the format", tree.Formats.Names()...)
	cmd.Flags().BoolVar(&opts.All, "all", false, "draw every applied object, and not only Flux's own")
	return cmd
}

func runTree(ctx context.Context, w *invocation, opts *treeOptions) error {
	result, err := w.simulate(ctx, workspace.Task{Admit: true})
	if err != nil {
		return err
	}
	forests := tree.Grow(result, opts.All)
	return w.answer(result, &opts.out, func(out io.Writer) error { return tree.Formats.Write(out, opts.Format, forests) })
}
