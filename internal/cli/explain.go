package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"flate/internal/workspace"

	"github.com/spf13/cobra"

	"flate/internal/views/explain"
)

type explainOptions struct {
	renderFlags

	Object, Field string
	Namespace     string
	Format        string
	out           outputFile
}

func newExplainCommand(env *Env) *cobra.Command {
	var opts explainOptions
	cmd := &cobra.Command{
		Use:   "explain KIND/NAME [FIELD]",
		Short: "Say why an object is there, and why it has a value",
		Long: `Print an object's chain of owners, the file and line that it is written in, and the patches and variables
that touched it. A HelmRelease also gets its merged values with the origin of each, and an object that
is not ready the chain down to the cause.

FIELD is a path in the object, or in the values of a HelmRelease.`,
		Example: `  flate explain hr/podinfo -p ./clusters/prod
  flate explain deployment/web/podinfo spec.replicas
  flate explain hr/podinfo -n web ingress.enabled`,
		ValidArgsFunction: completeObjects(env, &opts.renderFlags),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 {
				return errors.New("expected KIND/NAME [FIELD]\n  hint: for example hr/podinfo; the cluster is named with -p PATH")
			}
			opts.Object, opts.Field = args[0], strings.TrimPrefix(strings.Join(args[1:], ""), ".")
			w, err := opts.open(env, cmd, "")
			if err != nil {
				return err
			}
			defer w.Close()
			return runExplain(cmd.Context(), w, &opts)
		},
	}
	opts.register(cmd)
	opts.out.register(cmd.Flags())
	cmd.Flags().StringVarP(&opts.Namespace, "namespace", "n", "", "the `NAMESPACE` of the object")
	addChoice(cmd, &opts.Format, "output", "o", "the format", explain.Formats.Names()...)
	return cmd
}

func runExplain(ctx context.Context, w *invocation, opts *explainOptions) error {
	query, err := explain.ParseQuery(opts.Object, opts.Namespace)
	if err != nil {
		return err
	}
	result, err := w.simulate(ctx, workspace.Task{Admit: true})
	if err != nil {
		return err
	}
	explanations, err := explain.Explain(result, query, explain.Options{Field: opts.Field})
	if err != nil {
		if failed := ending(result.Verdict()); failed != nil {
			w.env.note("%v, which may be why; flate test says more", failed)
		}
		return err
	}
	return w.answer(result, &opts.out, func(out io.Writer) error { return explain.Formats.Write(out, opts.Format, explanations) })
}
