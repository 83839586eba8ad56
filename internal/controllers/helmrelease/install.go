package helmrelease

import (
	"cmp"
	"context"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/reconcile/readiness"
	"flate/internal/render/helm"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// attempt installs or upgrades in Helm's order. What was applied before a failure stays.
func (rel *release) attempt(ctx context.Context, r *store.Reader, out *rendered) scheduler.Outcome {
	in := rel.newAction(r, out)
	in.unknownAt = rel.unknownAt(ctx, in.view, out)
	reason := failedReasons[out.verb()]
	var outcome scheduler.Outcome
	switch {
	case !in.applyCRDs():
		outcome = rel.stop(in.refused(reason, out.verb()), in.applied...)
	case out.failure != nil:
		outcome = rel.stop(*out.failure, in.applied...)
	case !in.prepare(): // so far Helm has stored nothing
		outcome = rel.stop(in.refused(reason, out.verb()), in.applied...)
	case !in.runHooks(in.Pre) || !in.applyObjects() || !in.mayDeleteObsolete():
		return in.fail(r, nil)
	case !in.runHooks(in.Post):
		return in.fail(r, in.obsolete())
	default:
		return in.finish(r)
	}
	outcome.Warnings = in.allWarnings()
	return outcome
}

func (in *action) allWarnings() []diag.Diagnostic { return slices.Concat(in.remarks, in.warnings) }

// applyCRDs applies crds/. The policy Create leaves those that exist, unless it is an older server-side apply.
func (in *action) applyCRDs() bool {
	crds := slices.DeleteFunc(slices.Clone(in.CRDs), in.skips)
	ok := in.send(crds...)
	in.discovery = in.view
	return ok
}

func (in *action) skips(crd *manifest.Object) bool {
	onlyCreates := in.request.ClientSide || in.Facts.Has(facts.CreateLeavesCRDs)
	return onlyCreates && in.options(in.plan).crds != helmv2.CreateReplace && in.view.Exists(crd.ID)
}

func (in *action) prepare() bool {
	if in.upgrade && !in.resolveOldKinds() {
		return false
	}
	if !in.resolveKinds(in.Objects...) || !in.mayGetObjects() || !in.checkOwnership() {
		return false
	}
	return (in.upgrade || in.createNamespace()) && in.storeRelease()
}

// resolveOldKinds fails for a kind of the stored manifest that is no longer served (merge-hr-stored-manifest-unserved).
func (in *action) resolveOldKinds() bool {
	ok := in.resolveKinds(in.base.Objects...)
	for i := range in.refusals {
		d := &in.refusals[i]
		d.Message = "unable to build kubernetes objects from current release manifest: " + d.Message
		d.Hint = "first merge the upgrade of this release, and then the change that stops serving the version"
	}
	return ok
}

// checkOwnership refuses to adopt what exists, if the release says so.
func (in *action) checkOwnership() bool {
	if !in.options(in.plan).noOwnership {
		return true
	}
	for _, o := range in.Objects {
		existing, ok := in.view.Get(o.ID)
		if !ok || in.upgrade && slices.Contains(in.manifestOf(in.base), o.ID) {
			continue
		}
		if marks := existing.Annotations(); existing.Labels()[helm.ManagedByLabel] != "Helm" ||
			marks[helm.ReleaseNameAnnotation] != in.settings.Name ||
			marks[helm.ReleaseNamespaceAnnotation] != in.settings.Namespace {
			in.refusals = append(in.refusals, diag.Diagnostic{
				Object: o, Message: "it exists and cannot be imported into the current release: invalid ownership metadata",
				Hint: "remove its other owner, or spec." + in.verb() + ".disableTakeOwnership",
			})
		}
	}
	return len(in.refusals) == 0
}

func (in *action) createNamespace() bool {
	name := in.hr.Spec.TargetNamespace
	if name == "" || !in.hr.GetInstall().CreateNamespace {
		return true
	}
	namespace := newObject(manifest.Namespace, map[string]any{"name": name, "labels": map[string]any{"name": name}})
	namespace.Role, namespace.Secrets = manifest.Implied, in.namespaceMarks()
	return in.send(namespace)
}

// storeRelease checks that Helm can write its record, which is not part of the output.
func (in *action) storeRelease() bool {
	if !in.Applier.Admit {
		return true
	}
	id := in.recordSecret()
	namespace, create := id.Namespace, in.request
	create.ClientSide = true
	secret := newObject(manifest.Secret, map[string]any{"name": id.Name, "namespace": namespace})
	in.refusals = in.Applier.Each(in.view, create, []*manifest.Object{secret}).Refusals
	ok := len(in.refusals) == 0 && in.may("update", id)
	for i := range in.refusals {
		d := &in.refusals[i]
		d.Object, d.Field, d.Message = nil, "spec.storageNamespace", "Helm cannot store the release in namespace "+namespace+": "+d.Message
	}
	return ok
}

// applyObjects sends one kind after another. An install goes on whatever is refused, and an upgrade until a creation is.
func (in *action) applyObjects() bool {
	for rest := in.Objects; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(o *manifest.Object) bool { return o.ID.Kind != rest[0].ID.Kind })
		if n < 0 {
			n = len(rest)
		}
		batch := in.Applier.Scope(in.view, rest[:n])
		in.send(batch...)
		rest = rest[n:]
		i := slices.IndexFunc(in.refusals, func(d diag.Diagnostic) bool { return d.Object.Over == nil })
		if in.upgrade && i >= 0 {
			unsent := batch[slices.IndexFunc(batch, hasID(in.refusals[i].Object.ID)):]
			in.applied = slices.DeleteFunc(in.applied, func(o *manifest.Object) bool {
				return slices.ContainsFunc(unsent, hasID(o.ID))
			})
			break
		}
	}
	return len(in.refusals) == 0
}

