package diff

import (
	"slices"
	"strings"

	"flate/internal/apiserver/admission"
	"flate/internal/apiserver/native"
	"flate/internal/manifest"
	"flate/internal/scheduler"
)

// immutableFields finds the objects that the API server refuses only because they exist already.
func immutableFields(c *comparison) (found []Finding) {
	for _, u := range c.After.Causes() {
		var refused []*manifest.Object
		reasons := map[*manifest.Object][]string{}
		for _, d := range u.Status.Causes {
			if o := d.Object; o != nil && o.Over != nil && c.Keep(u, o) && !c.After.Stood(d) {
				if !slices.Contains(refused, o) {
					refused = append(refused, o)
				}
				reasons[o] = append(reasons[o], strings.Replace(d.Message, ": Forbidden: field is immutable", " is immutable", 1))
			}
		}
		for _, o := range refused {
			if c.couldBeCreated(u, o) {
				message := "cannot be updated, so " + c.unitName(u).String() + " would fail: " + strings.Join(reasons[o], "; ")
				found = append(found, c.finding(c.name(o), u, message, c.wayAround(u, o)))
			}
		}
	}
	return found
}

func (c *comparison) couldBeCreated(owner *scheduler.Unit, o *manifest.Object) bool {
	request := admission.Request{Manager: o.Manager, ClientSide: o.ClientSide}
	cluster := c.After.Store.Reader(owner.ID).In(owner.Target)
	created := request.Sent(o, nil)
	return !native.Refused(c.After.Server.Admit(cluster, request, []*manifest.Object{created})) &&
		native.Refused(c.After.Server.Admit(cluster, request, []*manifest.Object{o}))
}

// wayAround returns the safe way to make a change that an object does not allow.
func (c *comparison) wayAround(owner *scheduler.Unit, o *manifest.Object) string {
	switch {
	case o.Defines != nil:
		return "keep what it refuses to lose, such as a stored version with served: false; deleting the CRD would destroy all objects of its kind"
	case c.holdsData(o):
		return "undo that edit, or add an object of another name and copy the data to it; deleting this one can lose its data"
	case owner.ID.Is(manifest.HelmRelease):
		return "undo that edit, or give the object another name; the old one is then deleted, and all that it runs or serves stops"
	}
	return "give it the annotation " + owner.ID.Group + "/force: enabled; it is then deleted and made anew, " +
		"and all that it runs or serves stops meanwhile"
}
