package engine

import (
	"encoding/json"
	"fmt"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
)

// capabilities is .Capabilities, with the fields of Helm's type.
type capabilities struct {
	KubeVersion common.KubeVersion
	APIVersions interface{ Has(string) bool }
	HelmVersion helmVersion
}

// helmVersion is what a Helm built into helm-controller knows of itself.
type helmVersion struct {
	Version           string `json:"version,omitempty"`
	GitCommit         string `json:"git_commit,omitempty"`
	GitTreeState      string `json:"git_tree_state,omitempty"`
	GoVersion         string `json:"go_version,omitempty"`
	KubeClientVersion string `json:"kube_client_version"`
}

func newCapabilities(in Input) *capabilities {
	major, rest, _ := strings.Cut(strings.TrimPrefix(in.KubeVersion, "v"), ".")
	minor, _, _ := strings.Cut(rest, ".")
	return &capabilities{
		KubeVersion: common.KubeVersion{Version: in.KubeVersion, Major: major, Minor: minor},
		APIVersions: askedAPIs(func() Cluster { return in.Cluster }),
		HelmVersion: helmVersion{Version: in.HelmVersion},
	}
}

// list makes APIVersions the real slice, for a chart that does more than ask
// Has. Such a release depends on every API.
func (c *capabilities) list() {
	if asked, ok := c.APIVersions.(askedAPIs); ok {
		c.APIVersions = common.VersionSet(asked().APIVersions())
	}
}

// askedAPIs passes each question on, so that a release depends only on the
// answers it got. Being a function, it survives copies made by reflection.
type askedAPIs func() Cluster

func (a askedAPIs) Has(api string) bool          { return a().Has(api) }
func (a askedAPIs) String() string               { return fmt.Sprint(a().APIVersions()) }
func (a askedAPIs) MarshalJSON() ([]byte, error) { return json.Marshal(a().APIVersions()) }