func hasID(id manifest.ID) func(*manifest.Object) bool {
	return func(o *manifest.Object) bool { return o.ID == id }
}

// manifestOf names the objects of a render as Helm finds them now. It looks for one whose
// template gives no namespace in the release's present one (merge-hr-target-namespace).
func (in *action) manifestOf(out *rendered) (ids []manifest.ID) {
	namespace := in.hr.GetReleaseNamespace()
	for _, o := range in.Applier.Scope(in.view, out.Objects) {
		id := o.ID
		if namespace != out.place() && slices.Contains(out.Unplaced, id) {
			id.Namespace = namespace
		}
		ids = append(ids, id)
	}
	return ids
}

// obsolete names what an upgrade deletes.
func (in *action) obsolete() []manifest.ID {
	if !in.upgrade {
		return nil
	}
	return without(in.manifestOf(in.base), in.manifestOf(in.rendered))
}

func without(ids, others []manifest.ID) []manifest.ID {
	dropped := make(map[manifest.ID]bool, len(others))
	for _, id := range others {
		dropped[id] = true
	}
	return slices.DeleteFunc(ids, func(id manifest.ID) bool { return dropped[id] })
}

// newRecord returns that of the attempt.
func (in *action) newRecord(r *store.Reader, end state) *record {
	return &record{
		id: in.releaseID(), target: in.target, owner: in.object, generation: r.Past().GenerationOf(in.object), commit: r.Commit(),
		attempt: in.rendered, base: in.rendered, revision: max(in.revision, 1), state: end,
	}
}

// finish runs the tests, and hands over to the wait.
func (in *action) finish(r *store.Reader) scheduler.Outcome {
	rec, s := in.newRecord(r, deployed), in.settings
	reason := succeededReasons[in.verb()]
	rec.status = store.Succeed(reason, "Helm %s succeeded for release %s/%s.v%d with chart %s@%s",
		in.verb(), s.Namespace, s.Name, rec.revision, in.Chart.Name, in.Chart.Effective)
	in.test(rec, in.Tests)
	rec.status.Fields = store.FieldsOf(in.statusFields(rec))
	rec.warnings = in.allWarnings()
	in.note(in.verb(), rec.id)
	outcome := scheduler.Outcome{Actions: in.log, Delete: in.obsolete()}
	outcome.Prune = in.prune(outcome.Delete, "in its upgrade")
	outcome.Children, outcome.Skipped = in.untracked(r)
	outcome.Children = append(outcome.Children, in.applied...)
	return in.await(rec, outcome)
}

