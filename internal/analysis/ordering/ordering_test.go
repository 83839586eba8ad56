package ordering_test

import (
	"testing"

	"flate/internal/analysis/ordering"
	"flate/internal/manifest"
	"flate/internal/simulate/simtest"
)

var (
	root     = manifest.Kustomization.Named("flux-system", "flux-system")
	platform = manifest.Kustomization.Named("flux-system", "platform")
	apps     = manifest.Kustomization.Named("flux-system", "apps")
	tenants  = manifest.ResourceSet.Named("flux-system", "tenants")
	cache    = manifest.HelmRelease.Named("shop", "cache")
)

func TestOwnersDependenciesAndWaitsComeFirst(t *testing.T) {
	g := ordering.New(simtest.Shop(t, "").Clusters[0].Result)
	chain := []manifest.ID{root, platform, tenants, apps, cache}
	for i, first := range chain {
		for j, then := range chain {
			if got := g.Precedes(first, then); got != (i < j) || (g.Rank(first) < g.Rank(then)) != (i < j) {
				t.Errorf("%s precedes %s: %v, with ranks %d and %d", first, then, got, g.Rank(first), g.Rank(then))
			}
		}
	}
}

func TestWithoutWaitAChildMayBeLate(t *testing.T) {
	g := ordering.New(simtest.Shop(t, `
-- clusters/prod/platform.yaml --
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: platform, namespace: flux-system}
spec: {interval: 1h, prune: true, path: ./platform, sourceRef: {kind: GitRepository, name: flux-system}}
`).Clusters[0].Result)
	if !g.Precedes(platform, apps) || g.Precedes(tenants, apps) {
		t.Error("apps must come after platform, and need not come after what platform applies")
	}
}

func TestACycleEnds(t *testing.T) {
	g := ordering.New(simtest.Shop(t, "-- clusters/prod/platform.yaml+ --\n  dependsOn: [{name: apps}]\n").Clusters[0].Result)
	if !g.Precedes(apps, apps) || g.Rank(apps) <= g.Rank(root) {
		t.Errorf("apps has rank %d", g.Rank(apps))
	}
}
