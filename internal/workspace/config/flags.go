package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// The annotations of flags that this package reads or writes.
const (
	markForbidden = "flate/forbidden"
	markPath      = "flate/path"
	markNarrows   = "flate/narrows"
	markAlias     = "flate/alias"
	markOrigin    = "flate/origin"
)

func mark(flags *pflag.FlagSet, key, value string, names []string) {
	for _, name := range names {
		if err := flags.SetAnnotation(name, key, []string{value}); err != nil {
			panic(err) // no such flag: any test of the command finds it
		}
	}
}

func marked(flag *pflag.Flag, key string) string { return strings.Join(flag.Annotations[key], "") }

// Forbid keeps the file from setting flags that reveal secrets, widen network access or write.
func Forbid(flags *pflag.FlagSet, names ...string) { mark(flags, markForbidden, "true", names) }

// Paths marks flags whose values are paths. The file gives them from the root of the repository, and inside it.
func Paths(flags *pflag.FlagSet, names ...string) { mark(flags, markPath, "whole", names) }

// NamedPaths is [Paths] for values of the form NAME=PATH.
func NamedPaths(flags *pflag.FlagSet, names ...string) { mark(flags, markPath, "named", names) }

// Narrows marks flags that make a command look at less: see [Narrowings].
func Narrows(flags *pflag.FlagSet, names ...string) { mark(flags, markNarrows, "true", names) }

// Settable reports whether the file may set a flag.
func Settable(flag *pflag.Flag) bool {
	return marked(flag, markForbidden) == "" && !flag.Hidden && flag.Name != "help"
}

// Variable returns the name of the environment variable of a flag.
func Variable(flag string) string {
	return "FLATE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Origin returns the variable, or the file and line, that set a flag. It is
// empty for a flag that is on the command line or not set at all.
func Origin(flag *pflag.Flag) string { return marked(flag, markOrigin) }

// Given reports whether the command line or the environment set a flag. Those outrank all of the file.
func Given(flag *pflag.Flag) bool {
	return flag.Changed && (Origin(flag) == "" || strings.HasPrefix(Origin(flag), Variable("")))
}

// Override gives a flag a value as if the command line had, whatever set it before.
func Override(flag *pflag.Flag, value string) error {
	flag.Changed = true
	delete(flag.Annotations, markOrigin)
	return flag.Value.Set(value)
}

// Forget undoes [File.Resolve], so that another version of the file can be resolved.
func Forget(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || Given(flag) {
			return
		}
		// A flag takes its own default.
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			_ = list.Replace(strings.FieldsFunc(flag.DefValue, func(r rune) bool { return strings.ContainsRune("[,]", r) }))
		} else {
			_ = flag.Value.Set(flag.DefValue)
		}
		flag.Changed = false
		delete(flag.Annotations, markOrigin)
	})
}

// Narrowings returns a sentence for each flag that narrows the command without being on its command line.
func Narrowings(flags *pflag.FlagSet) []string {
	var sentences []string
	flags.Visit(func(flag *pflag.Flag) {
		if marked(flag, markNarrows) != "" && Origin(flag) != "" {
			sentences = append(sentences, fmt.Sprintf("%s narrows this run to --%s %s", Origin(flag), flag.Name, strings.Trim(flag.Value.String(), "[]")))
		}
	})
	return sentences
}

// Alias marks a hidden flag that stands for another.
func Alias(flags *pflag.FlagSet, name, target string) { mark(flags, markAlias, target, []string{name}) }

// FromEnvironment sets the flags that the command line has left alone.
func FromEnvironment(flags *pflag.FlagSet, getenv func(string) string) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name, target := Variable(flag.Name), flags.Lookup(cmp.Or(marked(flag, markAlias), flag.Name))
		if value := getenv(name); value != "" && (!target.Changed || Origin(target) != "") && flag.Name != "help" {
			if err := flags.Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
			if target.Changed {
				mark(flags, markOrigin, name, []string{target.Name})
			}
		}
	})
	return errors.Join(errs...)
}

// Check refuses the keys that name nothing. commands holds the flags of each
// command, and cluster those that can differ between clusters.
func (f *File) Check(commands map[string]*pflag.FlagSet, cluster *pflag.FlagSet) error {
	all := slices.Collect(maps.Values(commands))
	errs := f.check(f.Values, append([]string{keyVersion, keyRoot, keyCommands, keyClusters}, sectionKeys...), all...)
	for _, c := range f.Commands {
		if flags := commands[c.Name]; flags == nil {
			errs = append(errs, f.unknown(c.Line, c.Name, c.Name, slices.Sorted(maps.Keys(commands))))
		} else {
			errs = append(errs, f.check(c.Values, nil, flags)...)
		}
	}
	for _, c := range f.Clusters {
		for _, v := range c.Values {
			if cluster.Lookup(v.Flag) == nil && lookup(v.Flag, all) != nil {
				errs = append(errs, f.errorf(v.Line, "%s is the same for all clusters; move it to the top of the file", v.Key))
			} else {
				errs = append(errs, f.check([]Value{v}, append([]string{keyPath}, sectionKeys...), cluster)...)
			}
		}
	}
	return errors.Join(errs...)
}

