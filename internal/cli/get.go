package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"flate/internal/workspace"

	"github.com/spf13/cobra"

	"flate/internal/analysis/affected"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
	"flate/internal/views/listing"
)

// The words after get that are no KIND of the other commands.
const (
	getSources  = "sources"
	getImages   = "images"
	getAffected = "affected"
	getClusters = "clusters"
)

var getWords = []string{"all", "ks", "hr", "rs", getSources, getImages, getAffected, getClusters}

type getOptions struct {
	renderFlags
	selection

	// What is one of getWords, or empty for a KIND.
	What   string
	Files  []string
	Format string
	out    outputFile
}

func newGetCommand(env *Env) *cobra.Command {
	var opts getOptions
	cmd := &cobra.Command{
		Use:   "get (" + strings.Join(getWords, "|") + ") [NAME|FILE...]",
		Short: "List Flux objects, images or clusters",
		Long: `List what the tree holds.

  all, ks, hr, rs, sources   Flux objects, with their state, revision and chart
  images                     container images, with what runs them
  affected FILE...           the Flux objects that a change to these files would render again
  clusters                   the entry points below the path`,
		Example: `  flate get hr -p ./clusters/prod
  flate get ks apps -o yaml
  flate get images -o name
  flate get affected $(git diff --name-only main)
  flate get clusters -o json`,
		ValidArgsFunction: completeGet(env, &opts.renderFlags),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := opts.parseWords(args)
			if err != nil {
				return err
			}
			w, err := opts.open(env, cmd, path)
			if err != nil {
				return err
			}
			defer w.Close()
			return runGet(cmd.Context(), w, &opts)
		},
	}
	opts.renderFlags.register(cmd)
	opts.selection.register(cmd.Flags())
	opts.out.register(cmd.Flags())
	addChoice(cmd, &opts.Format, "output", "o", "the format", listing.Formats.Names()...)
	return cmd
}

// parseWords reads the arguments, and returns the path among them, if any.
func (opts *getOptions) parseWords(args []string) (string, error) {
	choices := "it is one of " + strings.Join(getWords, ", ")
	if len(args) == 0 {
		return "", errors.New("say what to get\n  hint: " + choices)
	}
	word := strings.ToLower(args[0])
	if _, isKind := kindWords[word]; isKind {
		return opts.parseArgs(args)
	}
	opts.What = word
	if slices.Contains(getWords, word+"s") {
		opts.What += "s"
	}
	switch opts.What {
	case getAffected:
		opts.Files = args[1:]
		return "", nil
	case getSources, getImages, getClusters:
		return opts.parseArgs(append([]string{"all"}, args[1:]...))
	}
	return "", fmt.Errorf("cannot get %q\n  hint: %s", args[0],
		cmp.Or(suggest.Hint(word, slices.AppendSeq(slices.Clone(getWords), maps.Keys(kindWords))), choices))
}

func runGet(ctx context.Context, w *invocation, opts *getOptions) error {
	if err := opts.Compile(); err != nil {
		return err
	}
	if opts.What == getClusters {
		return opts.listClusters(ctx, w)
	}
	files, err := w.Checkout.Names(opts.Files)
	if err != nil {
		return err
	}
	task := workspace.Task{Admit: opts.What != getImages && opts.What != getAffected, Selection: &opts.Selection}
	result, err := w.simulate(ctx, task)
	if err != nil {
		return err
	}
	filter := listing.Filter{Namespace: opts.Namespace, Name: opts.Name, Labels: opts.Selector, Keep: opts.InPart}
	if opts.What == getSources {
		filter.Kinds = listing.Sources
	} else if opts.Kind != (manifest.GroupKind{}) {
		filter.Kinds = []manifest.GroupKind{opts.Kind}
	}
	var list listing.List
	switch opts.What {
	case getImages:
		list = listing.Images(result, filter)
	case getAffected:
		list = listing.Affected(result, filter, func(c *simulate.Cluster) map[manifest.ID]string {
			return affected.Units(c, result.Checkout.Tree(), files)
		})
	default:
		list = listing.Objects(result, filter)
	}
	if listing.Empty(list) {
		if err := opts.Check(result); err != nil && opts.Name != "" && result.Verdict() == simulate.Green {
			return err
		}
		w.env.note("there is nothing to list")
	}
	return w.answer(result, &opts.out, func(out io.Writer) error { return listing.Formats.Write(out, opts.Format, list) })
}

// listClusters renders nothing, unless only a render can tell whether the path is an entry point.
func (opts *getOptions) listClusters(ctx context.Context, w *invocation) error {
	entries, err := w.Entries()
	w.tell()
	if err != nil {
		return err
	}
	if len(entries) == 1 && !discovery.HoldsFlux(w.Checkout.Tree(), entries[0].Dir) {
		result, err := w.simulate(ctx, workspace.Task{})
		if err != nil {
			return err
		}
		if c := result.Clusters[0]; c.Unit(c.Root) != nil && c.Unit(c.Root).Status.Failed() {
			return w.problems(result)
		}
	}
	list := listing.Clusters(entries)
	return opts.out.write(w.env.Stdout, func(out io.Writer) error { return listing.Formats.Write(out, opts.Format, list) })
}
