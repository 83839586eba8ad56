package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"flate/internal/workspace"
)

// baselineFlags choose what the work tree is compared with.
type baselineFlags struct{ workspace.Base }

func (f *baselineFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.Revision, "base", "", "compare with the Git revision `REV` (default: the merge base with the default branch)")
	flags.StringVar(&f.Dir, "path-orig", "", "compare with PATH as it is in another checkout, at `DIR`")
	markForbidden(flags, "base", "path-orig") // or a pull request could compare itself with itself
}

// choose returns the baseline. Of two, the one on the command line wins.
func (f *baselineFlags) choose(flags *pflag.FlagSet) (workspace.Base, error) {
	switch {
	case typed(flags.Lookup("base")) && typed(flags.Lookup("path-orig")):
		return workspace.Base{}, errors.New("two baselines: give --base or --path-orig")
	case typed(flags.Lookup("base")):
		return workspace.Base{Revision: f.Revision}, nil
	}
	return f.Base, nil
}
