package helm

import (
	"fmt"
	"slices"

	"flate/internal/manifest"
)

// A server is the cluster as the templates find it: with the chart's crds/
// applied.
type server struct {
	cluster  Cluster
	crds     []*manifest.Object
	apis     []string // that the CRDs add
	lastMiss string
}

func newServer(cluster Cluster, crds []*manifest.Object) *server {
	s := &server{cluster: cluster, crds: crds}
	for _, o := range crds {
		if d := o.Defines; d != nil {
			for _, version := range d.Versions {
				s.apis = append(s.apis, d.Group+"/"+version, d.Group+"/"+version+"/"+d.Kind)
			}
		}
	}
	return s
}

func (s *server) Has(api string) bool {
	if slices.Contains(s.apis, api) || s.cluster.Has(api) {
		return true
	}
	s.lastMiss = api
	return false
}

func (s *server) APIVersions() []string {
	all := slices.Concat(s.cluster.APIVersions(), s.apis)
	slices.Sort(all)
	return slices.Compact(all)
}

func (s *server) Lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	id := manifest.KindOf(apiVersion, kind).Named("", name)
	if i := slices.IndexFunc(s.crds, func(o *manifest.Object) bool { return o.ID == id }); i >= 0 {
		return s.crds[i].Copy(), nil
	}
	found := s.cluster.Lookup(apiVersion, kind, namespace, name)
	if found.Unserved && !slices.Contains(s.apis, apiVersion) {
		return nil, fmt.Errorf("unable to get apiresource from unstructured: %s, Kind=%s: "+
			"the server could not find the requested resource", apiVersion, kind)
	}
	if found.Forbidden != "" {
		return nil, fmt.Errorf("the request is forbidden: %s", found.Forbidden)
	}
	if items, isList := found.Content["items"].([]any); isList {
		for _, o := range found.Items {
			items = append(items, o.Copy())
		}
		for _, o := range s.crds {
			isIt := func(item any) bool { return manifest.Field[string](item, "metadata", "name") == o.ID.Name }
			if id.Is(manifest.CRD) && !slices.ContainsFunc(items, isIt) {
				items = append(items, o.Copy())
			}
		}
		found.Content["items"] = items
	}
	return found.Content, nil
}
