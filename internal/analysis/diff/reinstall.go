package diff

import (
	"slices"

	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// reinstalls finds the releases that are uninstalled, and installed again.
func reinstalls(c *comparison) (found []Finding) {
	const hint = "all its objects are deleted in between; to keep one, first merge a change that only gives it " +
		"the annotation helm.sh/resource-policy: keep, and then this one"
	var paired []manifest.ID
	c.reinstalled = map[store.Key]bool{}
	for _, gone := range c.actions {
		if gone.Verb != "uninstall" || c.Before.Unit(gone.By.ID) == nil || slices.Contains(paired, gone.By.ID) {
			continue
		}
		i := slices.IndexFunc(c.actions, func(a scheduler.Action) bool { return a.Verb == "install" && a.By.ID == gone.By.ID })
		why := gone.Why
		if i < 0 {
			i = slices.IndexFunc(c.actions, func(a scheduler.Action) bool {
				return a.Verb == "install" && c.Before.Unit(a.By.ID) == nil && !slices.Contains(paired, a.By.ID) && succeeds(gone, a)
			})
			why = "it takes the place of " + c.name(gone.By).String()
		} else if why == "" {
			why = "it is deleted and made anew"
		}
		if i >= 0 {
			come := c.actions[i].By
			paired = append(paired, gone.By.ID, come.ID)
			verb, advice := "would", hint
			c.reinstalled[store.Key{ID: come.ID}] = true
			if e := c.effectOn[store.Key{ID: come.ID}]; e.Race && e.Destroys() {
				verb, advice = "could", c.rescue(e.Removal)
			}
			message := verb + " be uninstalled and installed again, because " + c.maskRelease(gone).Text(why)
			found = append(found, c.finding(c.name(come), nil, message, advice))
		}
	}
	return found
}

// succeeds reports whether a new HelmRelease is one that is gone, under another
// name or namespace. One chart alone does not say so: some serve many apps.
func succeeds(gone, come scheduler.Action) bool {
	sameName := gone.By.ID.Name == come.By.ID.Name || gone.Release.Name == come.Release.Name
	return gone.Chart == come.Chart && (sameName || manifest.SameField(gone.By, come.By, "spec", "values"))
}
