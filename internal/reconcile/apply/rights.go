package apply

import (
	"flate/internal/apiserver/admission"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// Authorize returns the refusal or the warning, if any, for using a verb on objects with the account of a request.
func (a *Applier) Authorize(r *store.Reader, request admission.Request, verb string, ids ...manifest.ID) Result {
	if !a.Admit || request.ServiceAccount.IsZero() {
		return Result{}
	}
	switch denial := a.Server.Authorize(r, request, verb, ids...); {
	case denial == nil:
		return Result{}
	case denial.Severity == diag.Error:
		return Result{Refusals: []diag.Diagnostic{*denial}}
	default:
		return Result{Warnings: []diag.Diagnostic{*denial}}
	}
}

// IsZero reports whether there is nothing in a result.
func (res Result) IsZero() bool { return len(res.Applied)+len(res.Refusals)+len(res.Warnings) == 0 }

// Forbidden returns the status of a controller whose account was refused a step, or nil if it was not.
func (res Result) Forbidden(reason, step string) *store.Status {
	if len(res.Refusals) == 0 {
		return nil
	}
	denial := res.Refusals[0]
	return new(store.Fail(reason, "%s is forbidden: %s", step, denial.Message).At(denial.Field, denial.Hint))
}

// MayDelete reports whether the account of a request can prune an object.
func (a *Applier) MayDelete(r *store.Reader, request admission.Request, id manifest.ID) bool {
	return len(a.Authorize(r, request, "delete", id).Refusals) == 0
}

// Undeletable is the fate of an object that its owner's account may not delete.
var Undeletable = scheduler.Fate{Why: "because its ServiceAccount may not delete it"}

// AuthorizePrune fails a complete outcome, for a reason, if the account may not prune
// what the outcome leaves out. Those objects stay in the inventory.
func (inv Inventory) AuthorizePrune(r *store.Reader, outcome *scheduler.Outcome, reason string) {
	if inv.As.ServiceAccount.IsZero() || r.Past().Target != r.Target() {
		return
	}
	stays := make(map[manifest.ID]bool, len(outcome.Children))
	for _, o := range outcome.Children {
		stays[o.ID] = true
	}
	for _, old := range r.Past().Children {
		if stays[old.ID] || !inv.markedFate(r, old).Delete {
			continue
		}
		result := inv.Authorize(r, inv.As, "get", old.ID)
		if result.IsZero() {
			result = inv.Authorize(r, inv.As, "delete", old.ID)
		}
		outcome.Warnings = append(outcome.Warnings, result.Warnings...)
		if failed := result.Forbidden(reason, "pruning"); failed != nil {
			outcome.Status, outcome.Complete = *failed, true
			outcome.Children = append(outcome.Children, old)
		}
	}
}
