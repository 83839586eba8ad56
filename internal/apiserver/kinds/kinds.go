// Package kinds knows what a cluster serves: the kinds of its Kubernetes and
// Flux versions, those that the user declares, and those of the CRDs in the
// store. Make a [Catalog] with [New].
//
// A method that takes a Reader makes its caller depend on the answer alone, so
// an unrelated CRD runs nothing again.
package kinds

import (
	"maps"
	"slices"
	"strings"

	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/store"
)

// Provider says why a kind is served.
type Provider uint8

// The providers.
const (
	Kubernetes Provider = iota + 1
	// Flux stands for Flux's and Flux Operator's own CRDs, where the store lacks them.
	Flux
	// Defined kinds have a CRD in the store.
	Defined
	// Declared kinds are vouched for by the user or by an APIService. Their plural and scope are not known.
	Declared
)

// Info describes a kind that is served.
type Info struct {
	Plural     string
	Namespaced bool
	Provider   Provider
}

const (
	namespaced  = true
	clusterWide = false
)

// An entry is served from minor version since up to but excluding until. Zero means no bound.
type entry struct {
	apiVersion, kind, plural string
	namespaced               bool
	since, until             int
}

func (e entry) servedIn(minor int) bool { return e.since <= minor && (e.until == 0 || minor < e.until) }

// A Catalog is safe for concurrent use.
type Catalog struct {
	facts facts.Facts
	// fixed holds the kinds of Kubernetes and Flux.
	fixed map[store.Type]Info
	// byKind holds the same, whatever the version.
	byKind map[manifest.GroupKind]Info
	// names holds "group/version" and "group/version/Kind" for all that is served without a CRD in the store.
	names map[string]bool
}

// New returns the catalog of a cluster.
func New(f facts.Facts) *Catalog {
	c := &Catalog{facts: f, fixed: make(map[store.Type]Info, 128), names: make(map[string]bool, 192)}
	c.byKind = make(map[manifest.GroupKind]Info, 96)
	add := func(entries []entry, minor int, provider Provider) {
		for _, e := range entries {
			if e.servedIn(minor) {
				info := Info{e.plural, e.namespaced, provider}
				c.fixed[store.Type{APIVersion: e.apiVersion, Kind: e.kind}] = info
				c.byKind[manifest.KindOf(e.apiVersion, e.kind)] = info
				c.names[e.apiVersion], c.names[e.apiVersion+"/"+e.kind] = true, true
			}
		}
	}
	add(kubernetes, c.kubeMinor(), Kubernetes)
	add(flux, c.fluxMinor(), Flux)
	for _, name := range slices.Concat(subresources, f.APIVersions) {
		apiVersion, _ := split(name)
		c.names[name], c.names[apiVersion] = true, true
	}
	return c
}

func (c *Catalog) kubeMinor() int { return c.facts.KubeMinor() }
func (c *Catalog) fluxMinor() int { return int(c.facts.Flux.Minor()) }

// split takes "group/version" or "group/version/Kind" apart. The core group has no name.
func split(name string) (apiVersion, kind string) {
	i := strings.LastIndex(name, "/")
	hasKind := strings.Count(name, "/") > 1 || strings.HasPrefix(name, "v1/")
	if hasKind {
		return name[:i], name[i+1:]
	}
	return name, ""
}

func groupVersion(apiVersion string) (group, version string) {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return group, version
	}
	return "", apiVersion
}

// Lookup describes a kind, and reports whether it is served. That the tree
// applies a kind does not make it so: compare [Catalog.Has].
func (c *Catalog) Lookup(r *store.Reader, apiVersion, kind string) (Info, bool) {
	fixed := c.fixed[store.Type{APIVersion: apiVersion, Kind: kind}]
	if fixed.Provider == Kubernetes {
		return fixed, true
	}
	info := store.Ask(r, func(r *store.Reader) Info {
		group, version := groupVersion(apiVersion)
		crd := definition(r, group, kind)
		switch {
		case crd != nil && slices.Contains(crd.Defines.Versions, version):
			return Info{crd.Defines.Plural, crd.Defines.Namespaced, Defined}
		case slices.Contains(c.facts.APIVersions, apiVersion+"/"+kind) && fixed.Provider == 0:
			return Info{Provider: Declared}
		case crd != nil:
			return Info{}
		case fixed.Provider == 0 && (slices.Contains(c.facts.APIVersions, apiVersion) || aggregated(r, group, version)):
			return Info{Provider: Declared}
		}
		return fixed
	})
	return info, info.Provider != 0
}

