package chart

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	v4chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"flate/internal/artifact"
	"flate/internal/helm/engine"
	"flate/internal/quickyaml"
)

// maxSubchartDepth stops an archive that holds itself.
const maxSubchartDepth = 32

// A Chart is a loaded chart. It is shared between goroutines and never changed.
type Chart struct {
	// Trees holds the parsed templates of the chart and its subcharts.
	Trees engine.Trees

	own       *v4chart.Chart // without subcharts
	rawValues []byte
	subcharts []*Chart
}

// Metadata returns Chart.yaml, which must not be changed.
func (c *Chart) Metadata() *v4chart.Metadata { return c.own.Metadata }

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

// Helm's packages print warnings, values included, through the standard logger.
var silenceHelm = sync.OnceFunc(func() { log.SetOutput(io.Discard) })

// Load parses a chart and its subcharts.
func Load(files Files) (*Chart, error) {
	silenceHelm()
	budget := archive.MaxDecompressedChartSize
	return load(files, 0, &budget)
}

// load counts what nested archives unpack to against the budget.
func load(files Files, depth int, budget *int64) (*Chart, error) {
	if depth > maxSubchartDepth {
		return nil, fmt.Errorf("subcharts nest more than %d deep", maxSubchartDepth)
	}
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
		if *budget -= int64(len(files[name])); *budget < 0 {
			return nil, fmt.Errorf("with its subcharts the chart is larger than the maximum size of %d MiB", archive.MaxDecompressedChartSize>>20)
		}
		if name != ValuesFile {
			own = append(own, &archive.BufferedFile{Name: name, Data: files[name]})
		}
	}
	c := &Chart{rawValues: files[ValuesFile]}
	var err error
	if c.own, err = loader.LoadFiles(own); err != nil {
		return nil, err
	}
	if c.own.Values, err = loadValues(c.rawValues); err != nil {
		return nil, fmt.Errorf("cannot load %s: %w", ValuesFile, err)
	}
	for _, entry := range slices.Sorted(maps.Keys(nested)) {
		if strings.IndexAny(entry, "_.") == 0 {
			continue
		}
		sub, err := loadSubchart(entry, nested[entry], depth+1, budget)
		if err != nil {
			return nil, fmt.Errorf("error unpacking subchart %s in %s: %w", entry, c.own.Name(), err)
		}
		c.subcharts = append(c.subcharts, sub)
	}
	return c, nil
}

func loadSubchart(entry string, files Files, depth int, budget *int64) (*Chart, error) {
	if path.Ext(entry) == ".tgz" {
		var err error
		if files, err = FromArchive(files[""]); err != nil {
			return nil, err
		}
	}
	return load(files, depth, budget)
}

func loadValues(data []byte) (map[string]any, error) {
	// Helm's reader ends the last line, which a block scalar can tell.
	text := strings.TrimSuffix(strings.TrimPrefix(string(data), "---\n"), "\n") + "\n"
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
	charts  onceMap[string, *Chart]
	schemas onceMap[schemaKey, *schema]
}

// Load returns the chart in an artifact.
func (l *Library) Load(a *artifact.Artifact) (*Chart, error) {
	return l.charts.get(a.Digest, func() (*Chart, error) {
		files, err := FromArtifact(a)
		if err != nil {
			return nil, err
		}
		return Load(files)
	})
}

// LoadFiles is [Load] for files that several releases may name.
func (l *Library) LoadFiles(files Files) (*Chart, error) {
	return l.charts.get(files.Digest(), func() (*Chart, error) { return Load(files) })
}

type onceMap[K comparable, V any] struct{ results sync.Map }

func (m *onceMap[K, V]) get(key K, compute func() (V, error)) (V, error) {
	result, _ := m.results.LoadOrStore(key, sync.OnceValues(compute))
	return result.(func() (V, error))()
}
