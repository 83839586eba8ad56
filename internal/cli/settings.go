package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flate/internal/workspace/config"
)

// A flag gets its value from the command line, or else from its FLATE_ variable,
// or else from .flate.yaml. These annotations hold what the last two need.
const (
	forbiddenMark = "flate/forbidden"
	narrowingMark = "flate/narrows"
	aliasMark     = "flate/alias"
	// typedMark marks a flag that has no variable.
	typedMark = "flate/typed"
	// originMark holds the variable that set a flag, or config.Name.
	originMark = "flate/origin"
)

func mark(flags *pflag.FlagSet, key, value string, names ...string) {
	for _, name := range names {
		if err := flags.SetAnnotation(name, key, []string{value}); err != nil {
			panic(err) // no such flag: any test of the command finds it
		}
	}
}

func marked(flag *pflag.Flag, key string) string { return strings.Join(flag.Annotations[key], "") }

// markForbidden keeps the file from setting flags that reveal secrets, widen network access or write.
func markForbidden(flags *pflag.FlagSet, names ...string) {
	mark(flags, forbiddenMark, "true", names...)
}

// markNarrowing marks flags that make a command look at less.
func markNarrowing(flags *pflag.FlagSet, names ...string) {
	mark(flags, narrowingMark, "true", names...)
}

// typed reports whether a flag is on the command line.
func typed(flag *pflag.Flag) bool { return flag.Changed && marked(flag, originMark) == "" }

// given reports whether the command line or the environment set a flag. Those outrank all of the file.
func given(flag *pflag.Flag) bool { return flag.Changed && marked(flag, originMark) != config.Name }

// readEnvironment sets the flags that the command line has left alone.
func readEnvironment(flags *pflag.FlagSet, getenv func(string) string) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := config.Variable(flag.Name)
		target := flags.Lookup(cmp.Or(marked(flag, aliasMark), flag.Name))
		if getenv(name) == "" || typed(target) || marked(target, typedMark) != "" || flag.Name == "help" {
			return
		}
		if err := flags.Set(flag.Name, getenv(name)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
		if target.Changed {
			mark(flags, originMark, name, target.Name)
		}
	})
	return errors.Join(errs...)
}

// narrowings returns a sentence for each variable that narrows the command.
func narrowings(flags *pflag.FlagSet) (sentences []string) {
	flags.Visit(func(flag *pflag.Flag) {
		if marked(flag, narrowingMark) != "" && given(flag) && !typed(flag) {
			value := strings.Trim(flag.Value.String(), "[]")
			sentences = append(sentences, config.Narrowing(marked(flag, originMark), flag.Name, value))
		}
	})
	return sentences
}

// forgetFile returns the flags that the file has set to their defaults, so that another version of it can be read.
func forgetFile(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || given(flag) {
			return
		}
		// A flag takes its own default.
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			_ = list.Replace(strings.FieldsFunc(flag.DefValue, func(r rune) bool { return strings.ContainsRune("[,]", r) }))
		} else {
			_ = flag.Value.Set(flag.DefValue)
		}
		flag.Changed = false
		delete(flag.Annotations, originMark)
	})
}

var keyTypes = map[string]config.Type{
	"bool": config.Switch, "int": config.Number, "stringSlice": config.List, "stringArray": config.List,
}

// keyOf returns the key by which the file sets a flag.
func keyOf(flags *pflag.FlagSet, flag *pflag.Flag) config.Key {
	key := config.Key{
		Name:      flag.Name,
		Type:      keyTypes[flag.Value.Type()],
		Narrows:   marked(flag, narrowingMark) != "",
		Forbidden: marked(flag, forbiddenMark) != "" || flag.Name == "help",
		Hidden:    flag.Hidden,
		AliasOf:   marked(flag, aliasMark),
		Set: func(item string) error {
			mark(flags, originMark, config.Name, flag.Name)
			return flags.Set(flag.Name, item)
		},
	}
	_, key.Usage = pflag.UnquoteUsage(flag)
	if c, isChoice := flag.Value.(choice); isChoice {
		key.Choices = c.words
	}
	return key
}

func keysOf(flags *pflag.FlagSet) (keys []config.Key) {
	flags.VisitAll(func(flag *pflag.Flag) { keys = append(keys, keyOf(flags, flag)) })
	return keys
}

// configurable returns the keys that .flate.yaml knows: those of each command, and those of a cluster.
func configurable(root *cobra.Command) (commands map[string][]config.Key, cluster []config.Key) {
	commands = map[string][]config.Key{}
	for _, cmd := range commandsOf(root) {
		if cmd.Flags().Lookup("config") != nil {
			commands[commandName(cmd)] = keysOf(cmd.Flags())
		}
	}
	flags := &pflag.FlagSet{}
	new(renderFlags).registerCluster(flags)
	return commands, keysOf(flags)
}

func commandName(cmd *cobra.Command) string {
	return strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
}
