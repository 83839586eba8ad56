package cli

import (
	"context"
	"errors"
	"fmt"

	"flate/internal/workspace"

	"github.com/spf13/cobra"

	"flate/internal/files/checkout"
	"flate/internal/simulate"
	"flate/internal/store"
	"flate/internal/views/export"
)

type exportOptions struct {
	renderFlags
	selection

	Dir                      string
	DryRun, Check, Verbose   bool
	SkipSecrets, SkipUnknown bool
}

func newExportCommand(env *Env) *cobra.Command {
	var opts exportOptions
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Write every rendered object to a file of its own",
		Long: `Make DIR hold one file for each object that Flux would apply to one cluster, and a kustomization.yaml.
flate owns DIR and removes whatever else is in it. A kustomization.yaml in its parent gets to list it.

Secrets, and values that came from one, are encrypted with SOPS for the age recipients in .sops.yaml.`,
		Example: `  flate export rendered/prod -p ./clusters/prod
  flate export rendered/prod -p ./clusters/prod --check
  flate export rendered/prod -p ./clusters/prod --skip-secrets --skip-unknown --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("expected one DIR to export to\n  hint: the cluster is named with -p PATH")
			}
			opts.Dir = args[0]
			w, err := opts.open(env, cmd, "")
			if err != nil {
				return err
			}
			defer w.Close()
			return runExport(cmd.Context(), w, &opts)
		},
	}
	flags := cmd.Flags()
	opts.renderFlags.register(cmd)
	opts.selection.register(flags)
	opts.registerSkipKinds(flags)
	flags.BoolVar(&opts.DryRun, "dry-run", false, "print the plan and change nothing")
	flags.BoolVar(&opts.Check, "check", false, "change nothing, and fail if DIR is out of date")
	flags.BoolVarP(&opts.Verbose, "verbose", "v", false, "name the unchanged files and the objects left out")
	flags.BoolVar(&opts.SkipSecrets, "skip-secrets", false, "leave out Secrets, and objects that hold a value from one")
	flags.BoolVar(&opts.SkipUnknown, "skip-unknown", false,
		"leave out objects that hold placeholders or a chart's random values")
	markNarrowing(flags, "skip-secrets", "skip-unknown")
	return cmd
}

func runExport(ctx context.Context, w *invocation, opts *exportOptions) error {
	if err := opts.Compile(); err != nil {
		return err
	}
	if entries, err := w.Entries(); err != nil {
		return err
	} else if len(entries) > 1 {
		return fmt.Errorf("a directory holds one cluster, and there are %d\n  hint: name one, such as -p %s",
			len(entries), entries[0].Dir)
	}
	result, err := w.simulate(ctx, workspace.Task{Selection: &opts.Selection})
	if err != nil {
		return err
	}
	if err := w.problems(result); err != nil {
		w.env.note("nothing was exported")
		return err
	}
	if err := opts.selection.Check(result); err != nil {
		return err
	}
	plan, err := opts.plan(w, result.Unmasked().Clusters[0])
	if refused, ok := errors.AsType[*export.RefusedError](err); ok {
		w.env.printError(refused)
		return errFailures
	} else if err != nil {
		return err
	}
	opts.noteLeftOut(w, plan, result)
	if err := plan.Write(w.env.Stdout, opts.Verbose); err != nil {
		return err
	}
	switch {
	case opts.Check && plan.Drifted():
		w.env.printError(fmt.Errorf("%s is out of date\n  hint: export again without --check", opts.Dir))
		return errFailures
	case opts.Check, opts.DryRun, !plan.Drifted():
		return nil
	}
	return plan.Apply(ctx)
}

func (opts *exportOptions) plan(w *invocation, c *simulate.Cluster) (*export.Plan, error) {
	// A directory outside the repository is no part of the tree.
	if dir, err := checkout.Resolve(opts.Dir); err == nil {
		if inside, err := w.Checkout.Names([]string{dir}); err == nil {
			if reader := export.Reader(c, inside[0]); reader != nil {
				return nil, fmt.Errorf("cannot export to %s: %s would build it, and so apply each object twice\n  hint: name a directory that this cluster does not read", opts.Dir, reader.ID)
			}
		}
	}
	items, err := export.Items(c, opts.Object, opts.SkipUnknown)
	if err != nil {
		return nil, err
	}
	return export.Prepare(opts.Dir, items, export.Options{
		SkipSecrets: opts.SkipSecrets, SkipUnknown: opts.SkipUnknown, Keys: w.SOPSKeys, Now: w.env.Now(),
	})
}

func (opts *exportOptions) noteLeftOut(w *invocation, plan *export.Plan, result *simulate.Result) {
	for _, u := range result.Clusters[0].Units {
		if u.Status.State == store.Suspended {
			w.env.note("%s is suspended, so nothing of it is exported", u.ID)
		}
	}
	if n := len(plan.Skipped); n > 0 && !opts.Verbose {
		w.env.note("objects left out: %d; -v names them", n)
		return
	}
	for _, id := range plan.Skipped {
		w.env.note("left out %s", id)
	}
}
