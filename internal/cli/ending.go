package cli

import (
	"io"

	"flate/internal/simulate"
	"flate/internal/views/report"
)

func (w *invocation) reportOptions() report.Options {
	return report.Options{Levels: w.Levels(), Lint: w.Lint()}
}

// problems prints the errors and warnings of a result on stderr. It returns the
// error that the command is to end with: for a failure, or for a warning that was made an error.
func (w *invocation) problems(result *simulate.Result) error {
	return w.printProblems(report.New(result, w.reportOptions()))
}

func (w *invocation) printProblems(r *report.Report) error {
	_ = r.WriteProblems(w.env.Stderr, report.Style{Colour: w.env.colours(w.env.Stderr)}) // there is nowhere else to say it
	return ending(r.Verdict())
}

// answer prints the answer to a question, and ends as the tree does: a failure may be hiding a part of it.
func (w *invocation) answer(result *simulate.Result, to *outputFile, write func(io.Writer) error) error {
	if err := to.write(w.env.Stdout, write); err != nil {
		return err
	}
	err := ending(result.Verdict())
	if err != nil {
		w.env.note("%v, so a part of it may be missing here; flate test says why", err)
	}
	return err
}
