package helmrelease

import (
	"cmp"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/render/helm"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// keepMark is the annotation under which Helm deletes no object.
var keepMark = apply.Mark{Key: "helm.sh/resource-policy", Value: "keep"}

// prune returns the fates of an action that deletes some objects. Helm does so by name, whoever owns them by now.
func (in *action) prune(deleted []manifest.ID, when string) scheduler.Prune {
	server := in.Applier.Server
	return func(r *store.Reader, live *manifest.Object) scheduler.Fate {
		switch {
		case live.Role == manifest.Internal:
			return scheduler.Fate{Delete: true}
		case !slices.Contains(deleted, live.ID) && live.Annotations()[helm.ReleaseNameAnnotation] != "":
			return scheduler.Fate{Why: "because Helm does not find it in the release's manifest"}
		case !slices.Contains(deleted, live.ID):
			return scheduler.Fate{Why: "because Helm does not track hooks, crds/ and the namespaces that it creates"}
		case manifest.Field[string](server.Stored(r, live), "metadata", "annotations", keepMark.Key) == keepMark.Value:
			return scheduler.Fate{Why: "because of " + keepMark.String()}
		case !in.Applier.MayDelete(r, in.request, live.ID):
			return apply.Undeletable
		}
		return scheduler.Fate{Delete: true, Why: when, Hint: apply.KeepHint(keepMark)}
	}
}

// uninstall runs the hooks of an uninstall, and returns its deletions. It fails if a pre-delete hook is refused.
func (in *action) uninstall(rec *record, when string) (outcome scheduler.Outcome, ok bool) {
	noHooks := in.hr.GetUninstall().DisableHooks
	last := rec.attempt
	if rec.revision > max(last.revision, 1) {
		last = rec.base // it was rolled back
	}
	if !in.runLater(last, "pre-delete", noHooks) {
		return outcome, false
	}
	in.runLater(last, "post-delete", noHooks)
	in.note(uninstall, rec.id)
	deleted := in.manifestOf(last)
	return scheduler.Outcome{Target: in.target, Delete: deleted, Prune: in.prune(deleted, when), Actions: in.log}, true
}

// reinstall uninstalls a release that its HelmRelease no longer names. The next round installs the new one.
func (rel *release) reinstall(r *store.Reader, rec *record, why string) scheduler.Outcome {
	in := rel.newAction(r, rec.attempt)
	outcome, ok := in.uninstall(rec, "when it is uninstalled")
	if !ok {
		return rel.stop(in.refused(helmv2.UninstallFailedReason, uninstall))
	}
	outcome.Actions[0].Why = why
	outcome.Children, outcome.Complete = rel.generated, true
	outcome.Status = store.Status{State: store.Pending, Reason: helmv2.UninstallSucceededReason, Message: why}
	return outcome
}

// Finalize implements [scheduler.Binding.Finalize].
func (c *Controller) Finalize(o *manifest.Object, r *store.Reader) scheduler.Outcome {
	rel := &release{Controller: c, object: o, hr: &helmv2.HelmRelease{}, target: r.Past().Target}
	_ = o.Decode(rel.hr) // one that cannot be read has no record
	rec := ownRecord(r)
	why := apply.Hindrance(r, rel.client(), rel.hr.Spec.Suspend)
	if rec == nil || rec.state == uninstalled {
		why = cmp.Or(why, "because it has no release to uninstall")
	}
	if why == "" {
		if outcome, ok := rel.newAction(r, rec.attempt).uninstall(rec, "when it is uninstalled"); ok {
			return outcome
		}
		why = "because a pre-delete hook is refused, so that its deletion never ends"
	}
	return scheduler.Outcome{Target: rel.target, Prune: func(_ *store.Reader, live *manifest.Object) scheduler.Fate {
		isGenerated := live.ID.Group == manifest.SourceGroup && live.Role == manifest.Internal
		return scheduler.Fate{Delete: isGenerated && !rel.hr.Spec.Suspend, Why: why}
	}}
}
