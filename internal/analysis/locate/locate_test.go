package locate_test

import (
	"fmt"
	"strings"
	"testing"

	"flate/internal/analysis/locate"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/simulate/simtest"
)

// at returns where a field of the applied object "Kind namespace/name" is written.
func at(t *testing.T, result *simulate.Result, object, field string) string {
	t.Helper()
	c := result.Clusters[0]
	for u, o := range c.Applied() {
		if o.ID.String() == object {
			return locate.New(c.Result, result.Checkout.Tree()).Field(u.ID, o, field).String()
		}
	}
	t.Fatalf("%s is not applied; causes: %+v", object, c.Causes()[0].Status)
	return ""
}

func check(t *testing.T, result *simulate.Result, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		if got := at(t, result, c[0], c[1]); got != c[2] {
			t.Errorf("%s: %s is at %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestAFieldIsWhereItWasLastSet(t *testing.T) {
	const web, cache, container = "Deployment shop/web", "StatefulSet shop/cache", "spec.template.spec.containers[0]"
	check(t, simtest.Shop(t, ""), [][3]string{
		{web, "", "apps/base/web.yaml:1"},
		{web, "metadata.name", "apps/base/web.yaml:4"},
		{web, "metadata.namespace", "apps/prod/kustomization.yaml:3"},
		{web, "spec.replicas", "apps/prod/web.yaml:6"},
		{web, "spec.minReadySeconds", "clusters/prod/apps.yaml:25"},
		{web, container + ".image", "apps/prod/kustomization.yaml:9"},
		{web, container + ".env[0].value", "apps/prod/web.yaml:13"}, // the patch's item comes first
		{web, container + ".env[2].value", "apps/base/web.yaml:20"},
		{web, container + ".livenessProbe.absent", "apps/base/web.yaml:14"},
		{"Service shop/web", "spec.ports[0].port", "apps/base/web.yaml:29"},
		{"Secret flux-system/tokens", "data[TOKEN]", "platform/settings.yaml:15"},
		{"ConfigMap shop/cache-values", "metadata.name", "apps/base/kustomization.yaml:7"},
		{cache, container + ".image", "apps/base/cache.yaml:17"},
		{cache, container + ".resources.limits[memory]", "apps/base/cache-values.yaml:3"},
		{cache, "spec.podManagementPolicy", "charts/cache/templates/statefulset.yaml:6"},
		{"Namespace red", "metadata.name", "platform/tenants.yaml:13"},
		{"ServiceAccount red/deployer", "metadata.name", "platform/tenants.yaml:18"},
	})
}

func TestNamesakesComponentsListsAndReplacements(t *testing.T) {
	check(t, simtest.Shop(t, `
-- platform/two/kustomization.yaml --
resources: [a, b]
components: [part]
-- platform/two/a/kustomization.yaml --
namePrefix: a-
namespace: shop
resources: [../maps.yaml]
patches:
  - patch: |
      kind: ConfigMap
      apiVersion: v1
      metadata: {name: one}
      data:
        colour: red
-- platform/two/b/kustomization.yaml --
namePrefix: b-
namespace: shop
resources: [../maps.yaml]
replacements:
  - source: {kind: ConfigMap, name: two, fieldPath: data.colour}
    targets:
      - select: {name: one}
        fieldPaths: [data.size]
-- platform/two/part/kustomization.yaml --
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
labels:
  - pairs: {tier: gold}
-- platform/two/maps.yaml --
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: one}
    data: &data
      colour: blue
      size: big
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: two}
    data: *data
-- apps/base/cache.yaml+ --
  postRenderers:
    - kustomize:
        patches:
          - target: {kind: StatefulSet}
            patch: |
              - op: add
                path: /spec/template/spec/containers/-
                value:
                  name: sidecar
                  image: sidecar
`), [][3]string{
		{"ConfigMap shop/a-one", "data[colour]", "platform/two/a/kustomization.yaml:10"},
		{"ConfigMap shop/b-one", "data[colour]", "platform/two/maps.yaml:8"},
		{"ConfigMap shop/b-one", "data[size]", "platform/two/b/kustomization.yaml:5"},
		{"ConfigMap shop/b-two", "data[size]", "platform/two/maps.yaml:9"},
		{"ConfigMap shop/b-two", "metadata.labels[tier]", "platform/two/part/kustomization.yaml:4"},
		{"StatefulSet shop/cache", "spec.template.spec.containers[1].image", "apps/base/cache.yaml:27"},
	})
}

func TestAnExcerptNeverHoldsTheDataOfASecret(t *testing.T) {
	result := simtest.Shop(t, `
-- notes/broken.yaml --
data:
  password: [aHVudGVyMg==
kind: Secret
-- notes/kustomization.yaml --
secretGenerator:
  - literals: [password=hunter2]
-- notes/db.env --
password=hunter2
`)
	finder := locate.New(result.Clusters[0].Result, result.Checkout.Tree())
	for _, p := range []locate.Position{
		{File: "platform/settings.yaml", Line: 15}, {File: "notes/broken.yaml", Line: 2}, {File: "notes/kustomization.yaml", Line: 2}, {File: "notes/db.env", Line: 1},
	} {
		if lines := finder.Excerpt(p); lines != nil {
			t.Errorf("%s is quoted: %v", p, lines)
		}
	}
	// The ConfigMap beside a Secret, and a reference to one, are no secret.
	for _, p := range []locate.Position{finder.Unit(manifest.ConfigMap.Named("flux-system", "settings"), "data"), {File: "clusters/prod/apps.yaml", Line: 19}} {
		if lines := finder.Excerpt(p); len(lines) != 3 || !strings.HasSuffix(p.String(), fmt.Sprint(":", lines[2].Number)) {
			t.Errorf("%s is quoted as %v", p, lines)
		}
	}
}
