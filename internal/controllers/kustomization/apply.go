package kustomization

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"

	"flate/internal/apiserver/admission"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/reconcile/readiness"
	"flate/internal/scheduler"
	"flate/internal/store"
)

func (k *reconciliation) apply(r *store.Reader, objects []*manifest.Object) scheduler.Outcome {
	r = r.In(k.target)
	objects, left := k.sift(r, objects)
	var custom []manifest.GroupKind
	for _, name := range k.Facts.Kustomize.CustomStageKinds {
		slash := strings.LastIndex(name, "/")
		custom = append(custom, manifest.GroupKind{Group: name[:max(slash, 0)], Kind: name[slash+1:]})
	}
	result := k.Applier.Staged(r, k.client(), objects, custom)
	if len(result.Refusals) > 0 {
		return k.inventory().Refused(r, result, meta.ReconciliationFailedReason)
	}
	return scheduler.Outcome{Warnings: result.Warnings, Then: func(ctx context.Context, r *store.Reader) scheduler.Outcome {
		outcome := k.wait(ctx, r, result.Applied)
		outcome.Children, outcome.Skipped = slices.Concat(outcome.Children, left.kept), left.skipped
		outcome.Prune = k.prune(k.spec.Prune)
		if k.spec.Prune {
			k.inventory().AuthorizePrune(r.In(k.target), &outcome, meta.PruneFailedReason)
		}
		return outcome
	}}
}

// client returns the request by which it reaches the API server.
func (k *reconciliation) client() admission.Request {
	flags := k.Facts.Kustomize
	request := apply.As(admission.KustomizeManager, k.object.ID.Namespace, k.spec.ServiceAccountName,
		flags.DefaultServiceAccount)
	if k.object.Assumed {
		request.ServiceAccount = manifest.ID{} // it may do whatever the real root must be allowed to
	}
	return request
}

// wait checks health. What was applied stays applied whatever it finds.
func (k *reconciliation) wait(ctx context.Context, r *store.Reader, applied []*manifest.Object) scheduler.Outcome {
	wait := readiness.Wait{Field: "spec.wait", Reason: readiness.ReasonHealth, Expressions: k.health, As: k.client()}
	r = r.In(k.target)
	if k.spec.Wait {
		r = k.Readiness.Await(r, &wait, k.object.ID, applied)
	} else if len(k.spec.HealthChecks) > 0 {
		wait.Field, r = "spec.healthChecks", r.With(applied)
		for _, check := range k.spec.HealthChecks {
			id := manifest.KindOf(cmp.Or(check.APIVersion, "apps/v1"), check.Kind).Named(check.Namespace, check.Name)
			if id != k.object.ID || k.target != "" {
				wait.IDs = append(wait.IDs, id)
			}
		}
	}
	verdict := k.Readiness.Health(ctx, r, wait)
	status := store.Succeed(meta.ReconciliationSucceededReason, "Applied revision: %s", k.artifact.Revision)
	status.Fields = store.FieldsOf(k.statusFields(applied))
	if verdict.Blocked != nil {
		status = *verdict.Blocked
	}
	return scheduler.Outcome{Children: applied, Target: k.target, Complete: true, Status: status, Warnings: verdict.Warnings}
}

// statusFields returns what kustomize-controller writes besides Ready after a success.
func (k *reconciliation) statusFields(applied []*manifest.Object) map[string]any {
	revision := k.artifact.Revision
	fields := map[string]any{
		"lastAppliedRevision": revision, "lastAttemptedRevision": revision, "inventory": readiness.Inventory(applied),
		"history": []any{map[string]any{
			"digest": readiness.Digest(k.object.ID), "lastReconciledStatus": meta.ReconciliationSucceededReason,
			"totalReconciliations": int64(1), "metadata": map[string]any{"revision": revision},
		}},
	}
	if origin := k.artifact.Metadata["org.opencontainers.image.revision"]; origin != "" {
		fields["lastAppliedOriginRevision"] = origin
	}
	if k.spec.Wait || len(k.spec.HealthChecks) > 0 {
		fields["conditions"] = []any{readiness.Condition(meta.HealthyCondition, meta.SucceededReason, "Health check passed")}
	}
	return fields
}
