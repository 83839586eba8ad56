package helmchart_test

import (
	"fmt"
	"maps"
	"regexp"
	"testing"

	"flate/internal/hosttest"
	"flate/internal/manifest"
	"flate/internal/render/helm/chart"
	"flate/internal/simulate"
	"flate/internal/simulate/simtest"
)

const sources = `
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: web, namespace: flux-system}, spec: {interval: 1h, url: "https://charts.example"}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: oci, namespace: flux-system}, spec: {type: oci, url: "oci://registry.example/charts"}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmChart, metadata: {name: app, namespace: flux-system}, spec: {interval: 1h, %s}}
`

const (
	fromGit      = "sourceRef: {kind: GitRepository, name: flux-system}, chart: ./app"
	fromWeb      = "sourceRef: {kind: HelmRepository, name: web}, chart: db"
	fromRegistry = "sourceRef: {kind: HelmRepository, name: oci}, chart: db"
)

func metadata(name, version, dependencies string) string {
	return fmt.Sprintf("{apiVersion: v2, name: %s, version: %s, dependencies: [%s]}", name, version, dependencies)
}

func needs(dependencies string) hosttest.Files {
	return hosttest.Files{"app/Chart.yaml": metadata("app", "1.0.0", dependencies), "lib/Chart.yaml": metadata("lib", "2.0.0", "")}
}

func TestCharts(t *testing.T) {
	hosts := hosttest.New(t)
	for _, version := range []string{"1.0.0", "1.2.0", "2.0.0-rc.1"} {
		files := hosttest.Files{"Chart.yaml": metadata("db", version, ""), "values.yaml": "a: 1", "large.yaml": "b: 2"}
		hosts.Chart("https://charts.example", files)
		hosts.Push("oci://registry.example/charts/db:"+version, files)
	}
	locked := needs("{name: db, version: 1.x, repository: 'https://charts.example'}")
	locked["app/Chart.lock"] = "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example'}]"
	vendored := needs("{name: db, version: 1.x, repository: 'https://charts.example'}")
	vendored["app/charts/other/Chart.yaml"] = metadata("other", "3.0.0", "")

	for name, c := range map[string]struct {
		spec  string
		files hosttest.Files
		// want matches the reason, then the version, defaults and subcharts or else the message.
		want string
	}{
		"a range":                    {fromWeb, nil, `ChartPullSucceeded 1.2.0 map\[a:1\]$`},
		"a range in a registry":      {fromRegistry + ", version: '>=1.0.0-0'", nil, `ChartPullSucceeded 2.0.0-rc.1 `},
		"no such version":            {fromWeb + ", version: 3.x", nil, `InvalidChartReference`},
		"no such source":             {"sourceRef: {kind: Bucket, name: absent}, chart: a", nil, `SourceUnavailable`},
		"values of the chart":        {fromWeb + ", valuesFiles: [large.yaml]", nil, `ChartPackageSucceeded 1.2.0\+1 map\[b:2\]$`},
		"only values.yaml":           {fromWeb + ", valuesFiles: [./values.yaml]", nil, `ChartPullSucceeded 1.2.0 `},
		"a directory":                {fromGit + ", version: 9.9.9", nil, `ChartPackageSucceeded v1.4 map\[a:1\]$`},
		"no such directory":          {fromGit + "s", nil, `InvalidChartReference .*no chart at 'apps'`},
		"values of the source":       {fromGit + ", valuesFiles: [app/values.yaml, ../../more.yaml]", hosttest.Files{"more.yaml": "b: 2"}, `\w+ 1.4.0\+1 map\[a:1 b:2\]$`},
		"absent values":              {fromGit + ", valuesFiles: [absent.yaml]", nil, `ValuesFilesError`},
		"absent values, ignored":     {fromGit + ", valuesFiles: [absent.yaml], ignoreMissingValuesFiles: true", nil, `\w+ 1.4.0\+1 map\[\]$`},
		"a revision":                 {fromGit + ", reconcileStrategy: Revision, valuesFiles: [app/values.yaml]", nil, `\w+ 1.4.0\+[0-9a-f]{12}\.1 `},
		"malformed metadata":         {fromGit, hosttest.Files{"app/Chart.yaml": "name: app"}, `ChartPackageError .*version is required`},
		"dependencies of any kind":   {fromGit, needs("{name: lib, version: 2.x, repository: 'file://../lib'}, {name: db, alias: cache, version: 1.0.0, repository: 'oci://registry.example/charts'}"), `.* cache@1.0.0 lib@2.0.0$`},
		"the lock file decides":      {fromGit, locked, `.* db@1.0.0$`},
		"as many as are asked for":   {fromGit, vendored, `.*\] other@3.0.0$`},
		"a path stays in the source": {fromGit, needs("{name: lib, version: 2.x, repository: 'file://../../../../lib'}"), `.* lib@2.0.0$`},
		"a version that is not met":  {fromGit, needs("{name: lib, version: 3.x, repository: 'file://../lib'}"), `DependencyBuildError`},
		"a repository's alias":       {fromGit, needs("{name: db, version: 1.x, repository: '@web'}"), `DependencyBuildError`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := hosttest.Files{"clusters/prod/all.yaml": fmt.Sprintf(sources, c.spec), "app/Chart.yaml": metadata("app", "v1.4", ""), "app/values.yaml": "a: 1"}
			maps.Copy(files, c.files)
			status := simtest.Cluster(t, files, simulate.Settings{}, hosts).Unit(manifest.HelmChart.Named("flux-system", "app")).Status
			got := status.Reason + " " + status.Message
			if status.Artifact != nil {
				loaded, err := new(chart.Library).Load(status.Artifact)
				if err != nil {
					t.Fatal(err)
				}
				resolved, _ := loaded.Resolve(chart.Settings{}) // without values nothing can clash
				got = fmt.Sprint(status.Reason, " ", loaded.Metadata().Version, " ", resolved.Values)
				for _, sub := range loaded.Subcharts() {
					got += " " + sub.Metadata().Name + "@" + sub.Metadata().Version
				}
			}
			if !regexp.MustCompile("^" + c.want).MatchString(got) {
				t.Errorf("\n got %s\nwant %s", got, c.want)
			}
		})
	}
}