func lookup(name string, sets []*pflag.FlagSet) *pflag.Flag {
	var found *pflag.Flag
	for _, flags := range sets {
		if flag := flags.Lookup(name); flag != nil && !flag.Hidden && (found == nil || !Settable(flag)) {
			found = flag
		}
	}
	return found
}

func (f *File) check(values []Value, known []string, sets ...*pflag.FlagSet) []error {
	var errs []error
	for _, v := range values {
		switch flag := lookup(v.Flag, sets); {
		case flag == nil:
			name := v.Flag
			for _, flags := range sets {
				if alias := flags.Lookup(v.Flag); alias != nil {
					name = cmp.Or(marked(alias, markAlias), name)
				}
				flags.VisitAll(func(flag *pflag.Flag) {
					if Settable(flag) {
						known = append(known, flag.Name)
					}
				})
			}
			errs = append(errs, f.unknown(v.Line, v.Key, name, slices.Compact(slices.Sorted(slices.Values(known)))))
		case !Settable(flag):
			errs = append(errs, f.errorf(v.Line, "a file that a pull request can change may not set %s\n  hint: pass --%s, or set %s", v.Key, v.Flag, Variable(v.Flag)))
		case v.nested:
			errs = append(errs, f.errorf(v.Line, "%s takes plain values, as --%s does", v.Key, v.Flag))
		}
	}
	return errs
}

// Resolve sets the flags of a command that are still unset: from the command's own section, or else from the top of the file.
func (f *File) Resolve(command string, flags *pflag.FlagSet) error {
	var values []Value
	for _, c := range f.Commands {
		if c.Name == command {
			values = c.Values
		}
	}
	for _, v := range slices.Concat(values, f.Values) {
		if flag := flags.Lookup(v.Flag); flag != nil && !flag.Changed && Settable(flag) {
			if err := f.set(flags, v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *File) set(flags *pflag.FlagSet, v Value) error {
	flag := flags.Lookup(v.Flag)
	if _, isList := flag.Value.(pflag.SliceValue); !isList && len(v.Items) > 1 {
		return f.errorf(v.Line, "%s takes one value, not a list", v.Key)
	}
	for _, item := range v.Items {
		item, err := f.spell(flag, item)
		if err == nil {
			err = flags.Set(v.Flag, item)
		}
		if err != nil {
			return f.errorf(v.Line, "%s: %w", v.Key, err)
		}
	}
	mark(flags, markOrigin, fmt.Sprintf("%s:%d", f.Path, v.Line), []string{v.Flag})
	return nil
}

// ForCluster fills flags, which are new, for one cluster. A flag that the command
// line or the environment gave to the command stays as it is. Otherwise the
// cluster's own value replaces the command's, or for a list adds to it.
func (f *File) ForCluster(sections []Cluster, command, flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		from := command.Lookup(flag.Name)
		if from == nil {
			return
		}
		list, isList := flag.Value.(pflag.SliceValue)
		var values []Value
		for _, c := range sections {
			for _, v := range c.Values {
				if v.Flag == flag.Name && !Given(from) {
					values = append(values, v)
				}
			}
		}
		if !isList && from.Changed {
			errs = append(errs, flags.Set(flag.Name, from.Value.String()))
		}
		for _, v := range values {
			errs = append(errs, f.set(flags, v))
		}
		if inherited, ok := from.Value.(pflag.SliceValue); ok && isList {
			errs = append(errs, list.Replace(slices.Concat(inherited.GetSlice(), list.GetSlice())))
		}
	})
	return errors.Join(errs...)
}

// spell returns an item as the command line would have it.
func (f *File) spell(flag *pflag.Flag, item string) (string, error) {
	switch name, dir, _ := strings.Cut(item, "="); {
	case marked(flag, markPath) == "whole":
		return confine(f.Root, item)
	case marked(flag, markPath) == "named" && dir != "":
		dir, err := confine(f.Root, strings.TrimPrefix(dir, ":/"))
		return name + "=" + dir, err
	case flag.Value.Type() == "bool":
		if spelt, ok := map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}[strings.ToLower(item)]; ok {
			return spelt, nil
		}
	}
	return item, nil
}
