package chart

import (
	"cmp"
	"path"
	"slices"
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
	// AppliesCRDs tells that Flux applies crds/, if the chart has any.
	AppliesCRDs bool
}

// Resolved is a chart as one release sees it.
type Resolved struct {
	// Tree holds the enabled charts, under their aliases.
	Tree *engine.Chart
	// Values are the release's, laid over the defaults. The caller owns them.
	Values common.Values

	// first is the Tree that Flux takes the CRDs from, if that is another.
	first  *engine.Chart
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
	r := &Resolved{loaded: map[*engine.Chart]*Chart{}}
	var err error
	for range c.passes(s) {
		if err := v4util.ProcessDependencies(root, s.Values); err != nil {
			return nil, err
		}
		r.first = r.Tree
		r.Tree, err = r.fromHelm4(root, index)
		if err != nil {
			return nil, err
		}
	}
	if s.KeepNulls {
		r.Values, err = coalesceKeepingNulls(root, s.Values)
	} else {
		r.Values, err = commonutil.CoalesceValues(root, s.Values)
	}
	return r, err
}

// passes returns how often the dependencies are processed. Flux does so once to find the CRDs, and
// Helm again to install, with conditions that then see imported values (hr-crds-resolve-twice).
func (c *Chart) passes(s Settings) int {
	if s.AppliesCRDs && len(c.subcharts) > 0 && c.hasCRDs() {
		return 2
	}
	return 1
}

func (c *Chart) hasCRDs() bool {
	return slices.ContainsFunc(c.own.Files, isCRDFile) || slices.ContainsFunc(c.subcharts, (*Chart).hasCRDs)
}

func isCRDFile(f *common.File) bool {
	extension := strings.ToLower(path.Ext(f.Name))
	return strings.HasPrefix(f.Name, "crds/") && slices.Contains([]string{".yaml", ".yml", ".json"}, extension)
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
			if isCRDFile(f) {
				found = append(found, common.File{Name: dir + "/" + f.Name, Data: f.Data})
			}
		}
		for _, sub := range c.Subcharts {
			visit(sub, dir+"/charts/"+sub.Name)
		}
	}
	visit(cmp.Or(r.first, r.Tree), r.Tree.Name)
	return found
}
