package helmrelease

import (
	"context"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/apiserver/admission"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/reconcile/readiness"
	"flate/internal/render/helm"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// An installation is one run of the install step.
type installation struct {
	*release
	rendered
	request admission.Request
	// view shows the cluster with all that has been applied so far, and
	// discovery the one in which Helm learnt what kinds there are.
	view, discovery *store.Reader
	unknownAt       func(o *manifest.Object, field string) bool

	applied            []*manifest.Object
	refusals, warnings []diag.Diagnostic
}

// install applies a render in Helm's order. What was applied before a failure stays.
func (rel *release) install(ctx context.Context, r *store.Reader, out rendered) scheduler.Outcome {
	in := &installation{release: rel, rendered: out, view: r.In(rel.target).WithoutOwn()}
	in.unknownAt = rel.unknownAt(ctx, in.view, out)
	in.request = apply.As(admission.HelmManager, rel.hr.Namespace, rel.hr.Spec.ServiceAccountName, rel.Facts.Helm.DefaultServiceAccount)
	in.request.ClientSide = rel.clientSide()
	var outcome scheduler.Outcome
	switch {
	case !in.applyCRDs():
		outcome = rel.stop(in.refused(helmv2.InstallFailedReason, "install"), in.applied...)
	case out.failure != nil:
		outcome = rel.stop(*out.failure, in.applied...)
	case !in.applyRelease():
		outcome = rel.stop(in.refused(helmv2.InstallFailedReason, "install"), in.applied...)
	default:
		outcome = in.finish()
	}
	outcome.Warnings = in.warnings
	return outcome
}

// send applies objects that do not depend on one another, and reports whether all were admitted.
func (in *installation) send(objects ...*manifest.Object) bool {
	if len(objects) == 0 {
		return true
	}
	result := in.Applier.Each(in.view, in.request, objects)
	in.applied = append(in.applied, result.Applied...)
	in.refusals, in.warnings = append(in.refusals, result.Refusals...), append(in.warnings, result.Warnings...)
	if in.Applier.Admit || slices.ContainsFunc(objects, func(o *manifest.Object) bool { return o.Defines != nil }) {
		in.view = in.view.With(result.Applied)
	}
	return len(result.Refusals) == 0
}

// try reports whether objects would be admitted in a view, and applies none.
func (in *installation) try(view *store.Reader, objects ...*manifest.Object) bool {
	result := in.Applier.Each(view, in.request, objects)
	in.refusals = append(in.refusals, result.Refusals...)
	return len(result.Refusals) == 0
}

func (in *installation) applyCRDs() bool {
	crds := in.CRDs
	if in.request.ClientSide && in.hr.GetInstall().CRDs != helmv2.CreateReplace {
		crds = slices.DeleteFunc(slices.Clone(crds), func(o *manifest.Object) bool { return in.view.Exists(o.ID) })
	}
	ok := in.send(crds...)
	in.discovery = in.view
	return ok
}

func (in *installation) applyRelease() bool {
	return in.resolveKinds(in.Objects...) && in.checkOwnership() && in.createNamespace() && in.storeRelease() &&
		in.runHooks(in.PreInstall) && in.applyObjects() && in.runHooks(in.PostInstall)
}

// resolveKinds fails for a kind that is unknown before anything of the release
// is applied, although the release itself may define it.
func (in *installation) resolveKinds(objects ...*manifest.Object) bool {
	if !in.Applier.Admit {
		return true
	}
	var unknown []*manifest.Object
	for _, o := range objects {
		if _, served := in.Kinds.Lookup(in.discovery, o.APIVersion, o.ID.Kind); !served {
			unknown = append(unknown, o)
		}
	}
	before := len(in.refusals)
	ok := in.try(in.discovery, unknown...)
	for i := before; i < len(in.refusals); i++ {
		if kind := in.refusals[i].Subject(); slices.ContainsFunc(slices.Concat(in.PreInstall, in.Objects), func(o *manifest.Object) bool {
			return o.Defines != nil && o.Defines.Group == kind.Group && o.Defines.Kind == kind.Kind
		}) {
			in.refusals[i].Hint = "its CRD is among the release's templates, and Helm resolves every kind before it applies any: move the CRD to crds/ or to another release"
		}
	}
	return ok
}

// checkOwnership refuses to adopt what exists, if the release says so.
func (in *installation) checkOwnership() bool {
	if !in.hr.GetInstall().DisableTakeOwnership {
		return true
	}
	for _, o := range in.Objects {
		existing, ok := in.view.Get(o.ID)
		if !ok {
			continue
		}
		if marks := existing.Annotations(); existing.Labels()[helm.ManagedByLabel] != "Helm" ||
			marks[helm.ReleaseNameAnnotation] != in.settings.Name || marks[helm.ReleaseNamespaceAnnotation] != in.settings.Namespace {
			in.refusals = append(in.refusals, diag.Diagnostic{
				Object: o, Message: "it exists and cannot be imported into the current release: invalid ownership metadata",
				Hint: "remove its other owner, or spec.install.disableTakeOwnership",
			})
		}
	}
	return len(in.refusals) == 0
}

func (in *installation) createNamespace() bool {
	name := in.hr.Spec.TargetNamespace
	if name == "" || !in.hr.GetInstall().CreateNamespace {
		return true
	}
	namespace := newObject(manifest.Namespace, map[string]any{"name": name, "labels": map[string]any{"name": name}})
	namespace.Role, namespace.Secrets = manifest.Implied, in.namespaceMarks()
	return in.send(namespace)
}

// storeRelease checks that Helm can write its record, which is not part of the output.
func (in *installation) storeRelease() bool {
	if !in.Applier.Admit {
		return true
	}
	namespace := in.hr.GetStorageNamespace()
	ok := in.try(in.view, newObject(manifest.Secret, map[string]any{"name": "sh.helm.release.v1." + in.settings.Name + ".v1", "namespace": namespace}))
	for i := range in.refusals {
		d := &in.refusals[i]
		d.Object, d.Field, d.Message = nil, "spec.storageNamespace", "Helm cannot store the release in namespace "+namespace+": "+d.Message
	}
	return ok
}

func newObject(kind manifest.GroupKind, metadata map[string]any) *manifest.Object {
	o, _ := manifest.New(map[string]any{"apiVersion": "v1", "kind": kind.Kind, "metadata": metadata}) // strings always encode
	return o
}

// runHooks applies hooks one by one, up to the first that is refused.
func (in *installation) runHooks(hooks []*manifest.Object) bool {
	for _, hook := range hooks {
		if in.hr.UsePersistentClient() && !in.resolveKinds(hook) || !in.send(hook) {
			return false
		}
	}
	return true
}

// applyObjects sends one kind after another, whatever is refused.
func (in *installation) applyObjects() bool {
	for rest := in.Objects; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(o *manifest.Object) bool { return o.ID.Kind != rest[0].ID.Kind })
		if n < 0 {
			n = len(rest)
		}
		in.send(rest[:n]...)
		rest = rest[n:]
	}
	return len(in.refusals) == 0
}

