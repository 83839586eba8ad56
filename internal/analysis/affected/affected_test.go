package affected_test

import (
	"slices"
	"strings"
	"testing"

	"flate/internal/analysis/affected"
	"flate/internal/simulate/simtest"
)

func TestAFileReachesOnlyWhatItHasAPartIn(t *testing.T) {
	result := simtest.Shop(t, "-- platform/README.md --\n-- apps/unused.yaml --\n"+
		"-- charts/cache/Chart.yaml+ --\ndependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]\n"+
		"-- charts/lib/Chart.yaml --\n{apiVersion: v2, name: lib, version: 1.0.0, type: library}\n")
	const release, everything = "cache shop-cache", "apps cache flux-system flux-system platform shop-cache tenants"
	for file, want := range map[string]string{
		"apps/base/web.yaml":                "apps",
		"apps/prod/web.yaml":                "apps",
		"apps/base/cache.yaml":              "apps " + release,
		"apps/base/cache-values.yaml":       "apps " + release,
		"apps/prod/kustomization.yaml":      "apps " + release,
		"apps":                              "apps " + release,
		"charts/cache/templates/new.yaml":   release,
		"charts/lib/templates/_helpers.tpl": release,
		"platform/namespace.yaml":           "platform",
		"platform/new/deeper.yaml":          "platform",
		"platform/tenants.yaml":             "platform tenants",
		"platform/settings.yaml":            "apps cache platform shop-cache",
		"clusters/prod/apps.yaml":           "apps cache flux-system shop-cache",
		".sourceignore":                     everything,
		"flate.lock":                        everything,
		"platform/README.md":                "",
		"apps/unused.yaml":                  "",
	} {
		var names []string
		for id := range affected.Units(result.Clusters[0], result.Checkout.Tree(), []string{file}) {
			names = append(names, id.Name)
		}
		if slices.Sort(names); strings.Join(names, " ") != want {
			t.Errorf("%s affects %v, want %s", file, names, want)
		}
	}
}
