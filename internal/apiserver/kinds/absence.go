package kinds

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/store"
)

// An Absence explains why a kind is not served.
type Absence struct {
	// Possible is set if a real cluster of these versions can serve the kind:
	// through a CRD from outside the tree, or an API that is off by default.
	Possible bool
	// Hint is the likely fix.
	Hint string
}

// An optionalAPI is one that a server can be told to serve. Its bounds are those of an entry.
type optionalAPI struct {
	apiVersion string
	// kinds is empty for a version whose kinds change with every release.
	kinds        string
	since, until int
}

func (api optionalAPI) has(apiVersion, kind string) bool {
	return api.apiVersion == apiVersion && (api.kinds == "" || slices.Contains(strings.Fields(api.kinds), kind))
}

// switchable reports whether a server can be told to serve a kind, and the minor version that ends that.
func (c *Catalog) switchable(apiVersion, kind string) (until int, ok bool) {
	for _, api := range optional {
		if api.has(apiVersion, kind) && (entry{since: api.since, until: api.until}).servedIn(c.kubeMinor()) {
			return api.until, true
		}
	}
	return 0, false
}

// Absence explains a kind that [Catalog.Lookup] does not find.
func (c *Catalog) Absence(r *store.Reader, apiVersion, kind string) Absence {
	group, _ := groupVersion(apiVersion)
	declare := fmt.Sprintf("declare it with --api-versions %s/%s", apiVersion, kind)
	if _, ok := c.switchable(apiVersion, kind); ok {
		return Absence{true, "this API is off by default; if the cluster turns it on, " + declare}
	}
	if crd := Definition(r, manifest.GroupKind{Group: group, Kind: kind}); crd != nil {
		return Absence{Hint: fmt.Sprintf("the CRD %s serves %s", crd.ID.Name, strings.Join(crd.Defines.Versions, ", "))}
	}
	inGroup := func(e entry) bool { return manifest.KindOf(e.apiVersion, e.kind).Group == group }
	switch {
	case slices.ContainsFunc(flux, inGroup):
		// Flux Operator is versioned apart from Flux, and may have gained a kind.
		hint := instead(flux, c.fluxMinor(), "Flux 2", "--flux-version", apiVersion, kind)
		if hint != "" || group != manifest.OperatorGroup {
			return Absence{Hint: hint}
		}
	case !strings.Contains(group, "."), slices.ContainsFunc(kubernetes, inGroup):
		return Absence{Hint: instead(kubernetes, c.kubeMinor(), "Kubernetes 1", "--kube-version", apiVersion, kind)}
	}
	return Absence{true, "if its CRD is installed outside this tree, pass it with --crds, or " + declare}
}

// instead says which version serves a kind, or which kind was probably meant.
func instead(entries []entry, minor int, product, flag, apiVersion, kind string) string {
	var hints []string
	var nearest *entry
	for i, e := range entries {
		switch {
		case e.apiVersion == apiVersion && e.kind == kind && e.since > minor:
			hints = append(hints, fmt.Sprintf("it is served from %s.%d on (see %s)", product, e.since, flag))
		case e.apiVersion == apiVersion && e.kind == kind:
			hints = append(hints, fmt.Sprintf("it was removed in %s.%d (see %s)", product, e.until, flag))
		case strings.EqualFold(e.kind, kind) && e.servedIn(minor) &&
			(nearest == nil || nearest.until != 0 || e.until == 0):
			nearest = &entries[i]
		}
	}
	if nearest != nil {
		hints = append(hints, fmt.Sprintf("use apiVersion: %s, kind: %s", nearest.apiVersion, nearest.kind))
	}
	return strings.Join(hints, "; ")
}

// Removal returns the later version of Kubernetes or Flux that no longer serves
// a kind, such as "Kubernetes 1.32", and the apiVersion to move to. Both are
// empty for a kind that stays.
func (c *Catalog) Removal(apiVersion, kind string) (release, successor string) {
	successorIn := func(entries []entry) string {
		i := slices.IndexFunc(entries, func(e entry) bool { return e.kind == kind && e.until == 0 })
		if i < 0 {
			return ""
		}
		return entries[i].apiVersion
	}
	ends := func(minor int) func(entry) bool {
		return func(e entry) bool { return e.apiVersion == apiVersion && e.kind == kind && e.until > minor }
	}
	if i := slices.IndexFunc(flux, ends(c.fluxMinor())); i >= 0 {
		return fmt.Sprintf("Flux 2.%d", flux[i].until), successorIn(flux)
	}
	until, _ := c.switchable(apiVersion, kind)
	if i := slices.IndexFunc(kubernetes, ends(c.kubeMinor())); i >= 0 {
		until = kubernetes[i].until
	}
	if until == 0 {
		return "", ""
	}
	return fmt.Sprintf("Kubernetes 1.%d", until), successorIn(kubernetes)
}

// OfFlux returns the kinds that any version of Flux has.
func OfFlux() (all []manifest.GroupKind) {
	for _, e := range flux {
		if kind := manifest.KindOf(e.apiVersion, e.kind); !slices.Contains(all, kind) {
			all = append(all, kind)
		}
	}
	return all
}

// FluxServes reports whether Flux 2.minor serves a kind.
func FluxServes(minor int, apiVersion, kind string) bool {
	return slices.ContainsFunc(flux, func(e entry) bool {
		return e.apiVersion == apiVersion && e.kind == kind && e.servedIn(minor)
	})
}

// EverServed returns whose kind it is, if some version of Kubernetes or Flux that flate simulates can serve
// it, and otherwise zero.
func EverServed(apiVersion, kind string) Provider {
	within := func(oldest, newest int) func(entry) bool {
		return func(e entry) bool {
			return e.apiVersion == apiVersion && e.kind == kind && e.since <= newest && (e.until == 0 || e.until > oldest)
		}
	}
	switch {
	case slices.ContainsFunc(flux, within(facts.OldestFlux, facts.NewestFlux)):
		return Flux
	case slices.ContainsFunc(kubernetes, within(facts.OldestKube, facts.NewestKube)),
		slices.ContainsFunc(optional, func(api optionalAPI) bool { return api.has(apiVersion, kind) }):
		return Kubernetes
	}
	return 0
}

// MayBring returns whose later version may have brought a kind that is not served: the owner of its group.
// It returns zero for a misspelling, and for an earlier version of a known kind.
func MayBring(apiVersion, kind string) (owner Provider) {
	group, own := groupVersion(apiVersion)
	for provider, entries := range map[Provider][]entry{Kubernetes: kubernetes, Flux: flux} {
		for _, e := range entries {
			knownGroup, known := groupVersion(e.apiVersion)
			if knownGroup != group {
				continue
			}
			if strings.EqualFold(e.kind, kind) && version.CompareKubeAwareVersionStrings(own, known) <= 0 {
				return 0
			}
			owner = provider
		}
	}
	return owner
}
