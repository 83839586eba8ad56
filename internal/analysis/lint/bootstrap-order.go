package lint

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/analysis/ordering"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// An order checks what comes first for one unit, and one of its objects.
type order struct {
	*Cluster
	graph  *ordering.Graph
	unit   *scheduler.Unit
	object *manifest.Object
}

// bootstrapOrder finds what may not be there yet when a fresh cluster first needs it.
func bootstrapOrder(c *Cluster) {
	graph, definitions := ordering.New(c.Result), map[store.Key]manifest.ID{}
	for _, o := range c.objects {
		if d := o.Defines; d != nil {
			definitions[store.Key{Target: o.unit.Target, ID: manifest.ID{Group: d.Group, Kind: d.Kind}}] = o.ID
		}
	}
	for _, o := range c.objects {
		crd := definitions[store.Key{Target: o.unit.Target, ID: o.ID.GroupKind().Named("", "")}]
		order{c, graph, o.unit, o.Object}.namespaceAndKind(crd)
	}
	for _, u := range c.Units {
		order{c, graph, u, nil}.optionalData()
	}
}

// namespaceAndKind checks the namespace of the object, and its CRD unless that is zero.
func (c order) namespaceAndKind(crd manifest.ID) {
	consequence := "on a fresh cluster it fails until a later retry"
	if c.unit.ID.Is(manifest.HelmRelease) {
		consequence = "on a fresh cluster the install may fail or miss it, and is not retried by default"
	}
	id, target := c.object.ID, c.unit.Target
	// A Flux object could not exist without its own namespace, so that one is its owner's concern.
	if id.Namespace != "" && (id.Namespace != c.unit.ID.Namespace || target != "") {
		c.ordered("metadata.namespace", store.Key{Target: target, ID: manifest.Namespace.Named("", id.Namespace)},
			consequence)
	}
	if !crd.IsZero() && !id.IsFlux() {
		c.ordered("kind", store.Key{Target: target, ID: crd}, consequence)
	}
}

// optionalData finds optional variables and values that may arrive after the first render, which then goes without them.
func (c order) optionalData() {
	if !c.unit.ID.IsFlux() || c.unit.Status.State != store.Ready {
		return
	}
	const consequence = "on a fresh cluster it may first be rendered and applied without it"
	for _, r := range builtInReferences(c.unit.Object) {
		if r.Optional {
			c.ordered(strings.TrimSuffix(r.Field, ".name"), store.Key{ID: r.Target}, consequence)
		}
	}
}

// ordered warns unless something that is sure to come before the unit provides an object.
func (c order) ordered(field string, needed store.Key, consequence string) {
	var provider *scheduler.Unit
	for _, claim := range c.Store.Claims(needed) {
		u := c.Unit(claim.Owner)
		// What an operator makes is as early as the resource that asks for it, for all that can be known.
		for u != nil && !u.ID.IsFlux() {
			u = c.Unit(u.Parent)
		}
		if u == nil || u == c.unit || c.graph.Precedes(u.ID, c.unit.ID) {
			return
		}
		if provider == nil {
			provider = u
		}
	}
	if provider != nil && c.first(c.unit, provider.ID.String()) {
		c.raise(diag.Diagnostic{
			Unit: c.unit.ID, Object: c.object, IsExample: true, Field: field,
			Related: provider.ID, Hint: c.orderHint(provider),
			Message: fmt.Sprintf("it needs %s from %s, which no dependsOn puts first: %s", needed.ID, provider.ID,
				consequence),
		})
	}
}

// orderHint returns the dependsOn that would put provider before the unit.
// That names objects of one's own kind, except in a ResourceSet.
func (c order) orderHint(provider *scheduler.Unit) string {
	waiter, awaited := c.unit, provider
	if waiter.ID.Kind != awaited.ID.Kind && !waiter.ID.Is(manifest.ResourceSet) {
		waiter, awaited = c.kustomizationOf(waiter), c.kustomizationOf(awaited)
	}
	if waiter == nil || awaited == nil || waiter == awaited ||
		c.graph.Precedes(waiter.ID, awaited.ID) || slices.Contains(c.Owners(waiter.ID), awaited.ID) {
		return "move the two into Kustomizations of their own, and have one depend on the other"
	}
	entry := fmt.Sprintf("name: %s, namespace: %s", awaited.ID.Name, awaited.ID.Namespace)
	if waiter.ID.Is(manifest.ResourceSet) {
		entry = fmt.Sprintf("apiVersion: %s, kind: %s, %s, ready: true", awaited.Object.APIVersion, awaited.ID.Kind, entry)
	}
	depend, wait := fmt.Sprintf("add to %s: dependsOn: [{%s}]", waiter.ID, entry), "set wait: true on "+awaited.ID.String()
	switch {
	case awaited == provider || manifest.Field[bool](awaited.Object.Content(), "spec", "wait"):
		return depend
	case c.graph.Precedes(awaited.ID, waiter.ID):
		return wait
	}
	return depend + ", and " + wait
}

// kustomizationOf returns the nearest Kustomization at or above a unit, or nil.
func (c order) kustomizationOf(u *scheduler.Unit) *scheduler.Unit {
	for _, id := range slices.Backward(append(c.Owners(u.ID), u.ID)) {
		if id.Is(manifest.Kustomization) {
			return c.Unit(id)
		}
	}
	return nil
}
