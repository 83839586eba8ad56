package lint

import (
	"fmt"

	"flate/internal/store"
)

// removedAPI finds the versions that a later Kubernetes or Flux no longer serves.
func removedAPI(c *Cluster) {
	stays := map[store.Type]bool{}
	for _, o := range c.objects {
		t := store.Type{APIVersion: o.APIVersion, Kind: o.ID.Kind}
		if stays[t] {
			continue
		}
		version, successor := c.Kinds.Removal(t.APIVersion, t.Kind)
		if version == "" {
			stays[t] = true
			continue
		}
		if successor != "" {
			successor = "move to apiVersion: " + successor
		}
		c.warn(o, "apiVersion", fmt.Sprintf("%s no longer serves %s %s", version, o.APIVersion, o.ID.Kind), successor)
	}
}
