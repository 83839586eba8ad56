package manifest

import "sync"

// A Pool lets equal objects share their content, as those of clusters with one base are.
// It is safe for concurrent use, and a nil Pool shares nothing.
type Pool struct{ bodies sync.Map }

// Share returns an object that is equal to o, and has the content of the first such that the pool has met.
func (p *Pool) Share(o *Object) *Object {
	if p == nil || o == nil {
		return o
	}
	first, _ := p.bodies.LoadOrStore(o.body.json, o.body)
	shared := *o
	shared.body, _ = first.(*body)
	return &shared
}
