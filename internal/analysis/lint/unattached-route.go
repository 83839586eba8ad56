package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
)

const gatewayGroup = "gateway.networking.k8s.io"

var gatewayKind = manifest.GroupKind{Group: gatewayGroup, Kind: "Gateway"}

// unattachedRoute finds the routes that no listener of their Gateway takes.
func unattachedRoute(c *Cluster) {
	for o, r := range c.references() {
		if o.ID.Group != gatewayGroup || !r.Target.Is(gatewayKind) {
			continue
		}
		gateway := c.world(o).get(r.Target)
		if gateway == nil || !c.isEditable(o, r.Target.Name) {
			continue
		}
		if field, why, hint := c.refusal(o, r, gateway); why != "" {
			c.warn(o, field, fmt.Sprintf("it is not attached to %s, which %s", r.Target, why), hint)
		}
	}
}

// refusal narrows a Gateway's listeners down to those that take a route, and says at which step none is left.
func (c *Cluster) refusal(route *object, parent reference.Reference, gateway *object) (field, why, hint string) {
	listeners, at := gateway.find("spec.listeners"), strings.TrimSuffix(parent.Field, "name")
	if len(listeners) == 0 {
		return "", "", ""
	}
	leavesNone := func(takes func(listener any) bool) bool {
		listeners = slices.DeleteFunc(listeners, func(l reference.Value) bool { return !takes(l.Value) })
		return len(listeners) == 0
	}
	has := func(key string, wanted any) func(any) bool {
		return func(listener any) bool {
			own, asked := manifest.ScalarText(manifest.Field[any](listener, key)), manifest.ScalarText(wanted)
			return wanted == nil || own == asked || unknown(own+asked)
		}
	}
	names, hosts := texts(gateway.find("spec.listeners.name")), texts(route.find("spec.hostnames"))
	section, port := parent.Holder["sectionName"], parent.Holder["port"]
	switch {
	case leavesNone(has("name", section)):
		hint := cmp.Or(didYouMean(manifest.ScalarText(section), names), "its listeners are "+strings.Join(names, ", "))
		return at + "sectionName", fmt.Sprintf("has no listener %q", section), hint
	case leavesNone(has("port", port)):
		return at + "port", fmt.Sprintf("has no such listener on port %v", port), ""
	case leavesNone(func(listener any) bool { return c.admitsNamespace(route, gateway, listener) }):
		return parent.Field, "admits no route of namespace " + route.shown().ID.Namespace,
			"set allowedRoutes.namespaces on the listener; without it only the Gateway's own namespace is admitted"
	case leavesNone(func(listener any) bool { return servesAny(manifest.Field[string](listener, "hostname"), hosts) }):
		return "spec.hostnames", "has no such listener for " + strings.Join(hosts, " or "),
			"a route's hostnames must overlap the hostname of the listener"
	}
	return "", "", ""
}

func (c *Cluster) admitsNamespace(route, gateway *object, listener any) bool {
	allowed := manifest.Field[any](listener, "allowedRoutes", "namespaces")
	switch manifest.Field[string](allowed, "from") {
	case "", "Same":
		return route.ID.Namespace == gateway.ID.Namespace
	case "Selector":
		var stated metav1.LabelSelector
		content := manifest.Field[map[string]any](allowed, "selector")
		namespace := c.namespaceOf(route)
		if namespace == nil || namespace.Role != manifest.Applied || unknown(manifest.ScalarText(content)+namespace.JSON()) ||
			runtime.DefaultUnstructuredConverter.FromUnstructured(content, &stated) != nil {
			return true
		}
		set := labels.Set{"kubernetes.io/metadata.name": route.ID.Namespace}
		maps.Copy(set, namespace.Labels())
		selector, err := metav1.LabelSelectorAsSelector(&stated)
		return err != nil || selector.Matches(set)
	}
	return true
}

// servesAny reports whether the hostname of a listener overlaps one of a route's. Either may be absent or a wildcard.
func servesAny(served string, hosts []string) bool {
	covers := func(pattern, host string) bool {
		suffix, isWildcard := strings.CutPrefix(pattern, "*")
		return pattern == host || isWildcard && strings.HasSuffix(host, suffix)
	}
	return served == "" || len(hosts) == 0 || slices.ContainsFunc(hosts, func(host string) bool {
		return unknown(served+host) || covers(served, host) || covers(host, served)
	})
}
