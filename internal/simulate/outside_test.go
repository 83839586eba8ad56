package simulate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/simulate/install"
	"flate/internal/simulate/simtest"
)

var apps = manifest.Kustomization.Named("flux-system", "apps")

// outcome returns the state of the Kustomization of [fleet], and the ids of all warnings.
func outcome(c *simulate.Cluster) string {
	warnings := slices.Clone(c.Diagnostics)
	for _, u := range c.Units {
		warnings = append(warnings, u.Warnings...)
	}
	words := []string{string(c.Unit(apps).Status.State)}
	for _, d := range warnings {
		words = append(words, d.Code)
	}
	return strings.Join(words, " ")
}

const reader = "-- apps/a.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '${A}'}}\n"

// beside returns an archive with a reader of the Secret flux-system/vars, and an object at the root.
func beside(object string) string { return reader + "-- clusters/prod/other.yaml --\n" + object }

func secret(metadata string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {" + metadata + "}}"
}

// lateMaker applies the file that follows it, once the reader is ready.
const lateMaker = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, " +
	"metadata: {name: maker, namespace: flux-system}, spec: {interval: 1h, prune: true, path: made, " +
	"sourceRef: {kind: GitRepository, name: flux-system}, dependsOn: [{name: apps}]}}\n-- made/a.yaml --\n"

