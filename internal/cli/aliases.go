package cli

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flate/internal/workspace/config"
)

// An alias is a flag that people already have in their workflows, mostly from
// flux-local. It is hidden, and listed in docs/migrating.md.
type alias struct {
	name, shorthand string
	// target is the flag that it sets. A command without that has no such alias.
	target string
	// values returns what it gives the target. Nil means nothing: the behaviour is flate's anyway.
	values func(given string) []string
	// isSwitch marks one that takes no value.
	isSwitch bool
}

var aliases = []alias{
	{name: "supply", target: "cluster-state", values: same},
	{name: "sources", target: "source", values: sourcesFromRoot},
	{name: "no-progress", target: "progress", isSwitch: true, values: whenOn("never")},
	{name: "allow-missing-secrets", target: "assume-secrets", isSwitch: true, values: same},
	{name: "all-namespaces", shorthand: "A", target: "namespace", isSwitch: true, values: whenOn("")},
	{name: "skip-secrets", target: "skip-kinds", isSwitch: true, values: whenOn("Secret")},
	{name: "skip-crds", target: "skip-kinds", isSwitch: true, values: whenOn("CustomResourceDefinition")},
	{name: "strip-attrs", target: "strip-attr", values: same},
	{name: "branch-orig", target: "base", values: same},
	{name: "label-selector", target: "selector", values: same},

	{name: "skip-secrets", target: "path", isSwitch: true},
	{name: "skip-crds", target: "path", isSwitch: true},
	{name: "skip-kinds", target: "path"},
	{name: "no-skip-secrets", target: "path", isSwitch: true},
	{name: "no-skip-crds", target: "path", isSwitch: true},
	{name: "all-namespaces", shorthand: "A", target: "path", isSwitch: true},
	{name: "enable-helm", target: "path", isSwitch: true},
	{name: "verbose", shorthand: "v", target: "path", isSwitch: true},
}

func same(given string) []string { return []string{given} }

func whenOn(value string) func(string) []string {
	return func(given string) []string {
		if on, _ := strconv.ParseBool(given); on {
			return []string{value}
		}
		return nil
	}
}

// sourcesFromRoot reads NAME[=DIR],…, where a relative DIR starts at the root of the repository.
func sourcesFromRoot(given string) []string {
	var mappings []string
	for mapping := range strings.SplitSeq(given, ",") {
		if name, dir, _ := strings.Cut(strings.TrimSpace(mapping), "="); dir != "" && !filepath.IsAbs(dir) {
			mappings = append(mappings, name+"="+config.FromRoot+dir)
		} else if name != "" {
			mappings = append(mappings, strings.TrimSpace(mapping))
		}
	}
	return mappings
}

// addAliases gives a command the first alias of each name that it has the target of.
func addAliases(flags *pflag.FlagSet) {
	for _, a := range aliases {
		if target := flags.Lookup(a.target); target == nil || target.Hidden || flags.Lookup(a.name) != nil {
			continue
		}
		flag := flags.VarPF(aliasValue{a, flags}, a.name, a.shorthand, "")
		flag.Hidden = true
		if a.isSwitch {
			flag.NoOptDefVal = "true"
		}
		if a.values != nil {
			mark(flags, aliasMark, a.target, a.name)
		}
	}
}

type aliasValue struct {
	alias
	flags *pflag.FlagSet
}

func (aliasValue) String() string { return "" }
func (aliasValue) Type() string   { return "alias" }

func (a aliasValue) Set(given string) error {
	if a.values == nil {
		return nil
	}
	for _, value := range a.values(given) {
		if err := a.flags.Set(a.target, value); err != nil {
			return err
		}
	}
	return nil
}

// withoutEmptyValues drops the flags whose value is empty, and empty arguments:
// that is how a workflow passes an input that nobody has set.
func withoutEmptyValues(root *cobra.Command, args []string) []string {
	cmd, _, err := root.Find(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "" }))
	if err != nil || len(args) == 0 || args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd {
		return append([]string{}, args...)
	}
	takesValue := func(arg string) bool {
		flag := cmd.Flags().Lookup(strings.TrimPrefix(arg, "--"))
		if len(arg) == 2 && arg[0] == '-' {
			flag = cmd.Flags().ShorthandLookup(arg[1:])
		}
		return strings.HasPrefix(arg, "-") && flag != nil && flag.NoOptDefVal == ""
	}
	kept := []string{}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "", strings.HasPrefix(arg, "--") && strings.Index(arg, "=") == len(arg)-1:
		case takesValue(arg) && i+1 < len(args):
			i++
			if args[i] != "" {
				kept = append(kept, arg, args[i])
			}
		default:
			kept = append(kept, arg)
		}
	}
	return kept
}
