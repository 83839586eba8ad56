package chart

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	v4chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"flate/internal/cache/once"
	"flate/internal/files/artifact"
	"flate/internal/manifest/quickyaml"
	"flate/internal/manifest/yamlguard"
	"flate/internal/render/helm/engine"
	"flate/internal/render/helm/reads"
	"flate/internal/render/templatelimit"
	"flate/internal/trouble"
)

// The limits on a chart, besides Helm's own on its size.
const (
	// maxSubchartDepth stops an archive that holds itself.
	maxSubchartDepth = 32
	// maxNodes bounds the YAML and JSON nodes in the values, schemas and metadata, once for each alias.
	maxNodes = 2_000_000
	// nodesPerChart stands for the rest of what each subchart costs.
	nodesPerChart = 500
)

var errNodes = trouble.Errorf("with its subcharts the chart has more than %d nodes of values, schemas and metadata",
	maxNodes)

// A Chart is a loaded chart. It is shared between goroutines and never changed.
type Chart struct {
	// Trees holds the parsed templates of the chart and its subcharts.
	Trees engine.Trees

	reads once.Map[string, *reads.Reads]

	own       *v4chart.Chart // without subcharts
	files     Files          // likewise
	subcharts []*Chart
	// nodes counts against maxNodes.
	nodes int
}

// Metadata returns Chart.yaml, which must not be changed.
func (c *Chart) Metadata() *v4chart.Metadata { return c.own.Metadata }

// Own returns the chart without its subcharts, as Helm stores it. It must not be changed.
func (c *Chart) Own() *v4chart.Chart { return c.own }

// OwnSize returns the bytes in the files of [Chart.Own].
func (c *Chart) OwnSize() int {
	size := 0
	for _, data := range c.files {
		size += len(data)
	}
	return size
}

// Requirements returns the dependencies of the lock file if there is one, and
// else those of Chart.yaml.
func (c *Chart) Requirements() []*v4chart.Dependency {
	if c.own.Lock != nil {
		return c.own.Lock.Dependencies
	}
	return c.own.Metadata.Dependencies
}

// Subcharts returns what the charts directory holds, in the order of its names.
func (c *Chart) Subcharts() []*Chart { return c.subcharts }

// Load parses a chart and its subcharts.
func Load(files Files) (*Chart, error) {
	return load(files, 0, &budget{archive.MaxDecompressedChartSize, maxNodes})
}

// A budget is what a chart and all its nested archives may still unpack to.
type budget struct {
	bytes int64
	nodes int
}

func load(files Files, depth int, left *budget) (*Chart, error) {
	if depth > maxSubchartDepth {
		return nil, fmt.Errorf("subcharts nest more than %d deep", maxSubchartDepth)
	}
	c := &Chart{files: Files{}, nodes: nodesPerChart}
	var own []*archive.BufferedFile
	nested := map[string]Files{}
	for _, name := range files.names() {
		if inside, ok := strings.CutPrefix(name, "charts/"); ok && path.Ext(name) != ".prov" {
			entry, rest, _ := strings.Cut(inside, "/")
			if nested[entry] == nil {
				nested[entry] = Files{}
			}
			nested[entry][rest] = files[name]
			continue
		}
		left.bytes -= int64(len(files[name]))
		if left.bytes < 0 {
			return nil, fmt.Errorf("with its subcharts the chart is larger than the maximum size of %d MiB",
				archive.MaxDecompressedChartSize>>20)
		}
		c.files[name] = files[name]
		if name != ValuesFile {
			own = append(own, &archive.BufferedFile{Name: name, Data: files[name]})
		}
	}
	for _, name := range []string{ValuesFile, MetadataFile, "Chart.lock", "requirements.yaml", "requirements.lock"} {
		if err := yamlguard.Check(files[name]); err != nil {
			return nil, fmt.Errorf("cannot load %s: %w", name, err)
		}
		c.nodes += templatelimit.Nodes(string(files[name]))
	}
	c.nodes += templatelimit.Nodes(string(files[SchemaFile]))
	left.nodes -= c.nodes
	if left.nodes < 0 {
		return nil, errNodes
	}
	var err error
	c.own, err = loader.LoadFiles(own)
	if err != nil {
		return nil, err
	}
	c.own.Values, err = loadValues(files[ValuesFile])
	if err != nil {
		return nil, fmt.Errorf("cannot load %s: %w", ValuesFile, err)
	}
	for _, entry := range slices.Sorted(maps.Keys(nested)) {
		if strings.IndexAny(entry, "_.") == 0 {
			continue
		}
		sub, err := loadSubchart(entry, nested[entry], depth+1, left)
		if err != nil {
			return nil, fmt.Errorf("error unpacking subchart %s in %s: %w", entry, c.own.Name(), err)
		}
		c.subcharts = append(c.subcharts, sub)
		c.nodes += sub.nodes * max(1, c.aliasesOf(sub))
		if c.nodes > maxNodes {
			return nil, errNodes
		}
	}
	return c, nil
}

// aliasesOf returns how often Chart.yaml asks for a subchart.
func (c *Chart) aliasesOf(sub *Chart) int {
	n := 0
	for _, d := range c.own.Metadata.Dependencies {
		if d != nil && d.Name == sub.own.Name() {
			n++
		}
	}
	return n
}

func loadSubchart(entry string, files Files, depth int, left *budget) (*Chart, error) {
	if path.Ext(entry) == ".tgz" {
		var err error
		files, err = FromArchive(files[""])
		if err != nil {
			return nil, err
		}
	}
	return load(files, depth, left)
}

func loadValues(data []byte) (map[string]any, error) {
	// Helm's reader ends the last line, which a block scalar can tell.
	text := strings.TrimSuffix(string(data), "\n") + "\n"
	if v, ok := quickyaml.Parse(text, quickyaml.Values); ok {
		if values, ok := v.(map[string]any); ok {
			return values, nil
		}
	}
	return loader.LoadValues(bytes.NewReader(data))
}

// A Library loads each chart, and compiles each schema, once. It is safe for
// concurrent use, and the zero value is ready.
type Library struct {
	charts  once.Map[string, *Chart]
	schemas once.Map[schemaKey, *schema]
	manuals once.Map[*Chart, *Manual]
}

// Load returns the chart in an artifact.
func (l *Library) Load(a *artifact.Artifact) (*Chart, error) {
	return l.charts.Do(context.Background(), a.Digest, func() (*Chart, error) {
		files, err := FromArtifact(a)
		if err != nil {
			return nil, err
		}
		return Load(files)
	})
}

// LoadFiles is [Load] for files that several releases may name.
func (l *Library) LoadFiles(files Files) (*Chart, error) {
	return l.charts.Do(context.Background(), files.Digest(), func() (*Chart, error) { return Load(files) })
}

// Trim bounds a library that outlives a run. Call it after each.
func (l *Library) Trim() {
	l.charts.Trim()
	l.schemas.Trim()
	l.manuals.Trim()
}
