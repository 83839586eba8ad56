package workspace

import (
	"fmt"
	"slices"
	"strconv"

	"flate/internal/controllers/kustomization"
	"flate/internal/diag/terminal"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
	"flate/internal/workspace/config"
)

// ScansRoot returns a Kustomization that builds the root of the checkout with no kustomization file, or nil.
func ScansRoot(result *simulate.Result) *scheduler.Unit {
	for _, c := range result.Clusters {
		for _, u := range c.Units {
			detail, ok := u.Detail.(*kustomization.Detail)
			if ok && slices.Contains(detail.Dirs, ".") && c.Unit(detail.Source).Status.Artifact.Checkout {
				return u
			}
		}
	}
	return nil
}

// Additions returns what the file lacks. In a repository with several clusters each gets its own.
func (w *Workspace) Additions(result *simulate.Result) []config.Addition {
	result = result.Unmasked()
	var all []config.Addition
	for _, setting := range [][2]string{{"kube-version", w.Cluster.KubeVersion}, {"flux-version", w.Cluster.FluxVersion}} {
		if name, value := setting[0], setting[1]; w.given(name) && !w.File.Has(name, value) {
			all = append(all, config.Addition{Key: name, YAML: strconv.Quote(value)})
		}
	}
	several := len(result.Clusters) > 1 || len(w.File.Clusters) > 0 || len(discovery.All(w.Checkout.Tree())) > 1
	for _, c := range result.Clusters {
		first := len(all)
		missing := c.Missing()
		for _, name := range missing.Namespaces {
			all = append(all, config.Addition{Key: "assume-namespace", YAML: config.Scalar(name), InList: true})
		}
		for _, api := range missing.APIs {
			all = append(all, config.Addition{Key: "api-versions", YAML: config.Scalar(api), InList: true})
		}
		for _, o := range missing.Objects {
			if o.Masked {
				w.note("%s is missing too, but its name is secret: add it to the file of --cluster-state", o.ID)
				continue
			}
			standIn := config.StandIn(o.ID, o.Keys)
			standIn.Comment = describeStandIn(o)
			all = append(all, standIn)
			if o.Doubt != "" {
				w.note("%s may be a mistake and not missing: %s", o.ID, o.Doubt)
			}
		}
		for i := first; i < len(all) && several; i++ {
			all[i].Cluster = w.File.KeyOf(c.Name, c.Path)
		}
	}
	return all
}

func describeStandIn(o simulate.MissingObject) string {
	text := "An empty value is unknown; a real one gives a truer render. Do not put secrets here."
	if len(o.Keys) == 0 {
		text = "With no keys listed it may hold any."
	}
	if len(o.Readers) > 1 {
		text = fmt.Sprintf("Read by %s and %d more.\n%s", o.Readers[0], len(o.Readers)-1, text)
	} else if len(o.Readers) == 1 {
		text = fmt.Sprintf("Read by %s.\n%s", o.Readers[0], text)
	}
	if o.Doubt != "" {
		text += "\nThis may be a mistake instead: " + o.Doubt
	}
	return terminal.Text(text)
}
