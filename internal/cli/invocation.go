package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flate/internal/diag/suggest"
	"flate/internal/simulate"
	"flate/internal/views/listing"
	"flate/internal/workspace"
	"flate/internal/workspace/config"
)

// An invocation is a workspace, with the command that opened it.
type invocation struct {
	*workspace.Workspace

	env   *Env
	cmd   *cobra.Command
	flags *renderFlags
}

// open opens the workspace of path, which may be empty, and gives the flags of
// cmd that are still unset the values of its .flate.yaml. Close the result.
func (f *renderFlags) open(env *Env, cmd *cobra.Command, path string) (*invocation, error) {
	flags := cmd.Flags()
	if path != "" {
		if typed(flags.Lookup("path")) && f.Path != path {
			return nil, fmt.Errorf("two paths: %s and --path %s", path, f.Path)
		}
		f.Path = path
		delete(flags.Lookup("path").Annotations, originMark) // the argument outranks the variable
	}
	opened, err := workspace.Open(f.Path, f.options(env, cmd))
	if err != nil {
		word := suggest.Nearest(f.Path, slices.Sorted(maps.Keys(kindWords)))
		if errors.Is(err, fs.ErrNotExist) && word != "" {
			err = fmt.Errorf("%w\n  hint: did you mean the kind %q?", err, word)
		}
		return nil, err
	}
	if err := opened.File.Check(configurable(cmd.Root())); err != nil {
		return nil, err
	}
	if f.ShowSecrets && f.WipeSecrets {
		// The one that is nearer to the command line wins.
		opened.ShowSecrets = typed(flags.Lookup("show-secrets"))
		if opened.ShowSecrets && typed(flags.Lookup("wipe-secrets")) {
			return nil, errors.New("--show-secrets and --wipe-secrets contradict each other")
		}
	}
	w := &invocation{opened, env, cmd, f}
	w.tell(narrowings(flags)...)
	return w, nil
}

// options returns those of the workspace. It reads its own keys from the file, and the rest into the command's flags.
func (f *renderFlags) options(env *Env, cmd *cobra.Command) workspace.Options {
	options, flags := f.Options, cmd.Flags()
	options.Command = cmp.Or(options.Command, commandName(cmd))
	options.Getenv, options.Now, options.Fetch.Network = env.Getenv, env.Now, env.Network
	own := options.Keys(new(string))
	flags.VisitAll(func(flag *pflag.Flag) {
		if given(flag) {
			options.Given = append(options.Given, flag.Name)
		} else if !slices.ContainsFunc(own, func(key config.Key) bool { return key.Name == flag.Name }) {
			options.Extra = append(options.Extra, keyOf(flags, flag))
		}
	})
	return options
}

// tell prints notes, and then those that the workspace has.
func (w *invocation) tell(notes ...string) {
	for _, note := range append(notes, w.Notes()...) {
		w.env.note("%s", note)
	}
}

// simulate runs the work tree.
func (w *invocation) simulate(ctx context.Context, task workspace.Task) (*simulate.Result, error) {
	meter := w.startProgress()
	task.Progress = meter.update
	result, err := w.Run(ctx, task)
	meter.stop()
	w.tell()
	if err == nil && w.flags.Timings {
		listing.WriteTimings(w.env.Stderr, result)
	}
	return result, err
}
