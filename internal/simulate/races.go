package simulate

import (
	"context"
	"maps"
	"slices"

	"flate/internal/controllers/kustomization"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// A commit wakes all units at once, and only dependsOn orders them. So where two may get in
// each other's way, the merge is run again with one of them last. What then ends otherwise is a race.

// A contest is a pair of units whose order may matter.
type contest struct{ first, last manifest.ID }

// findEffects sets Effects and Actions.
func (change *Change) findEffects(ctx context.Context) error {
	c := change.After
	change.Effects, change.Actions = c.effects(c.Result), c.Actions
	if c.Before == nil {
		return nil
	}
	contests := slices.Concat(c.handovers(), c.staleInputs(), c.refusals(change.Effects))
	for _, last := range c.orders(contests) {
		end, err := c.land(ctx, last)
		if err != nil {
			return err
		}
		change.Effects, change.Actions = gravest(change.Effects, c.effects(end)), withUninstalls(change.Actions, end.Actions)
	}
	return nil
}

// handovers finds the objects that one owner gives up, and another applies.
func (c *Cluster) handovers() (found []contest) {
	for _, removal := range c.Removals {
		if removal.By == nil || !removal.Object.Role.Printed() {
			continue
		}
		giver := removal.By.ID
		for _, claim := range slices.Concat(removal.Claims, c.Store.Claims(removal.Key)) {
			if taker := claim.Owner; taker != giver && c.Unit(taker) != nil {
				found = append(found, contest{giver, taker}, contest{taker, giver})
			}
		}
	}
	return found
}

// staleInputs finds the units that read two things which change at different times, such as
// a Kustomization's files and its own spec. One of those may then be old while the other is new.
func (c *Cluster) staleInputs() (found []contest) {
	for _, u := range c.Before.Units {
		if !u.Applies {
			continue
		}
		var changers []manifest.ID
		for _, id := range append(slices.Clip(u.Reads), u.ID) {
			if id != u.ID && c.Before.Unit(id) != nil && c.Before.Unit(id).Applies {
				continue
			}
			was, had := c.Before.listed(store.Key{ID: id})
			is, _ := c.listed(store.Key{ID: id})
			changed := was != nil && (is == nil || is.JSON() != was.JSON())
			if changed && !had.IsZero() && had != u.ID && !slices.Contains(changers, had) {
				changers = append(changers, had)
			}
		}
		if len(changers) > 1 || len(changers) == 1 && c.buildsOtherFiles(u) {
			for _, changer := range changers {
				found = append(found, contest{u.ID, changer})
			}
		}
	}
	return found
}

// buildsOtherFiles reports whether a Kustomization of the baseline finds other files under its old spec.
func (c *Cluster) buildsOtherFiles(u *scheduler.Unit) bool {
	detail, ok := u.Detail.(*kustomization.Detail)
	if !ok || c.Unit(detail.Source) == nil {
		return false
	}
	was, is := c.Before.Unit(detail.Source).Status.Artifact, c.Unit(detail.Source).Status.Artifact
	return is != nil && was.Digest != is.Digest && !detail.ReadsTheSame(was.FS, is.FS)
}

// refusals finds the units that the API server starts to refuse while others change the cluster.
func (c *Cluster) refusals(effects []Effect) (found []contest) {
	for _, u := range c.Causes() {
		old := c.Before.Unit(u.ID)
		if old == nil || old.Status.Failed() || u.Status.State != store.Degraded || u.Status.Causes[0].Object == nil {
			continue
		}
		for _, e := range effects {
			if e.Owner != u.ID && c.Unit(e.Owner) != nil && c.Unit(e.Key.ID) == nil {
				found = append(found, contest{u.ID, e.Owner}, contest{e.Owner, u.ID})
			}
		}
	}
	return found
}

// orders returns a few sets of units to run last, such that each contest is decided in one. Two contests
// share a set unless the last of one is needed by the first of the other.
func (c *Cluster) orders(contests []contest) (sets [][]manifest.ID) {
	type order struct{ last, needed map[manifest.ID]bool }
	var orders []order
	seen := map[contest]bool{}
	for _, next := range contests {
		if seen[next] {
			continue
		}
		seen[next] = true
		needed := map[manifest.ID]bool{}
		c.addNeeded(needed, next.first)
		delete(needed, next.last)
		i := slices.IndexFunc(orders, func(o order) bool {
			isLast := func(id manifest.ID) bool { return o.last[id] }
			return !o.needed[next.last] && !slices.ContainsFunc(slices.Collect(maps.Keys(needed)), isLast)
		})
		if i < 0 {
			i, orders = len(orders), append(orders, order{map[manifest.ID]bool{}, map[manifest.ID]bool{}})
		}
		orders[i].last[next.last] = true
		maps.Copy(orders[i].needed, needed)
	}
	for _, o := range orders {
		sets = append(sets, slices.SortedFunc(maps.Keys(o.last), manifest.ID.Compare))
	}
	return sets
}

// addNeeded adds a unit, its owners and what those read.
func (c *Cluster) addNeeded(needed map[manifest.ID]bool, id manifest.ID) {
	if needed[id] {
		return
	}
	for _, side := range []*Cluster{c, c.Before} {
		if u := side.Unit(id); u != nil {
			needed[id] = true
			for _, other := range append(slices.Clip(u.Reads), u.Parent) {
				c.addNeeded(needed, other)
			}
		}
	}
}

// gravest joins the effects of two orders.
func gravest(one, other []Effect) (joined []Effect) {
	both := map[store.Key][2]Effect{}
	for i, effects := range [][]Effect{one, other} {
		for _, e := range effects {
			pair := both[e.Key]
			pair[i] = e
			both[e.Key] = pair
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(both), store.Key.Compare) {
		a, b := both[key][0], both[key][1]
		e := a
		if slices.Index(byGravity, b.Type) > slices.Index(byGravity, a.Type) {
			e = b
		}
		e.Race = a.Race || a.Type != b.Type
		joined = append(joined, e)
	}
	return joined
}

// withUninstalls returns the actions of one order, but those of another for the releases that only it uninstalls.
func withUninstalls(one, other []scheduler.Action) []scheduler.Action {
	for _, action := range other {
		ofRelease := func(a scheduler.Action) bool { return a.Release == action.Release }
		uninstalls := func(a scheduler.Action) bool { return ofRelease(a) && a.Verb == "uninstall" }
		if uninstalls(action) && !slices.ContainsFunc(one, uninstalls) {
			theirs := slices.DeleteFunc(slices.Clone(other), func(a scheduler.Action) bool { return !ofRelease(a) })
			one = append(slices.DeleteFunc(slices.Clone(one), ofRelease), theirs...)
		}
	}
	return one
}