func TestASecretThatIsNotInGit(t *testing.T) {
	const (
		elsewhere = "name: vars, namespace: default, annotations: "
		reflected = "{reflector.v1.k8s.emberstack.com/reflection-allowed: 'true', " +
			"reflector.v1.k8s.emberstack.com/reflection-auto-enabled: 'true', " +
			"reflector.v1.k8s.emberstack.com/reflection-auto-namespaces: "
		listed  = "-- clusters/prod/kustomization.yaml --\nresources: [apps.yaml]\n"
		promise = "{apiVersion: onepassword.com/v1, kind: OnePasswordItem, metadata: {name: vars, namespace: flux-system}}"
	)
	same := secret("name: vars, namespace: flux-system")
	for name, c := range map[string]struct{ archive, want string }{
		"nothing like it":     {reader, "unknown assumed-secret"},
		"a similar name":      {beside(secret("name: var, namespace: flux-system")), "pending"},
		"another namespace":   {beside(secret(elsewhere + "{}")), "pending"},
		"an unlisted file":    {listed + beside(same), "pending"},
		"a sample":            {listed + reader + "-- clusters/prod/vars.example.yaml --\n" + same, "unknown assumed-secret"},
		"applied by hand":     {reader + "-- bootstrap/vars.yaml --\n" + same, "unknown assumed-secret"},
		"promised after it":   {beside(lateMaker + promise), "ready self-seeded"},
		"reflected":           {beside(secret(elsewhere + reflected + "'a, flux-.*'}")), "ready"},
		"reflected elsewhere": {beside(secret(elsewhere + reflected + "flux}")), "pending"},
		"replicated":          {beside(secret(elsewhere + "{replicator.v1.mittwald.de/replicate-to: flux-system}")), "ready"},
		"replicated by label": {beside(secret(elsewhere + "{replicator.v1.mittwald.de/replicate-to-matching: team}")), "pending"},
		"filled from another": {
			beside(secret("name: vars, namespace: flux-system, annotations: {replicator.v1.mittwald.de/replicate-from: a/b}")),
			"ready",
		},
		"a reflected certificate": {
			beside("{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: a, namespace: default}, " +
				"spec: {secretName: vars, secretTemplate: {annotations: " + reflected + "''}}}}"),
			"ready",
		},
		"a bundle": {
			beside("{apiVersion: trust.cert-manager.io/v1alpha1, kind: Bundle, metadata: {name: vars}, " +
				"spec: {target: {secret: {key: a}}}}"),
			"ready",
		},
	} {
		if got := outcome(simtest.Cluster(t, fleet(c.archive), simulate.Settings{}, nil)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if got := outcome(simtest.Cluster(t, fleet(reader), simulate.Settings{Strict: true}, nil)); got != "pending" {
		t.Errorf("in a closed world: got %q", got)
	}
}

func TestASecretThatAChangeRemovesIsMissed(t *testing.T) {
	before := fleet(beside("{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: flux-system}, stringData: {A: a}}"))
	if got := outcome(simtest.Merge(t, before, fleet(reader), simulate.Settings{}).Clusters[0]); got != "pending" {
		t.Errorf("got %q", got)
	}
}

func TestASecretThatComesAfterItsReaderWasMadeByHand(t *testing.T) {
	late := fleet(beside(lateMaker + "{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: flux-system}, stringData: {A: a}}"))
	empty := fleet("-- clusters/prod/apps.yaml --\n" + secret("name: other, namespace: default"))
	for want, clusters := range map[string][]*simulate.Cluster{
		"ready self-seeded": {simtest.Cluster(t, late, simulate.Settings{}, nil)},
		"ready":             {simtest.Merge(t, late, late, simulate.Settings{}).Clusters[0]},
		"pending": {
			simtest.Cluster(t, late, simulate.Settings{Strict: true}, nil),
			simtest.Merge(t, empty, late, simulate.Settings{}).Clusters[0],
		},
	} {
		for i, c := range clusters {
			if got := outcome(c); got != want {
				t.Errorf("%d: got %q, want %q", i, got, want)
			}
		}
	}
}

func TestUnknownKeysDoNotOutrankDefaults(t *testing.T) {
	c := simtest.Cluster(t, fleet(`-- apps/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '${A:=a}', b: '${B:-b}', needed: '${B}'}}
`), simulate.Settings{}, nil)
	data, warnings := c.Unit(apps).Children[0].Data(), c.Unit(apps).Warnings
	if data["a"] != "a" || data["b"] != data["needed"] {
		t.Errorf("got %v", data)
	}
	if len(warnings) != 1 || warnings[0].Code != diag.AssumedDefault || !strings.HasSuffix(warnings[0].Message, ": A") ||
		warnings[0].Related.Kind != "Secret" {
		t.Errorf("got %v", warnings)
	}
}

func TestAGuessedVersionFailsNoVariable(t *testing.T) {
	files := fleet(beside("{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: flux-system}, stringData: {B: b}}"))
	for want, overrides := range map[string][]install.Overrides{
		"ready empty-variable": {{}, {FluxVersion: "2.8"}},
		"degraded":             {{FluxVersion: "2.9"}, {Args: []string{"feature-gates=StrictPostBuildSubstitutions=true"}}},
	} {
		for _, o := range overrides {
			if got := outcome(simtest.Cluster(t, files, simulate.Settings{Overrides: o}, nil)); got != want {
				t.Errorf("%+v: got %q, want %q", o, got, want)
			}
		}
	}
}

func TestWhatAnUnfetchedChartMayBringIsNotMissed(t *testing.T) {
	const (
		gadget = "-- apps/a.yaml --\n{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}}\n"
		chart  = `-- apps/b.yaml --
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: b}
spec: {interval: 1h, url: "oci://registry.example.com/gadgets"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: b}
spec: {interval: 1h, chartRef: {kind: OCIRepository, name: b}}
`
	)
	const waiter = `-- clusters/prod/waiter.yaml --
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: waiter, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  path: waiter
  sourceRef: {kind: GitRepository, name: flux-system}
  healthChecks: [{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, name: acme}]
-- waiter/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: waiter, namespace: default}}
`
	for archive, blames := range map[string]bool{gadget + waiter: true, gadget + waiter + chart: false} {
		got := outcome(simtest.Cluster(t, fleet(archive), simulate.Settings{Admit: true}, nil))
		if strings.Contains(got, diag.UnknownKind) != blames || strings.Contains(got, diag.UncheckedHealth) != blames {
			t.Errorf("%s: got %q", archive, got)
		}
	}
}

func TestAnAbsentObjectMayBeOneWhoseNameIsUnknown(t *testing.T) {
	const reads = `---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: reader}, spec: {interval: 1h, prune: true,
  path: ./inner, sourceRef: {kind: GitRepository, name: flux-system}, postBuild: {substituteFrom: [{kind: ConfigMap, name: "%s"}]}}}
-- inner/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}}
`
	for _, c := range []struct{ made, read, want string }{
		{"${STAGE}-settings", "prod-settings", "unknown"},
		{"${STAGE}-settings", "prod-values", "pending"},
		{"prod-settings", "${STAGE}-settings", "unknown"},
		{"values-${STAGE}", "settings-prod", "pending"},
	} {
		archive := fmt.Sprintf("-- apps/a.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: '%s'}}\n"+reads, c.made, c.read)
		cluster := simtest.Cluster(t, fleet(archive), simulate.Settings{}, nil)
		if got := cluster.Unit(manifest.Kustomization.Named("flux-system", "reader")).Status; string(got.State) != c.want {
			t.Errorf("%s is made, and %s read: got %s: %s", c.made, c.read, got.State, got.Message)
		}
	}
}
