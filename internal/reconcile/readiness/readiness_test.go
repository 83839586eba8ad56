package readiness_test

import (
	"fmt"
	"strings"
	"testing"

	"flate/internal/hosttest"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/simulate/simtest"
)

func kustomization(name, spec string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %[1]s, namespace: flux-system}
spec: {interval: 1h, prune: true, path: ./%[1]s, sourceRef: {kind: GitRepository, name: flux-system}, %[2]s}
`, name, spec)
}

func configMap(name string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: flux-system, name: " + name + "}\n"
}

// tenant returns the rights of the account "tenant" on ConfigMaps.
func tenant(verbs string) string {
	return `---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tenant, namespace: flux-system}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [` + verbs + `]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tenant, namespace: flux-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}
subjects: [{kind: ServiceAccount, name: tenant}]
`
}

// summary gives the state, the reason and the warnings of a unit.
func summary(u *scheduler.Unit) string {
	words := []string{string(u.Status.State), u.Status.Reason}
	for _, w := range u.Warnings {
		words = append(words, "!"+w.Code)
	}
	return strings.Join(words, " ")
}

var app = manifest.Kustomization.Named("flux-system", "app")

func TestWaitingTakesTheRightToRead(t *testing.T) {
	for _, test := range []struct {
		verbs, spec string
		strict      bool
		want        string
	}{
		{"create, patch", "", true, "ready ReconciliationSucceeded"},
		{"create, patch", "wait: true", true, "degraded HealthCheckFailed"},
		{"create, patch", "wait: true", false, "ready ReconciliationSucceeded !missing-permission"},
		{"create, patch, get", "wait: true", true, "ready ReconciliationSucceeded"},
	} {
		files := hosttest.Files{
			"clusters/prod/all.yaml": tenant(test.verbs) + kustomization("app", "serviceAccountName: tenant, "+test.spec),
			"app/a.yaml":             configMap("a"),
		}
		cluster := simtest.Cluster(t, files, simulate.Settings{Admit: true, Strict: test.strict}, nil)
		if got := summary(cluster.Unit(app)); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestOfSuspendedObjectsOnlyAReleaseIsHealthy(t *testing.T) {
	const named = "metadata: {name: a, namespace: flux-system}\nspec: {interval: 1h, suspend: true, "
	for object, want := range map[string]string{
		"helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n" + named + "chartRef: {kind: OCIRepository, name: a}}": "ready",
		"source.toolkit.fluxcd.io/v1\nkind: GitRepository\n" + named + "url: 'https://git.example.com/a'}":     "pending",
	} {
		files := hosttest.Files{
			"clusters/prod/all.yaml": kustomization("app", "wait: true"),
			"app/a.yaml":             "apiVersion: " + object,
		}
		cluster := simtest.Cluster(t, files, simulate.Settings{Strict: true}, nil)
		if got := summary(cluster.Unit(app)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", object, got, want)
		}
	}
}

func TestPruningTakesTheRightToDelete(t *testing.T) {
	for _, test := range []struct {
		verbs  string
		strict bool
		want   string
		stays  bool
	}{
		{"create, patch, get", true, "degraded PruneFailed", true},
		{"create, patch, get, delete", true, "ready ReconciliationSucceeded", false},
	} {
		root := tenant(test.verbs) + kustomization("app", "serviceAccountName: tenant")
		before := hosttest.Files{"clusters/prod/all.yaml": root, "app/a.yaml": configMap("a") + configMap("b")}
		after := hosttest.Files{"clusters/prod/all.yaml": root, "app/a.yaml": configMap("a")}
		cluster := simtest.Merge(t, before, after, simulate.Settings{Strict: test.strict}).Clusters[0]
		stays := cluster.Store.Reader(manifest.ID{}).Exists(manifest.ConfigMap.Named("flux-system", "b"))
		if got := summary(cluster.Unit(app)); got != test.want || stays != test.stays {
			t.Errorf("%+v: got %s, and the object stays: %t", test, got, stays)
		}
	}
}

func TestOnlyAStatusThatIsNotSimulatedIsTakenAsMet(t *testing.T) {
	const (
		ofPod = "apiVersion: v1, kind: Pod, name: p"
		ofSet = "apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, name: first"
		met   = "ready ReconciliationSucceeded !unchecked-health"
		unmet = "pending DependencyNotReady"
	)
	for _, test := range []struct{ dependency, expression, want string }{
		{ofPod, "status.phase == 'Running'", met},
		{ofPod, "metadata.name == 'status'", unmet},
		{ofSet, "status.observedGeneration == 1", unmet},
		{ofSet, "size(status.history) > 0", met},
	} {
		files := hosttest.Files{"clusters/prod/all.yaml": fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: default}
spec: {containers: [{name: a, image: a}]}
---
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {name: first, namespace: default}
spec: {}
---
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {name: second, namespace: default}
spec: {dependsOn: [{%s, namespace: default, ready: true, readyExpr: %q}]}
`, test.dependency, test.expression)}
		cluster := simtest.Cluster(t, files, simulate.Settings{}, nil)
		if got := summary(cluster.Unit(manifest.ResourceSet.Named("default", "second"))); got != test.want {
			t.Errorf("%s: got %s, want %s", test.expression, got, test.want)
		}
	}
}

func TestACycleThroughAnArtifactGeneratorIsNamed(t *testing.T) {
	reader := strings.Replace(kustomization("app", ""), "GitRepository, name: flux-system", "ExternalArtifact, name: files", 1)
	files := hosttest.Files{
		"clusters/prod/all.yaml": reader + kustomization("generators", "dependsOn: [{name: app}]"),
		"generators/split.yaml": `
apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: split, namespace: flux-system}
spec:
  sources: [{alias: repo, kind: GitRepository, name: flux-system}]
  artifacts: [{name: files, copy: [{from: "@repo/**", to: "@artifact/"}]}]
`,
	}
	cluster := simtest.Cluster(t, files, simulate.Settings{Strict: true}, nil)
	if message := cluster.Unit(app).Status.Message; !strings.Contains(message, "dependency cycle") {
		t.Errorf("got %s", message)
	}
}

func TestAnExpressionOnAnUnknownValueIsTakenAsMet(t *testing.T) {
	labels := "labels: {tier: " + placeholder.For("test", "tier") + ", team: red}"
	for expression, want := range map[string]string{
		"dep.metadata.labels.tier == 'gold'":                              "ready ReconciliationSucceeded !unchecked-health",
		"dep.metadata.labels.exists(k, dep.metadata.labels[k] == 'gold')": "ready ReconciliationSucceeded !unchecked-health",
		"dep.metadata.labels.team == 'blue'":                              "pending DependencyNotReady",
		"dep.metadata.labels['team'] == 'blue'":                           "pending DependencyNotReady",
	} {
		base := strings.Replace(kustomization("base", ""), "namespace: flux-system", "namespace: flux-system, "+labels, 1)
		files := hosttest.Files{
			"clusters/prod/all.yaml": base + kustomization("app", `dependsOn: [{name: base, readyExpr: "`+expression+`"}]`),
			"base/a.yaml":            configMap("base"),
			"app/a.yaml":             configMap("a"),
		}
		if got := summary(simtest.Cluster(t, files, simulate.Settings{}, nil).Unit(app)); got != want {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}
