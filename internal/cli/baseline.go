package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"flate/internal/workspace"
)

// baselineFlags choose what the work tree is compared with.
type baselineFlags struct{ workspace.Base }

func (f *baselineFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.Revision, "base", "",
		"compare with the Git revision `REV` (default: the merge base with the default branch)")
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

// A mergeFlag is the --base of a command that is about a first install unless it is given.
type mergeFlag struct{ revision string }

func (f *mergeFlag) register(flags *pflag.FlagSet, usage string) {
	flags.StringVar(&f.revision, "base", "", usage+"; only the flag sets it")
	markForbidden(flags, "base")
	mark(flags, typedMark, "true", "base") // FLATE_BASE is that of diff
}

func (f *mergeFlag) base() *workspace.Base {
	if f.revision == "" {
		return nil
	}
	return &workspace.Base{Revision: f.revision}
}
