package chart

import (
	"path"
	"strconv"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	v4chart "helm.sh/helm/v4/pkg/chart/v2"
	v4util "helm.sh/helm/v4/pkg/chart/v2/util"

	"flate/internal/render/helm/engine"
)

// Settings are what a release brings to its chart.
type Settings struct {
	// Values are the release's own. They are not changed.
	Values map[string]any
	// Defaults replace those of the top chart, unless they are nil.
	Defaults map[string]any
	// Version replaces the chart's, unless it is empty.
	Version string
	// Helm3 selects the rules of Helm 3 for values and for .Chart.
	Helm3 bool
	// KeepNulls keeps the nulls among the defaults under Helm 4 too, as 4.1 does.
	KeepNulls bool
}

// Resolved is a chart as one release sees it.
type Resolved struct {
	// Tree holds the enabled charts, under their aliases.
	Tree *engine.Chart
	// Values are the release's, laid over the defaults. The caller owns them.
	Values common.Values

	loaded map[*engine.Chart]*Chart
}

// Resolve applies aliases, conditions, tags and imports, and coalesces values.
func (c *Chart) Resolve(s Settings) (*Resolved, error) {
	if s.Helm3 {
		return c.resolveHelm3(s)
	}
	var index origins
	root := c.copyHelm4(&index)
	if s.Defaults != nil {
		root.Values = s.Defaults
	}
	if s.Version != "" {
		root.Metadata.Version = s.Version
	}
	if err := v4util.ProcessDependencies(root, s.Values); err != nil {
		return nil, err
	}
	var values common.Values
	var err error
	if s.KeepNulls {
		values, err = coalesceKeepingNulls(root, s.Values)
	} else {
		values, err = commonutil.CoalesceValues(root, s.Values)
	}
	if err != nil {
		return nil, err
	}
	r := &Resolved{Values: values, loaded: map[*engine.Chart]*Chart{}}
	r.Tree, err = r.fromHelm4(root, index)
	return r, err
}

// origins leads from Helm's copies of a chart back to the loaded one. Helm
// renames and copies charts, but carries their Schema along, so that holds an index.
type origins []*Chart

func (o *origins) mark(c *Chart) []byte {
	*o = append(*o, c)
	return strconv.AppendInt(nil, int64(len(*o)-1), 10)
}

func (o origins) find(mark []byte) *Chart {
	i, _ := strconv.Atoi(string(mark)) // written by mark
	return o[i]
}

// copyHelm4 copies what Helm's ProcessDependencies edits, and shares the rest.
func (c *Chart) copyHelm4(index *origins) *v4chart.Chart {
	metadata := *c.own.Metadata
	if metadata.Dependencies != nil {
		metadata.Dependencies = make([]*v4chart.Dependency, len(metadata.Dependencies))
		for i, dependency := range c.own.Metadata.Dependencies {
			metadata.Dependencies[i] = new(*dependency)
		}
	}
	out := &v4chart.Chart{Metadata: &metadata, Values: c.own.Values, Schema: index.mark(c)}
	for _, sub := range c.subcharts {
		out.AddDependency(sub.copyHelm4(index))
	}
	return out
}

func (r *Resolved) fromHelm4(c *v4chart.Chart, index origins) (*engine.Chart, error) {
	accessor, err := helmchart.NewAccessor(c)
	if err != nil {
		return nil, err
	}
	metadata := accessor.MetadataAsMap()
	metadata["IsRoot"] = c.IsRoot()
	node := r.node(index.find(c.Schema), c.Name(), metadata)
	for _, dependency := range c.Dependencies() {
		sub, err := r.fromHelm4(dependency, index)
		if err != nil {
			return nil, err
		}
		node.Subcharts = append(node.Subcharts, sub)
	}
	return node, nil
}

func (r *Resolved) node(c *Chart, name string, metadata any) *engine.Chart {
	node := &engine.Chart{
		Name: name, Metadata: metadata, Templates: c.own.Templates, Files: c.own.Files,
		Library: strings.EqualFold(c.own.Metadata.Type, "library"),
	}
	r.loaded[node] = c
	return node
}

// CRDs returns the manifests under crds/ in the enabled charts, each named by
// its full path.
func (r *Resolved) CRDs() []common.File {
	var found []common.File
	var visit func(c *engine.Chart, dir string)
	visit = func(c *engine.Chart, dir string) {
		for _, f := range c.Files {
			switch strings.ToLower(path.Ext(f.Name)) {
			case ".yaml", ".yml", ".json":
				if strings.HasPrefix(f.Name, "crds/") {
					found = append(found, common.File{Name: dir + "/" + f.Name, Data: f.Data})
				}
			}
		}
		for _, sub := range c.Subcharts {
			visit(sub, dir+"/charts/"+sub.Name)
		}
	}
	visit(r.Tree, r.Tree.Name)
	return found
}
