package admission_test

import (
	"os"
	"strings"
	"testing"

	"flate/internal/apiserver/admission"
	"flate/internal/apiserver/kinds"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/store"
)

// A cluster is a store with its API server.
type cluster struct {
	store   *store.Store
	kinds   *kinds.Catalog
	options admission.Options
	server  *admission.Server
}

func newCluster(t testing.TB, kube string, strict bool) *cluster {
	t.Helper()
	f, err := facts.New("", kube)
	if err != nil {
		t.Fatal(err)
	}
	f.Strict = strict
	c := &cluster{store: store.New(), kinds: kinds.New(f)}
	c.options = admission.Options{Facts: f, Kinds: c.kinds}
	c.server = admission.New(c.options)
	for _, o := range c.kinds.Empty() {
		c.store.Put(store.Key{ID: o.ID}, manifest.ID{}, o)
	}
	return c
}

// put applies objects as another Kustomization than the one that reader stands for.
func (c *cluster) put(objects ...*manifest.Object) {
	for _, o := range objects {
		c.store.Put(store.Key{ID: o.ID}, manifest.Kustomization.Named("flux-system", "base"), o)
	}
}

func (c *cluster) reader() *store.Reader {
	return c.store.Reader(manifest.Kustomization.Named("flux-system", "apps"))
}

func parse(t testing.TB, text string) []*manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func parseFile(t testing.TB, name string) []*manifest.Object {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	// Recordings of Flux have this in place of what differs from run to run.
	return parse(t, strings.ReplaceAll(string(data), "<volatile>", "volatile"))
}

// valid returns objects that Kubernetes 1.34 accepts.
func valid(t testing.TB) (objects []*manifest.Object) {
	t.Helper()
	for _, name := range []string{"common", "pods", "volumes", "others"} {
		objects = append(objects, parseFile(t, "testdata/valid/"+name+".yaml")...)
	}
	return objects
}
