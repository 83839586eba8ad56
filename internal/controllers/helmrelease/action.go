package helmrelease

import (
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/apiserver/admission"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/render/helm"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// An action sends the objects of one render to the API server.
type action struct {
	*release
	*rendered
	request admission.Request
	// view shows the cluster with all that has been applied so far, and
	// discovery the one in which Helm learnt what kinds there are.
	view, discovery *store.Reader
	unknownAt       func(o *manifest.Object, field string) bool

	// hooks holds those that have run since the last entry of log.
	applied, hooks     []*manifest.Object
	refusals, warnings []diag.Diagnostic
	log                []scheduler.Action
}

var failedReasons = map[string]string{
	install: helmv2.InstallFailedReason, upgrade: helmv2.UpgradeFailedReason,
	rollback: helmv2.RollbackFailedReason, uninstall: helmv2.UninstallFailedReason,
}

func (rel *release) newAction(r *store.Reader, out *rendered) *action {
	view := r.In(rel.target).WithoutOwn()
	in := &action{release: rel, rendered: out, view: view, discovery: view, request: rel.client()}
	in.request.ClientSide = out.clientSide
	in.unknownAt = func(*manifest.Object, string) bool { return false }
	return in
}

// client returns the request by which Helm reaches the API server.
func (rel *release) client() admission.Request {
	return apply.As(admission.HelmManager, rel.hr.Namespace, rel.hr.Spec.ServiceAccountName,
		rel.Facts.Helm.DefaultServiceAccount)
}

// note logs what has been done to a release, with the hooks that ran for it.
func (in *action) note(verb string, release manifest.ID) {
	in.log = append(in.log, scheduler.Action{Verb: verb, Release: release, Chart: in.Chart.Name, Hooks: in.hooks})
	in.hooks = nil
}

// send applies objects that do not depend on one another, and reports whether all were admitted.
func (in *action) send(objects ...*manifest.Object) bool {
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
func (in *action) try(view *store.Reader, objects ...*manifest.Object) bool {
	result := in.Applier.Each(view, in.request, objects)
	in.refusals = append(in.refusals, result.Refusals...)
	return len(result.Refusals) == 0
}

// resolveKinds fails for a kind that is unknown before anything of the release
// is applied, although the release itself may define it.
func (in *action) resolveKinds(objects ...*manifest.Object) bool {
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
		if kind := in.refusals[i].Subject(); slices.ContainsFunc(slices.Concat(in.Pre, in.Objects), func(o *manifest.Object) bool {
			return o.Defines != nil && o.Defines.Group == kind.Group && o.Defines.Kind == kind.Kind
		}) {
			in.refusals[i].Hint = "its CRD is among the release's templates, and Helm resolves every kind before it applies any: move the CRD to crds/ or to another release"
		}
	}
	return ok
}

// runHooks applies hooks one by one, up to the first that is refused.
func (in *action) runHooks(hooks []*manifest.Object) bool {
	for _, hook := range hooks {
		if in.hr.UsePersistentClient() && !in.resolveKinds(hook) || !in.mayReplaceHook(hook) || !in.send(hook) {
			return false
		}
		in.hooks = append(in.hooks, in.applied[len(in.applied)-1])
	}
	return true
}

// runLater runs the hooks that a render has for a delete or a rollback. They are not part of the output.
func (in *action) runLater(of *rendered, event string, disabled bool) bool {
	before := len(in.applied)
	ok := disabled || in.runHooks(helm.HooksFor(event, of.Later))
	in.applied = in.applied[:before]
	return ok
}

// refused returns the status after a refusal. It is unknown if values that are
// not known may be the cause.
func (in *action) refused(reason, verb string) store.Status {
	status := apply.Result{Refusals: in.refusals}.Failure(reason)
	if in.refusals[0].Object == nil {
		status.Message = in.refusals[0].Message
	}
	status.Message = in.failed(verb) + ": " + status.Message
	status.Causes = in.judged(status.Causes)
	return status
}

func newObject(kind manifest.GroupKind, metadata map[string]any) *manifest.Object {
	o, _ := manifest.New(map[string]any{"apiVersion": "v1", "kind": kind.Kind, "metadata": metadata}) // strings always encode
	return o
}
