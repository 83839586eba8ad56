package listing_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	"flate/internal/manifest"
	"flate/internal/simulate/simtest"
	"flate/internal/views/listing"
)

func TestAnOwnerShowsItsRecoveryOnlyWhenAComponentIsNotReady(t *testing.T) {
	result := simtest.Shop(t, "-- apps/base/cache-values.yaml --\nresources: {limits: {memory: 2GB}}\n")
	type summary struct {
		Components *listing.Components
		Recovery   *listing.Recovery
	}
	got := map[string]summary{}
	for _, o := range listing.Objects(result, listing.Filter{Kinds: []manifest.GroupKind{manifest.Kustomization, manifest.HelmRelease}}).Items {
		got[o.Name+" "+string(o.State)] = summary{o.Components, o.Recovery}
	}
	if diff := cmp.Diff(map[string]summary{
		"flux-system ready": {&listing.Components{Ready: 2, Total: 2}, nil},
		"platform ready":    {&listing.Components{Ready: 4, Total: 4}, nil},
		"apps ready":        {&listing.Components{Ready: 3, Total: 4}, &listing.Recovery{Timeout: "9m30s", Remediation: "retry every 1m"}},
		"cache degraded":    {&listing.Components{Total: 1}, &listing.Recovery{Timeout: "5m", Remediation: "install: uninstall and retry 3×; upgrade: no retries"}},
	}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFilters(t *testing.T) {
	result := simtest.Shop(t, "")
	for want, list := range map[string]listing.List{
		"kustomization/flux-system/platform\n": listing.Objects(result, listing.Filter{Labels: labels.SelectorFromSet(labels.Set{"team": "platform"})}),
		"helmrelease/shop/cache\n":             listing.Objects(result, listing.Filter{Namespace: "shop"}),
		"helmchart/flux-system/shop-cache\n":   listing.Objects(result, listing.Filter{Kinds: listing.Sources, Name: "shop-cache"}),
		"registry.example.com/web:1.2.0\n":     listing.Images(result, listing.Filter{Name: "apps"}),
	} {
		var out strings.Builder
		if err := listing.Formats.Write(&out, "name", list); err != nil || out.String() != want {
			t.Errorf("got %q, %v; want %q", out.String(), err, want)
		}
	}
}
