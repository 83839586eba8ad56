package hosttest

import (
	"strings"

	"go.yaml.in/yaml/v2"
)

type chartEntry struct {
	Name, Version, Digest string
	URLs                  []string
}

// ChartFiles returns a small chart, whose one ConfigMap is named after the release and holds the chart's version.
func ChartFiles(name, version string) Files {
	return Files{
		"Chart.yaml":            "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n",
		"templates/config.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  version: {{ .Chart.Version | quote }}\n",
	}
}

func (h *Hosts) packChart(files Files) (chartEntry, []byte) {
	var entry chartEntry
	h.check(yaml.Unmarshal([]byte(files["Chart.yaml"]), &entry))
	return entry, files.Below(entry.Name).Tar()
}

// Chart packages a chart and adds it to the Helm repository at a URL, under a relative one.
func (h *Hosts) Chart(repository string, files Files) {
	repository = strings.TrimRight(repository, "/")
	entry, archive := h.packChart(files)
	entry.Digest, entry.URLs = strings.TrimPrefix(digestOf(archive), "sha256:"), []string{entry.Name + "-" + entry.Version + ".tgz"}
	h.File(repository+"/"+entry.URLs[0], string(archive))

	index := struct {
		APIVersion string `yaml:"apiVersion"`
		Entries    map[string][]chartEntry
	}{"v1", map[string][]chartEntry{}}
	h.mu.Lock()
	h.charts[repository] = append(h.charts[repository], entry)
	for _, entry := range h.charts[repository] {
		index.Entries[entry.Name] = append(index.Entries[entry.Name], entry)
	}
	h.mu.Unlock()
	h.File(repository+"/index.yaml", string(must(yaml.Marshal(index))))
}
