package lint

import (
	"fmt"
	"path"
	"strings"

	"flate/internal/manifest"
)

// oddAPIVersion finds the one object whose version differs from that of all others of a kind that nothing defines.
func oddAPIVersion(c *Cluster) {
	type kind struct {
		target string
		manifest.GroupKind
	}
	counts := map[kind]map[string]int{}
	for _, o := range c.objects {
		k := kind{o.unit.Target, o.ID.GroupKind()}
		if counts[k] == nil {
			counts[k] = map[string]int{}
		}
		counts[k][o.APIVersion]++
	}
	cluster := c.Store.Reader(manifest.ID{})
	for _, o := range c.objects {
		versions := counts[kind{o.unit.Target, o.ID.GroupKind()}]
		if len(versions) < 2 || versions[o.APIVersion] > 1 {
			continue
		}
		_, served := c.Kinds.Lookup(cluster.In(o.unit.Target), o.APIVersion, o.ID.Kind)
		if served || !c.isEditable(o, o.APIVersion) {
			continue
		}
		for usual, count := range versions {
			if count > 1 && len(versions) == 2 && !isPromotion(o.APIVersion, usual) && !isPromotion(usual, o.APIVersion) {
				c.warn(o, "apiVersion",
					fmt.Sprintf("it is the only %s of %s, while all others are of %s", o.ID.Kind, o.APIVersion, usual),
					"nothing in the tree says which are served; if both are, "+
						"declare this one with --api-versions "+o.APIVersion)
			}
		}
	}
}

// isPromotion reports whether a beta has become a stable version. Operators serve both for a long time.
func isPromotion(beta, stable string) bool {
	return strings.HasPrefix(path.Base(beta), path.Base(stable)+"beta")
}
