package simulate

import (
	"cmp"
	"slices"

	"flate/internal/controllers/helmrelease"
	"flate/internal/controllers/kustomization"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// Masked returns the result as it may be shown: every object, ID and value in it is masked where it
// depends on a secret. A view of it needs no care of its own.
func (r *Result) Masked() *Result {
	masked := *r
	masked.unmasked, masked.Clusters = r, make([]*Cluster, len(r.Clusters))
	for i, c := range r.Clusters {
		masked.Clusters[i] = c.masked()
	}
	if r.Baseline != nil {
		masked.Baseline = r.Baseline.Masked()
		for _, c := range masked.Clusters {
			if i := slices.Index(r.Baseline.Clusters, c.Before); i >= 0 {
				c.Before = masked.Baseline.Clusters[i]
			}
		}
	}
	return &masked
}

// Unmasked returns the result with its secret values, for work that does not print them.
func (r *Result) Unmasked() *Result { return cmp.Or(r.unmasked, r) }

// Unmasked returns the cluster with its secret values.
func (c *Cluster) Unmasked() *Cluster { return cmp.Or(c.unmasked, c) }

// Check returns what a check finds in the cluster. It sees the real values, and its findings are masked as c is.
func (c *Cluster) Check(check func(*Cluster) []diag.Diagnostic) []diag.Diagnostic {
	if c.unmasked == nil {
		return c.maskDiagnostics(check(c))
	}
	return newMasker(c.unmasked).diagnostics(c.unmasked.Check(check))
}

func (c *Cluster) masked() *Cluster {
	m, masked := newMasker(c), *c
	masked.unmasked, masked.Diagnostics = c, m.diagnostics(c.Diagnostics)
	masked.Root, masked.RootSource = m.id(c.Root), m.id(c.RootSource)
	units := make([]*scheduler.Unit, len(c.Units))
	for i, u := range c.Units {
		units[i] = m.unit(u)
	}
	masked.Result = c.With(units, c.Store.Rewrite(func(key store.Key, claim store.Claim) (store.Key, store.Claim) {
		return store.Key{Target: m.target(key.Target), ID: m.id(key.ID)},
			store.Claim{Owner: m.id(claim.Owner), Object: m.object(claim.Object)}
	}))
	return &masked
}

// A masker makes masked copies of the parts of one cluster.
type masker struct {
	*Cluster
	// objects holds the copies that differ, so that what was one object still is.
	objects map[*manifest.Object]*manifest.Object
	targets map[string]string
}

func newMasker(c *Cluster) masker {
	m := masker{c, map[*manifest.Object]*manifest.Object{}, map[string]string{}}
	for _, u := range c.Units {
		if shown := redact.Field(u.Object, "spec", "kubeConfig").Text(u.Target); shown != u.Target {
			m.targets[u.Target] = shown
		}
	}
	return m
}

func (m masker) id(id manifest.ID) manifest.ID { return m.secretNames.ID(id) }

func (m masker) target(name string) string { return cmp.Or(m.targets[name], name) }

func (m masker) object(o *manifest.Object) *manifest.Object {
	if o == nil || m.objects[o] != nil {
		return m.objects[o]
	}
	masked := redact.Object(o)
	if masked == o && m.id(o.ID) == o.ID && m.id(o.Origin.Source) == o.Origin.Source && o.Over == nil {
		return o
	}
	masked = new(*masked)
	masked.ID, masked.Origin.Source, masked.Over = m.id(o.ID), m.id(o.Origin.Source), m.object(o.Over)
	m.objects[o] = masked
	return masked
}

func (m masker) unit(u *scheduler.Unit) *scheduler.Unit {
	quotes, masked := m.quotesOf(u), *u
	// An object that is absent has no marks, but the field that names it may.
	reference := func(id manifest.ID) manifest.ID {
		if len(quotes) > 0 && len(m.Store.Claims(store.Key{ID: id})) == 0 {
			id.Namespace, id.Name = quotes.Text(id.Namespace), quotes.Text(id.Name)
		}
		return m.id(id)
	}
	masked.ID, masked.Parent, masked.Target = m.id(u.ID), m.id(u.Parent), m.target(u.Target)
	masked.Object, masked.Children = m.object(u.Object), each(u.Children, m.object)
	masked.Reads, masked.Blocks = each(u.Reads, reference), each(u.Blocks, m.id)
	masked.Warnings, masked.Status.Causes = m.diagnostics(u.Warnings), m.diagnostics(u.Status.Causes)
	masked.Status.WaitsFor, masked.Status.Fields = each(u.Status.WaitsFor, reference), store.Fields{}
	if a := u.Status.Artifact; a != nil && len(quotes) > 0 {
		masked.Status.Artifact = new(*a)
		masked.Status.Artifact.Revision = quotes.Text(a.Revision)
	}
	switch detail := u.Detail.(type) {
	case *kustomization.Detail:
		masked.Detail = detail.Masked(quotes, reference, m.object)
	case *helmrelease.Detail:
		masked.Detail = detail.Masked(quotes)
	}
	return &masked
}

func (m masker) diagnostics(diagnostics []diag.Diagnostic) []diag.Diagnostic {
	return each(diagnostics, func(d diag.Diagnostic) diag.Diagnostic {
		d.Unit, d.Related, d.Source, d.Object = m.id(d.Unit), m.id(d.Related), m.id(d.Source), m.object(d.Object)
		return d
	})
}

func each[T any](items []T, change func(T) T) []T {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = change(item)
	}
	return items
}
