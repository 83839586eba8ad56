package simulate

import (
	"flate/internal/apiserver/admission"
	"flate/internal/controllers/artifactgenerator"
	"flate/internal/controllers/helmchart"
	"flate/internal/controllers/helmrelease"
	"flate/internal/controllers/inputprovider"
	"flate/internal/controllers/kustomization"
	"flate/internal/controllers/operator"
	"flate/internal/controllers/resourceset"
	"flate/internal/controllers/source"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/reconcile/readiness"
	"flate/internal/scheduler"
	"flate/internal/simulate/discovery"
)

// controllers gives each kind of a cluster its controller.
func (r *run) controllers(c *Cluster, from start, refusals apply.Refusals) map[manifest.GroupKind]scheduler.Binding {
	c.Server = admission.New(admission.Options{
		Facts: c.Facts, Kinds: c.Kinds, Cache: r.compiled, Memo: r.memo, Policies: r.Policies,
	})
	applier := &apply.Applier{Server: c.Server, Admit: c.Admitted, Refusals: refusals}
	checker := &readiness.Checker{Strict: r.Strict, Applier: applier}
	sources := &source.Controller{
		Client: r.Client, Facts: c.Facts, Checkout: r.checkout, Root: c.RootSource, Mappings: r.mappings(from),
		Trees: &r.trees,
	}
	keys := r.Keys
	if c.Facts.Has(facts.SOPSCommentRules) {
		keys = keys.WithoutComments()
	}
	kustomizations := &kustomization.Controller{
		Facts: c.Facts, Builder: r.builder, Applier: applier, Readiness: checker, Keys: keys,
		Pool: r.pool, Scan: discovery.Objects, Prefetch: sources.Prefetch,
	}
	releases := &helmrelease.Controller{
		Renderer: r.renderer, Facts: c.Facts, Kinds: c.Kinds, Applier: applier, Checker: checker,
	}
	sets := &resourceset.Controller{Facts: c.Facts, Applier: applier, Readiness: checker}
	charts := &helmchart.Controller{Client: r.Client, Charts: &r.renderer.Charts, Facts: c.Facts}
	providers := &inputprovider.Controller{
		Client: r.Client, Facts: c.Facts, Applier: applier, Inputs: r.Inputs, Live: r.LiveInputs,
	}
	bindings := map[manifest.GroupKind]scheduler.Binding{
		manifest.Kustomization: {Controller: kustomizations, Finalize: kustomizations.Finalize, Resume: dropSuspend},
		manifest.HelmRelease:   {Controller: releases, Finalize: releases.Finalize, Resume: dropSuspend},
		manifest.ResourceSet:   {Controller: sets, Finalize: sets.Finalize, Resume: resourceset.Resume},

		manifest.ArtifactGenerator: {Controller: &artifactgenerator.Controller{Facts: c.Facts, Applier: applier}},
		manifest.HelmChart:         {Controller: charts, Fetches: true},
		manifest.InputProvider:     {Controller: providers, Fetches: true},
	}
	for _, kind := range source.Kinds {
		bindings[kind] = scheduler.Binding{Controller: sources, Fetches: true, Resume: dropSuspend}
	}
	for _, rule := range r.Operators {
		bindings[rule.GroupKind()] = scheduler.Binding{Controller: &operator.Controller{Rule: rule, Readiness: checker}}
	}
	if !r.Strict {
		for _, rule := range operator.BuiltIn() {
			if _, taken := bindings[rule.GroupKind()]; !taken {
				promiser := &operator.Controller{Rule: rule, Readiness: checker, Lenient: true}
				bindings[rule.GroupKind()] = scheduler.Binding{Controller: promiser}
				c.promising[rule.GroupKind()] = true
			}
		}
	}
	for kind, binding := range bindings {
		if binding.Resume != nil && (r.preview || r.running) {
			binding.Controller = previewer{binding}
			bindings[kind] = binding
		}
	}
	checker.Reconciled = func(kind manifest.GroupKind) bool { return bindings[kind].Controller != nil }
	return bindings
}

// mappings returns the user's, after one for a root source that holds only a part of the checkout.
func (r *run) mappings(from start) source.Mappings {
	if from.within == "" {
		return r.Mappings
	}
	id := from.source.ID
	part := source.Mapping{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, Dir: r.checkout.Part(from.within)}
	return append(source.Mappings{part}, r.Mappings...)
}
