package kinds

import (
	"slices"

	"flate/internal/manifest"
)

// Empty returns the objects of a cluster in which only Flux has been installed:
// its namespaces, the API server's Service and the system's priority classes.
// Roles, CRDs and the rest are left to package admission, which makes them when they are asked for.
func (c *Catalog) Empty() []*manifest.Object {
	var objects []*manifest.Object
	add := func(apiVersion, kind, namespace, name string, content map[string]any) {
		metadata := map[string]any{"name": name}
		if namespace != "" {
			metadata["namespace"] = namespace
		}
		if kind == manifest.Namespace.Kind {
			metadata["labels"] = map[string]any{"kubernetes.io/metadata.name": name}
		}
		content["apiVersion"], content["kind"], content["metadata"] = apiVersion, kind, metadata
		o, _ := manifest.New(content) // the content is plain JSON
		o.Role = manifest.Preexisting
		objects = append(objects, o)
	}
	namespaces := slices.Clone(systemNamespaces)
	if !slices.Contains(namespaces, c.facts.Namespace) {
		namespaces = append(namespaces, c.facts.Namespace)
	}
	for _, name := range namespaces {
		add("v1", "Namespace", "", name, map[string]any{})
	}
	https := map[string]any{"name": "https", "port": int64(443), "protocol": "TCP", "targetPort": int64(6443)}
	spec := map[string]any{"type": "ClusterIP", "ports": []any{https}}
	add("v1", "Service", "default", "kubernetes", map[string]any{"spec": spec})
	const scheduling = "scheduling.k8s.io/v1"
	add(scheduling, "PriorityClass", "", "system-cluster-critical", map[string]any{"value": int64(2000000000)})
	add(scheduling, "PriorityClass", "", "system-node-critical", map[string]any{"value": int64(2000001000)})
	return objects
}

var systemNamespaces = []string{"default", "kube-node-lease", "kube-public", "kube-system"}

// IsSystemNamespace reports whether every cluster has a namespace.
func IsSystemNamespace(name string) bool { return slices.Contains(systemNamespaces, name) }
