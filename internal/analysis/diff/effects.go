package diff

import (
	"cmp"
	"slices"

	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/store"
)

// unit returns a Flux object as it is after the merge, or else as it was. It may be nil.
func (c *comparison) unit(id manifest.ID) *scheduler.Unit {
	return cmp.Or(c.After.Unit(id), c.Before.Unit(id))
}

// unknownBefore reports whether it is not known what an owner has applied to the running cluster.
func (c *comparison) unknownBefore(owner manifest.ID) bool {
	u := unrendered(owner, c.After, c.Before)
	return u != nil && u.Status.State == store.Unknown
}

func (c *comparison) findEffects() {
	c.effectOn = make(map[store.Key]simulate.Effect, len(c.Effects))
	for _, e := range c.Effects {
		c.effectOn[e.Key] = e
		if e.Destroys() && e.Removal != nil && e.Before.IsHolder() {
			c.holders = append(c.holders, e)
		}
		owner := c.unit(cmp.Or(e.Owner, cause(e.Removal)))
		guessed := e.Type == simulate.Created && c.unknownBefore(e.Owner)
		if guessed || owner != nil && !c.Keep(owner, cmp.Or(e.After, e.Before)) {
			continue
		}
		c.effects = append(c.effects, e)
		c.review.Effects = append(c.review.Effects, Effect{c.nameOf(e), e.Type, e.Race, c.scopeOf(e)})
	}
}

// cause returns the Flux object that has brought a removal about, if there is one.
func cause(r *scheduler.Removal) manifest.ID {
	for ; r != nil; r = r.With {
		if r.By != nil {
			return r.By.ID
		}
	}
	return manifest.ID{}
}

func (c *comparison) nameOf(e simulate.Effect) manifest.ID {
	return c.name(cmp.Or(e.After, e.Before), e.Before)
}

func (c *comparison) scopeOf(e simulate.Effect) Scope {
	if e.Key.Target == "" {
		return c.scope(nil)
	}
	return c.scope(cmp.Or(c.Before.Unit(e.Owner), c.unit(e.Owner)))
}

// about returns a finding about the object of an effect.
func (c *comparison) about(e simulate.Effect, message, hint string) Finding {
	f := Finding{Object: c.nameOf(e), Message: message, Hint: hint, Scope: c.scopeOf(e)}
	if e.Removal != nil && e.Removal.By != nil {
		f.Owner = c.name(e.Removal.By)
	}
	return f
}

var fates = map[simulate.EffectType]string{
	simulate.Deleted: "be deleted", simulate.Recreated: "be deleted and made anew", simulate.Orphaned: "be left behind",
}

// fate says how an object comes to be deleted, recreated or orphaned: "would be deleted by Kustomization a".
func (c *comparison) fate(e simulate.Effect) string {
	text := "would " + fates[e.Type]
	if e.Race {
		text = "could " + fates[e.Type]
	}
	switch r := e.Removal; {
	case r == nil:
		return text + ", since its cluster has no entry point any more"
	case r.By == nil, r.Why == "" && r.With != nil:
		text += " with " + c.name(r.With.Object).String()
	case r.Why == "":
		text += " by " + c.name(r.By).String()
	default:
		text += " by " + c.name(r.By).String() + " " + r.Why
	}
	if e.Race {
		text += ": it is a race, which the order of reconciliations decides"
	}
	if placeholder.In(e.Key.ID.String()) {
		text += ", unless the unknown value in its name is the new one"
	}
	return text
}

// rescue gives the steps that keep an object which is deleted. It is safe only if what holds it stays too.
func (c *comparison) rescue(r *scheduler.Removal) string {
	// An owner that only moves takes nothing with it, once it is kept itself.
	for owner := r.With; owner != nil; owner = owner.With {
		if owner.By != nil && c.effectOn[owner.Key].Type == simulate.Recreated {
			return c.keeping(owner)
		}
	}
	if r.By == nil && r.With != nil {
		return c.keeping(r.With)
	}
	hint := r.Hint
	for _, holder := range c.holders {
		if holder.Key.Target == r.Key.Target && holder.Before.Holds(r.Key.ID) {
			hint += "; also " + c.keeping(holder.Removal)
		}
	}
	return hint
}

func (c *comparison) keeping(r *scheduler.Removal) string {
	return "keep " + c.name(r.Object).String() + ": " + cmp.Or(c.rescue(r), "leave it in the tree")
}

// findReleases lists what Helm does to each release, every action and hook once.
func (c *comparison) findReleases() {
	var releases []Release
	position := map[[2]manifest.ID]int{}
	for _, action := range c.Actions {
		owner := c.unit(action.By.ID)
		if !c.Keep(owner, nil) || c.unknownBefore(owner.ID) {
			continue
		}
		c.actions = append(c.actions, action)
		key := [2]manifest.ID{action.Release, {Name: owner.Target}}
		if _, known := position[key]; !known {
			mask := c.maskRelease(action)
			position[key] = len(releases)
			releases = append(releases, Release{
				Namespace: mask.Text(action.Release.Namespace), Name: mask.Text(action.Release.Name),
				Actions: []string{}, Hooks: []manifest.ID{}, Scope: c.scope(owner),
			})
		}
		release := &releases[position[key]]
		if action.Verb != "" && !slices.Contains(release.Actions, action.Verb) {
			release.Actions = append(release.Actions, action.Verb)
		}
		for _, hook := range action.Hooks {
			if !slices.Contains(release.Hooks, c.name(hook)) {
				release.Hooks = append(release.Hooks, c.name(hook))
			}
		}
	}
	c.review.Releases = append(c.review.Releases, releases...)
}
