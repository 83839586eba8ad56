package lint

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"flate/internal/manifest"
	"flate/internal/store"
)

// twoOwners warns at the second owner of an object, and names the others.
func twoOwners(c *Cluster) {
	for _, o := range c.objects {
		var owners []manifest.ID
		for _, claim := range c.Store.Claims(store.Key{Target: o.unit.Target, ID: o.ID}) {
			// A Kustomization that applies itself has its parent's say as well.
			if claim.Object.Role == manifest.Applied && claim.Owner != o.ID {
				owners = append(owners, claim.Owner)
			}
		}
		if len(owners) < 2 || owners[1] != o.unit.ID {
			continue
		}
		const named = 3
		var names []string
		for _, owner := range owners[:min(len(owners), named)] {
			names = append(names, owner.String())
		}
		if more := len(owners) - named; more > 0 {
			names = append(names, fmt.Sprintf("%d more", more))
		}
		const format = "it is applied by %s, which overwrite and may prune one another's version"
		c.warn(o, "", fmt.Sprintf(format, english.WordSeries(names, "and")),
			"leave it to one of them, and have the others depend on that one")
	}
}
