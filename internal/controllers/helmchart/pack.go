package helmchart

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/chartutil"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	v4chart "helm.sh/helm/v4/pkg/chart/v2"

	"flate/internal/diag/suggest"
	"flate/internal/files/artifact"
	"flate/internal/manifest/quickyaml"
	"flate/internal/reconcile/readiness"
	"flate/internal/render/helm/chart"
	"flate/internal/store"
	"flate/internal/trouble"
)

// revisionDigits is how much of a source's revision goes into the version.
const revisionDigits = 12

// pack packages the chart at a path of a GitRepository or Bucket.
func (b *build) pack(ctx context.Context) store.Status {
	a, blocked := readiness.Artifact(b.reader, b.source, "spec.sourceRef", reasonNoSource, reasonNoArtifact)
	if blocked != nil {
		return *blocked
	}
	if path.IsAbs(b.spec.Chart) {
		const hint = "leave out the first slash: the path starts at the root of the source"
		return store.Fail(reasonBadReference, "invalid chart reference: the path must be relative").At("spec.chart", hint)
	}
	a = b.reader.ByFile(b.source, a)
	source, dir := trouble.Files(ctx, a.FS), artifact.Path(b.spec.Chart)
	files, packaged, err := readChart(source, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return store.Fail(reasonBadReference, "invalid chart reference: %s has no chart at '%s'", b.source, dir).
			At("spec.chart", missingHint(a.FS, dir))
	}
	if err != nil {
		return packageFailure(err)
	}
	var suffix []string
	if b.spec.ReconcileStrategy == sourcev1.ReconcileStrategyRevision {
		hash := a.Revision[strings.LastIndex(a.Revision, ":")+1:]
		suffix = append(suffix, hash[:min(len(hash), revisionDigits)])
	}
	if len(b.valuesFiles()) > 0 {
		suffix = append(suffix, strconv.Itoa(b.generation()))
		read := func(name string) ([]byte, error) { return fs.ReadFile(source, artifact.Path(name)) }
		if failure := b.mergeValuesFiles(files, read); failure != nil {
			return *failure
		}
	}
	if !packaged {
		if failure := b.addDependencies(ctx, files, source, dir); failure != nil {
			return *failure
		}
	}
	loaded, err := b.Charts.LoadFiles(files)
	if err == nil && (!packaged || len(suffix) > 0) { // An archive that needs no change is copied as it is.
		files, err = loaded.Package()
	}
	if err != nil {
		return packageFailure(err)
	}
	return b.publish(files, loaded.Metadata().Name, loaded.Metadata().Version, strings.Join(suffix, "."))
}

func packageFailure(err error) store.Status {
	return store.Fail(reasonPackage, "chart package error: %v", err).At("spec.chart", "")
}

// readChart reads a chart's directory or archive.
func readChart(fsys fs.FS, name string) (files chart.Files, packaged bool, err error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, false, err
	}
	if info.IsDir() {
		if _, err := fs.Stat(fsys, path.Join(name, chart.MetadataFile)); err != nil {
			return nil, false, err
		}
		files, err = chart.FromDirectory(fsys, name)
		return files, false, err
	}
	data, err := fs.ReadFile(fsys, name)
	if err == nil {
		files, err = chart.FromArchive(data)
	}
	return files, true, err
}

func missingHint(fsys fs.FS, dir string) string {
	if _, err := fs.Stat(fsys, dir); err == nil {
		return "the directory has no " + chart.MetadataFile
	}
	entries, _ := fs.ReadDir(fsys, path.Dir(dir)) // with no parent there is nothing to suggest
	var siblings []string
	for _, entry := range entries {
		siblings = append(siblings, path.Join(path.Dir(dir), entry.Name()))
	}
	if hint := suggest.Hint(dir, siblings); hint != "" {
		return hint
	}
	return "the path starts at the root of the source, and must not be ignored"
}

// valuesFiles returns those that change anything.
func (b *build) valuesFiles() []string {
	files := b.spec.ValuesFiles
	if len(files) == 1 && path.Clean(files[0]) == chart.ValuesFile {
		return nil
	}
	return files
}

// mergeValuesFiles replaces the chart's values.yaml.
func (b *build) mergeValuesFiles(files chart.Files, read func(name string) ([]byte, error)) *store.Status {
	merged := map[string]any{}
	for i, name := range b.valuesFiles() {
		field := fmt.Sprintf("spec.valuesFiles[%d]", i)
		data, err := read(name)
		if err != nil && b.spec.IgnoreMissingValuesFiles {
			continue
		}
		if err != nil {
			const hint = "paths start at the chart for a HelmRepository, and at the root of any other source; " +
				"ignoreMissingValuesFiles skips absent ones"
			return valuesFailure(field, hint, fmt.Errorf("no values file found at path '%s'", name))
		}
		values, err := quickyaml.Unmarshal(string(data))
		if err != nil {
			return valuesFailure(field, "", fmt.Errorf("unmarshaling values from '%s' failed: %w", name, err))
		}
		merged = chartutil.MergeMaps(merged, values)
	}
	if _, ok := files[chart.ValuesFile]; !ok {
		const hint = "valuesFiles replace the chart's values.yaml, so it must have one"
		return valuesFailure("spec.valuesFiles", hint, fmt.Errorf("failed to locate values file: %s", chart.ValuesFile))
	}
	var err error
	files[chart.ValuesFile], err = quickyaml.Marshal(merged)
	if err != nil {
		return valuesFailure("spec.valuesFiles", "", err)
	}
	return nil
}

func valuesFailure(field, hint string, err error) *store.Status {
	return new(store.Fail(reasonValuesFiles, "values files merge error: %v", err).At(field, hint))
}

// publish makes the artifact of a packaged chart, with suffix as the build
// metadata of its version unless that is empty.
func (b *build) publish(files chart.Files, name, version, suffix string) store.Status {
	if suffix != "" {
		var err error
		version, err = chart.WithBuild(version, suffix)
		if err == nil {
			err = files.Edit(func(m *v4chart.Metadata) { m.Version = version })
		}
		if err != nil {
			return store.Fail("MetadataPatchError", "chart metadata patch error: %v", err).At("spec.chart", "")
		}
	}
	status := store.Succeed(reasonPackaged, "packaged '%s' chart with version '%s'", name, version)
	if names := b.valuesFiles(); len(names) > 0 {
		status.Message += fmt.Sprintf(" and merged values files %v", names)
	}
	status.Artifact = files.Artifact(name, version)
	return status
}
