package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"flate/internal/workspace"

	"github.com/spf13/cobra"

	"flate/internal/diag/terminal"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/simulate"
	"flate/internal/views/explain"
	"flate/internal/views/listing"
)

// completionTime is how long a shell waits for names.
const completionTime = 10 * time.Second

// complete renders the tree silently and from the cache alone, and offers those
// of its names that start with what was typed. It offers none if anything goes wrong.
func complete(
	env *Env, f *renderFlags, cmd *cobra.Command, typed string, names func(*simulate.Result) []string,
) ([]string, cobra.ShellCompDirective) {
	quiet := *env
	quiet.Stderr = io.Discard
	if readEnvironment(cmd.Flags(), env.Getenv) != nil || cmd.Flags().Set("offline", "true") != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	w, err := f.open(&quiet, cmd, "")
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer w.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
	defer cancel()
	result, err := w.simulate(ctx, workspace.Task{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	offered := slices.DeleteFunc(names(result), func(name string) bool {
		return !strings.HasPrefix(name, typed) || name != terminal.Line(name) || strings.Contains(name, redact.Mask)
	})
	slices.Sort(offered)
	return slices.Compact(offered), cobra.ShellCompDirectiveNoFileComp
}

// namesOf returns a function that lists the names of the Flux objects of some kinds, or of any with none.
func namesOf(kinds ...manifest.GroupKind) func(*simulate.Result) []string {
	return func(result *simulate.Result) (names []string) {
		for _, o := range listing.Objects(result, listing.Filter{Kinds: kinds}).Items {
			names = append(names, o.Name)
		}
		return names
	}
}

// completeOwners completes [KIND [NAME]] [PATH].
func completeOwners(env *Env, f *renderFlags) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return startingWith(typed, "all", "ks", "hr", "rs"), cobra.ShellCompDirectiveDefault
		}
		if kind := kindWords[args[0]]; len(args) == 1 && kind != (manifest.GroupKind{}) && !looksLikePath(typed, kind) {
			return complete(env, f, cmd, typed, namesOf(kind))
		}
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
}

func completeGet(env *Env, f *renderFlags) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) == 0:
			return startingWith(typed, getWords...), cobra.ShellCompDirectiveNoFileComp
		case args[0] == getAffected:
			return nil, cobra.ShellCompDirectiveDefault
		case len(args) == 1 && args[0] == getSources:
			return complete(env, f, cmd, typed, namesOf(listing.Sources...))
		case len(args) == 1 && args[0] == "all":
			return complete(env, f, cmd, typed, namesOf())
		}
		return completeOwners(env, f)(cmd, args, typed)
	}
}

// completeObjects completes KIND/NAME: first the kind, then the rest.
func completeObjects(env *Env, f *renderFlags) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		names, directive := complete(env, f, cmd, typed, func(result *simulate.Result) []string {
			return explain.Completions(result, typed)
		})
		if !strings.Contains(typed, "/") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return names, directive
	}
}

func startingWith(typed string, words ...string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.HasPrefix(word, typed) })
}