// untracked returns what earlier actions have applied outside the manifest, and this one leaves as it is.
func (in *action) untracked(r *store.Reader) (kept []*manifest.Object, skipped []scheduler.Skip) {
	crds := slices.Concat(in.CRDs, in.SkippedCRDs)
	for _, old := range r.Past().Children {
		i := slices.IndexFunc(crds, hasID(old.ID))
		switch {
		case r.Past().Target != in.target || slices.ContainsFunc(in.applied, hasID(old.ID)):
		case i >= 0 && crds[i].JSON() != old.JSON():
			policy := cmp.Or(in.options(in.plan).crds, helmv2.Create)
			skipped = append(skipped, scheduler.Skip{Object: crds[i], Setting: "spec." + in.verb() + ".crds: " + string(policy)})
			kept = append(kept, old)
		case i >= 0, old.Role == manifest.Implied, old.IsHook():
			kept = append(kept, old)
		}
	}
	return kept, skipped
}

// test runs the tests, if the HelmRelease asks for them, and gives the record their verdict.
func (in *action) test(rec *record, tests []*manifest.Object) {
	test := in.hr.GetTest()
	if !test.Enable {
		return
	}
	rec.tested = true
	switch {
	case in.runHooks(filterTests(tests, test.GetFilters())):
		rec.status.Reason = helmv2.TestSucceededReason
	case !test.IgnoreFailures:
		rec.status = in.refused(helmv2.TestFailedReason, "test")
	default:
		for _, refusal := range in.refusals {
			refusal.Code = diag.IgnoredTestFailure
			in.warnings = append(in.warnings, refusal)
		}
	}
}

// filterTests drops the excluded tests, and keeps only the named ones if any is named.
func filterTests(tests []*manifest.Object, filters []helmv2.Filter) []*manifest.Object {
	selective := slices.ContainsFunc(filters, func(f helmv2.Filter) bool { return !f.Exclude })
	return slices.DeleteFunc(slices.Clone(tests), func(o *manifest.Object) bool {
		return slices.Contains(filters, helmv2.Filter{Name: o.ID.Name, Exclude: true}) ||
			selective && !slices.Contains(filters, helmv2.Filter{Name: o.ID.Name})
	})
}

// await ends a reconciliation whose objects are all there, once they are healthy.
func (in *action) await(rec *record, done scheduler.Outcome) scheduler.Outcome {
	rel, objects := in.release, done.Children
	done.Complete = true
	wait := readiness.Wait{
		Field: "spec." + in.verb(), Reason: failedReasons[in.verb()], Expressions: rel.health, As: in.request,
	}
	if in.polls() {
		in.Checker.Await(in.view, &wait, manifest.ID{}, in.Objects)
	}
	if len(wait.IDs) == 0 || rec.status.State != store.Ready {
		return rel.end(rec, done)
	}
	return scheduler.Outcome{Then: func(ctx context.Context, r *store.Reader) scheduler.Outcome {
		verdict, ended := rel.Checker.Health(ctx, r.In(rel.target).With(objects), wait), *rec
		if verdict.Blocked == nil {
			ended.state, ended.warnings = deployed, slices.Concat(rec.warnings, verdict.Warnings)
			return rel.end(&ended, done)
		}
		ended.state = unhealthy
		outcome := rel.end(&ended, done)
		outcome.Status, outcome.Warnings = *verdict.Blocked, slices.Concat(rec.warnings, verdict.Warnings)
		return outcome
	}}
}

// end completes an outcome with a record.
func (rel *release) end(rec *record, outcome scheduler.Outcome) scheduler.Outcome {
	outcome.Status, outcome.Target, outcome.Warnings = rec.status, rel.target, rec.warnings
	if failure := rel.checkIgnoreRules(); failure != nil && rec.status.State == store.Ready {
		outcome.Status = *failure
	}
	outcome.Children = slices.Concat(rel.generated, outcome.Children, []*manifest.Object{rec.object()})
	return outcome
}

// polls reports whether health is in question. Helm's legacy wait knows only workloads, which count as healthy.
func (in *action) polls() bool {
	strategy := in.hr.GetWaitStrategy()
	legacy := strategy == helmv2.WaitStrategyLegacy || strategy == "" && in.helm3Defaults()
	return !in.options(in.plan).noWait && !legacy
}
