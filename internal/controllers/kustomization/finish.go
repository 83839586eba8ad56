package kustomization

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
		outcome.Warnings, detail.Variables = v.warnings, v.used
	}
	var ready []*manifest.Object
	var broken, refused []diag.Diagnostic
	detail.Built = make(map[manifest.ID]*manifest.Object, len(objects))
	seen := make(map[store.Type]map[manifest.ID]bool)
	for _, o := range objects {
		var s substitution
		if v != nil && v.active() && !exempt(o.plain) {
			s = v.substitute(o.plain)
		} else {
			s.content = o.plain.Copy()
		}
		outcome.Warnings = append(outcome.Warnings, s.warnings...)
		if broken = append(broken, s.failures...); len(s.failures) > 0 || !isApplied(s.content) {
			continue
		}
		object, warnings, err := k.prepare(s.content, o.plain, s.secrets)
		if outcome.Warnings = append(outcome.Warnings, warnings...); err != nil {
			refused = append(refused, diag.Diagnostic{Object: o.plain, Message: err.Error()})
			continue
		}
		if repeated(seen, object) {
			broken = append(broken, diag.Diagnostic{
				Object: o.plain, Field: "metadata.name", Message: fmt.Sprintf("after substitution two objects are %s", object.ID),
			})
		}
		ready, detail.Built[object.ID] = append(ready, object), o.built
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

// isApplied is false for what Flux drops when it reads its own output back.
func isApplied(content map[string]any) bool {
	apiVersion, kind := manifest.Field[string](content, "apiVersion"), manifest.Field[string](content, "kind")
	return apiVersion != "" && kind != "" && manifest.Field[string](content, "metadata", "name") != "" &&
		(kind != "Kustomization" || !strings.HasPrefix(apiVersion, "kustomize.config.k8s.io"))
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

func (k *reconciliation) prepare(content map[string]any, from *manifest.Object, secrets []manifest.Mark) (*manifest.Object, []diag.Diagnostic, error) {
	draft := apply.Draft{Content: content}
	encrypted := sops.Encrypted(content)
	draft.Own(group, k.object.ID)
	if err := k.Applier.Normalize(&draft); err != nil {
		return nil, nil, err
	}
	if common := k.spec.CommonMetadata; common != nil {
		draft.SetMetadata("labels", common.Labels)
		draft.SetMetadata("annotations", common.Annotations)
	}
	if encrypted && !opensItself(from.ID) {
		// Only a Secret that did not fit its Go type still has the field (ks-sops-without-decryption).
		if from.ID.Is(manifest.Secret) && draft.Content["sops"] != nil {
			return nil, nil, fmt.Errorf("%s is SOPS encrypted, configuring decryption is required for this secret to be reconciled", from.ID)
		}
		draft.Warnings = append(draft.Warnings, diag.Diagnostic{
			Code: diag.SOPSCiphertext, Message: "it is SOPS encrypted and would be applied as ciphertext",
			Hint: "set spec.decryption.provider: sops on " + k.object.ID.String(),
		})
	}
	draft.Secrets = slices.Concat(redact.OwnerLabels(k.object, group), redact.CommonMetadata(k.object), secrets, from.Secrets)
	object, err := draft.Object(from.Origin)
	return object, draft.Warnings, err
}
