package lint

import (
	"fmt"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
)

// rootUser finds the containers that must not run as root and are given its user ID.
func rootUser(c *Cluster) {
	for _, o := range c.workloads() {
		for _, root := range rootContainers(o) {
			c.warn(o, root.field,
				fmt.Sprintf("container %s has runAsUser: 0 under runAsNonRoot: true, so it is not started", root.name),
				"choose another user, or set runAsNonRoot: false for this container")
		}
	}
}

// A rootContainer is such a container, with the field that gives it the ID.
type rootContainer struct{ name, field string }

var rootContainers = ofPod(func(pod reference.Pod) (roots []rootContainer) {
	for _, container := range pod.Spec.Find("initContainers|containers") {
		// The container's setting outranks the pod's, field by field.
		setting := func(name string) reference.Value {
			found := append(container.Find("securityContext."+name), pod.Spec.Find("securityContext."+name)...)
			return append(found, reference.Value{})[0]
		}
		if user := setting("runAsUser"); user.Value == int64(0) && setting("runAsNonRoot").Value == true {
			roots = append(roots, rootContainer{manifest.Field[string](container.Value, "name"), user.Field})
		}
	}
	return roots
})
