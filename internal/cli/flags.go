package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flate/internal/diag/suggest"
	"flate/internal/files/atomicfile"
)

// A choice is a flag whose value is one of a few words.
type choice struct {
	value *string
	words []string
}

// addChoice adds such a flag to a command. The first word is the default.
func addChoice(cmd *cobra.Command, value *string, name, shorthand, usage string, words ...string) {
	*value = words[0]
	cmd.Flags().VarP(choice{value, words}, name, shorthand, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.words, "|") }

func (c choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("choose one of %s", strings.Join(c.words, ", "))
	}
	*c.value = word
	return nil
}

// An outputFile is the flag --output-file.
type outputFile struct{ path string }

func (o *outputFile) register(flags *pflag.FlagSet) {
	flags.StringVar(&o.path, "output-file", "", "write the result to `FILE` instead of stdout")
	markForbidden(flags, "output-file")
}

// write calls emit with the destination. A file is replaced only by the whole result.
func (o *outputFile) write(stdout io.Writer, emit func(io.Writer) error) error {
	if o.path == "" || o.path == "-" {
		out := bufio.NewWriterSize(stdout, 64<<10)
		if err := emit(out); err != nil {
			return err
		}
		return out.Flush()
	}
	var out bytes.Buffer
	if err := emit(&out); err != nil {
		return err
	}
	if err := atomicfile.Redirect(o.path, out.Bytes()); err != nil {
		return fmt.Errorf("--output-file: %w", err)
	}
	return nil
}

// flagError adds the likely fix to a mistake on the command line.
func flagError(cmd *cobra.Command, err error) error {
	hint := "see " + cmd.CommandPath() + " --help"
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, flag.Name)
			}
		})
		if nearest := suggest.Nearest(unknown.GetSpecifiedName(), names); nearest != "" {
			hint = "did you mean --" + nearest + "?"
		}
	}
	return fmt.Errorf("%w\n  hint: %s", err, hint)
}
