package explain

import (
	"flate/internal/apiserver/policy"
	"flate/internal/store"
)

// mutations returns the MutatingAdmissionPolicies that change the object after Flux has sent it.
func (q inquiry) mutations() (links []Link) {
	if q.Object.Mutation == nil {
		return nil
	}
	for _, name := range q.Object.Mutation.Policies {
		id := policy.MutatingKind.Named("", name)
		link := Link{Name: id.String() + ", on the server"}
		if claims := q.cluster.Store.Claims(store.Key{Target: q.target, ID: id}); len(claims) > 0 {
			link.At = q.finder.Field(claims[0].Owner, claims[0].Object, "spec.mutations").String()
		}
		links = append(links, link)
	}
	return links
}
