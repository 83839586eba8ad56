package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"flate/internal/diag"
	"flate/internal/diag/suggest"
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
		Use:   "explain KIND/NAME [FIELD] | ID",
		Short: "Say why an object is there, and why it has a value",
		Long: `Print an object's chain of owners, the file and line that it is written in, and the patches and variables
that touched it. A HelmRelease also gets its merged values with the origin of each, and an object that
is not ready the chain down to the cause.

FIELD is a path in the object, or in the values of a HelmRelease.

Given the ID of a warning or a danger, it prints an example, what happens in the cluster, and the fix.`,
		Example: `  flate explain hr/podinfo -p ./clusters/prod
  flate explain deployment/web/podinfo spec.replicas
  flate explain hr/podinfo -n web ingress.enabled
  flate explain unread-value`,
		ValidArgsFunction: completeObjects(env, &opts.renderFlags),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 {
				return errors.New("expected KIND/NAME [FIELD]\n  hint: for example hr/podinfo; the cluster is named with -p PATH")
			}
			if len(args) == 1 && !strings.Contains(args[0], "/") {
				return explainID(env.Stdout, args[0], &opts)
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

// explainID needs no repository.
func explainID(stdout io.Writer, id string, opts *explainOptions) error {
	kind, found := diag.Catalogue.Lookup(id)
	if !found {
		kind, found = diag.Dangers.Lookup(id)
	}
	if !found {
		_, err := explain.ParseQuery(id, "")
		hint := suggest.Hint(id, append(diag.Catalogue.IDs(), diag.Dangers.IDs()...))
		return fmt.Errorf("%w\n  hint: %s", err, cmp.Or(hint, "for the id of a warning, see flate test --list-warnings"))
	}
	if opts.Format != explain.Formats.Names()[0] {
		return errors.New("a warning is explained only as text: leave out --output")
	}
	return opts.out.write(stdout, func(out io.Writer) error {
		_, err := io.WriteString(out, kind.Guide())
		return err
	})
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
	return w.answer(result, &opts.out, func(out io.Writer) error {
		return explain.Formats.Write(out, opts.Format, explanations)
	})
}
