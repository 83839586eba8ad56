package lint

import (
	"fmt"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
)

// rootUser finds the containers that must not run as root and are given its user ID.
func rootUser(c *Cluster) {
	for o, pod := range c.pods() {
		for _, container := range pod.Spec.Find("initContainers|containers") {
			// The container's setting outranks the pod's, field by field.
			setting := func(name string) reference.Value {
				found := append(container.Find("securityContext."+name), pod.Spec.Find("securityContext."+name)...)
				return append(found, reference.Value{})[0]
			}
			user := setting("runAsUser")
			if user.Value != int64(0) || setting("runAsNonRoot").Value != true {
				continue
			}
			name := manifest.Field[string](container.Value, "name")
			c.warn(o, user.Field,
				fmt.Sprintf("container %s has runAsUser: 0 under runAsNonRoot: true, so it is not started", name),
				"choose another user, or set runAsNonRoot: false for this container")
		}
	}
}
