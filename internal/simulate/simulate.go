// Package simulate finds the clusters below a path, seeds their roots, wires the
// controllers and runs each cluster to its fixed point. Make one [Shared] for a
// command and call [Run] or [Merge]; every command is a view of the [Result].
package simulate

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"flate/internal/apiserver/admission"
	"flate/internal/apiserver/catalogue"
	"flate/internal/apiserver/kyverno"
	"flate/internal/cache/memo"
	"flate/internal/controllers/inputprovider"
	"flate/internal/controllers/operator"
	"flate/internal/controllers/source"
	"flate/internal/fetch"
	"flate/internal/files/checkout"
	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/render/kustomize"
	"flate/internal/render/sops"
	"flate/internal/simulate/discovery"
	"flate/internal/simulate/install"
)

// Shared holds what all clusters, and both sides of a diff, have in common:
// downloads, renders and the workers. It is safe for concurrent use, and must be even between runs:
// a cancelled run does not wait for its workers, since kustomize cannot be stopped.
type Shared struct {
	Client *fetch.Client

	memo     *memo.Table
	slots    chan struct{}
	builder  *kustomize.Builder
	renderer *helm.Renderer
	compiled *admission.Cache
	remotes  *remotes
}

// NewShared returns a Shared that runs at most concurrency renders at once, or one for each core if that is 0.
func NewShared(client *fetch.Client, table *memo.Table, concurrency int) *Shared {
	s := Shared{memo: table, compiled: &admission.Cache{}, remotes: &remotes{}}
	s.builder = &kustomize.Builder{Memo: table, Remotes: s.remotes}
	s.renderer = &helm.Renderer{Memo: table, Fetch: s.remotes.schema}
	return s.Renewed(client, concurrency)
}

// Renewed returns a Shared to use in place of s: one with its renders, charts and schemas, and another client.
func (s Shared) Renewed(client *fetch.Client, concurrency int) *Shared {
	s.Client, s.slots = client, make(chan struct{}, cmp.Or(max(concurrency, 0), runtime.GOMAXPROCS(0)))
	s.remotes.client.Store(client)
	return &s
}

// Trim bounds the memory of a Shared that outlives a run. Call it after each.
func (s *Shared) Trim() {
	s.memo.Trim()
	s.renderer.Charts.Trim()
	s.compiled.Trim()
}

// FindKyverno returns Kyverno's program, whose answers are remembered like renders.
func (s *Shared) FindKyverno() (*kyverno.Program, error) { return kyverno.Find(s.memo) }

// Options describe one run over one state of a repository.
type Options struct {
	Checkout *checkout.Checkout
	// Entries are the clusters to run: see [discovery.Find]. Dir is the directory that they were looked for in.
	Dir     string
	Entries []discovery.Entry
	// Pins are those of the checkout's lock file. Nil leaves any that the context has.
	Pins fetch.Answers
	// Settings returns what the user says about a cluster. It is called for one at a time.
	Settings func(discovery.Entry) (Settings, error)
	// Memory, if set, holds the reconciliations of earlier runs.
	Memory *Memory
	// Progress, if set, is called from any goroutine with the units of a cluster that are settled and known.
	Progress func(cluster string, settled, known int)
}

// Settings are what the tree cannot say about one cluster.
type Settings struct {
	install.Overrides

	// Strict closes the world, and implies Admit.
	Strict bool
	// Admit has the API server judge what is applied.
	Admit bool
	// APIVersions declares kinds that are served although no CRD is known.
	APIVersions []string
	// State holds the objects that exist before Flux starts, and StandIns those
	// of which only names and keys are known.
	State, StandIns []*manifest.Object
	// Policies are ValidatingAdmissionPolicies that are not in the cluster.
	Policies []*manifest.Object
	// Catalogues hold schemas for the kinds that have no CRD. FetchSchemas gets those even if nothing is judged.
	Catalogues   []*catalogue.Catalogue
	FetchSchemas bool
	// Kyverno, if set, applies the cluster's policies.
	Kyverno *kyverno.Program
	// Assume lists the kinds of which an absent object is taken to exist, with any key.
	Assume []manifest.GroupKind

	Mappings  source.Mappings
	Operators []operator.Rule
	// Inputs stand in for what input providers would fetch, and LiveInputs lets them ask a forge.
	Inputs     map[string][]inputprovider.Input
	LiveInputs bool
	// Keys are the user's own SOPS keys.
	Keys sops.Keys
}

// Run runs the clusters side by side. A failure of the tree is part of the
// result; an error means wrong settings, a [*NoFluxError], a checkout that
// cannot be read, a cluster past the scheduler's limits, or that ctx has ended.
func Run(ctx context.Context, shared *Shared, options Options) (*Result, error) {
	runs, err := options.runs(shared)
	if err != nil {
		return nil, err
	}
	defer shared.memo.Flush()
	result, err := options.settle(ctx, runs)
	if err != nil {
		return nil, err
	}
	return result, options.check(runs, result)
}

func (o Options) runs(shared *Shared) ([]*run, error) {
	runs, ofAll := make([]*run, len(o.Entries)), &common{}
	if len(runs) > 1 {
		ofAll.pool = &manifest.Pool{}
	}
	for i, entry := range o.Entries {
		settings, err := o.Settings(entry)
		if err != nil {
			return nil, err
		}
		settings.Mappings = settings.Mappings.For(o.Checkout)
		runs[i] = &run{
			Shared: shared, Settings: settings,
			checkout: o.Checkout, entry: entry, progress: o.Progress, pins: o.Pins, memory: o.Memory, common: ofAll,
		}
	}
	return runs, nil
}

func (o Options) settle(ctx context.Context, runs []*run) (*Result, error) {
	result := &Result{Checkout: o.Checkout, Clusters: make([]*Cluster, len(runs))}
	group, ctx := errgroup.WithContext(ctx)
	// More at once would hold the state of their schedulers for nothing. These are enough to overlap downloads.
	group.SetLimit(runtime.GOMAXPROCS(0) + 4)
	for i, r := range runs {
		group.Go(func() (err error) {
			result.Clusters[i], err = r.settle(ctx)
			return err
		})
	}
	err := group.Wait()
	// Files that could not be read come first: they may have hidden a cluster, or have led to err.
	return result, cmp.Or(unreadable(o.Checkout, runs), err)
}

// check tells the user of a path or a --source that names nothing.
func (o Options) check(runs []*run, result *Result) error {
	if len(runs) == 1 && !runs[0].patched && result.Clusters[0].holdsNoFlux() {
		return &NoFluxError{Dir: runs[0].entry.Dir, Found: discovery.All(o.Checkout.Tree())}
	}
	if len(runs) == 1 && runs[0].isNoCluster(result.Clusters[0]) {
		return errors.New("no cluster was found in this repository\n" +
			"  hint: name the directory that the root Kustomization builds, such as clusters/prod")
	}
	warnOfUnusedMappings(runs, result.Clusters)
	return nil
}

// unreadable returns the first trouble with the checkout, or with a directory that stands for a source.
func unreadable(repository *checkout.Checkout, runs []*run) error {
	err := repository.Err()
	for _, r := range runs {
		for _, m := range r.Mappings {
			if m.Dir != nil {
				err = cmp.Or(err, m.Dir.Err())
			}
		}
	}
	return err
}
