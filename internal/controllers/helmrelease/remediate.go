package helmrelease

import (
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// fail ends an attempt that Helm has stored, and that the API server has then refused. deleted names what it has deleted.
func (in *action) fail(r *store.Reader, deleted []manifest.ID) scheduler.Outcome {
	rec := in.newRecord(r, failed)
	rec.status, rec.warnings = in.refused(failedReasons[in.verb()], in.verb()), in.allWarnings()
	if in.upgrade {
		rec.base = in.base
	}
	remediation, earlier := in.remediation(in.upgrade), in.plan.retries
	remediates := !in.retriesOnFailure(in.upgrade) &&
		(remediation.GetRetries() != 0 || remediation.MustRemediateLastFailure())
	lasts := remediates && remediation.MustRemediateLastFailure()
	if earlier != nil && (earlier.state != uninstalled || lasts && !earlier.attempt.upgrade) {
		return scheduler.Outcome{Then: in.keep(earlier)} // it fails as it did
	}
	if in.upgrade && in.hr.GetUpgrade().CleanupOnFail {
		in.applied = slices.DeleteFunc(in.applied, func(o *manifest.Object) bool {
			return o.Over == nil && !o.IsHook() && o.Defines == nil
		})
	}
	in.note(in.verb(), rec.id)
	in.refusals = nil
	outcome := scheduler.Outcome{Delete: deleted, Prune: in.prune(deleted, "in its upgrade")}
	doubtful := slices.ContainsFunc(rec.status.Causes, func(d diag.Diagnostic) bool { return d.Certainty == diag.InDoubt })
	switch {
	case !remediates || earlier != nil || doubtful:
	case remediation.GetStrategy() == helmv2.UninstallRemediationStrategy:
		outcome = in.uninstallFailed(rec, lasts)
	case lasts:
		outcome = in.rollBack(rec)
	default:
		in.note(rollback, rec.id) // between the retries, and not after the last
	}
	outcome.Children, outcome.Actions = in.applied, in.log
	return in.end(rec, outcome)
}

// uninstallFailed is the remediation by an uninstall. The next round installs.
func (in *action) uninstallFailed(rec *record, lasts bool) scheduler.Outcome {
	outcome, ok := in.uninstall(rec, "after its "+in.verb()+" has failed")
	if !ok {
		return scheduler.Outcome{}
	}
	rec.state = uninstalled
	in.log[len(in.log)-1].Why = "its " + in.verb() + " fails, and its remediation is to uninstall"
	if lasts {
		rec.status.Reason = helmv2.UninstallSucceededReason
	}
	return outcome
}

// rollBack is the remediation by a rollback (merge-hr-rollback). It leaves in applied what it does not undo.
func (in *action) rollBack(rec *record) scheduler.Outcome {
	noHooks := in.hr.GetRollback().DisableHooks
	rec.revision++
	rec.status.Reason = helmv2.RollbackFailedReason
	if !in.runLater(in.base, "pre-rollback", noHooks) {
		return scheduler.Outcome{}
	}
	restored := in.manifestOf(in.base)
	for i, upgraded := range in.applied {
		old := in.view.Own(upgraded.ID)
		if old == nil || !slices.Contains(restored, old.ID) {
			continue
		}
		// What cannot go back, such as a claim that has grown, stays.
		refusals := in.Applier.Server.Admit(in.view, in.request, []*manifest.Object{in.request.Sent(old, upgraded)})
		if native.Refused(refusals) {
			in.refusals = append(in.refusals, refusals...)
		} else {
			in.applied[i] = old
		}
	}
	if len(in.refusals) == 0 && in.runLater(in.base, "post-rollback", noHooks) {
		rec.status.Reason = helmv2.RollbackSucceededReason
	}
	in.note(rollback, rec.id)
	added := without(in.manifestOf(in.rendered), restored)
	return scheduler.Outcome{Delete: added, Prune: in.prune(added, "in the rollback of its failed upgrade")}
}