// refused returns the status after a refusal. It is unknown if values that are
// not known may be the cause.
func (in *installation) refused(reason, action string) store.Status {
	status := apply.Result{Refusals: in.refusals}.Failure(reason)
	if in.refusals[0].Object == nil {
		status.Message = in.refusals[0].Message
	}
	status.Message = in.failed(action) + ": " + status.Message
	status.Causes = in.judged(status.Causes)
	return status
}

// finish runs the tests, and hands over to the wait.
func (in *installation) finish() scheduler.Outcome {
	s := in.settings
	status := store.Succeed(helmv2.InstallSucceededReason, "Helm install succeeded for release %s/%s.v1 with chart %s@%s", s.Namespace, s.Name, in.Chart.Name, in.Chart.Effective)
	if test := in.hr.GetTest(); test.Enable {
		switch passed := in.runHooks(filterTests(in.Tests, test.GetFilters())); {
		case passed:
			status.Reason = helmv2.TestSucceededReason
		case !test.IgnoreFailures:
			status = in.refused(helmv2.TestFailedReason, "test")
		default:
			for _, refusal := range in.refusals {
				refusal.Code = diag.IgnoredTestFailure
				in.warnings = append(in.warnings, refusal)
			}
		}
	}
	status.Fields = map[string]any{
		"lastAttemptedRevision": in.Chart.Effective, "storageNamespace": in.hr.GetStorageNamespace(),
		"history": []any{map[string]any{
			"name": s.Name, "namespace": s.Namespace, "version": int64(1), "status": "deployed",
			"chartName": in.Chart.Name, "chartVersion": in.Chart.Effective, "appVersion": in.Chart.AppVersion,
		}},
	}
	done := in.stop(status, in.applied...)
	done.Complete = true
	awaited := in.awaited()
	if len(awaited) == 0 || status.State != store.Ready {
		return done
	}
	rel, applied := in.release, in.applied
	return scheduler.Outcome{Then: func(ctx context.Context, r *store.Reader) scheduler.Outcome {
		wait := readiness.Wait{IDs: awaited, Field: "spec.install", Reason: helmv2.InstallFailedReason, Expressions: rel.health}
		verdict := rel.Checker.Health(ctx, r.In(rel.target).With(applied), wait)
		outcome := done
		if outcome.Warnings = verdict.Warnings; verdict.Blocked != nil {
			outcome.Status = *verdict.Blocked
		}
		return outcome
	}}
}

// awaited returns the objects whose health is in question. Helm's legacy wait
// knows only workloads, which count as healthy.
func (in *installation) awaited() []manifest.ID {
	strategy := in.hr.GetWaitStrategy()
	if in.hr.GetInstall().DisableWait || strategy == helmv2.WaitStrategyLegacy || strategy == "" && in.helm3Defaults() {
		return nil
	}
	var ids []manifest.ID
	for _, o := range in.Objects {
		if in.Checker.Watches(o.ID, in.health) {
			ids = append(ids, o.ID)
		}
	}
	return ids
}

// filterTests drops the excluded tests, and keeps only the named ones if any is named.
func filterTests(tests []*manifest.Object, filters []helmv2.Filter) []*manifest.Object {
	selective := slices.ContainsFunc(filters, func(f helmv2.Filter) bool { return !f.Exclude })
	return slices.DeleteFunc(slices.Clone(tests), func(o *manifest.Object) bool {
		return slices.Contains(filters, helmv2.Filter{Name: o.ID.Name, Exclude: true}) ||
			selective && !slices.Contains(filters, helmv2.Filter{Name: o.ID.Name})
	})
}
