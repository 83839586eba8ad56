package diff

import (
	"slices"

	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// suspended finds the Flux objects that keep a change from the cluster.
func suspended(c *comparison) (found []Finding) {
	var holders []*scheduler.Unit
	for _, p := range c.shown {
		holders = append(holders, c.heldBy(p))
		was, is := c.Before.Unit(p.latest().ID), c.After.Unit(p.latest().ID)
		if p.both() && isSuspended(was) && isSuspended(is) && !manifest.SameField(was.Object, is.Object, "spec") {
			holders = append(holders, is)
		}
	}
	for _, id := range c.bumped {
		holders = append(holders, c.holder(id))
	}
	for _, u := range holders {
		if u != nil {
			found = append(found, c.finding(c.unitName(u), nil, "is suspended, so nothing would happen until it is resumed",
				"resume it in this change, so that the review shows what then happens"))
		}
	}
	return found
}

func isSuspended(u *scheduler.Unit) bool { return u != nil && u.Status.State == store.Suspended }

// heldBy returns the suspended Flux object that keeps a difference from the cluster, or nil.
func (c *comparison) heldBy(p pair) *scheduler.Unit {
	if c.effectOn[p.latest().key()].Type != "" {
		return nil
	}
	return c.holder(p.latest().owner.ID)
}

// holder returns the owner if it is suspended, or one above it that is and would have to change it first.
func (c *comparison) holder(owner manifest.ID) *scheduler.Unit {
	side := c.Is
	if side.Unit(owner) == nil {
		side = c.Was
	}
	for _, id := range slices.Backward(append(side.Owners(owner), owner)) {
		was, is := c.Was.Unit(id), c.Is.Unit(id)
		if isSuspended(is) {
			return is
		}
		if was != nil && is != nil && was.Object.JSON() == is.Object.JSON() {
			break
		}
	}
	return nil
}
