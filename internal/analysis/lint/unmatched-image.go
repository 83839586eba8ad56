package lint

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/analysis/images"
	"flate/internal/manifest"
)

// unmatchedImage finds the entries of images that no container has.
func unmatchedImage(c *Cluster) {
	for _, s := range c.settings() {
		if s.Image == nil || !c.isIdle(s, s.Image.Name) {
			continue
		}
		name := s.Image.Name
		var repositories []string
		objects := reachOf(s.unit)
		for _, o := range objects {
			for _, image := range images.Of(o) {
				repository, _ := images.Split(image)
				repositories = append(repositories, repository)
			}
		}
		hint := didYouMean(name, repositories)
		endsAlike := func(other string) bool {
			return strings.HasSuffix(other, "/"+name) || strings.HasSuffix(name, "/"+other)
		}
		inValues := func(o *manifest.Object) bool {
			return o.ID.Is(manifest.HelmRelease) && strings.Contains(o.JSON(), name)
		}
		if i := slices.IndexFunc(repositories, endsAlike); i >= 0 {
			hint = fmt.Sprintf("did you mean %q?", repositories[i])
		} else if slices.ContainsFunc(objects, inValues) {
			hint = "images does not reach the values of a HelmRelease: set the tag there"
		}
		message := fmt.Sprintf("the entry %s of images matches no container", name)
		c.warnSetting(s, ".name", message, withEffect(hint, "the entry changes nothing"))
	}
}
