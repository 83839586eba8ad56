package cli

import (
	"io"

	"github.com/spf13/cobra"

	"flate/internal/cli/lsp"
	"flate/internal/workspace"
)

func newLSPCommand(env *Env) *cobra.Command {
	var opts renderFlags
	cmd := &cobra.Command{
		Use:   "lsp [PATH]",
		Short: "Serve an editor by the Language Server Protocol",
		Long: `Talk to an editor on stdin and stdout. The editor gets the findings of flate test on its unsaved text, and can
ask what a variable or a chart's value is, where a name is defined, and what may be typed.

Without PATH it serves the folder that the editor has open. Secret values are always masked.`,
		Example: `  flate lsp
  flate lsp ./clusters/prod --offline`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Resident = &workspace.Resident{}
			return lsp.Serve(cmd.Context(), stdio{env.Stdin, env.Stdout}, func(folder string) (*workspace.Workspace, error) {
				forgetFile(cmd.Flags())
				// Its findings are those of test, so that command's section of the file counts.
				opts.From, opts.Command, opts.ShowSecrets = folder, "test", false
				w, err := opts.open(env, cmd, append(args, "")[0])
				if err != nil {
					return nil, err
				}
				return w.Workspace, nil
			})
		},
	}
	opts.register(cmd)
	cmd.Flags().Bool("stdio", true, "talk on stdin and stdout, which is the only way; some editors pass it")
	markForbidden(cmd.Flags(), "stdio")
	for _, name := range []string{"show-secrets", "wipe-secrets", "progress", "timings"} {
		cmd.Flag(name).Hidden = true
	}
	return cmd
}

type stdio struct {
	io.Reader
	io.Writer
}

func (stdio) Close() error { return nil }
