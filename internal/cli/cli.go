// Package cli holds flate's commands, one a file: each parses its flags, calls, and prints. Call [Main].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"flate/internal/cli/process"
	"flate/internal/diag/terminal"
	"flate/internal/fetch/transport"
	"flate/internal/simulate"
	"flate/internal/version"
)

// Env is a command's surroundings.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	Now            func() time.Time
	// Network holds a proxy and further roots for all connections. Its zero value leaves both to the system.
	Network transport.Route
}

// The exit codes.
const (
	ExitSuccess     = 0
	ExitFailures    = 1
	ExitCannotRun   = 2
	ExitInterrupted = 130
)

// These errors end a command that has already said why.
var (
	errFailures    = errors.New("the tree has failures")
	errUnreachable = errors.New("a part of the tree could not be reached or read")
)

// ending returns the error that a verdict ends a command with, if any.
func ending(v simulate.Verdict) error {
	return map[simulate.Verdict]error{simulate.Red: errFailures, simulate.Incomplete: errUnreachable}[v]
}

// Main runs the command that args name, and returns the exit code.
func Main(ctx context.Context, args []string, env Env) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	env.Stdout = pipe{env.Stdout}
	root := newRoot(&env)
	root.SetArgs(withoutEmptyValues(root, args))
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return ExitSuccess
	case ctx.Err() != nil:
		return ExitInterrupted
	case errors.Is(err, errFailures):
		return ExitFailures
	case !errors.Is(err, errUnreachable):
		env.printError(err)
	}
	return ExitCannotRun
}

// A pipe drops what is written once its reader has gone, as head does early, so that the command still reaches its
// verdict.
type pipe struct{ io.Writer }

func (p pipe) Write(data []byte) (int, error) {
	n, err := p.Writer.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		return len(data), nil
	}
	return n, err
}

func newRoot(env *Env) *cobra.Command {
	root := &cobra.Command{
		Use:   "flate",
		Short: "Render a Flux repository without a cluster",
		Long: `flate prints what Flux would apply, and is red only when Flux would be.

Every flag can also be an environment variable, such as FLATE_KUBE_VERSION, or a key in .flate.yaml.
Exit codes: 0 success, 1 the tree has failures, 2 wrong usage or flate could not run.`,
		Example: `  flate test
  flate build ./clusters/prod
  flate diff --base main`,
		Version: version.Release(), SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := readEnvironment(cmd.Flags(), env.Getenv)
			if limit, _ := cmd.Flags().GetInt("max-memory"); limit > 0 { // not every command has it
				cmd.SetContext(process.WithMemoryLimit(cmd.Context(), limit))
			}
			return err
		},
	}
	root.SetOut(env.Stdout)
	root.SetErr(env.Stderr)
	root.SetFlagErrorFunc(flagError)
	groupFlagsInHelp(root)
	root.AddCommand(
		newBuildCommand(env),
		newTestCommand(env),
		newGetCommand(env),
		newTreeCommand(env),
		newExplainCommand(env),
		newExportCommand(env),
		newDiffCommand(env),
		newLSPCommand(env),
		newCommentCommand(env),
		newInitCommand(env),
		newPinCommand(env),
		newVendorCommand(env),
		newCacheCommand(env),
		newVersionCommand(env),
	)
	for _, cmd := range commandsOf(root) {
		addAliases(cmd.Flags())
	}
	return root
}

// commandsOf returns the commands below cmd, at any depth.
func commandsOf(cmd *cobra.Command) []*cobra.Command {
	var all []*cobra.Command
	for _, child := range cmd.Commands() {
		all = append(append(all, child), commandsOf(child)...)
	}
	return all
}

// note tells the user something on stderr.
func (env *Env) note(format string, args ...any) {
	_, _ = fmt.Fprintln(env.Stderr, terminal.Text("note: "+fmt.Sprintf(format, args...)))
}

func (env *Env) printError(err error) {
	_, _ = fmt.Fprintln(env.Stderr, terminal.Text("error: "+err.Error()))
}

// isTerminal reports whether a person is watching w.
func (env *Env) isTerminal(w io.Writer) bool {
	if p, ok := w.(pipe); ok {
		w = p.Writer
	}
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && env.Getenv("TERM") != "dumb"
}

// colours reports whether text for w may be in colour.
func (env *Env) colours(w io.Writer) bool { return env.isTerminal(w) && env.Getenv("NO_COLOR") == "" }
