package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func init() { cobra.AddTemplateFunc("groupedFlags", groupedFlags) }

// groupFlagsInHelp keeps a command's own few flags apart from the many that it shares.
func groupFlagsInHelp(root *cobra.Command) {
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}",
		"{{groupedFlags .}}", 1))
}

// A flagGroup holds flags that all rendering commands have.
type flagGroup struct {
	title string
	flags *pflag.FlagSet
}

func sharedFlags() []flagGroup {
	run := &cobra.Command{}
	new(renderFlags).registerRun(run)
	groups := []flagGroup{
		{"Flags for the cluster", &pflag.FlagSet{}},
		{"Flags for fetching", &pflag.FlagSet{}},
		{"Flags for the run", run.Flags()},
	}
	new(renderFlags).registerCluster(groups[0].flags)
	new(renderFlags).registerFetch(groups[1].flags)
	return groups
}

// ownFlags returns the flags of a command that are in no group, and the groups that it has.
func ownFlags(cmd *cobra.Command) (*pflag.FlagSet, []flagGroup) {
	if cmd.Flags().Lookup("config") == nil {
		return cmd.LocalFlags(), nil
	}
	own, groups := &pflag.FlagSet{SortFlags: true}, sharedFlags()
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !slices.ContainsFunc(groups, func(g flagGroup) bool { return g.flags.Lookup(flag.Name) != nil }) {
			own.AddFlag(flag)
		}
	})
	return own, groups
}

func groupedFlags(cmd *cobra.Command) string {
	own, groups := ownFlags(cmd)
	text := own.FlagUsages()
	for _, g := range groups {
		text += "\n" + g.title + ":\n" + g.flags.FlagUsages()
	}
	return strings.TrimRight(text, "\n")
}
