package admission

import (
	"maps"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/store"
)

// Standing is [Server.Stored] as an object. It is for judging others by one: what its last owner has sent may be only
// a part of it.
func (s *Server) Standing(r *store.Reader, o *manifest.Object) *manifest.Object {
	k := s.kindOf(r, o)
	return s.stood.Get(standingKey{k, o}, func() *manifest.Object {
		// What the server stores always encodes.
		standing, _ := o.Edit(func(content map[string]any) {
			clear(content)
			maps.Copy(content, s.stored(k, o))
		})
		standing.Secrets, standing.Over, standing.Mutation = redact.Carried(o), nil, nil
		return standing
	})
}

type standingKey struct {
	kind
	object *manifest.Object
}

// consult returns another object as it stands, to judge the current one by.
func (b *batch) consult(o *manifest.Object) *manifest.Object {
	standing := b.Standing(b.r, o)
	b.consulted = append(b.consulted, standing)
	return standing
}

// consultAll does so for those of a kind in a namespace, or in none.
func (b *batch) consultAll(kind manifest.GroupKind, namespace string) []*manifest.Object {
	objects := b.r.List(kind, func(o *manifest.Object) bool { return o.ID.Namespace == namespace })
	for i, o := range objects {
		objects[i] = b.consult(o)
	}
	return objects
}

// masked returns a diagnostic without the secret texts of what was consulted.
func (b *batch) masked(d diag.Diagnostic) diag.Diagnostic {
	var quotes redact.Quotes
	for _, o := range b.consulted {
		quotes = append(quotes, redact.About(o, "")...)
	}
	d.Field, d.Message, d.Hint = quotes.Distinctive().Text(d.Field), quotes.Text(d.Message), quotes.Text(d.Hint)
	return d
}
