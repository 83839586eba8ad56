package simulate

import (
	"slices"
	"strings"

	"flate/internal/controllers/kustomization"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// maskMessages takes the secret values out of all that the controllers have said. A message
// is masked by the values of the objects that it is about, and of others only by those that are in names.
func (c *Cluster) maskMessages() {
	c.secretNames = c.findSecretNames()
	for _, u := range c.Units {
		quotes := c.quotesOf(u)
		subjects := []manifest.ID{u.ID}
		for _, cause := range u.Status.Causes {
			quotes = append(quotes, redact.About(c.subjectOf(cause), cause.Field)...)
			subjects = append(subjects, cause.Subject())
		}
		u.Status.Message = c.maskText(u.Status.Message, quotes, subjects)
		u.Status.Causes, u.Warnings = c.maskDiagnostics(u.Status.Causes), c.maskDiagnostics(u.Warnings)
	}
	c.Diagnostics = c.maskDiagnostics(c.Diagnostics)
}

func (c *Cluster) maskDiagnostics(diagnostics []diag.Diagnostic) []diag.Diagnostic {
	diagnostics = slices.Clone(diagnostics)
	for i, d := range diagnostics {
		subject := c.subjectOf(d)
		quotes := redact.About(subject, d.Field)
		if u := c.Unit(d.Unit); u != nil {
			quotes = append(quotes, c.quotesOf(u)...)
		}
		subjects := []manifest.ID{d.Subject()}
		if len(c.Store.Claims(store.Key{ID: d.Related})) > 0 { // The name of what is absent may be a secret of the unit.
			subjects = append(subjects, d.Related)
		}
		d.Message, d.Hint = c.maskText(d.Message, quotes, subjects), c.maskText(d.Hint, quotes, subjects)
		if subject != nil {
			d.Field = redact.Keys(subject).Text(d.Field)
		}
		diagnostics[i] = d
	}
	return diagnostics
}

func (c *Cluster) subjectOf(d diag.Diagnostic) *manifest.Object {
	if u := c.Unit(d.Unit); u != nil && d.Object == nil {
		return u.Object
	}
	return d.Object
}

// quotesOf returns what a message about a unit may quote: its own secrets, and
// those of its account and of the sources whose revision or failure it passes on.
func (c *Cluster) quotesOf(u *scheduler.Unit) redact.Quotes {
	var quotes redact.Quotes
	units := []*scheduler.Unit{u}
	for i := 0; i < len(units); i++ {
		quotes = append(quotes, redact.Field(units[i].Object)...)
		for _, id := range units[i].Reads {
			switch {
			case id.Is(manifest.ServiceAccount):
				for _, claim := range c.Store.Claims(store.Key{ID: id}) {
					quotes = append(quotes, redact.Field(claim.Object)...)
				}
			case id.Group == manifest.SourceGroup && c.Unit(id) != nil && !slices.Contains(units, c.Unit(id)):
				units = append(units, c.Unit(id))
			}
		}
	}
	return quotes.Distinctive()
}

// maskText leaves the IDs of subjects as they are shown elsewhere, though a secret may read like one's name.
func (c *Cluster) maskText(text string, quotes redact.Quotes, subjects []manifest.ID) string {
	if len(subjects) == 0 || len(quotes) == 0 && c.secretNames == nil {
		return quotes.Text(c.secretNames.Replace(text))
	}
	id := subjects[0]
	if id.IsZero() || c.secretNames.ID(id) != id {
		return c.maskText(text, quotes, subjects[1:])
	}
	parts := strings.Split(text, id.String())
	for i, part := range parts {
		parts[i] = c.maskText(part, quotes, subjects[1:])
	}
	return strings.Join(parts, id.String())
}

// findSecretNames gathers the objects that a secret has helped to name, whether they were applied or refused.
func (c *Cluster) findSecretNames() *redact.Names {
	var objects []*manifest.Object
	for _, u := range c.Units {
		objects = append(objects, u.Children...)
		if detail, ok := u.Detail.(*kustomization.Detail); ok && u.Status.Failed() {
			objects = append(objects, detail.Prepared...)
		}
		for _, d := range slices.Concat(u.Status.Causes, u.Warnings) {
			objects = append(objects, d.Object)
		}
	}
	if c.Before != nil { // What a merge has orphaned or deleted is nobody's child.
		for _, removal := range c.Removals {
			objects = append(objects, removal.Object)
		}
		for _, key := range c.Store.Keys() {
			objects = append(objects, c.Store.Claims(key)[0].Object)
		}
	}
	return redact.NamesOf(objects)
}

// Secrets returns the secret texts that the addresses and revisions of the cluster's sources may hold.
func (c *Cluster) Secrets() redact.Quotes {
	var quotes redact.Quotes
	for _, u := range c.Unmasked().Units {
		if u.ID.Group == manifest.SourceGroup || u.ID.Is(manifest.InputProvider) {
			quotes = append(quotes, redact.Field(u.Object, "spec")...)
		}
	}
	return quotes
}

// Secrets returns those of all clusters.
func (r *Result) Secrets() redact.Quotes {
	var quotes redact.Quotes
	for _, c := range r.Clusters {
		quotes = append(quotes, c.Secrets()...)
	}
	return quotes
}
