package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"flate/internal/simulate"
	"flate/internal/workspace"

	"github.com/spf13/cobra"

	"flate/internal/analysis/diff"
	"flate/internal/views/report"
	"flate/internal/views/review"
)

type diffOptions struct {
	renderFlags
	selection

	baseline baselineFlags
	// Images asks for the new images instead of the review.
	Images      bool
	Against     string
	Hide        []string
	FailOn      string
	OnlyNew     bool
	CheckImages bool
	Color       string
	compare     diff.Options
	format      review.Options
	out         outputFile
}

func newDiffCommand(env *Env) *cobra.Command {
	var opts diffOptions
	cmd := &cobra.Command{
		Use:   "diff [KIND [NAME]] [PATH]",
		Short: "Review what a change would do to the cluster",
		Long: `Land the work tree on a cluster that runs a baseline, and show what happens: the plan, what turns red, what
Helm does, the dangers, bumps of charts and images, and then each object. No change prints nothing.

KIND (all, ks, hr or rs) and NAME choose the owners whose objects are compared; the KIND images lists the
images that are new. The exit code is 1 if something is red after the merge, whatever the baseline has.`,
		Example: `  flate diff
  flate diff hr podinfo ./clusters/prod --base HEAD
  flate diff -o markdown --output-file review.md --fail-on danger
  flate diff ./clusters/prod --against staging
  flate diff images -o json`,
		ValidArgsFunction: completeOwners(env, &opts.renderFlags),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Images = len(args) > 0 && (args[0] == "images" || args[0] == "image")
			if opts.Images {
				args = args[1:]
			}
			path, err := opts.parseArgs(args)
			if err != nil {
				return err
			}
			w, err := opts.open(env, cmd, path)
			if err != nil {
				return err
			}
			defer w.Close()
			return runDiff(cmd.Context(), w, &opts)
		},
	}
	flags := cmd.Flags()
	opts.renderFlags.register(cmd)
	opts.selection.register(flags)
	opts.registerSkipKinds(flags)
	opts.baseline.register(flags)
	opts.out.register(flags)
	registerCheckImages(flags, &opts.CheckImages)
	addChoice(cmd, &opts.format.Format, "output", "o",
		"the format; without it --unified or the ending of --output-file chooses", review.Formats.Names()...)
	addChoice(cmd, &opts.FailOn, "fail-on", "", "also exit with 1 for a danger, or for any change",
		"failure", "danger", "change")
	addChoice(cmd, &opts.Color, "color", "", "colour the output; auto does on a terminal", "auto", "always", "never")
	flags.IntVarP(&opts.format.Context, "unified", "u", 3, "show `N` unchanged lines around a change")
	flags.IntVar(&opts.format.Limit, "limit-bytes", 0, fmt.Sprintf("keep a Markdown comment (default %d), or else each object, within `N` bytes; 0 is no limit", review.DefaultLimit))
	flags.StringSliceVar(&opts.compare.Strip, "strip-attr", nil,
		"hide the labels and annotations with these `KEYS` (default: "+strings.Join(diff.ChartLabels, ", ")+" of charts)")
	flags.BoolVar(&opts.OnlyNew, "only-new", false,
		"neither print nor fail for the errors and warnings that the baseline has too")
	flags.StringSliceVar(&opts.compare.Accept, "accept-danger", nil,
		"take the danger `CODE:KIND/NAMESPACE/NAME` as intended, so that --fail-on passes it")
	flags.StringSliceVar(&opts.compare.DataKinds, "data-kinds", nil,
		"further `KINDS` whose deletion loses data, as Kind or Kind.group")
	flags.StringSliceVar(&opts.Hide, "hide-path", nil,
		"leave the fields at `PATHS` out of the changes, each as PATH or KIND:PATH; * is any one step")
	flags.StringVar(&opts.Against, "against", "", "compare with the `CLUSTER` of that name or path, and not with a baseline")
	markNarrowing(flags, "strip-attr", "hide-path")
	markForbidden(flags, "against")
	return cmd
}

// formatsByEnding chooses the format of an --output-file.
var formatsByEnding = map[string]string{
	".diff": review.Unified, ".patch": review.Unified, ".md": review.Markdown,
	".json": review.JSON, ".html": review.HTML,
}

// settle gives the options the defaults that follow from others, and checks them.
func (opts *diffOptions) settle(w *invocation) error {
	isSet := w.cmd.Flags().Changed
	f := &opts.format
	if byEnding, known := formatsByEnding[filepath.Ext(opts.out.path)]; !isSet("output") && isSet("unified") {
		f.Format = review.Unified
	} else if !isSet("output") && known {
		f.Format = byEnding
	}
	if f.Format == review.Markdown && !isSet("limit-bytes") {
		f.Limit = review.DefaultLimit
	}
	f.Color = opts.Color == "always" || opts.Color == "auto" && opts.out.path == "" && w.env.colours(w.env.Stdout)
	switch {
	case f.Context < 0 || f.Limit < 0:
		return errors.New("--unified and --limit-bytes cannot be negative")
	case f.Format == review.Markdown && f.Limit != 0 && f.Limit < review.LeastLimit:
		return fmt.Errorf("a comment needs --limit-bytes of at least %d", review.LeastLimit)
	case opts.Images && isSet("output") && f.Format != review.Text && f.Format != review.JSON:
		return errors.New("images are listed with -o text or -o json")
	}
	if err := diff.CheckKeys(opts.compare.Accept); err != nil {
		return fmt.Errorf("--accept-danger: %w", err)
	}
	if opts.Against != "" && (typed(w.cmd.Flag("base")) || typed(w.cmd.Flag("path-orig"))) {
		return errors.New("--against compares two clusters of the work tree, so it takes no baseline")
	}
	var err error
	opts.compare.Hide, err = diff.ParseHidden(opts.Hide)
	if err != nil {
		return fmt.Errorf("--hide-path: %w", err)
	}
	f.Context = min(f.Context, 1<<30)
	return opts.Compile()
}

func runDiff(ctx context.Context, w *invocation, opts *diffOptions) error {
	if err := opts.settle(w); err != nil {
		return err
	}
	base, err := opts.baseline.choose(w.cmd.Flags())
	if err != nil {
		return err
	}
	result, err := w.simulate(ctx, workspace.Task{
		Base: &base, Review: true, Against: opts.Against, CheckImages: opts.CheckImages, Selection: &opts.Selection,
	})
	if err != nil {
		return err
	}
	options := w.reportOptions()
	options.OnlyNew = opts.OnlyNew
	problem := w.printProblems(report.New(result, options))
	if err := opts.Check(result.Baseline, result); err != nil && result.Verdict() == simulate.Green {
		return err
	}
	opts.compare.Keep, opts.compare.ShowSecrets = opts.Keeps, w.ShowSecrets
	changes := diff.Compare(result, opts.compare)
	if err := opts.out.write(w.env.Stdout, func(out io.Writer) error {
		if opts.Images {
			return review.WriteImages(out, changes, opts.format.Format)
		}
		return review.Write(out, changes, opts.format)
	}); err != nil {
		return err
	}
	changed := !changes.Empty() && (!opts.Images || len(changes.NewImages) > 0)
	dangers := changes.Unaccepted()
	switch {
	case opts.FailOn == "danger" && len(dangers) > 0:
		w.env.note("the exit code is 1 because of --fail-on danger; if one is intended, accept it as in --accept-danger %s",
			dangers[0].Key())
	case opts.FailOn == "change" && changed:
		w.env.note("the exit code is 1 because of --fail-on change")
	default:
		return problem
	}
	return errFailures
}
