// Package kustomization is the fake kustomize-controller. Its steps are Flux's:
// check, build, substitute, apply, wait.
package kustomization

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	api "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"

	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/facts"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/reconcile/readiness"
	"flate/internal/render/kustomize"
	"flate/internal/render/sops"
	"flate/internal/scheduler"
	"flate/internal/store"
	"flate/internal/trouble"
)

// A Controller reconciles Kustomizations.
type Controller struct {
	Facts     facts.Facts
	Builder   *kustomize.Builder
	Applier   *apply.Applier
	Readiness *readiness.Checker
	// Pool, if set, is shared with the other clusters of a run.
	Pool *manifest.Pool
	// Keys holds the user's own SOPS keys, if they may be used.
	Keys sops.Keys
	// Scan returns the objects that the files below a directory spell out, for a guess at what a failed build holds.
	Scan func(tree fs.FS, dir string) []*manifest.Object
	// Prefetch, if set, is offered what a Kustomization will apply once its dependencies are ready.
	Prefetch func(ctx context.Context, upcoming func() []*manifest.Object)

	rendered sync.Map // the IDs of those with a build that was not remembered
}

// group is the prefix of the controller's labels and annotations.
const group = "kustomize.toolkit.fluxcd.io"

// A reconciliation holds what the first step finds out. Later steps only read it.
type reconciliation struct {
	*Controller
	object *manifest.Object
	spec   api.KustomizationSpec

	health   readiness.Expressions
	source   manifest.ID
	artifact *artifact.Artifact
	dir      string
	target   string
}

// Reconcile implements [scheduler.Controller].
func (c *Controller) Reconcile(ctx context.Context, object *manifest.Object, r *store.Reader) scheduler.Outcome {
	k, err := c.read(object)
	if err != nil {
		return scheduler.Stop(store.Fail(meta.ReconciliationFailedReason, "%v", err).
			At("spec", "the API server refuses this object"))
	}
	if k.spec.Suspend {
		return scheduler.Stop(store.Suspend())
	}
	var blocked *store.Status
	k.health, blocked = readiness.Compile(k.spec.HealthCheckExprs)
	if blocked != nil {
		return scheduler.Stop(*blocked)
	}
	blocked = k.findSource(r)
	if blocked != nil {
		return scheduler.Stop(*blocked)
	}
	verdict := k.checkDependencies(ctx, r)
	blocked = verdict.Blocked
	if blocked == nil {
		blocked = cmp.Or(k.checkPath(), k.checkKubeConfig(r))
	} else if k.Prefetch != nil && blocked.State == store.Pending {
		k.Prefetch(ctx, func() []*manifest.Object { return k.preview(ctx).Objects })
	}
	detail := k.detail()
	if blocked != nil {
		return scheduler.Outcome{Status: *blocked, Warnings: verdict.Warnings, Detail: detail}
	}
	return scheduler.Outcome{Then: k.build, Warnings: verdict.Warnings, Detail: detail}
}

func (c *Controller) read(object *manifest.Object) (*reconciliation, error) {
	var typed struct {
		Spec api.KustomizationSpec `json:"spec"`
	}
	err := object.Decode(&typed)
	target := apply.Target(object.ID.Namespace, typed.Spec.KubeConfig)
	return &reconciliation{Controller: c, object: object, spec: typed.Spec, target: target}, err
}

// SourceOf returns the source that a Kustomization names.
func SourceOf(k *manifest.Object) manifest.ID {
	ref := manifest.Strings(k.Content(), "spec", "sourceRef")
	kind := manifest.GroupKind{Group: manifest.SourceGroup, Kind: ref["kind"]}
	return kind.Named(cmp.Or(ref["namespace"], k.ID.Namespace), ref["name"])
}

func (k *reconciliation) findSource(r *store.Reader) *store.Status {
	flags := k.Facts.Kustomize
	k.source, k.dir = SourceOf(k.object), artifact.Path(k.spec.Path)
	switch {
	case k.spec.Decryption != nil && k.spec.Decryption.ServiceAccountName != "" && !flags.Gates[facts.GateWorkloadIdentity]:
		return new(store.Fail(meta.FeatureGateDisabledReason, "to use spec.decryption.serviceAccountName for decryption authentication please enable the %s feature gate in the controller", facts.GateWorkloadIdentity).
			At("spec.decryption.serviceAccountName", ""))
	case flags.NoCrossNamespaceRefs && k.source.Namespace != k.object.ID.Namespace:
		return new(store.Fail("AccessDenied", "can't access '%s', cross-namespace references have been blocked", k.source).
			At("spec.sourceRef.namespace",
				"kustomize-controller runs with --no-cross-namespace-refs; put a source in this namespace"))
	case k.source.Is(manifest.ExternalArtifact) && !flags.Gates[facts.GateExternalArtifact]:
		return new(store.Fail("AccessDenied", "can't access '%s', %s feature gate is disabled", k.source,
			facts.GateExternalArtifact).
			At("spec.sourceRef.kind", "run kustomize-controller with --feature-gates=ExternalArtifact=true"))
	}
	var blocked *store.Status
	k.artifact, blocked = readiness.Artifact(r, k.source, "spec.sourceRef", meta.ArtifactFailedReason,
		meta.ArtifactFailedReason)
	k.artifact = r.ByFile(k.source, k.artifact)
	return blocked
}

