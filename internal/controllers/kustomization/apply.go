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
	objects = slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return skipped(r, o) })
	var custom []manifest.GroupKind
	for _, name := range k.Facts.Kustomize.CustomStageKinds {
		slash := strings.LastIndex(name, "/")
		custom = append(custom, manifest.GroupKind{Group: name[:max(slash, 0)], Kind: name[slash+1:]})
	}
	request := apply.As(admission.KustomizeManager, k.object.ID.Namespace, k.spec.ServiceAccountName, k.Facts.Kustomize.DefaultServiceAccount)
	if k.object.Role == manifest.Preexisting && len(k.object.Origin.Files) == 0 {
		request.ServiceAccount = manifest.ID{} // an assumed root may do whatever the real one must be allowed to
	}
	result := k.Applier.Staged(r, request, objects, custom)
	if len(result.Refusals) > 0 {
		return scheduler.Outcome{
			Children: result.Applied, Target: k.target, Warnings: result.Warnings,
			Status: result.Failure(meta.ReconciliationFailedReason),
		}
	}
	return scheduler.Outcome{
		Warnings: result.Warnings,
		Then:     func(ctx context.Context, r *store.Reader) scheduler.Outcome { return k.wait(ctx, r, result.Applied) },
	}
}

// skipped reports whether Flux leaves an object alone (ks-ssa-annotations).
func skipped(r *store.Reader, o *manifest.Object) bool {
	leftAlone := func(o *manifest.Object) bool { return marked(o, "ssa", "Ignore") || marked(o, "reconcile", "disabled") }
	if live, ok := r.Preexisting(o.ID); leftAlone(o) || ok && leftAlone(live) {
		return true
	}
	if !marked(o, "ssa", "IfNotPresent") {
		return false
	}
	live, present := r.WithoutOwn().Get(o.ID)
	return present && live.Role != manifest.Promised
}

// wait checks health. What was applied stays applied whatever it finds.
func (k *reconciliation) wait(ctx context.Context, r *store.Reader, applied []*manifest.Object) scheduler.Outcome {
	wait := readiness.Wait{Field: "spec.wait", Reason: readiness.ReasonHealth, Expressions: k.health}
	r = r.In(k.target)
	if k.spec.Wait {
		wait.IDs, r = k.Readiness.Applied(r, k.object.ID, applied, k.health)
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
	status.Fields = map[string]any{"lastAppliedRevision": k.artifact.Revision, "lastAttemptedRevision": k.artifact.Revision}
	if origin := k.artifact.Metadata["org.opencontainers.image.revision"]; origin != "" {
		status.Fields["lastAppliedOriginRevision"] = origin
	}
	if verdict.Blocked != nil {
		status = *verdict.Blocked
	}
	return scheduler.Outcome{Children: applied, Target: k.target, Complete: true, Status: status, Warnings: verdict.Warnings}
}
