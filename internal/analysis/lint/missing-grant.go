package lint

import (
	"fmt"
	"slices"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
)

// missingGrant finds the backends and certificates of another namespace that no ReferenceGrant opens to a route or
// Gateway.
func missingGrant(c *Cluster) {
	grants := map[*world]map[string][]*object{}
	for o, r := range c.references() {
		isParent := r.Row.To[0] == gatewayKind
		if o.ID.Group != gatewayGroup || r.Target.Group != "" || isParent || r.Target.Namespace == o.ID.Namespace {
			continue
		}
		w := c.world(o)
		if grants[w] == nil {
			grants[w] = map[string][]*object{}
			for _, grant := range w.byKind["ReferenceGrant"] {
				grants[w][grant.ID.Namespace] = append(grants[w][grant.ID.Namespace], grant)
			}
		}
		opens := func(grant *object) bool { return grantOpens(grant, o.ID, r.Target) }
		if slices.ContainsFunc(grants[w][r.Target.Namespace], opens) || w.mayHold(r.Target.Namespace, noEvidence) {
			continue
		}
		const message = "it names %s, of another namespace, and no ReferenceGrant there allows that"
		const hint = `add one to namespace %s with from: [{group: %s, kind: %s, namespace: %s}] and to: [{group: "", kind: %s}]`
		c.warnOnce(o, r.Field, fmt.Sprintf(message, r.Target),
			fmt.Sprintf(hint, r.Target.Namespace, gatewayGroup, o.ID.Kind, o.shown().ID.Namespace, r.Target.Kind))
	}
}

func grantOpens(grant *object, from, to manifest.ID) bool {
	has := func(path, kind, key, value string) bool {
		return slices.ContainsFunc(grant.find(path), func(entry reference.Value) bool {
			own := manifest.Field[string](entry.Value, key)
			return manifest.Field[string](entry.Value, "kind") == kind && (own == "" || own == value || unknown(own))
		})
	}
	return has("spec.from", from.Kind, "namespace", from.Namespace) && has("spec.to", to.Kind, "name", to.Name)
}
