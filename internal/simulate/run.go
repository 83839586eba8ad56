package simulate

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"flate/internal/apiserver/kinds"
	"flate/internal/cache/once"
	"flate/internal/controllers/kustomization"
	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/files/checkout"
	"flate/internal/files/filetree"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/reconcile/apply"
	"flate/internal/scheduler"
	"flate/internal/simulate/discovery"
	"flate/internal/simulate/install"
	"flate/internal/store"
)

// A run settles one cluster.
//
// How Flux is installed, and where it starts, is often known only once the tree
// has been rendered: a FluxInstance comes out of a chart, and patches set the
// controllers' flags. So a run starts from a guess, and starts again whenever
// the result corrects it. The renders that the correction leaves alone are remembered.
type run struct {
	*Shared
	Settings

	checkout *checkout.Checkout
	entry    discovery.Entry
	progress func(cluster string, settled, known int)
	pins     fetch.Answers
	memory   *Memory
	*common

	// installed holds the FluxInstance and the controllers' Deployments, as far as they are known.
	installed    []*manifest.Object
	installation install.Installation
	// bootstrapped holds the root objects of the bootstrap files, and patched
	// tells that they have been through kustomize.
	bootstrapped []*manifest.Object
	patched      bool
	// adopted holds the root objects that a directory of Kustomizations turned out to have.
	adopted start
	// assumed holds the absent sources and data that are taken to exist.
	assumed []*manifest.Object

	// before is the running cluster that the checkout lands on, or nil for a first install.
	before *Cluster
	// running marks a baseline that is taken to work, and dormant a cluster that holds what suspended objects would apply.
	running, dormant bool
	// preview has all applied that the tree asks for: nothing is suspended or refused.
	preview bool
}

// common is what the clusters of one checkout share.
type common struct {
	// pool is nil for a single cluster.
	pool  *manifest.Pool
	trees once.Map[string, *filetree.Tree]
	// scripts holds the files that create absent objects.
	scripts once.Map[manifest.ID, string]
}

// mostCorrections allows for the root, its patches, the installation, and what that in turn installs.
const mostCorrections = 4

func (r *run) settle(ctx context.Context) (*Cluster, error) {
	if !r.patched {
		r.bootstrapped = r.entry.Installed(r.checkout.Tree())
	}
	r.installed = slices.Concat(r.installed, r.State, r.bootstrapped)
	if r.entry.Instance != nil {
		r.installed = append(r.installed, r.entry.Instance)
	}
	r.installation = install.Read(ctx, r.installed)
	for corrections := 0; ; corrections++ {
		c, from, err := r.attempt(ctx, nil)
		if err != nil {
			return nil, err
		}
		if corrections < mostCorrections && (r.correctInstallation(ctx, c, from) || r.correctRoot(ctx, c, from)) {
			continue
		}
		c, err = r.checkExternally(ctx, c)
		if err != nil {
			return nil, err
		}
		if err := r.findSuspendedMakers(ctx, c); err != nil {
			return nil, err
		}
		if r.dormant {
			c.suspendDormant()
		}
		r.review(c)
		return c, nil
	}
}

// guess returns the facts and the root objects as far as they are known, and what had to be assumed.
func (r *run) guess() (facts.Facts, start, []string, error) {
	f, assumptions, err := r.installation.Facts(r.Overrides)
	if err != nil {
		return f, start{}, nil, err
	}
	f.Strict, f.APIVersions = r.Strict, r.APIVersions
	from := r.start(f.Namespace)
	if from.remark != "" {
		assumptions = append(assumptions, from.remark)
	}
	return f, from, assumptions, nil
}

// attempt runs the cluster on what is known so far.
func (r *run) attempt(ctx context.Context, refusals apply.Refusals) (*Cluster, start, error) {
	f, from, assumptions, err := r.guess()
	if err != nil {
		return nil, from, err
	}
	c := &Cluster{
		Name: r.entry.Name, Path: r.entry.Dir, Facts: f, Kinds: kinds.New(f), Root: from.root.ID, RootSource: from.source.ID,
		Admitted: (r.Admit || r.Strict) && !r.preview, Before: r.before, fetches: &fetches{},
		Charts: &r.renderer.Charts, Assumptions: assumptions, promising: map[manifest.GroupKind]bool{},
	}
	options := scheduler.Options{Slots: r.slots, Controllers: c.fetches.trace(r.controllers(c, from, refusals))}
	options.Supply = r.assumeAbsent
	if r.progress != nil {
		options.Progress = func(settled, known int) { r.progress(c.Name, settled, known) }
	}
	c.land = func(ctx context.Context, last []manifest.ID) (*scheduler.Result, error) {
		if r.pins != nil {
			ctx = fetch.WithPins(ctx, r.pins)
		}
		seeds, err := r.seeds(c, from)
		if err != nil {
			return nil, err
		}
		if r.before == nil {
			if len(refusals) == 0 {
				options.Memory = r.recollect(f, from)
			}
			return scheduler.Run(ctx, seeds, options)
		}
		options.Last = last
		return r.before.Merge(ctx, seeds, options)
	}
	c.Result, err = c.land(ctx, nil)
	return c, from, err
}

// seeds returns what exists before Flux starts. Of two with one ID the later counts.
func (r *run) seeds(c *Cluster, from start) ([]*manifest.Object, error) {
	seeds := slices.Concat(c.Kinds.Empty(), r.assumed)
	scopes := store.New().Reader(manifest.ID{}).With(r.State)
	for i, o := range slices.Concat(r.StandIns, r.State, []*manifest.Object{from.source, from.root}) {
		seed, err := o.Edit(func(content map[string]any) {
			namespaced, known := c.Kinds.Namespaced(scopes, o.APIVersion, o.ID.Kind)
			if metadata := manifest.Field[map[string]any](content, "metadata"); known && !namespaced {
				delete(metadata, "namespace")
			} else if known && o.ID.Namespace == "" {
				metadata["namespace"] = "default" // as kubectl does
			}
		})
		if err == nil {
			seed.Role = manifest.Preexisting
			if i < len(r.StandIns) {
				seed, err = placeholder.Promise(seed)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.ID, err)
		}
		seeds = append(seeds, seed)
	}
	return seeds, nil
}

// correctInstallation reads the installation from what was rendered, and reports whether that changes the run.
func (r *run) correctInstallation(ctx context.Context, c *Cluster, from start) bool {
	rendered := install.Evidence(c.Store.Reader(manifest.ID{}))
	if r.before == nil {
		rendered = append(rendered, c.refusedEvidence()...)
	}
	if len(rendered) == 0 {
		return false
	}
	r.installed = slices.Concat(rendered, r.installed) // the first of a name counts
	r.installation = install.Read(ctx, r.installed)
	f, now, assumptions, err := r.guess()
	if err != nil || !reflect.DeepEqual(f, c.Facts) || !now.root.Equal(from.root) || !now.source.Equal(from.source) {
		return true
	}
	c.Assumptions = assumptions
	return false
}

// refusedEvidence returns what tells of the installation among the objects of failed Kustomizations.
// They may have failed only because that was not known.
func (c *Cluster) refusedEvidence() (objects []*manifest.Object) {
	for _, u := range c.Units {
		detail, isBuilt := u.Detail.(*kustomization.Detail)
		if isBuilt && u.Status.Failed() && u.Target == "" {
			objects = append(objects, detail.Prepared...)
		}
	}
	return slices.DeleteFunc(objects, func(o *manifest.Object) bool { return !install.IsEvidence(o) })
}
