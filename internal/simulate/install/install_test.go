package install

import (
	"fmt"
	"strings"
	"testing"

	"flate/internal/facts"
	"flate/internal/manifest/manifesttest"
)

func controller(labels, image, args string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: kustomize-controller, namespace: gitops, labels: {%s}},
  spec: {template: {spec: {containers: [{name: manager, image: "%s", args: [%s]}]}}}}`, labels, image, args)
}

func instance(spec string) string {
	return "apiVersion: fluxcd.controlplane.io/v1\nkind: FluxInstance\nmetadata: {name: flux, namespace: gitops}\nspec:\n" + spec
}

func TestFacts(t *testing.T) {
	for name, c := range map[string]struct {
		objects string
		user    Overrides
		want    string
	}{
		"nothing":           {"", Overrides{}, "2.10 in flux-system: strict external; assumed Flux 2.10 (--flux-version)"},
		"a label":           {controller("app.kubernetes.io/version: v2.7.3", "", ""), Overrides{}, "2.7.3 in gitops:"},
		"an image":          {controller("", "r.example/kustomize-controller:v1.8.1", "--feature-gates, 'StrictPostBuildSubstitutions=true,Other=true'"), Overrides{}, "2.8 in gitops: strict"},
		"a gate turned off": {controller("app.kubernetes.io/version: v2.9.0", "", "--feature-gates=StrictPostBuildSubstitutions=false, --no-cross-namespace-refs"), Overrides{}, "2.9.0 in gitops: locked"},
		"an old Flux":       {controller("app.kubernetes.io/version: v2.3.0", "", ""), Overrides{}, "2.6 in gitops:; assumed Flux 2.6, the nearest that flate simulates to the 2.3.0 of its controllers"},
		"the user":          {controller("app.kubernetes.io/version: v2.7.3", "", ""), Overrides{FluxVersion: "2.9", Args: []string{"feature-gates=ExternalArtifact=true"}}, "2.9 in gitops: strict external"},
		"a range":           {instance("  distribution: {version: 2.8.x}\n  components: [source-watcher]\n  cluster: {multitenant: true}"), Overrides{}, "2.8 in gitops: external locked"},
		"an instance's patch": {instance(`  distribution: {version: 2.9.x}
  kustomize:
    patches:
    - {target: {kind: Deployment}, patch: '- {op: replace, path: /spec/template/spec/volumes/0, value: {}}'}
    - {target: {name: "(kustomize|helm)-controller"}, patch: '- {op: add, path: /spec/template/spec/containers/0/args/-, value: --feature-gates=StrictPostBuildSubstitutions=false}'}`), Overrides{}, "2.9 in gitops:"},
	} {
		c.user.KubeVersion = "1.33"
		f, assumed, err := Read(t.Context(), manifesttest.All(t, c.objects)).Facts(c.user)
		if err != nil {
			t.Fatal(err)
		}
		got := f.FluxName() + " in " + f.Namespace + ":"
		for i, on := range []bool{f.Kustomize.Gates[facts.GateStrictSubstitutions], f.Kustomize.Gates[facts.GateExternalArtifact], f.Kustomize.NoCrossNamespaceRefs} {
			if on {
				got += []string{" strict", " external", " locked"}[i]
			}
		}
		if len(assumed) > 0 {
			got += "; assumed " + strings.Join(assumed, ", ")
		}
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestEvidenceOfTheVersion(t *testing.T) {
	const (
		old       = "\n---\n{apiVersion: helm.toolkit.fluxcd.io/v2beta2, kind: HelmRelease, metadata: {name: a}}"
		manifests = "{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: a}, " +
			"spec: {url: 'oci://ghcr.io/fluxcd/flux-manifests', ref: {tag: v2.8.3}}}"
	)
	for objects, want := range map[string]string{
		instance("  distribution: {version: 2.x}"):                                        "2.10 true",
		instance("  distribution: {version: '<2.9'}"):                                     "2.8 true",
		instance("  distribution: {version: 2.x, artifact: 'oci://r.example/m:latest'}"):  "2.10 true",
		instance("  distribution: {version: 2.x, artifact: 'oci://r.example/m:v0.58.1'}"): "2.9 false",
		instance("  distribution: {version: 2.x, artifact: 'oci://r.example/m:v0.70.0'}"): "2.10 true",
		instance("  distribution: {version: 2.14.x}"):                                     "2.10 false",
		instance("  distribution: {version: 2.x, artifact: 'oci://r.example/m:v0.38.1'}"): "2.7 false",
		instance("  distribution: {version: 2.x}") + old:                                  "2.7 true",
		instance("  distribution: {version: '>=2.8'}") + old:                              "2.10 true",
		instance("  distribution: {version: 2.9.0}") + old:                                "2.9.0 false",
		manifests: "2.8.3 false",
	} {
		f, _, err := Read(t.Context(), manifesttest.All(t, objects)).Facts(Overrides{})
		if got := fmt.Sprint(f.FluxName(), " ", f.FluxAssumed); got != want || err != nil {
			t.Errorf("%s\ngot %s, %v, want %s", objects, got, err, want)
		}
	}
}

func TestVersionsThatCannotBeSimulated(t *testing.T) {
	for _, user := range []Overrides{{FluxVersion: "2.5"}, {FluxVersion: "latest"}, {KubeVersion: "1.29.9"}, {KubeVersion: "2.0"}} {
		if _, _, err := (Installation{}).Facts(user); err == nil || !strings.Contains(err.Error(), "give a version from") {
			t.Errorf("%+v gives %v", user, err)
		}
	}
}
