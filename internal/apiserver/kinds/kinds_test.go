package kinds_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"flate/internal/apiserver/kinds"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/store"
)

func catalog(t *testing.T, flux, kube string, change func(*facts.Facts)) *kinds.Catalog {
	t.Helper()
	f, err := facts.New(flux, kube)
	if err != nil {
		t.Fatal(err)
	}
	if change != nil {
		change(&f)
	}
	return kinds.New(f)
}

func put(t *testing.T, s *store.Store, text string) {
	t.Helper()
	objects, err := manifest.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range objects {
		s.Put(store.Key{ID: o.ID}, manifest.Kustomization.Named("flux-system", "apps"), o)
	}
}

func crd(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]ss.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: %[1]s, plural: %[2]ss}, versions: [{name: v1, served: true}, {name: v0, served: false}]}}`,
		kind, strings.ToLower(kind))
}

func TestServesWhatRealServersServe(t *testing.T) {
	r := store.New().Reader(manifest.ID{})
	for minor := 30; minor <= 34; minor++ {
		data, err := os.ReadFile(fmt.Sprintf("testdata/1.%d.tsv", minor))
		if err != nil {
			t.Fatal(err)
		}
		c := catalog(t, "", fmt.Sprintf("1.%d", minor), nil)
		var got []string
		for _, name := range c.All(r) {
			i := strings.LastIndex(name, "/")
			if info, _ := c.Lookup(r, name[:max(i, 0)], name[i+1:]); info.Provider == kinds.Kubernetes {
				got = append(got, fmt.Sprintf("%s\t%s\t%s\t%t", name[:i], name[i+1:], info.Plural, info.Namespaced))
			}
		}
		want := strings.Split(strings.TrimSpace(string(data)), "\n")[1:]
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("1.%d serves\n%s\nwant\n%s", minor, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

func TestHas(t *testing.T) {
	s := store.New()
	put(t, s, crd("Widget"))
	put(t, s, "{apiVersion: other.io/v1, kind: Gadget, metadata: {name: a}}")
	put(t, s, "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}")
	r := s.Reader(manifest.ID{})
	declare := func(f *facts.Facts) { f.APIVersions = []string{"declared.io/v2/Thing"} }
	open := catalog(t, "2.7", "", declare)
	closed := catalog(t, "2.9", "", func(f *facts.Facts) { declare(f); f.Strict = true })
	for name, want := range map[string][2]bool{
		"v1": {true, true}, "v1/Pod": {true, true}, "apps/v1/Deployment": {true, true}, "apps/v1/Pod": {},
		"example.com/v1": {true, true}, "example.com/v1/Widget": {true, true}, "example.com/v0": {},
		"declared.io/v2": {true, true}, "declared.io/v2/Thing": {true, true}, "declared.io/v2/Other": {},
		"other.io/v1": {true, false}, "other.io/v1/Gadget": {true, false}, "policy/v1beta1": {},
		"kustomize.toolkit.fluxcd.io/v1beta2": {true, false}, "": {},
	} {
		if got := [2]bool{open.Has(r, name), closed.Has(r, name)}; got != want {
			t.Errorf("Has(%q) in the open and the closed world = %v, want %v", name, got, want)
		}
		if listed := slices.Contains(closed.All(r), name); listed != want[1] {
			t.Errorf("All lists %q: %t, want %t", name, listed, want[1])
		}
	}
}

func TestCallersDependOnAnswersOnly(t *testing.T) {
	s, c := store.New(), catalog(t, "", "", nil)
	r := s.Reader(manifest.ID{})
	if _, ok := c.Lookup(r, "example.com/v1", "Widget"); ok || c.Has(r, "example.com/v1/Widget") {
		t.Fatal("Widget is served without a CRD")
	}
	if put(t, s, crd("Gadget")); !r.Reads().Hold() {
		t.Error("another kind's CRD changed the reads")
	}
	if put(t, s, crd("Widget")); r.Reads().Hold() {
		t.Error("the kind's own CRD left the reads unchanged")
	}
	if namespaced, known := c.Namespaced(r, "example.com/v1", "Widget"); namespaced || !known {
		t.Errorf("Namespaced = %t, %t; want false, true", namespaced, known)
	}
}

func TestAbsence(t *testing.T) {
	s, c := store.New(), catalog(t, "", "", nil)
	put(t, s, crd("Widget"))
	for _, test := range []struct {
		apiVersion, kind string
		possible         bool
		hint             string
	}{
		{"v1", "Configmap", false, "kind: ConfigMap"},
		{"extensions/v1beta1", "Ingress", false, "networking.k8s.io/v1"},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler", false, "autoscaling/v2,"},
		{"helm.toolkit.fluxcd.io/v2beta1", "HelmRelease", false, "removed in Flux 2.7 (see --flux-version); use apiVersion: helm.toolkit.fluxcd.io/v2,"},
		{"admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", false, "from Kubernetes 1.36"},
		{"admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicy", true, "off by default"},
		{"example.com/v0", "Widget", false, "serves v1"},
		{"example.com/v1", "Gadget", true, "--crds"},
	} {
		got := c.Absence(s.Reader(manifest.ID{}), test.apiVersion, test.kind)
		if got.Possible != test.possible || !strings.Contains(got.Hint, test.hint) {
			t.Errorf("Absence(%s, %s) = %+v, want %t and %q", test.apiVersion, test.kind, got, test.possible, test.hint)
		}
	}
}
