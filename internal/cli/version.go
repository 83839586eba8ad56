package cli

import (
	"encoding/json"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"flate/internal/facts"
	"flate/internal/version"
)

// versionInfo is what -o json prints.
type versionInfo struct {
	Flate      string `json:"flate"`
	Flux       string `json:"flux"`
	Kubernetes string `json:"kubernetes"`
	Helm       string `json:"helm"`
	Helm3      string `json:"helm3"`
	Kustomize  string `json:"kustomize"`
	Platform   string `json:"platform"`
}

func newVersionCommand(env *Env) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of flate, and of what it simulates",
		Example: "  flate version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := versionInfo{
				Flate:      version.Release(),
				Flux:       fmt.Sprintf("2.%d to 2.%d", facts.OldestFlux, facts.NewestFlux),
				Kubernetes: fmt.Sprintf("1.%d to 1.%d", facts.OldestKube, facts.NewestKube),
				Helm:       version.Module("helm.sh/helm/v4"),
				Helm3:      version.Module("helm.sh/helm/v3"),
				Kustomize:  version.Module("sigs.k8s.io/kustomize/api"),
				Platform:   runtime.GOOS + "/" + runtime.GOARCH,
			}
			if format == "json" {
				return json.NewEncoder(env.Stdout).Encode(v)
			}
			_, err := fmt.Fprintf(env.Stdout,
				"flate %s %s\nFlux %s\nKubernetes %s\nHelm %s, and %s for the values of Flux before 2.8\nkustomize API %s\n",
				v.Flate, v.Platform, v.Flux, v.Kubernetes, v.Helm, v.Helm3, v.Kustomize)
			return err
		},
	}
	addChoice(cmd, &format, "output", "o", "the format", "text", "json")
	return cmd
}
