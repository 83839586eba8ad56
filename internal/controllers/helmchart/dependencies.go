package helmchart

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	v4chart "helm.sh/helm/v4/pkg/chart/v2"
	v4util "helm.sh/helm/v4/pkg/chart/v2/util"

	"flate/internal/diag"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/reconcile/access"
	"flate/internal/render/helm/chart"
	"flate/internal/store"
)

// addDependencies fetches what the top chart needs and charts/ lacks, enabled
// or not. Like Flux, it takes charts/ for complete if the count is right.
func (b *build) addDependencies(ctx context.Context, files chart.Files, fsys fs.FS, dir string) *store.Status {
	loaded, err := b.Charts.LoadFiles(files)
	if err != nil {
		return new(packageFailure(err))
	}
	if len(loaded.Requirements()) == len(loaded.Subcharts()) {
		return nil
	}
	present := map[string]bool{}
	for _, sub := range loaded.Subcharts() {
		present[sub.Metadata().Name] = true
	}
	// Of several with one name the last counts (hr-git-lock-two-versions).
	for _, dependency := range slices.Backward(loaded.Requirements()) {
		if dependency == nil || present[cmp.Or(dependency.Alias, dependency.Name)] {
			continue
		}
		name := cmp.Or(dependency.Alias, dependency.Name)
		present[name] = true
		sub, failure := b.dependency(ctx, dependency, fsys, dir)
		if failure == nil && dependency.Alias != "" {
			if err := sub.Edit(func(m *v4chart.Metadata) { m.Name = name }); err != nil {
				failure = dependencyFailure(dependency, err, "")
			}
		}
		if failure != nil {
			failure.Causes = []diag.Diagnostic{{
				Message: failure.Message, Hint: hintOf(*failure),
				Source: b.source, File: path.Join(dir, chart.MetadataFile),
			}}
			return failure
		}
		// The prefix keeps it apart from a vendored directory that holds a chart of another name.
		for file, data := range sub {
			files["charts/fetched-"+path.Base(name)+"/"+file] = data
		}
	}
	return nil
}

func hintOf(status store.Status) string {
	if len(status.Causes) == 0 {
		return ""
	}
	return status.Causes[0].Hint
}

func dependencyFailure(dependency *v4chart.Dependency, err error, hint string) *store.Status {
	return new(store.Fail(reasonDependency, "dependency build error: failed to add dependency '%s': %v",
		dependency.Name, err).At("", hint))
}

func (b *build) dependency(
	ctx context.Context, d *v4chart.Dependency, fsys fs.FS, dir string,
) (chart.Files, *store.Status) {
	if strings.HasPrefix(d.Repository, "@") || strings.HasPrefix(d.Repository, "alias:") {
		return nil, dependencyFailure(d, fmt.Errorf("repository alias %q is not supported", d.Repository),
			"write the repository's URL")
	}
	relative, isLocal := strings.CutPrefix(cmp.Or(d.Repository, "file://charts/"+d.Name), "file://")
	if !isLocal {
		return b.remoteDependency(ctx, d)
	}
	at := artifact.Path(path.Join(dir, relative))
	files, _, err := readChart(fsys, at)
	if err != nil {
		return nil, dependencyFailure(d, fmt.Errorf("no chart found at '%s': %w", at, err),
			"a file:// path starts at the chart, and cannot leave the source")
	}
	loaded, err := b.Charts.LoadFiles(files)
	if err != nil {
		return nil, dependencyFailure(d, err, "")
	}
	if version := loaded.Metadata().Version; !v4util.IsCompatibleRange(d.Version, version) {
		err := fmt.Errorf("can't get a valid version for constraint '%s': '%s' has %s", d.Version, at, version)
		return nil, dependencyFailure(d, err, "Chart.lock, if there is one, outranks Chart.yaml")
	}
	return files, nil
}

// remoteDependency borrows the credentials of a HelmRepository with the same URL.
func (b *build) remoteDependency(ctx context.Context, d *v4chart.Dependency) (chart.Files, *store.Status) {
	url := strings.TrimRight(d.Repository, "/")
	lenders := b.reader.List(manifest.HelmRepository, func(o *manifest.Object) bool {
		return o.ID.Namespace == b.object.ID.Namespace && repositoryURL(o) == url
	})
	a := access.Anonymous(b.reader, b.Facts, b.object)
	if len(lenders) > 0 {
		a = access.ForHelmRepository(b.reader, b.Facts, lenders[0])
	}
	if a.Denied != nil {
		return nil, a.Denied
	}
	from := a.ChartRepository(url)
	from.MaxChart = unmeasured
	pulled, err := b.Client.Chart(ctx, from, d.Name, d.Version, a.Credentials)
	if err != nil {
		what := fmt.Sprintf("dependency build error: failed to add remote dependency '%s'", d.Name)
		return nil, new(a.Failure(err, reasonDependency, what))
	}
	warned := slices.ContainsFunc(b.warnings, func(w diag.Diagnostic) bool { return w.Code == diag.OwnLogin })
	if pulled.AsUser && len(lenders) == 0 && !warned {
		b.warnings = append(b.warnings, diag.Diagnostic{
			Code: diag.OwnLogin, Field: "spec.chart",
			Message: fmt.Sprintf("the dependency %s could be fetched only with your own login", d.Name),
			Hint:    "add a HelmRepository with its URL and a secretRef to namespace " + b.object.ID.Namespace,
		})
	}
	files, err := unpack(pulled)
	if err != nil {
		return nil, dependencyFailure(d, err, "")
	}
	return files, nil
}
