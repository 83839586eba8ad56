package helmrelease

import (
	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/reconcile/readiness"
)

// statusFields returns what helm-controller writes besides Ready after an action (hr-ready-expr-defaults).
func (in *action) statusFields(rec *record) map[string]any {
	digest := readiness.Digest(in.object.ID)
	conditions := []any{readiness.Condition(helmv2.ReleasedCondition, succeededReasons[in.verb()], rec.status.Message)}
	if rec.status.Reason == helmv2.TestSucceededReason {
		conditions = append(conditions, readiness.Condition(helmv2.TestSuccessCondition, rec.status.Reason, ""))
	}
	fields := map[string]any{
		"conditions":                 conditions,
		"inventory":                  readiness.Inventory(in.Objects),
		"storageNamespace":           in.hr.GetStorageNamespace(),
		"lastAttemptedRevision":      in.Chart.Effective,
		"lastAttemptedGeneration":    int64(1),
		"lastAttemptedReleaseAction": in.verb(),
		"lastAttemptedConfigDigest":  digest,
		"history": []any{map[string]any{
			"name": in.settings.Name, "namespace": in.settings.Namespace, "version": int64(rec.revision),
			"status": "deployed", "action": in.verb(), "digest": digest, "configDigest": digest,
			"chartName": in.Chart.Name, "chartVersion": in.Chart.Effective, "appVersion": in.Chart.AppVersion,
		}},
	}
	for _, chart := range in.generated {
		fields["helmChart"] = chart.ID.NamespacedName()
	}
	return fields
}

var succeededReasons = map[string]string{install: helmv2.InstallSucceededReason, upgrade: helmv2.UpgradeSucceededReason}
