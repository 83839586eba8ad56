package diff

import (
	"maps"
	"slices"
	"strings"

	"flate/internal/manifest"
	"flate/internal/simulate"
)

// newSecrets finds the passwords, keys and certificates that a chart draws again (merge-hr-lookup-and-random).
func newSecrets(c *comparison) (found []Finding) {
	for _, e := range c.effects {
		if e.Before == nil || e.After == nil || !e.After.Seeded || !e.Key.ID.Is(manifest.Secret) {
			continue
		}
		was, is := e.Before.Data(), e.After.Data()
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(is)), func(key string) bool {
			old, had := was[key]
			// A release that is installed again draws anew, though the seed of its first revision is the same.
			return !had || old == is[key] && e.Type != simulate.Recreated
		})
		if len(keys) == 0 {
			continue
		}
		message := "would get new random values (" + strings.Join(keys, ", ") + "), so what knows the old ones stops working"
		found = append(found, c.about(e, c.maskKeys(e.After).Text(message),
			"give the chart the values that the cluster has now, through its setting for a password or an existing Secret"))
	}
	return found
}