// Describe is [Catalog.Lookup] for a kind at any version. The result is zero if the kind has no known definition.
func (c *Catalog) Describe(r *store.Reader, kind manifest.GroupKind) Info {
	if info, fixed := c.byKind[kind]; fixed {
		return info
	}
	return store.Ask(r, func(r *store.Reader) Info {
		if crd := definition(r, kind.Group, kind.Kind); crd != nil {
			return Info{crd.Defines.Plural, crd.Defines.Namespaced, Defined}
		}
		return Info{}
	})
}

// Capitalized returns the kind that a client finds under a name, which may be that of a kind in lower case.
func (c *Catalog) Capitalized(r *store.Reader, apiVersion, kind string) string {
	if kind != strings.ToLower(kind) {
		return kind
	}
	for _, name := range c.All(r) {
		version, served := split(name)
		if version == apiVersion && strings.EqualFold(served, kind) {
			return served
		}
	}
	return kind
}

// FluxDefinitions returns the names of the CRDs of Flux and Flux Operator, sorted.
func (c *Catalog) FluxDefinitions() (names []string) {
	for kind, info := range c.byKind {
		if info.Provider == Flux {
			names = append(names, info.Plural+"."+kind.Group)
		}
	}
	slices.Sort(names)
	return names
}

// Namespaced returns the scope of a kind, and whether that is known.
func (c *Catalog) Namespaced(r *store.Reader, apiVersion, kind string) (namespaced, known bool) {
	type scope struct{ namespaced, known bool }
	s := store.Ask(r, func(r *store.Reader) scope {
		info, ok := c.Lookup(r, apiVersion, kind)
		return scope{info.Namespaced, ok && info.Provider != Declared}
	})
	return s.namespaced, s.known
}

// Definition returns the CRD of a kind, or nil if the store has none.
func Definition(r *store.Reader, kind manifest.GroupKind) *manifest.Object {
	return store.Ask(r, func(r *store.Reader) *manifest.Object { return definition(r, kind.Group, kind.Kind) })
}

func definition(r *store.Reader, group, kind string) *manifest.Object {
	for _, crd := range r.Definitions(group) {
		if crd.Defines.Kind == kind {
			return crd
		}
	}
	return nil
}

var apiService = manifest.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

// aggregated reports whether an APIService hands a version to another server.
func aggregated(r *store.Reader, group, version string) bool {
	o, ok := r.Get(apiService.Named("", version+"."+group))
	return ok && delegates(o)
}

func delegates(apiService *manifest.Object) bool {
	return manifest.Field[map[string]any](apiService.Content(), "spec", "service") != nil
}

// Has answers Helm's .Capabilities.APIVersions.Has for "group/version" or
// "group/version/Kind". In an open world, a kind that the tree applies although
// nothing defines it must be installed elsewhere, and so counts as served.
func (c *Catalog) Has(r *store.Reader, name string) bool {
	if c.names[name] {
		return true
	}
	return store.Ask(r, func(r *store.Reader) bool {
		apiVersion, kind := split(name)
		group, version := groupVersion(apiVersion)
		for _, crd := range r.Definitions(group) {
			if (kind == "" || kind == crd.Defines.Kind) && slices.Contains(crd.Defines.Versions, version) {
				return true
			}
		}
		if kind == "" && aggregated(r, group, version) {
			return true
		}
		return slices.ContainsFunc(c.assumed(r, group), func(t store.Type) bool {
			return t.APIVersion == apiVersion && (kind == "" || kind == t.Kind)
		})
	})
}

// assumed returns the types of a group that count as served because the tree applies them.
func (c *Catalog) assumed(r *store.Reader, group string) []store.Type {
	if c.facts.Strict {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Kinds(group)), func(t store.Type) bool {
		return c.names[t.APIVersion+"/"+t.Kind] || !c.Absence(r, t.APIVersion, t.Kind).Possible
	})
}

// All returns, sorted, the names for which [Catalog.Has] is true.
func (c *Catalog) All(r *store.Reader) []string {
	return strings.Fields(store.Ask(r, func(r *store.Reader) string {
		names := slices.Collect(maps.Keys(c.names))
		for _, crd := range r.List(manifest.CRD, nil) {
			for _, version := range crd.Defines.Versions {
				apiVersion := crd.Defines.Group + "/" + version
				names = append(names, apiVersion, apiVersion+"/"+crd.Defines.Kind)
			}
		}
		for _, o := range r.List(apiService, delegates) {
			version, group, _ := strings.Cut(o.ID.Name, ".")
			names = append(names, group+"/"+version)
		}
		for _, t := range c.assumed(r, everyGroup) {
			names = append(names, t.APIVersion, t.APIVersion+"/"+t.Kind)
		}
		slices.Sort(names)
		return strings.Join(slices.Compact(names), " ")
	}))
}

// everyGroup asks [store.Reader.Kinds] for the types of all groups.
const everyGroup = "*"
