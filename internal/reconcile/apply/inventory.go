package apply

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/apiserver/admission"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// A Mark is a label or an annotation with which an object asks its controller for something.
type Mark struct{ Key, Value string }

func (m Mark) String() string { return m.Key + ": " + m.Value }

// On reports whether an object has the mark, in any letter case.
func (m Mark) On(o *manifest.Object) bool {
	return strings.Contains(o.JSON(), `"`+m.Key+`"`) && m.in(o.Content())
}

func (m Mark) in(content map[string]any) bool {
	return slices.ContainsFunc([]string{"labels", "annotations"}, func(field string) bool {
		return strings.EqualFold(manifest.Field[string](content, "metadata", field, m.Key), m.Value)
	})
}

// OnLive reports whether an object has the mark as it is stored, whoever has set it.
func (a *Applier) OnLive(r *store.Reader, m Mark, live *manifest.Object) bool {
	for version := live; version != nil; version = version.Over {
		if m.On(version) {
			return version == live || m.in(a.Server.Stored(r, live))
		}
	}
	return false
}

// An Inventory says how a Kustomization or a ResourceSet treats the objects that it owns.
type Inventory struct {
	*Applier
	Owner manifest.ID
	// As is the request with which it prunes.
	As admission.Request
	// Labels is the prefix of those that name the owner.
	Labels string
	// Keep holds the marks that stop a prune, the usual one first.
	Keep []Mark
	// Force is the mark that has an object made anew if it cannot be updated. ForceAll does so for all.
	Force    Mark
	ForceAll bool
}

// Prune implements [scheduler.Prune].
func (inv Inventory) Prune(r *store.Reader, live *manifest.Object) scheduler.Fate {
	fate := inv.markedFate(r, live)
	if fate.Delete && !inv.MayDelete(r, inv.As, live.ID) {
		return Undeletable
	}
	return fate
}

// markedFate returns the fate that the labels and annotations of an object give it.
func (inv Inventory) markedFate(r *store.Reader, live *manifest.Object) scheduler.Fate {
	for _, mark := range inv.Keep {
		if inv.OnLive(r, mark, live) {
			return scheduler.Fate{Why: "because of " + mark.String()}
		}
	}
	name, namespace := Mark{inv.Labels + "/name", inv.Owner.Name}, Mark{inv.Labels + "/namespace", inv.Owner.Namespace}
	if !inv.OnLive(r, name, live) || !inv.OnLive(r, namespace, live) {
		return scheduler.Fate{Why: "because its labels name another owner"}
	}
	return scheduler.Fate{Delete: true, Hint: KeepHint(inv.Keep[0])}
}

// KeepHint returns the steps by which a mark keeps an object.
func KeepHint(mark Mark) string {
	return fmt.Sprintf("first merge a change that only gives it the annotation %s, and then this one", mark)
}

// Leave returns the [scheduler.Prune] that deletes nothing.
func Leave(why string) scheduler.Prune {
	return func(*store.Reader, *manifest.Object) scheduler.Fate { return scheduler.Fate{Why: why} }
}

// Finalize returns the outcome of an owner that is deleted, and that prunes as request.
func Finalize(r *store.Reader, request admission.Request, suspended bool, prune scheduler.Prune) scheduler.Outcome {
	outcome := scheduler.Outcome{Target: r.Past().Target, Prune: prune}
	if why := Hindrance(r, request, suspended); why != "" {
		outcome.Prune = Leave(why)
	}
	return outcome
}

// Hindrance says why a deleted owner does nothing about its objects, or returns "" (merge-tenant-removed).
func Hindrance(r *store.Reader, request admission.Request, suspended bool) string {
	switch {
	case suspended:
		return "because it is suspended when it is deleted"
	case r.Deleted(request.ServiceAccount) && !r.Exists(request.ServiceAccount):
		return "because its ServiceAccount is deleted first"
	}
	return ""
}

// Refused returns the outcome of an apply that had refusals. The live objects that force applies to
// are deleted, so that the next round creates them, or fails to (merge-force-deletes-on-a-typo).
func (inv Inventory) Refused(r *store.Reader, result Result, reason string) scheduler.Outcome {
	outcome := scheduler.Outcome{
		Children: result.Applied, Target: r.Target(), Warnings: result.Warnings, Status: result.Failure(reason),
	}
	why := map[manifest.ID]string{}
	for _, d := range result.Refusals {
		live := r.Live(d.Subject())
		if d.Refusal != diag.Invalid || live == nil || why[live.ID] != "" {
			continue
		}
		forces := inv.ForceAll || inv.Force.On(d.Object) || inv.OnLive(r, inv.Force, live)
		if forces && inv.MayDelete(r, inv.As, live.ID) {
			why[live.ID], outcome.Delete = "because it forces an update that is refused"+fieldOf(d), append(outcome.Delete, live.ID)
		}
	}
	outcome.Prune = func(_ *store.Reader, live *manifest.Object) scheduler.Fate {
		return scheduler.Fate{
			Delete: true, Why: why[live.ID],
			Hint: "undo the change to that field, or first merge a change that removes force",
		}
	}
	return outcome
}

// fieldOf names the field of a refusal up to its first key or index, which may be secret.
func fieldOf(d diag.Diagnostic) string {
	field, _, _ := strings.Cut(d.Field, "[")
	if field == "" {
		return ""
	}
	return " at " + field
}
