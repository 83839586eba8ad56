package lint

import "fmt"

// removedAPI finds the versions that a later Kubernetes or Flux no longer serves.
func removedAPI(c *Cluster) {
	for _, o := range c.objects {
		version, successor := c.Kinds.Removal(o.APIVersion, o.ID.Kind)
		if version == "" {
			continue
		}
		if successor != "" {
			successor = "move to apiVersion: " + successor
		}
		c.warn(o, "apiVersion", fmt.Sprintf("%s no longer serves %s %s", version, o.APIVersion, o.ID.Kind), successor)
	}
}
