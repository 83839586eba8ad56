package emit

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/manifest"
	. "flate/internal/manifest/manifesttest"
	"flate/internal/store"
)

func ks(name string) manifest.ID { return manifest.Kustomization.Named("default", name) }

func object(id manifest.ID) *manifest.Object { return Sketch(id, "spec", map[string]any{}) }

func list(objects ...*manifest.Object) []*manifest.Object { return objects }

func names(ids []manifest.ID) []string {
	var all []string
	for _, id := range ids {
		all = append(all, id.Name)
	}
	return all
}

func held(s *store.Store) []string {
	var ids []manifest.ID
	for _, key := range s.Keys() {
		ids = append(ids, key.ID)
	}
	return names(ids)
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestDataLandsBeforeLeaves(t *testing.T) {
	e := New(store.New())
	children := list(
		object(manifest.HelmRelease.Named("default", "release")), ConfigMap("values"), object(ks("apps")),
		object(manifest.ResourceSet.Named("default", "set")), object(manifest.InputProvider.Named("default", "provider")),
		object(manifest.GitRepository.Named("default", "source")),
	)
	change := e.Emit(ks("root"), "", children, true)
	equal(t, "order of landing", []string{"values", "set", "provider", "source", "release", "apps"}, names(change.Objects))
	if output := e.Output(ks("root")); output[0] != children[0] || output[2] != children[2] {
		t.Error("the owner's own order was not kept")
	}
}

func TestReplayPublishesNothingAndKeepsProvenance(t *testing.T) {
	s := store.New()
	e := New(s)
	first, again := ConfigMap("shared", "a", "1"), ConfigMap("shared", "a", "1")
	again.Origin.Files = []string{"moved.yaml"}
	e.Emit(ks("one"), "", list(first), true)
	equal(t, "topics of a replay", 0, len(e.Emit(ks("one"), "", list(again), true).Topics))

	e.Emit(ks("two"), "", list(first), true)
	claims := s.Claims(store.Key{ID: first.ID})
	equal(t, "owners", []string{"one", "two"}, names([]manifest.ID{claims[0].Owner, claims[1].Owner}))
	equal(t, "files", []string{"moved.yaml"}, claims[0].Object.Origin.Files)
}

func TestRetractionFollowsReachability(t *testing.T) {
	s := store.New()
	e := New(s)
	e.Emit(manifest.ID{}, "", list(object(ks("root"))), true)
	e.Emit(ks("root"), "", list(object(ks("self")), ConfigMap("kept")), true)
	e.Emit(ks("self"), "", list(object(ks("self")), object(ks("below"))), true)
	e.Emit(ks("below"), "", list(ConfigMap("leaf"), ConfigMap("kept")), true)

	e.Emit(ks("root"), "", list(ConfigMap("new")), false)
	equal(t, "without prune", []string{"kept", "leaf", "new", "below", "root", "self"}, held(s))
	e.Emit(ks("root"), "", list(ConfigMap("kept")), true)
	equal(t, "an owner that applies itself goes too", []string{"kept", "root"}, held(s))
}

func TestTargetsAreKeptApart(t *testing.T) {
	s := store.New()
	e := New(s)
	change := e.Emit(ks("spoke"), "fleet/edge", list(object(ks("remote"))), true)
	equal(t, "objects for the hub's controllers", nil, change.Objects)
	equal(t, "keys", []store.Key{{Target: "fleet/edge", ID: ks("remote")}}, s.Keys())
}
