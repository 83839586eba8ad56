package cli

import (
	"context"
	"errors"
	"fmt"

	"flate/internal/workspace"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"flate/internal/fetch"
	"flate/internal/fetch/vendored"
	"flate/internal/workspace/pin"
)

type vendorOptions struct {
	renderFlags

	Dir       string
	KeepGoing bool
}

func newVendorCommand(env *Env) *cobra.Command {
	var opts vendorOptions
	cmd := &cobra.Command{
		Use:   "vendor DIR",
		Short: "Store all that the tree fetches, for runs with no network",
		Long: `Store every commit, artifact, chart, bucket object, remote base and schema that the tree fetches in DIR,
checked by digest. flate owns that directory, and removes what the tree no longer needs.`,
		Example: `  flate vendor ./vendor
  flate test --offline --vendor ./vendor`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name the one directory to write, as in: flate vendor ./vendor -p ./clusters/prod")
			}
			opts.Dir = args[0]
			if err := vendored.CheckOwned(opts.Dir); err != nil {
				return err
			}
			opts.Fetch.AskHosts = true
			opts.Fetch.RenderAll = true // A remembered render does not fetch its chart's schema again.
			w, err := opts.open(env, cmd, "")
			if err != nil {
				return err
			}
			defer w.Close()
			return runVendor(cmd.Context(), w, &opts)
		},
	}
	opts.register(cmd)
	cmd.Flags().BoolVar(&opts.KeepGoing, "keep-going", false, "store what was fetched even after a failure")
	return cmd
}

func runVendor(ctx context.Context, w *invocation, opts *vendorOptions) error {
	ctx, trace := fetch.WithTrace(ctx)
	result, err := w.simulate(ctx, workspace.Task{FetchSchemas: true})
	if err != nil {
		return err
	}
	var unfetched []error
	for _, c := range result.Clusters {
		unfetched = append(unfetched, pin.Unfetched(c)...)
	}
	failure := w.reportGaps(result, unfetched)
	if failure != nil && !opts.KeepGoing {
		w.env.note("%s is unchanged; --keep-going stores what could be fetched", opts.Dir)
		return failure
	}
	answers := trace.Answers().Concealed(result.Secrets().Text)
	summary, err := vendored.Write(opts.Dir, answers, trace.Blobs())
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", opts.Dir, err)
	}
	_, err = fmt.Fprintf(w.env.Stdout, "%s, %s: %d added, %d kept, %d removed\n",
		english.Plural(summary.Added+summary.Kept, "download",
			""), humanize.IBytes(uint64(summary.Bytes)), summary.Added, summary.Kept, summary.Removed)
	return errors.Join(failure, err)
}
