package kustomization

import (
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/reconcile/apply"
	"flate/internal/render/sops"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// finish turns what was built into what Flux sends: substituted, labelled and normalized.
func (k *reconciliation) finish(r *store.Reader, objects []rendered, detail Detail) scheduler.Outcome {
	outcome := scheduler.Outcome{Detail: &detail}
	v, blocked := k.variablesFor(r, objects, &detail)
	if blocked != nil {
		outcome.Status = *blocked
		return outcome
	}
	if v != nil {
		outcome.Warnings, detail.Variables, detail.Provided = v.warnings, v.used, v.values
	}
	var ready []*manifest.Object
	var broken, refused []diag.Diagnostic
	detail.Built = make(map[manifest.ID]*manifest.Object, len(objects))
	seen := make(map[store.Type]map[manifest.ID]bool)
	for _, o := range objects {
		s := v.apply(o.plain)
		outcome.Warnings, broken = append(outcome.Warnings, s.warnings...), append(broken, s.failures...)
		if len(s.failures) > 0 {
			continue
		}
		drafts, cause := s.readBack(o.plain)
		if cause != nil {
			broken = append(broken, *cause)
		}
		for _, draft := range drafts {
			object, err := k.prepare(&draft, o.plain)
			if err != nil {
				refused = append(refused, diag.Diagnostic{Object: o.plain, Message: err.Error()})
				continue
			}
			if repeated(seen, object) {
				message := fmt.Sprintf("after substitution two objects are %s", object.ID)
				broken = append(broken, diag.Diagnostic{Object: o.plain, Field: "metadata.name", Message: message})
			}
			outcome.Warnings = append(outcome.Warnings, draft.Warnings...)
			ready, detail.Built[object.ID] = append(ready, object), o.built
		}
	}
	if len(ready) > 0 {
		refused = append(refused, k.checkIgnoreRules()...)
	}
	detail.Prepared = ready
	switch {
	case len(broken) > 0:
		outcome.Status = failure(meta.BuildFailedReason, broken...)
	case len(refused) > 0:
		outcome.Status = failure(meta.ReconciliationFailedReason, refused...)
	default:
		outcome.Then = func(_ context.Context, r *store.Reader) scheduler.Outcome { return k.apply(r, ready) }
	}
	return outcome
}

// variablesFor returns nil if no object is substituted: then not even a missing source fails.
func (k *reconciliation) variablesFor(r *store.Reader, objects []rendered, detail *Detail) (*variables, *store.Status) {
	if k.spec.PostBuild == nil || !slices.ContainsFunc(objects, func(o rendered) bool { return !exempt(o.plain) }) {
		return nil, nil
	}
	v := k.loadVariables(r, objects)
	if len(v.missing) == 0 {
		return v, v.checkNames()
	}
	detail.Wanted = v.wanted(objects)
	status := v.missingStatus()
	detail.Missing = status.WaitsFor
	return nil, &status
}

// repeated notes an object, and reports whether kustomize would take it for an earlier one.
func repeated(seen map[store.Type]map[manifest.ID]bool, o *manifest.Object) bool {
	kind, id := store.Type{APIVersion: o.APIVersion, Kind: o.ID.Kind}, o.ID
	if id.Namespace == "default" {
		id.Namespace = ""
	}
	if seen[kind] == nil {
		seen[kind] = map[manifest.ID]bool{}
	}
	before := seen[kind][id]
	seen[kind][id] = true
	return before
}

func (k *reconciliation) prepare(draft *apply.Draft, from *manifest.Object) (*manifest.Object, error) {
	encrypted := sops.Encrypted(draft.Content)
	draft.Own(group, k.object.ID)
	if err := k.Applier.Normalize(draft); err != nil {
		return nil, err
	}
	if common := k.spec.CommonMetadata; common != nil {
		draft.SetMetadata("labels", common.Labels)
		draft.SetMetadata("annotations", common.Annotations)
	}
	if encrypted && !opensItself(from.ID) {
		// Only a Secret that did not fit its Go type still has the field (ks-sops-without-decryption).
		if from.ID.Is(manifest.Secret) && draft.Content["sops"] != nil {
			return nil, fmt.Errorf("%s is SOPS encrypted, configuring decryption is required for this secret to be reconciled",
				from.ID)
		}
		draft.Warnings = append(draft.Warnings, diag.Diagnostic{
			Code: diag.SOPSCiphertext, Message: "it is SOPS encrypted and would be applied as ciphertext",
			Hint: "set spec.decryption.provider: sops on " + k.object.ID.String(),
		})
	}
	draft.Secrets = slices.Concat(redact.OwnerLabels(k.object, group), redact.CommonMetadata(k.object), draft.Secrets)
	o, err := draft.Object(from.Origin)
	return k.Pool.Share(o), err
}