// checkDependencies also finds a dependency that only this Kustomization applies.
// A running cluster had that made by hand, and a fresh one is stuck (field-parent-depends-on-own-child).
func (k *reconciliation) checkDependencies(ctx context.Context, r *store.Reader) readiness.Verdict {
	dependsOn := slices.Clone(k.spec.DependsOn)
	var own []diag.Diagnostic
	for i, ref := range dependsOn {
		id := manifest.Kustomization.Named(cmp.Or(ref.Namespace, k.object.ID.Namespace), ref.Name)
		if id == k.object.ID || r.WithoutOwn().Exists(id) || !r.Exists(id) && !slices.Contains(k.plan(ctx), id) {
			continue
		}
		own = append(own, diag.Diagnostic{
			Code: diag.SelfSeeded, Field: fmt.Sprintf("spec.dependsOn[%d]", i),
			Message: fmt.Sprintf("it depends on %s, which only it applies: unless that was created by hand, it waits for ever", id),
			Hint:    "move the dependency to another Kustomization, drop it from dependsOn, or add it to the file of --cluster-state",
		})
		if !k.Facts.Strict && !r.Exists(id) {
			dependsOn[i] = meta.DependencyReference{}
		}
	}
	verdict := k.Readiness.Dependencies(ctx, r, k.object, dependsOn, k.Facts.Kustomize.Gates[facts.GateAdditiveCEL])
	if k.Facts.Strict && verdict.Blocked != nil && len(own) > 0 {
		verdict.Blocked.Causes = own
	} else {
		verdict.Warnings = append(verdict.Warnings, own...)
	}
	verdict.Blocked = cmp.Or(verdict.Blocked, k.checkRevisions(r))
	return verdict
}

// checkRevisions waits for the dependencies of the same source to have applied its new revision.
func (k *reconciliation) checkRevisions(r *store.Reader) *store.Status {
	for _, ref := range k.spec.DependsOn {
		id := manifest.Kustomization.Named(cmp.Or(ref.Namespace, k.object.ID.Namespace), ref.Name)
		behind := store.Ask(r, func(r *store.Reader) bool {
			status, _ := r.Status(id)
			dependency, found := r.Get(id)
			return status.Behind && found && SourceOf(dependency) == k.source
		})
		if behind && (ref.ReadyExpr == "" || k.Facts.Kustomize.Gates[facts.GateAdditiveCEL]) {
			return new(store.Wait(id, readiness.ReasonDependency, "dependency '%s' revision is not up to date",
				id.NamespacedName()))
		}
	}
	return nil
}

func (k *reconciliation) detail() *Detail {
	return &Detail{Source: k.source, Revision: k.artifact.Revision, Dir: k.dir, Path: k.dir, plan: k.plan}
}

// preview builds for the hub without waiting for anything, and substitutes nothing.
func (k *reconciliation) preview(ctx context.Context) (out kustomize.Output) {
	if k.target != "" || k.checkPath() != nil {
		return out
	}
	var keys *sops.Keys
	if k.spec.Decryption != nil {
		keys = &k.Keys
	}
	return k.kustomize(ctx, keys)
}

// plan returns what the build holds before substitution. If it fails, the files below the path are the best guess.
func (k *reconciliation) plan(ctx context.Context) []manifest.ID {
	out := k.preview(ctx)
	ids := apply.Planned(out.Objects...)
	if out.Failure != nil && k.dir != "." && k.Scan != nil {
		for _, o := range k.Scan(k.artifact.FS, k.dir) {
			ids = append(ids, o.ID.GroupKind().Named(cmp.Or(k.spec.TargetNamespace, o.ID.Namespace, k.object.ID.Namespace),
				o.ID.Name))
		}
	}
	return ids
}

func (k *reconciliation) checkPath() *store.Status {
	info, err := fs.Stat(k.artifact.FS, k.dir)
	if err == nil && !info.IsDir() {
		return new(store.Fail(meta.BuildFailedReason, "spec.path %s is a file, not a directory", k.dir).
			At("spec.path", "name the directory that holds it"))
	}
	if err == nil {
		return nil
	}
	if trouble.Is(err) {
		return new(store.Fail(meta.ArtifactFailedReason, "%v", err).At("spec.path", ""))
	}
	// The first part of the path that is missing may be misspelt.
	missing := k.dir
	entries, err := fs.ReadDir(k.artifact.FS, path.Dir(missing))
	for ; err != nil && strings.Contains(missing, "/"); entries, err = fs.ReadDir(k.artifact.FS, path.Dir(missing)) {
		missing = path.Dir(missing)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	hint := cmp.Or(suggest.Hint(path.Base(missing), names), k.hintNested(),
		"the path is relative to the root of "+k.source.String()+"; Flux sees no empty, ignored or linked directory")
	return new(store.Fail(meta.ArtifactFailedReason, "kustomization path not found: stat %s: no such file or directory",
		k.dir).At("spec.path", hint))
}

// hintNested looks for the path below the directories that hold this Kustomization's own file.
func (k *reconciliation) hintNested() string {
	if origin := k.object.Origin; origin.Source == k.source && len(origin.Files) > 0 {
		for dir := path.Dir(origin.Files[0]); dir != "."; dir = path.Dir(dir) {
			if _, err := fs.Stat(k.artifact.FS, path.Join(dir, k.dir)); err == nil {
				return fmt.Sprintf("did you mean ./%s? If the source holds only %s, pass --source %s=%[2]s",
					path.Join(dir, k.dir), dir, k.source.Name)
			}
		}
	}
	return ""
}

// checkKubeConfig wants the reference to exist only in a closed world: it is not needed to render.
func (k *reconciliation) checkKubeConfig(r *store.Reader) *store.Status {
	if id := apply.KubeConfig(k.object.ID.Namespace, k.spec.KubeConfig); k.Facts.Strict && !id.IsZero() && !r.Exists(id) {
		return new(store.Wait(id, meta.ReconciliationFailedReason, "failed to build kube client: %s not found", id).
			At("spec.kubeConfig", ""))
	}
	return nil
}
