package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"flate/internal/workspace"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"flate/internal/diag/terminal"
	"flate/internal/fetch"
	"flate/internal/simulate"
	"flate/internal/views/listing"
	"flate/internal/workspace/pin"
)

type pinOptions struct {
	renderFlags

	Update, Rollback, Release bool
	Hold, Holder              string
	Check, KeepGoing          bool
	Format                    string
}

func newPinCommand(env *Env) *cobra.Command {
	var opts pinOptions
	cmd := &cobra.Command{
		Use:   "pin [--update [NAME...] | --rollback NAME | --hold NAME=REV | --release [NAME...] | --check]",
		Short: "Fix every branch, tag and range in " + pin.FileName,
		Long: `Resolve every moving reference to a commit, digest or version, and write ` + pin.FileName + ` at the root of the
repository. Later runs render those revisions. A pin that exists stays where it is until you move it.

NAME is a Flux object that follows the reference, as NAME, NAMESPACE/NAME or KIND/NAMESPACE/NAME, or a chart or a URL.`,
		Example: `  flate pin
  flate pin --update podinfo
  flate pin --hold podinfo=6.7.0
  flate pin --check -p ./clusters/prod`,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := opts.request(env, args)
			if err != nil {
				return err
			}
			opts.Fetch.AskHosts = true
			w, err := opts.open(env, cmd, "")
			if err != nil {
				return err
			}
			defer w.Close()
			return runPin(cmd.Context(), w, &opts, request)
		},
	}
	flags := cmd.Flags()
	opts.register(cmd)
	flags.BoolVar(&opts.Update, "update", false, "advance the named pins, or all")
	flags.BoolVar(&opts.Rollback, "rollback", false, "return the named pins to their previous ones")
	flags.StringVar(&opts.Hold, "hold", "", "keep a pin at a commit, digest, tag or version, as `NAME=REV`")
	flags.StringVar(&opts.Holder, "holder", "", "`WHO` a hold is recorded for (default: your user name)")
	flags.BoolVar(&opts.Release, "release", false, "end the named holds, or all, and restore the pins that they displaced")
	flags.BoolVar(&opts.Check, "check", false,
		"write nothing, and fail if --update would change the file; with --offline, if the tree no longer matches it")
	flags.BoolVar(&opts.KeepGoing, "keep-going", false, "write what was resolved even after a failure")
	addChoice(cmd, &opts.Format, "output", "o", "the format", "table", "json")
	cmd.MarkFlagsMutuallyExclusive("update", "rollback", "hold", "release", "check")
	markForbidden(flags, "update", "rollback", "hold", "holder", "release", "check")
	return cmd
}

func (opts *pinOptions) request(env *Env, names []string) (pin.Request, error) {
	request := pin.Request{Names: names, Now: env.Now()}
	switch {
	case opts.Update:
		request.Action = pin.Update
	case opts.Release:
		request.Action = pin.Release
	case opts.Rollback && len(names) == 0:
		return request, errors.New("--rollback needs the NAME of what to roll back")
	case opts.Rollback:
		request.Action = pin.Rollback
	case len(names) > 0:
		return request, fmt.Errorf("%q needs --update, --rollback or --release\n  hint: a path is given as -p PATH", names[0])
	case opts.Hold != "":
		at := strings.LastIndex(opts.Hold, "=")
		if at <= 0 || at == len(opts.Hold)-1 {
			return request, errors.New("--hold takes NAME=REV, where REV is a commit, digest, tag or version")
		}
		request.Action, request.Names, request.Revision = pin.HoldAt, []string{opts.Hold[:at]}, opts.Hold[at+1:]
		request.Holder = cmp.Or(opts.Holder, env.Getenv("GITHUB_ACTOR"), env.Getenv("GITLAB_USER_LOGIN"), env.Getenv("USER"),
			env.Getenv("USERNAME"), "flate pin --hold")
	}
	return request, nil
}

func runPin(ctx context.Context, w *invocation, opts *pinOptions, request pin.Request) error {
	old, err := w.Lock()
	if err != nil {
		return err
	}
	if opts.Check && !w.Fetch.Offline {
		request.Action = pin.Update
	}
	w.Fetch.NoLock = true
	var result *simulate.Result
	var survey *pin.Survey
	lock, changes, err := old.Apply(request, func(pins fetch.Answers) (_ *pin.Survey, err error) {
		result, err = w.simulate(fetch.WithPins(ctx, pins), workspace.Task{})
		if err != nil {
			return nil, err
		}
		survey = pin.SurveyOf(result, w.InScope)
		return survey, nil
	})
	if err != nil {
		return err
	}
	failure := w.reportGaps(result, survey.Failures)
	if failure != nil && !opts.KeepGoing {
		w.env.note("%s is unchanged; --keep-going pins what could be resolved", pin.FileName)
		return failure
	}
	if err := opts.print(w.env.Stdout, changes); err != nil {
		return err
	}
	if n := survey.Unpinnable(); n > 0 {
		w.env.note("%s cannot be pinned; flate vendor stores their content",
			english.Plural(n, "file, bucket or API listing", "files, buckets or API listings"))
	}
	return cmp.Or(opts.save(w, old, lock), failure)
}

func (opts *pinOptions) save(w *invocation, old, lock *pin.Lock) error {
	same := bytes.Equal(old.Bytes(), lock.Bytes())
	switch {
	case same && (opts.Check || old.Version != 0):
		w.env.note("%s is up to date", pin.FileName)
		return nil
	case opts.Check:
		w.env.printError(fmt.Errorf("%s is stale\n  hint: run flate pin --update", pin.FileName))
		return errFailures
	}
	if err := w.SaveLock(lock); err != nil {
		return err
	}
	w.env.note("wrote %s with %s", pin.FileName, english.Plural(len(lock.Entries), "pin", ""))
	return nil
}

// reportGaps says why a run has not seen all that the tree fetches, and returns the error to end with, if any.
func (w *invocation) reportGaps(result *simulate.Result, unfetched []error) error {
	if result.Verdict() != simulate.Green {
		return w.problems(result)
	}
	for _, err := range unfetched {
		_, _ = fmt.Fprintln(w.env.Stderr, terminal.Text("error: "+err.Error()))
	}
	if len(unfetched) > 0 {
		return errUnreachable
	}
	return nil
}

// pinList is what -o json prints.
type pinList struct {
	Pins []pin.Change `json:"pins"`
}

func (opts *pinOptions) print(out io.Writer, changes []pin.Change) error {
	if opts.Format == "json" {
		return json.NewEncoder(out).Encode(pinList{append([]pin.Change{}, changes...)})
	}
	var rows []listing.Pin
	for _, c := range changes {
		rows = append(rows, listing.Pin{
			State: string(c.State), Reference: c.Reference.String(), UsedBy: c.Names(),
			Revision: c.Revision, Was: c.Was, HeldBy: c.HeldBy,
		})
	}
	return listing.WritePins(out, rows)
}
