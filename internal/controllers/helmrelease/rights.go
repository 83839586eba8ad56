package helmrelease

import (
	"slices"
	"strings"

	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/store"
)

// recordSecret returns the Secret in which Helm stores the first revision of the release.
func (rel *release) recordSecret() manifest.ID {
	return manifest.Secret.Named(rel.hr.GetStorageNamespace(), "sh.helm.release.v1."+ReleaseName(rel.hr)+".v1")
}

// listRecords checks the right that every reconciliation starts with (hr-impersonation-verbs).
func (rel *release) listRecords(r *store.Reader) apply.Result {
	secrets := manifest.Secret.Named(rel.hr.GetStorageNamespace(), "")
	return rel.Applier.Authorize(r.In(rel.target), rel.client(), "list", secrets)
}

// may reports whether the account of the release may use a verb on objects, and notes a denial.
func (in *action) may(verb string, ids ...manifest.ID) bool {
	result := in.Applier.Authorize(in.view, in.request, verb, ids...)
	in.refusals = append(in.refusals, result.Refusals...)
	for _, warning := range result.Warnings {
		if !slices.Contains(in.warnings, warning) {
			in.warnings = append(in.warnings, warning)
		}
	}
	return len(result.Refusals) == 0
}

// mayGetObjects checks that Helm can look whether the objects of the release exist.
func (in *action) mayGetObjects() bool {
	return in.request.ServiceAccount.IsZero() || in.may("get", in.manifestOf(in.rendered)...)
}

// mayDeleteObsolete checks that an upgrade can delete what the release no longer has. Helm 3 only logs that it cannot.
func (in *action) mayDeleteObsolete() bool {
	if in.request.ServiceAccount.IsZero() || !in.Facts.Has(facts.Helm4) {
		return true
	}
	isKept := func(id manifest.ID) bool {
		live := in.view.Live(id)
		return live == nil || in.Applier.OnLive(in.view, keepMark, live)
	}
	return in.may("delete", slices.DeleteFunc(in.obsolete(), isKept)...)
}

// mayReplaceHook checks that Helm can delete a hook: it does so before or after every run that succeeds.
func (in *action) mayReplaceHook(hook *manifest.Object) bool {
	if in.request.ServiceAccount.IsZero() || hook.Defines != nil {
		return true
	}
	policy := hook.Annotations()["helm.sh/hook-delete-policy"]
	deletes := policy == "" || strings.Contains(policy, "before-hook-creation") ||
		strings.Contains(policy, "hook-succeeded")
	return !deletes || in.may("delete", hook.ID)
}
