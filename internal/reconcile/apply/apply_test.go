package apply_test

import (
	"fmt"
	"testing"

	"flate/internal/apiserver/admission"
	"flate/internal/apiserver/kinds"
	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/store"
)

// applyAs applies one object for the Kustomization owner, and stores it if it is admitted.
func applyAs(t *testing.T, s *store.Store, strict bool, owner, text string) apply.Result {
	t.Helper()
	f, err := facts.New("", "")
	if err != nil {
		t.Fatal(err)
	}
	objects, err := manifest.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	f.Strict = strict
	applier := apply.Applier{Server: admission.New(admission.Options{Facts: f, Kinds: kinds.New(f)}), Admit: true}
	unit := manifest.Kustomization.Named("flux-system", owner)
	result := applier.Each(s.Reader(unit), admission.Request{Manager: admission.KustomizeManager}, objects)
	for _, o := range result.Applied {
		s.Put(store.Key{ID: o.ID}, unit, o)
	}
	return result
}

const secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: default}, type: %s}"

func TestTwoOwnersOfAnObjectSettle(t *testing.T) {
	s := store.New()
	var last [2]*manifest.Object
	for round := range 3 {
		for i, owner := range []string{"one", "two"} {
			o := applyAs(t, s, true, owner, fmt.Sprintf(secret, "a")).Applied[0]
			if round == 2 && (o.Over == nil || !o.Equal(last[i])) {
				t.Errorf("the third apply by %s is not the second, an update", owner)
			}
			last[i] = o
		}
	}
}

func TestARefusalThatDependsOnTheOrderOfOwnersIsAWarningInAnOpenWorld(t *testing.T) {
	s := store.New()
	applyAs(t, s, true, "one", fmt.Sprintf(secret, "a"))
	if got := applyAs(t, s, true, "two", fmt.Sprintf(secret, "b")); len(got.Refusals) != 1 {
		t.Errorf("in a closed world: got %+v", got)
	}
	got := applyAs(t, s, false, "two", fmt.Sprintf(secret, "b"))
	if len(got.Refusals) > 0 || len(got.Warnings) != 1 || got.Warnings[0].Code != diag.TwoOwners {
		t.Errorf("in an open world: got %+v", got)
	}
}
