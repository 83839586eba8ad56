package lint

import (
	"strings"

	"flate/internal/analysis/images"
	"flate/internal/manifest"
)

// missingImage reports the images that their registries were asked for in vain.
func missingImage(c *Cluster) {
	if len(c.linter.AbsentImages) == 0 {
		return
	}
	for _, o := range c.objects {
		for _, image := range images.Of(o.shown()) {
			if !c.linter.AbsentImages[image] {
				continue
			}
			repository, _ := images.Split(image)
			field := ""
			manifest.Leaves(o.Content(), func(at string, leaf any) bool {
				text, _ := leaf.(string)
				if text == image || field == "" && text != "" && strings.HasSuffix(repository, text) {
					field = at
				}
				return leaf != image
			})
			c.warnOnce(o, field, "its registry does not have the image "+image,
				"correct the tag or push it; until then the pod stays in ImagePullBackOff")
		}
	}
}
