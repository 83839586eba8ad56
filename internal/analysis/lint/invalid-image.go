package lint

import (
	"fmt"
	"slices"

	"flate/internal/analysis/images"
	"flate/internal/analysis/lint/reference"
)

// invalidImage finds the names that the kubelet cannot parse.
func invalidImage(c *Cluster) {
	for _, o := range c.workloads() {
		for _, image := range invalidImages(o) {
			c.warnOnce(o, image.Field,
				fmt.Sprintf("the image %q cannot be parsed, so the pod stays in InvalidImageName", image.Text()),
				"write registry/repository:tag, with the repository in lower case")
		}
	}
}

var invalidImages = ofPod(func(pod reference.Pod) []reference.Value {
	return slices.DeleteFunc(pod.Spec.Find("initContainers|containers.image"), func(image reference.Value) bool {
		_, err := images.Parse(image.Text())
		return err == nil || image.Text() == "" || unknown(image.Text())
	})
})
