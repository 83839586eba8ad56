package kustomization

import (
	"context"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"

	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/reconcile/access"
	"flate/internal/render/kustomize"
	"flate/internal/render/sops"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// A rendered object is one that has been built and decrypted.
type rendered struct {
	built, plain *manifest.Object
}

// build runs kustomize, and decrypts before and after it.
func (k *reconciliation) build(ctx context.Context, r *store.Reader) scheduler.Outcome {
	keys, warnings, blocked := k.keys(r)
	if blocked != nil {
		return scheduler.Stop(*blocked)
	}
	out := k.kustomize(ctx, keys)
	detail := *k.detail()
	detail.Files, detail.Dirs, detail.Absent, detail.Rendered = out.Files, out.Dirs, out.Absent, out.Rendered
	outcome := scheduler.Outcome{Detail: &detail, Warnings: slices.Clone(out.Warnings)}
	for i := range outcome.Warnings {
		outcome.Warnings[i].Source = k.source
	}
	outcome.Warnings = append(outcome.Warnings, warnings...)
	if out.Failure != nil {
		outcome.Status = k.buildFailure(r, out)
		return outcome
	}
	origin := manifest.Origin{Source: k.source, Files: out.Files}
	objects := make([]rendered, 0, len(out.Objects))
	for _, shared := range out.Objects {
		built := *shared
		built.Origin = origin
		plain, err := decrypt(ctx, keys, &built)
		if err != nil {
			outcome.Status = failure(meta.BuildFailedReason, k.notDecrypted(&built, err))
			return outcome
		}
		if placeholder.In(plain.ID.Kind + plain.APIVersion) {
			outcome.Warnings = append(outcome.Warnings, k.leftOut(&built))
			detail.sealedKinds = append(detail.sealedKinds, sops.Length(built.ID.Kind))
			continue
		}
		objects = append(objects, rendered{&built, plain})
	}
	outcome.Then = func(_ context.Context, r *store.Reader) scheduler.Outcome { return k.finish(r, objects, detail) }
	return outcome
}

// kustomize builds the path. It counts as rendered also if an earlier step, such as a preview, has done the work.
func (k *reconciliation) kustomize(ctx context.Context, keys *sops.Keys) kustomize.Output {
	out := k.Builder.Build(ctx, k.request(keys))
	if out.Rendered {
		k.rendered.Store(k.object.ID, true)
	}
	_, out.Rendered = k.rendered.Load(k.object.ID)
	return out
}

func (k *reconciliation) request(keys *sops.Keys) kustomize.Request {
	request := kustomize.Request{
		FS: k.artifact.FS, Source: k.source.String(), Dir: k.dir, Keys: keys, NoRemoteBases: k.Facts.Kustomize.NoRemoteBases,
		Secrets: redact.Moved(k.object.Secrets, []string{"spec"}, nil),
		Spec: kustomize.Spec{
			TargetNamespace: k.spec.TargetNamespace, NamePrefix: k.spec.NamePrefix, NameSuffix: k.spec.NameSuffix,
			Patches: k.spec.Patches, Components: k.spec.Components, IgnoreMissingComponents: k.spec.IgnoreMissingComponents,
			Images: k.spec.Images, ReplaceImages: !k.Facts.Has(facts.MergedImages),
		},
	}
	for _, option := range k.spec.BuildMetadata {
		request.Spec.BuildMetadata = append(request.Spec.BuildMetadata, string(option))
	}
	return request
}

func (k *reconciliation) buildFailure(r *store.Reader, out kustomize.Output) store.Status {
	status := store.Fail(meta.BuildFailedReason, "%s", out.Message)
	cause := *out.Failure
	if out.FetchErr != nil {
		// The cluster may reach a host that this machine cannot.
		status = access.Anonymous(r, k.Facts, k.object).Failure(out.FetchErr, meta.BuildFailedReason, "kustomize build failed")
		if len(status.Causes) > 0 {
			cause.Code, cause.Hint = status.Causes[0].Code, status.Causes[0].Hint
		}
	}
	cause.Source = k.source
	if cause.File == "" {
		cause.Field = "spec.path"
	}
	status.Causes = []diag.Diagnostic{cause}
	return status
}

// failure returns a status whose message is that of its first cause.
func failure(reason string, causes ...diag.Diagnostic) store.Status {
	status := store.Fail(reason, "%s", causes[0].Message)
	status.Causes = causes
	return status
}
