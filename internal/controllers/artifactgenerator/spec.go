package artifactgenerator

import (
	"maps"

	watcherv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"

	"flate/internal/facts"
	"flate/internal/manifest"
)

// spec is that of an ArtifactGenerator. It is spelled out because the API module of Flux 2.10 needs a newer Go.
type spec struct {
	CommonMetadata     metadata                    `json:"commonMetadata"`
	Sources            []watcherv1.SourceReference `json:"sources"`
	ServiceAccountName string                      `json:"serviceAccountName"`
	PathPattern        string                      `json:"pathPattern"`
	ManagedNamespaces  *managedNamespaces          `json:"managedNamespaces"`
	OutputArtifacts    []artifactSpec              `json:"artifacts"`
}

type artifactSpec struct {
	Name           string          `json:"name"`
	Namespace      string          `json:"namespace"`
	InputsFrom     string          `json:"inputsFrom"`
	Revision       string          `json:"revision"`
	OriginRevision string          `json:"originRevision"`
	Copy           []copyOperation `json:"copy"`
}

type copyOperation struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Exclude  []string `json:"exclude"`
	Strategy string   `json:"strategy"`
	Optional bool     `json:"optional"`
}

type managedNamespaces struct {
	AllowedNames []string `json:"allowedNames"`
	Prune        bool     `json:"prune"`
	Metadata     struct {
		FromSource struct {
			Path               string            `json:"path"`
			AllowedLabels      map[string]string `json:"allowedLabels"`
			AllowedAnnotations map[string]string `json:"allowedAnnotations"`
		} `json:"fromSource"`
		From []struct {
			Strategy    string            `json:"strategy"`
			Namespace   string            `json:"namespace"`
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		} `json:"from"`
	} `json:"metadata"`
}

type metadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

func (m metadata) override(with metadata) {
	maps.Copy(m.Labels, with.Labels)
	maps.Copy(m.Annotations, with.Annotations)
}

// readSpec leaves out the fields that the cluster's Flux does not have.
func readSpec(o *manifest.Object, f facts.Facts) (*spec, error) {
	var generator struct {
		Spec spec `json:"spec"`
	}
	err := o.Decode(&generator)
	s := &generator.Spec
	if f.Has(facts.GeneratorTenancy) {
		return s, err
	}
	s.ServiceAccountName, s.ManagedNamespaces = "", nil
	for i := range s.OutputArtifacts {
		a := &s.OutputArtifacts[i]
		a.Namespace, a.InputsFrom = "", ""
		for j := range a.Copy {
			a.Copy[j].Optional = false
		}
	}
	return s, err
}

func (s *spec) metadataFile() string {
	if s.ManagedNamespaces == nil {
		return ""
	}
	return s.ManagedNamespaces.Metadata.FromSource.Path
}
