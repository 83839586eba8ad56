// Package artifactgenerator is the fake source-watcher: it copies files out of
// source artifacts into new ones, and publishes each as an ExternalArtifact.
package artifactgenerator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"

	watcherv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"

	"flate/internal/facts"
	"flate/internal/files/artifact"
	"flate/internal/files/filetree"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/reconcile/readiness"
	"flate/internal/scheduler"
	"flate/internal/store"
)

const (
	reasonBuildFailed       = "BuildFailed"
	reasonSourceFetchFailed = "SourceFetchFailed"
	reasonValidationFailed  = "ValidationFailed"
	originRevisionKey       = "org.opencontainers.image.revision"
)

// A Controller reconciles ArtifactGenerators. The artifacts ride on the
// generator's status, from where each ExternalArtifact takes its own.
type Controller struct{ Facts facts.Facts }

// Reconcile implements [scheduler.Controller].
func (c *Controller) Reconcile(_ context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	var generator watcherv1.ArtifactGenerator
	if err := o.Decode(&generator); err != nil {
		return scheduler.Stop(store.Fail(reasonValidationFailed, "%v", err))
	}
	if strings.EqualFold(generator.Annotations["source.extensions.fluxcd.io/reconcile"], "disabled") {
		return scheduler.Stop(store.Disable())
	}
	g := &generation{object: o, spec: &generator.Spec, sources: map[string]*artifact.Artifact{}}
	stop := g.validate(c.Facts.Source.NoCrossNamespaceRefs)
	if stop == nil {
		stop = g.readSources(r)
	}
	if stop != nil {
		return scheduler.Stop(*stop)
	}
	return g.publish()
}

// A generation is one reconciliation.
type generation struct {
	object   *manifest.Object
	spec     *watcherv1.ArtifactGeneratorSpec
	sources  map[string]*artifact.Artifact // by alias
	unpacked filetree.Budget
}

func (g *generation) validate(noCrossNamespaceRefs bool) *store.Status {
	aliases, names := map[string]bool{}, map[string]bool{}
	for i, source := range g.spec.Sources {
		field := fmt.Sprintf("spec.sources[%d]", i)
		if aliases[source.Alias] {
			return new(store.Fail(reasonValidationFailed, "duplicate source alias '%s' found", source.Alias).At(field+".alias", ""))
		}
		aliases[source.Alias] = true
		if id := g.sourceID(source); noCrossNamespaceRefs && id.Namespace != g.object.ID.Namespace {
			return new(store.Fail("AccessDenied", "cross-namespace reference to source %s is not allowed", id).At(field+".namespace", ""))
		}
	}
	for i, output := range g.spec.OutputArtifacts {
		field := fmt.Sprintf("spec.artifacts[%d]", i)
		if names[output.Name] {
			return new(store.Fail(reasonValidationFailed, "duplicate artifact name '%s' found", output.Name).At(field+".name", ""))
		}
		names[output.Name] = true
		if alias := strings.TrimPrefix(output.Revision, "@"); alias != "" && !aliases[alias] {
			return new(store.Fail(reasonValidationFailed, "artifact %s revision source alias '%s' not found", output.Name, alias).At(field+".revision", ""))
		}
	}
	return nil
}

func (g *generation) sourceID(source watcherv1.SourceReference) manifest.ID {
	return manifest.ID{Group: manifest.SourceGroup, Kind: source.Kind, Namespace: cmp.Or(source.Namespace, g.object.ID.Namespace), Name: source.Name}
}

func (g *generation) readSources(r *store.Reader) *store.Status {
	for i, source := range g.spec.Sources {
		found, blocked := readiness.Artifact(r, g.sourceID(source), fmt.Sprintf("spec.sources[%d]", i), reasonSourceFetchFailed, reasonSourceFetchFailed)
		if blocked != nil {
			return blocked
		}
		g.sources[source.Alias] = found
	}
	return nil
}

func (g *generation) tree(alias string) (*filetree.Tree, error) {
	source := g.sources[alias]
	if source == nil {
		return nil, fmt.Errorf("source alias '%s' not found", alias)
	}
	return filetree.FromFS(source.FS), nil
}

// publish builds the artifacts in order. Those before a failure exist (ag-build-failure).
func (g *generation) publish() scheduler.Outcome {
	outputs, err := g.outputs()
	if err != nil {
		return scheduler.Stop(failure("spec.pathPattern", "failed to expand pathPattern: %v", err))
	}
	outcome := scheduler.Outcome{Complete: true, Status: store.Succeed("Succeeded", "reconciliation succeeded, generated %d artifact(s)", len(outputs))}
	built := map[string]*artifact.Artifact{}
	for _, output := range outputs {
		result, field, err := g.build(output)
		var child *manifest.Object
		if err == nil {
			child, err = g.externalArtifact(output)
		}
		if err != nil {
			outcome.Status = failure(field, "%s build failed: %v", output.Name, err)
			break
		}
		built[output.Name], outcome.Children = result, append(outcome.Children, child)
	}
	outcome.Status.Artifacts = built
	return outcome
}

func failure(field, format string, args ...any) store.Status {
	status := store.Fail(reasonBuildFailed, format, args...).At(field, "")
	if placeholder.In(status.Message) {
		return status.Undecided()
	}
	return status
}

// build returns the artifact, or the field at fault.
func (g *generation) build(output output) (*artifact.Artifact, string, error) {
	field := fmt.Sprintf("spec.artifacts[%d]", output.index)
	staging := staging{unpacked: &g.unpacked}
	for i, op := range output.Copy {
		if err := staging.apply(op, g.tree); err != nil {
			return nil, fmt.Sprintf("%s.copy[%d]", field, i), fmt.Errorf("failed to apply copy operation from '%s' to '%s': %w", op.From, op.To, err)
		}
	}
	revision := ""
	if source := g.sources[strings.TrimPrefix(output.Revision, "@")]; source != nil {
		revision = source.Revision
	}
	result, err := pack(staging.Tree(), revision)
	if err != nil {
		return nil, field, err
	}
	if origin := g.sources[strings.TrimPrefix(output.OriginRevision, "@")]; origin != nil {
		result.Metadata = map[string]string{originRevisionKey: cmp.Or(origin.Metadata[originRevisionKey], origin.Revision)}
	}
	return result, field, nil
}

func (g *generation) externalArtifact(output output) (*manifest.Object, error) {
	id := g.object.ID
	labels, metadata := map[string]string{}, map[string]any{"name": output.Name, "namespace": id.Namespace}
	if common := g.spec.CommonMetadata; common != nil {
		maps.Copy(labels, common.Labels)
		if len(common.Annotations) > 0 {
			metadata["annotations"] = common.Annotations
		}
	}
	maps.Copy(labels, output.captures)
	// The generator's uid cannot be predicted. This one is stable and has its form.
	uid := sha256.Sum256([]byte(id.String()))
	labels["source.extensions.fluxcd.io/generator"] = fmt.Sprintf("%x-%x-%x-%x-%x", uid[:4], uid[4:6], uid[6:8], uid[8:10], uid[10:16])
	labels["app.kubernetes.io/managed-by"] = "source-watcher"
	metadata["labels"] = labels
	child, err := manifest.New(map[string]any{
		"apiVersion": manifest.SourceGroup + "/v1", "kind": manifest.ExternalArtifact.Kind, "metadata": metadata,
		"spec": map[string]any{"sourceRef": map[string]any{"apiVersion": g.object.APIVersion, "kind": id.Kind, "name": id.Name, "namespace": id.Namespace}},
	})
	if err != nil {
		return nil, err
	}
	child.Role = manifest.Internal
	return child, nil
}
