// Package lint finds what Flux would accept but the author did not mean, and
// keeps the [Catalogue] of all warnings. [Check] looks at a finished cluster,
// and [Levels] silences warnings or makes them errors.
package lint

import (
	"fmt"
	"strings"

	"flate/internal/analysis/ordering"
	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/store"
)

// A check holds the cluster, and the object that is being looked at.
type check struct {
	*simulate.Cluster
	order *ordering.Graph
	// definitions holds the CRD of each kind that has one.
	definitions map[store.Key]manifest.ID

	unit   *scheduler.Unit
	object *manifest.Object

	found []diag.Diagnostic
	// said holds what is reported once for each unit.
	said map[remark]bool
}

type remark struct {
	unit, about manifest.ID
	detail      string
}

// Check returns the warnings that need the whole cluster. Where the objects have
// not been through admission, it looks only for those with two owners.
func Check(cluster *simulate.Cluster) []diag.Diagnostic {
	c := &check{Cluster: cluster, order: ordering.New(cluster.Result), said: map[remark]bool{}}
	for c.unit, c.object = range cluster.Applied() {
		c.owners()
		if !cluster.Admitted {
			continue
		}
		c.annotations()
		c.removal()
		c.bootstrap()
		c.backends()
		c.workload()
	}
	for _, c.unit = range cluster.Units {
		if c.object = nil; cluster.Admitted {
			c.optionalData()
		}
	}
	return c.found
}

func (c *check) warn(code, field, message, hint string) {
	c.found = append(c.found, diag.Diagnostic{
		Severity: diag.Warning, Code: code, Unit: c.unit.ID, Object: c.object, Field: field, Message: message, Hint: hint,
	})
}

// first reports whether the unit has not yet had a remark about something.
func (c *check) first(about manifest.ID, detail string) bool {
	r := remark{c.unit.ID, about, detail}
	said := c.said[r]
	c.said[r] = true
	return !said
}

// claims returns the versions of an object in the cluster that the unit applies to.
func (c *check) claims(id manifest.ID) []store.Claim {
	return c.Store.Claims(store.Key{Target: c.unit.Target, ID: id})
}

// owners warns at the second owner of an object, and names the others.
func (c *check) owners() {
	var owners []string
	var second manifest.ID
	for _, claim := range c.claims(c.object.ID) {
		// A Kustomization that applies itself has its parent's say as well.
		if claim.Object.Role == manifest.Applied && claim.Owner != c.object.ID {
			if owners = append(owners, claim.Owner.String()); len(owners) == 2 {
				second = claim.Owner
			}
		}
	}
	if second != c.unit.ID {
		return
	}
	const named = 3
	if more := len(owners) - named; more > 0 {
		owners = append(owners[:named], fmt.Sprintf("%d more", more))
	}
	last := len(owners) - 1
	c.warn(diag.TwoOwners, "", fmt.Sprintf("it is applied by %s and %s, which overwrite and may prune one another's version", strings.Join(owners[:last], ", "), owners[last]),
		"leave it to one of them, and have the others depend on that one")
}

func (c *check) removal() {
	version, successor := c.Kinds.Removal(c.object.APIVersion, c.object.ID.Kind)
	if version == "" {
		return
	}
	if successor != "" {
		successor = "move to apiVersion: " + successor
	}
	c.warn(diag.RemovedAPI, "apiVersion", fmt.Sprintf("%s no longer serves %s %s", version, c.object.APIVersion, c.object.ID.Kind), successor)
}

func (c *check) workload() {
	if c.object.Defines != nil || !strings.Contains(c.object.JSON(), `"containers":`) {
		return
	}
	c.references()
	namespace := c.claims(manifest.Namespace.Named("", c.object.ID.Namespace))
	if len(namespace) == 0 || !native.EnforcesPodSecurity(namespace[0].Object.Labels()) {
		return
	}
	pod, at := native.PodOf(native.Decode(c.object.Copy()))
	if pod == nil || at == "" {
		return // a bare Pod has met the level in admission
	}
	if violation := native.PodSecurity(namespace[0].Object.Labels(), pod, native.Server{Minor: c.Facts.KubeMinor()}); violation != "" {
		c.warn(diag.PodSecurity, at+".spec", "it is accepted, but its pods are not: each "+violation,
			"harden the pod, or lower the label pod-security.kubernetes.io/enforce of namespace "+c.object.ID.Namespace)
	}
}
