package chart

import (
	"encoding/json"
	"fmt"

	v3chart "helm.sh/helm/v3/pkg/chart"
	v3util "helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v4/pkg/chart/common"
	v4chart "helm.sh/helm/v4/pkg/chart/v2"

	"flate/internal/manifest/quickyaml"
	"flate/internal/render/helm/engine"
)

// helm3Metadata is .Chart under Helm 3: a struct, so an unknown field is an error.
type helm3Metadata struct {
	v3chart.Metadata
	IsRoot bool
}

// resolveHelm3 leaves the values to Helm 3, which keeps the nulls among a
// chart's defaults and reads only the first document of values.yaml.
func (c *Chart) resolveHelm3(s Settings) (*Resolved, error) {
	var index origins
	root, err := c.copyHelm3(&index)
	if err != nil {
		return nil, err
	}
	if s.Version != "" {
		root.Metadata.Version = s.Version
	}
	if s.Defaults != nil {
		root.Values = s.Defaults
	}
	r := &Resolved{loaded: map[*engine.Chart]*Chart{}}
	for range c.passes(s) {
		if err := v3util.ProcessDependenciesWithMerge(root, s.Values); err != nil {
			return nil, err
		}
		r.first, r.Tree = r.Tree, r.fromHelm3(root, index)
	}
	values, err := v3util.CoalesceValues(root, s.Values)
	plainTables(values)
	r.Values = common.Values(values)
	return r, err
}

// coalesceKeepingNulls lays values over a Helm 4 chart by the rules that Helm
// 4.1 still shares with Helm 3.
func coalesceKeepingNulls(root *v4chart.Chart, own map[string]any) (common.Values, error) {
	var convert func(c *v4chart.Chart) *v3chart.Chart
	convert = func(c *v4chart.Chart) *v3chart.Chart {
		out := &v3chart.Chart{Metadata: &v3chart.Metadata{Name: c.Name()}, Values: c.Values}
		for _, sub := range c.Dependencies() {
			out.AddDependency(convert(sub))
		}
		return out
	}
	values, err := v3util.CoalesceValues(convert(root), own)
	plainTables(values)
	return common.Values(values), err
}

// plainTables replaces Helm 3's Values type, which Helm 4 does not take for a table.
func plainTables(table map[string]any) {
	for key, value := range table {
		switch inner := value.(type) {
		case v3util.Values:
			table[key] = map[string]any(inner)
			plainTables(inner)
		case map[string]any:
			plainTables(inner)
		}
	}
}

func (c *Chart) copyHelm3(index *origins) (*v3chart.Chart, error) {
	out := &v3chart.Chart{Schema: index.mark(c)}
	metadata, err := json.Marshal(c.own.Metadata)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(metadata, &out.Metadata); err != nil {
		return nil, err
	}
	out.Values, err = quickyaml.Unmarshal(string(c.files[ValuesFile]))
	if err != nil {
		return nil, fmt.Errorf("cannot load %s: %w", ValuesFile, err)
	}
	for _, sub := range c.subcharts {
		dependency, err := sub.copyHelm3(index)
		if err != nil {
			return nil, err
		}
		out.AddDependency(dependency)
	}
	return out, nil
}

func (r *Resolved) fromHelm3(c *v3chart.Chart, index origins) *engine.Chart {
	node := r.node(index.find(c.Schema), c.Name(), helm3Metadata{*c.Metadata, c.IsRoot()})
	for _, dependency := range c.Dependencies() {
		node.Subcharts = append(node.Subcharts, r.fromHelm3(dependency, index))
	}
	return node
}
