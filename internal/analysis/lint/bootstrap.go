package lint

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// bootstrap finds an object whose namespace or CRD may not be there yet when a fresh cluster first applies it.
func (c *check) bootstrap() {
	consequence := "on a fresh cluster it fails until a later retry"
	if c.unit.ID.Is(manifest.HelmRelease) {
		consequence = "on a fresh cluster the install may fail or miss it, and is not retried by default"
	}
	id := c.object.ID
	// A Flux object could not exist without its own namespace, so that one is its owner's concern.
	if id.Namespace != "" && (id.Namespace != c.unit.ID.Namespace || c.unit.Target != "") {
		c.ordered("metadata.namespace", store.Key{Target: c.unit.Target, ID: manifest.Namespace.Named("", id.Namespace)}, consequence)
	}
	if crd, defined := c.definition(id.GroupKind()); defined && !id.IsFlux() {
		c.ordered("kind", store.Key{Target: c.unit.Target, ID: crd}, consequence)
	}
}

func (c *check) definition(kind manifest.GroupKind) (manifest.ID, bool) {
	if c.definitions == nil {
		c.definitions = map[store.Key]manifest.ID{}
		for u, o := range c.Applied() {
			if d := o.Defines; d != nil {
				c.definitions[store.Key{Target: u.Target, ID: manifest.ID{Group: d.Group, Kind: d.Kind}}] = o.ID
			}
		}
	}
	id, defined := c.definitions[store.Key{Target: c.unit.Target, ID: kind.Named("", "")}]
	return id, defined
}

// optionalData finds optional variables and values that may arrive after the first render, which then goes without them.
func (c *check) optionalData() {
	if !c.unit.ID.IsFlux() || c.unit.Status.State != store.Ready {
		return
	}
	for _, field := range []string{"spec.postBuild.substituteFrom", "spec.valuesFrom"} {
		for i, ref := range manifest.Field[[]any](c.unit.Object.Content(), strings.Split(field, ".")...) {
			if manifest.Field[bool](ref, "optional") {
				id := manifest.GroupKind{Kind: manifest.Field[string](ref, "kind")}.Named(c.unit.ID.Namespace, manifest.Field[string](ref, "name"))
				c.ordered(fmt.Sprintf("%s[%d]", field, i), store.Key{ID: id}, "on a fresh cluster it may first be rendered and applied without it")
			}
		}
	}
}

// ordered warns unless something that is sure to come before the unit provides an object.
func (c *check) ordered(field string, needed store.Key, consequence string) {
	var provider *scheduler.Unit
	for _, claim := range c.Store.Claims(needed) {
		u := c.Unit(claim.Owner)
		// What an operator makes is as early as the resource that asks for it, for all that can be known.
		for u != nil && !u.ID.IsFlux() {
			u = c.Unit(u.Parent)
		}
		if u == nil || u == c.unit || c.order.Precedes(u.ID, c.unit.ID) {
			return
		}
		if provider == nil {
			provider = u
		}
	}
	if provider != nil && c.first(provider.ID, "order") {
		c.warn(diag.BootstrapOrder, field, fmt.Sprintf("it needs %s from %s, which no dependsOn puts first: %s", needed.ID, provider.ID, consequence),
			c.orderHint(provider))
		c.found[len(c.found)-1].Related = provider.ID
	}
}

// orderHint returns the dependsOn that would put provider before the unit. That names objects of one's own kind, except in a ResourceSet.
func (c *check) orderHint(provider *scheduler.Unit) string {
	waiter, awaited := c.unit, provider
	if waiter.ID.Kind != awaited.ID.Kind && !waiter.ID.Is(manifest.ResourceSet) {
		waiter, awaited = c.kustomizationOf(waiter), c.kustomizationOf(awaited)
	}
	if waiter == nil || awaited == nil || waiter == awaited || c.order.Precedes(waiter.ID, awaited.ID) || slices.Contains(c.Owners(waiter.ID), awaited.ID) {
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
	case c.order.Precedes(awaited.ID, waiter.ID):
		return wait
	}
	return depend + ", and " + wait
}

// kustomizationOf returns the nearest Kustomization at or above a unit, or nil.
func (c *check) kustomizationOf(u *scheduler.Unit) *scheduler.Unit {
	for _, id := range slices.Backward(append(c.Owners(u.ID), u.ID)) {
		if id.Is(manifest.Kustomization) {
			return c.Unit(id)
		}
	}
	return nil
}
