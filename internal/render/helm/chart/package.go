package chart

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"

	v4chart "helm.sh/helm/v4/pkg/chart/v2"
)

// Package returns the files that Helm writes when it packages the chart. Each
// subchart goes under its own name, so two of one name become one
// (hr-git-subcharts-of-one-name), and a Chart.yaml of apiVersion v1 loses its
// dependencies (hr-chart-v1-dependencies).
func (c *Chart) Package() (Files, error) {
	files := maps.Clone(c.files)
	if schema, ok := files[SchemaFile]; ok && !json.Valid(schema) {
		return nil, errors.New("invalid JSON in " + SchemaFile)
	}
	if c.Metadata().APIVersion == v4chart.APIVersionV1 && len(c.Metadata().Dependencies) > 0 {
		if err := files.Edit(func(m *v4chart.Metadata) { m.Dependencies = nil }); err != nil {
			return nil, err
		}
	}
	for _, sub := range c.subcharts {
		packaged, err := sub.Package()
		if err != nil {
			return nil, err
		}
		for name, data := range packaged {
			files["charts/"+sub.own.Name()+"/"+name] = data
		}
	}
	return files, nil
}

// ReadValues returns values.yaml, or a file that .Files would give. Templates
// and the files of subcharts are not among those (hr-values-files-outside-chart-files).
func (c *Chart) ReadValues(name string) ([]byte, error) {
	name = path.Clean(name)
	if name == ValuesFile {
		return c.files[name], nil
	}
	for _, file := range c.own.Files {
		if file.Name == name {
			return file.Data, nil
		}
	}
	return nil, fs.ErrNotExist
}
