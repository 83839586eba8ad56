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
	add := func(apiVersion, kind string, metadata, content map[string]any) {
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
		add("v1", "Namespace", map[string]any{"name": name, "labels": map[string]any{"kubernetes.io/metadata.name": name}}, map[string]any{})
	}
	add("v1", "Service", map[string]any{"name": "kubernetes", "namespace": "default"}, map[string]any{"spec": map[string]any{
		"type":  "ClusterIP",
		"ports": []any{map[string]any{"name": "https", "port": int64(443), "protocol": "TCP", "targetPort": int64(6443)}},
	}})
	add("scheduling.k8s.io/v1", "PriorityClass", map[string]any{"name": "system-cluster-critical"}, map[string]any{"value": int64(2000000000)})
	add("scheduling.k8s.io/v1", "PriorityClass", map[string]any{"name": "system-node-critical"}, map[string]any{"value": int64(2000001000)})
	return objects
}

var systemNamespaces = []string{"default", "kube-node-lease", "kube-public", "kube-system"}

// IsSystemNamespace reports whether every cluster has a namespace.
func IsSystemNamespace(name string) bool { return slices.Contains(systemNamespaces, name) }
