package lint

import (
	"fmt"

	"flate/internal/analysis/images"
)

// invalidImage finds the names that the kubelet cannot parse.
func invalidImage(c *Cluster) {
	for o, pod := range c.pods() {
		for _, image := range pod.Spec.Find("initContainers|containers.image") {
			name := image.Text()
			if name == "" || unknown(name) {
				continue
			}
			if _, err := images.Parse(name); err != nil {
				c.warnOnce(o, image.Field,
					fmt.Sprintf("the image %q cannot be parsed, so the pod stays in InvalidImageName", name),
					"write registry/repository:tag, with the repository in lower case")
			}
		}
	}
}
