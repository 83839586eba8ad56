package simulate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"flate/internal/apiserver/catalogue"
	"flate/internal/apiserver/kinds"
	"flate/internal/apiserver/kyverno"
	"flate/internal/diag"
	"flate/internal/fetch"
	"flate/internal/fetch/transport"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/store"
)

// externalChecks holds what Kyverno and the catalogues of schemas say of a finished cluster.
// Each is asked once, about all objects, and the cluster then runs again with their refusals.
type externalChecks struct {
	refusals apply.Refusals
	warnings []diag.Diagnostic
	// violations holds all that Kyverno has found, for a merge that lands on this cluster.
	violations map[diag.Identity]bool
	// catalogued holds the kinds that have a schema in a catalogue.
	catalogued map[store.Type]bool
	byKyverno  bool
}

// HasSchema reports whether more than the metadata of an object in a target is known to be judged.
func (c *Cluster) HasSchema(target string, o *manifest.Object) bool {
	info, served := c.Kinds.Lookup(c.Store.Reader(manifest.ID{}).In(target), o.APIVersion, o.ID.Kind)
	return served && info.Provider != kinds.Declared || c.external.catalogued[typeOf(o)]
}

// LeavesOut reports whether an object is a policy of Kyverno, and that was not asked.
func (c *Cluster) LeavesOut(o *manifest.Object) bool {
	return kyverno.IsPolicy(o.ID) && !c.external.byKyverno
}

func typeOf(o *manifest.Object) store.Type {
	return store.Type{APIVersion: o.APIVersion, Kind: o.ID.Kind}
}

// checkExternally returns the cluster as it is after the [externalChecks].
func (r *run) checkExternally(ctx context.Context, c *Cluster) (*Cluster, error) {
	if r.preview || r.Kyverno == nil && len(r.Catalogues) == 0 {
		return c, nil
	}
	checks := externalChecks{
		refusals: apply.Refusals{}, violations: map[diag.Identity]bool{}, catalogued: map[store.Type]bool{},
	}
	if err := errors.Join(r.askCatalogues(ctx, c, &checks), r.askKyverno(ctx, c, &checks)); err != nil {
		return nil, err
	}
	if len(checks.refusals) > 0 {
		var err error
		c, _, err = r.attempt(ctx, checks.refusals)
		if err != nil {
			return nil, err
		}
	}
	c.external = checks
	for _, d := range checks.warnings {
		if c.Unit(d.Unit) == nil {
			d.Unit = c.Root // a refusal has kept its owner out
		}
		c.Diagnostics = append(c.Diagnostics, d)
	}
	for _, u := range c.Units {
		u.Warnings = slices.DeleteFunc(slices.Clone(u.Warnings), func(d diag.Diagnostic) bool {
			return d.Code == diag.UnknownKind && d.Object != nil && checks.catalogued[typeOf(d.Object)]
		})
	}
	return c, nil
}

func (checks *externalChecks) add(target string, d diag.Diagnostic) {
	if d.Severity == diag.Error {
		checks.refusals.Add(target, d)
	} else {
		checks.warnings = append(checks.warnings, d)
	}
}

func (r *run) askCatalogues(ctx context.Context, c *Cluster, checks *externalChecks) error {
	if len(r.Catalogues) == 0 || !c.Admitted && !r.FetchSchemas {
		return nil
	}
	type lookup struct {
		schema *catalogue.Schema
		err    error
	}
	lookups := map[store.Type]*lookup{}
	var group errgroup.Group
	for u, o := range c.Applied() {
		if lookups[typeOf(o)] == nil && !c.HasSchema(u.Target, o) {
			l := &lookup{}
			lookups[typeOf(o)] = l
			group.Go(func() error {
				l.schema, l.err = r.schemaOf(ctx, o)
				return l.err
			})
		}
	}
	if err := group.Wait(); err != nil && r.FetchSchemas {
		return fmt.Errorf("--crds: %w", err)
	}
	for u, o := range c.Applied() {
		switch l := lookups[typeOf(o)]; {
		case l == nil || !c.Admitted || c.HasSchema(u.Target, o):
		case l.err != nil:
			checks.add(u.Target, diag.Diagnostic{
				Severity: diag.Warning, Code: diag.NotChecked, Unit: u.ID, Object: o, Field: "kind",
				Message: fmt.Sprintf("objects of the kind %s are not checked: --crds: %v", o.ID.Kind, l.err),
			})
			l.err = nil // it is said once
		case l.schema != nil:
			checks.catalogued[typeOf(o)] = true
			for _, d := range l.schema.Check(o) {
				d.Unit = u.ID
				checks.add(u.Target, d)
			}
		}
	}
	return nil
}

// schemaOf returns the schema in the first catalogue that has one for an object, or nil.
func (r *run) schemaOf(ctx context.Context, o *manifest.Object) (*catalogue.Schema, error) {
	download := func(ctx context.Context, url string) ([]byte, error) {
		data, err := r.Client.File(ctx, url, fetch.Credentials{})
		if errors.Is(err, fetch.ErrNotFound) {
			err = transport.Errorf(fs.ErrNotExist, "%w", err)
		}
		return data, err
	}
	for _, c := range r.Catalogues {
		if schema, err := c.Schema(ctx, download, o); schema != nil || err != nil {
			return schema, err
		}
	}
	return nil, nil
}

// askKyverno has the hub and each spoke judged by its own policies.
func (r *run) askKyverno(ctx context.Context, c *Cluster, checks *externalChecks) error {
	if r.Kyverno == nil {
		return nil
	}
	checks.byKyverno = true
	subjects, owners := map[string][]kyverno.Subject{}, map[*manifest.Object]manifest.ID{}
	hub := c.Store.Reader(manifest.ID{})
	hasPolicies := slices.ContainsFunc(c.Store.Keys(), func(key store.Key) bool { return kyverno.IsPolicy(key.ID) })
	if !hasPolicies {
		return nil
	}
	for u, o := range c.Applied() {
		cluster := hub.In(u.Target)
		info, _ := c.Kinds.Lookup(cluster, o.APIVersion, o.ID.Kind)
		s := kyverno.Subject{Object: o, Stored: c.Server.Stored(cluster, o), BuiltIn: info.Provider == kinds.Kubernetes}
		subjects[u.Target], owners[o] = append(subjects[u.Target], s), u.ID
	}
	for _, target := range slices.Sorted(maps.Keys(subjects)) {
		found, err := r.Kyverno.Check(ctx, hub.In(target), subjects[target])
		if err != nil {
			return err
		}
		for _, f := range found {
			d := f.Diagnostic
			violation := diag.Identity{Subject: d.Subject(), Message: d.Message}
			d.Unit, checks.violations[violation] = owners[d.Object], true
			stands := r.running || r.before != nil && (r.before.external.violations[violation] || d.Object.Equal(d.Object.Over))
			if d.Severity == diag.Error && f.OnlyNew && stands {
				const hint = "Kyverno lets an object keep a violation, but refuses it on a new cluster"
				d = d.Downgrade(diag.PolicyWarning, hint)
			}
			checks.add(target, d)
		}
	}
	return nil
}
