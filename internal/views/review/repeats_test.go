package review

import (
	"fmt"
	"strings"
	"testing"

	"flate/internal/analysis/diff"
	"flate/internal/manifest"
)

func TestWhatRepeatsIsSaidOnce(t *testing.T) {
	scope := diff.Scope{Clusters: []string{"prod"}}
	r := &diff.Review{Clusters: scope.Clusters}
	for i := range 4 {
		name := fmt.Sprint("shop", i)
		owner, web := manifest.HelmRelease.Named(name, name), manifest.Deployment.Named(name, name)
		edits := []diff.Edit{{Path: "spec.containers." + name + ".image", Type: diff.Changed, From: "web:1", To: "web:2"}}
		message := "Deployment " + web.NamespacedName() + " is refused"
		if i == 3 {
			edits, message = append(edits, diff.Edit{Path: "spec.replicas", Type: diff.Added, To: int64(2)}), "the odd one"
		}
		r.Changes = append(r.Changes, diff.Change{Type: diff.Changed, Object: web, Owner: owner, Edits: edits, Scope: scope})
		r.Dangers = append(r.Dangers, diff.Finding{Object: web, Owner: owner, Message: "would fail " + owner.String(), Scope: scope})
		r.NewFailures = append(r.NewFailures, diff.Failure{Object: owner, Reason: "Refused", Message: message, Location: name + ".yaml:1", Scope: scope})
		const unknown = "has the state unknown, so what the change does to its objects is not known"
		r.Notes = append(r.Notes, diff.Finding{Object: owner, Message: unknown, Scope: scope})
		r.Releases = append(r.Releases, diff.Release{Namespace: name, Name: name, Actions: []string{"upgrade"}, Scope: scope})
	}
	const want = `
New failures
  HelmRelease shop0/shop0 at shop0.yaml:1, shop1/shop1 at shop1.yaml:1, shop2/shop2 at shop2.yaml:1 fail with Refused
    Deployment <namespace>/<name> is refused
  HelmRelease shop3/shop3 fails with Refused at shop3.yaml:1
    the odd one

Releases
  shop0/shop0, shop1/shop1, shop2/shop2, shop3/shop3: upgrade

Dangers
  Deployment shop0/shop0, shop1/shop1, shop2/shop2, shop3/shop3 would fail its HelmRelease

Notes
  HelmRelease shop0/shop0, shop1/shop1, shop2/shop2, shop3/shop3 have the state unknown, so what the change does to their objects is not known

Objects
  HelmRelease shop0/shop0, shop1/shop1, shop2/shop2, shop3/shop3: 1 changed

4 objects changed alike: Deployment shop0/shop0, shop1/shop1, shop2/shop2, shop3/shop3
  spec.containers.<name>.image
    - web:1
    + web:2

HelmRelease shop3/shop3: Deployment shop3/shop3 changed
  spec.replicas
    + 2
`
	if got := written(t, r, Options{Format: Text}); !strings.HasSuffix(got, want) {
		t.Errorf("got:\n%s", got)
	}
	if got := written(t, r, Options{Format: Markdown}); strings.Count(got, "web:2") != 1 || strings.Count(got, "spec.replicas") != 1 {
		t.Errorf("got:\n%s", got)
	}
}

func TestASettingStaysInOnePiece(t *testing.T) {
	const want = "keep Namespace `a/b`: give it `example.com/prune: disabled`, or set `prune: false`"
	if got := prose("keep Namespace a/b: give it example.com/prune: disabled, or set prune: false"); got != want {
		t.Error(got)
	}
}
