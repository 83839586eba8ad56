package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flate/internal/workspace"
	"flate/internal/workspace/watch"
)

func registerWatch(flags *pflag.FlagSet, watching *bool) {
	flags.BoolVar(watching, "watch", false, "run again whenever a file is saved, until interrupted")
	markForbidden(flags, "watch")
}

// repeat opens the workspace and runs a command in it: once, or while watching after each change.
func (f *renderFlags) repeat(
	env *Env, cmd *cobra.Command, path string, watching *bool, run func(*invocation) error,
) error {
	if *watching {
		f.Resident = &workspace.Resident{}
	}
	w, err := f.open(env, cmd, path)
	if err != nil {
		return err
	}
	if !*watching {
		defer w.Close()
		return run(w)
	}
	var written []string
	if flag := cmd.Flags().Lookup("output-file"); flag != nil && flag.Changed {
		written = append(written, flag.Value.String())
	}
	watcher, err := watch.New(written...)
	if err != nil {
		return err
	}
	defer watcher.Close()
	for last := w; ; {
		// Watching starts before the run, so that a save during it is not lost.
		if err := watcher.Add(last.Checkout.Root, f.Config); err != nil {
			return err
		}
		if w != nil {
			err = run(w)
			w.Close()
			last, err = w, errors.Join(err, watcher.Add(w.Inputs()...))
		}
		if cause := context.Cause(cmd.Context()); cause != nil { // an interrupt, or --max-memory
			return cause
		}
		if err != nil && !errors.Is(err, errFailures) && !errors.Is(err, errUnreachable) {
			env.printError(err)
		}
		env.note("waiting for a change; Ctrl-C ends it")
		changed, waitErr := watcher.Wait(cmd.Context())
		if waitErr != nil {
			return waitErr
		}
		if env.isTerminal(env.Stderr) {
			_, _ = env.Stderr.Write([]byte("\x1b[H\x1b[2J"))
		}
		env.note("%s changed", changed)
		forgetFile(cmd.Flags())
		w, err = f.open(env, cmd, path)
	}
}
