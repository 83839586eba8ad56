package readiness

import (
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/store"
)

var (
	podKind        = manifest.GroupKind{Kind: "Pod"}
	replicaSetKind = manifest.GroupKind{Group: "apps", Kind: "ReplicaSet"}
)

// listedFor holds the kind that Flux lists to judge the health of a workload (hr-impersonation-wait-deployment).
var listedFor = map[manifest.GroupKind]manifest.GroupKind{
	manifest.Deployment:                  replicaSetKind,
	replicaSetKind:                       podKind,
	{Group: "apps", Kind: "StatefulSet"}: podKind,
}

// authorize checks that the account of a wait may read all that it waits for.
func (c *Checker) authorize(r *store.Reader, wait Wait) Verdict {
	if wait.As.ServiceAccount.IsZero() {
		return Verdict{}
	}
	var lists, pods []manifest.ID
	for _, id := range wait.IDs {
		if kind, isWorkload := listedFor[id.GroupKind()]; isWorkload {
			lists = append(lists, kind.Named(id.Namespace, ""))
		}
		if id.Is(manifest.Deployment) {
			pods = append(pods, podKind.Named(id.Namespace, ""))
		}
	}
	result := c.Applier.Authorize(r, wait.As, "get", wait.IDs...)
	if result.IsZero() {
		result = c.Applier.Authorize(r, wait.As, "list", lists...)
	}
	if result.IsZero() {
		// Flux lists the Pods of a Deployment once that has a ReplicaSet, which no recording shows.
		result = c.Applier.Authorize(r, wait.As, "list", pods...)
		for _, denial := range result.Refusals {
			result.Warnings = append(result.Warnings, denial.Downgrade(diag.MissingPermission, denial.Hint))
		}
		result.Refusals = nil
	}
	return Verdict{Blocked: result.Forbidden(wait.Reason, "the health check"), Warnings: result.Warnings}
}
