package hosttest

import (
	"fmt"
	"maps"
	"strings"

	"sigs.k8s.io/yaml"
)

// ChartFiles returns a small chart, whose one ConfigMap is named after the release and holds the chart's version.
func ChartFiles(name, version string) Files {
	return Files{
		"Chart.yaml": "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n",
		"templates/config.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n" +
			"data:\n  version: {{ .Chart.Version | quote }}\n",
	}
}

// chartMetadata is Chart.yaml as raw YAML, or an entry of an index.
type chartMetadata = map[string]any

func (h *Hosts) packChart(files Files) (chartMetadata, []byte) {
	var chart struct{ Name, Version string }
	h.check(yaml.Unmarshal([]byte(files["Chart.yaml"]), &chart))
	return chartMetadata{"name": chart.Name, "version": chart.Version}, files.Below(chart.Name).Tar()
}

// Chart packages a chart and adds it to the Helm repository at a URL, under a relative one.
func (h *Hosts) Chart(repository string, files Files) {
	metadata, archive := h.packChart(files)
	h.ChartArchive(repository, metadata, archive)
}

// ChartArchive is [Hosts.Chart] for a packaged chart, with what the index is to say of it.
func (h *Hosts) ChartArchive(repository string, metadata map[string]any, archive []byte) {
	repository = strings.TrimRight(repository, "/")
	name := fmt.Sprint(metadata["name"])
	file := fmt.Sprintf("%s-%s.tgz", name, metadata["version"])
	h.File(repository+"/"+file, string(archive))

	entry := maps.Clone(metadata)
	entry["digest"], entry["urls"] = strings.TrimPrefix(digestOf(archive), "sha256:"), []string{file}
	h.mu.Lock()
	if h.charts[repository] == nil {
		h.charts[repository] = map[string][]chartMetadata{}
	}
	entries := h.charts[repository]
	entries[name] = append(entries[name], entry)
	index := must(yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": entries}))
	h.mu.Unlock()
	h.File(repository+"/index.yaml", string(index))
}
