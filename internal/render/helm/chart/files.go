// Package chart reads, packages and loads Helm charts, and prepares one for a
// release: its enabled subcharts, coalesced values and schema checks.
//
// [Files] is a chart as bytes. A [Library] turns each into a [Chart] once, and
// all releases share that.
package chart

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	v4chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/ignore"
	"sigs.k8s.io/yaml"

	"flate/internal/cache/memo"
	"flate/internal/files/artifact"
	"flate/internal/files/filetree"
)

// The files that have a meaning of their own.
const (
	MetadataFile = "Chart.yaml"
	ValuesFile   = "values.yaml"
	SchemaFile   = "values.schema.json"
)

// maxFileSize is the limit of Helm before 4.3 on each file of a chart.
const maxFileSize = 5 << 20

// Files holds a chart's content by slash path from its root.
type Files map[string][]byte

// FromArchive unpacks a packaged chart within Helm's limits on size.
func FromArchive(data []byte) (Files, error) {
	list, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	files := make(Files, len(list))
	for _, f := range list {
		if len(f.Data) > maxFileSize {
			return nil, fmt.Errorf("decompressed chart file %q is larger than the maximum file size %d", f.Name, maxFileSize)
		}
		files[f.Name] = f.Data
	}
	return files, nil
}

// FromArtifact reads an artifact as helm-controller does: as an archive whose
// top directory, whatever its name, is the chart.
func FromArtifact(a *artifact.Artifact) (Files, error) {
	if a.Archive != nil {
		data, err := a.Archive()
		if err != nil {
			return nil, err
		}
		return FromArchive(data)
	}
	all, err := readTree(a.FS, ".", nil)
	if err != nil {
		return nil, err
	}
	files := make(Files, len(all))
	for _, name := range all.names() {
		_, inside, ok := strings.Cut(name, "/")
		if !ok {
			return nil, fmt.Errorf("chart illegally contains content outside the base directory: %q", name)
		}
		files[inside] = all[name]
	}
	return files, nil
}

// FromDirectory reads an unpackaged chart, less what its .helmignore names.
func FromDirectory(fsys fs.FS, dir string) (Files, error) {
	rules := ignore.Empty()
	if text, err := fs.ReadFile(fsys, path.Join(dir, ignore.HelmIgnore)); err == nil {
		rules, err = ignore.Parse(bytes.NewReader(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path.Join(dir, ignore.HelmIgnore), err)
		}
	}
	rules.AddDefaults()
	return readTree(fsys, dir, rules)
}

func readTree(fsys fs.FS, dir string, rules *ignore.Rules) (Files, error) {
	files, total := Files{}, int64(0)
	err := fs.WalkDir(fsys, dir, func(full string, entry fs.DirEntry, err error) error {
		if err != nil || full == dir {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(full, dir+"/")
		ignored := rules != nil && rules.Ignore(name, info)
		switch {
		case ignored && entry.IsDir():
			return fs.SkipDir
		case ignored, entry.IsDir():
			return nil
		case info.Size() > maxFileSize:
			return fmt.Errorf("chart file %q is larger than the maximum file size of %d MiB", name,
				maxFileSize>>20)
		}
		data, err := fs.ReadFile(fsys, full)
		total += int64(len(data))
		if total > archive.MaxDecompressedChartSize {
			return fmt.Errorf("chart is larger than the maximum size of %d MiB", archive.MaxDecompressedChartSize>>20)
		}
		files[name] = bytes.TrimPrefix(data, []byte("\ufeff"))
		return err
	})
	return files, err
}

func (f Files) names() []string { return slices.Sorted(maps.Keys(f)) }

// Digest identifies the content.
func (f Files) Digest() string {
	parts := make([]string, 0, 2*len(f))
	for _, name := range f.names() {
		parts = append(parts, name, string(f[name]))
	}
	return "files:" + memo.KeyOf(parts...).String()
}

// Artifact returns the files under a directory of the chart's name. They must
// not be changed afterwards.
func (f Files) Artifact(name, revision string) *artifact.Artifact {
	tree := filetree.Lazy(".", func() (*filetree.Tree, error) {
		var b filetree.Builder
		for _, file := range f.names() {
			if err := b.Add(name+"/"+file, filetree.Text(path.Base(file), f[file])); err != nil {
				return nil, err
			}
		}
		return b.Tree(), nil
	})
	return &artifact.Artifact{FS: tree, Revision: revision, Digest: f.Digest(), Immutable: true}
}

// Edit rewrites Chart.yaml.
func (f Files) Edit(change func(*v4chart.Metadata)) error {
	var metadata v4chart.Metadata
	if err := yaml.Unmarshal(f[MetadataFile], &metadata); err != nil {
		return fmt.Errorf("cannot load %s: %w", MetadataFile, err)
	}
	change(&metadata)
	data, err := yaml.Marshal(metadata)
	f[MetadataFile] = data
	return err
}
