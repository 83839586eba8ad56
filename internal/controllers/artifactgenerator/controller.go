// Package artifactgenerator is the fake source-watcher: it copies files out of
// source artifacts into new ones, and publishes each as an ExternalArtifact.
package artifactgenerator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"strings"

	watcherv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"

	"flate/internal/apiserver/admission"
	"flate/internal/facts"
	"flate/internal/files/artifact"
	"flate/internal/files/filetree"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/reconcile/apply"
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
type Controller struct {
	Facts   facts.Facts
	Applier *apply.Applier
}

// Reconcile implements [scheduler.Controller].
func (c *Controller) Reconcile(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	spec, err := readSpec(o, c.Facts)
	if err != nil {
		return scheduler.Stop(store.Fail(reasonValidationFailed, "%v", err))
	}
	if strings.EqualFold(o.Annotations()[watcherv1.ReconcileAnnotation], "disabled") {
		return scheduler.Stop(store.Disable())
	}
	g := &generation{Controller: c, object: o, spec: spec, sources: map[string]*artifact.Artifact{}}
	stop := g.validate()
	if stop == nil {
		stop = g.readSources(r)
	}
	if stop != nil {
		return scheduler.Outcome{Status: *stop, Detail: unpublished{o}}
	}
	return g.publish(ctx, r)
}

// unpublished is the account of a generator that has stopped before its first artifact.
type unpublished struct{ generator *manifest.Object }

// Summary implements [scheduler.Detail].
func (unpublished) Summary() string { return "" }

// Plan implements [scheduler.Planner].
func (u unpublished) Plan(context.Context) []manifest.ID { return apply.Planned(u.generator) }

// A generation is one reconciliation.
type generation struct {
	*Controller
	object   *manifest.Object
	spec     *spec
	sources  map[string]*artifact.Artifact // by alias
	unpacked filetree.Budget
}

func (g *generation) validate() *store.Status {
	aliases, names := map[string]bool{}, map[string]bool{}
	for i, source := range g.spec.Sources {
		field := fmt.Sprintf("spec.sources[%d]", i)
		if aliases[source.Alias] {
			failed := store.Fail(reasonValidationFailed, "duplicate source alias '%s' found", source.Alias)
			return new(failed.At(field+".alias", ""))
		}
		aliases[source.Alias] = true
		id := g.sourceID(source)
		if g.Facts.Source.NoCrossNamespaceRefs && id.Namespace != g.object.ID.Namespace {
			failed := store.Fail("AccessDenied", "cross-namespace reference to source %s is not allowed", id)
			return new(failed.At(field+".namespace", ""))
		}
	}
	for i, output := range g.spec.OutputArtifacts {
		field := fmt.Sprintf("spec.artifacts[%d]", i)
		name := g.artifactID(output).NamespacedName()
		if names[name] {
			failed := store.Fail(reasonValidationFailed, "duplicate artifact name '%s' found", output.Name)
			return new(failed.At(field+".name", ""))
		}
		names[name] = true
		if alias := strings.TrimPrefix(output.Revision, "@"); alias != "" && !aliases[alias] {
			failed := store.Fail(reasonValidationFailed, "artifact %s revision source alias '%s' not found",
				output.Name, alias)
			return new(failed.At(field+".revision", ""))
		}
	}
	return nil
}

func (g *generation) sourceID(source watcherv1.SourceReference) manifest.ID {
	return manifest.ID{
		Group: manifest.SourceGroup, Kind: source.Kind, Namespace: cmp.Or(source.Namespace, g.object.ID.Namespace),
		Name: source.Name,
	}
}

func (g *generation) artifactID(a artifactSpec) manifest.ID {
	return manifest.ExternalArtifact.Named(cmp.Or(a.Namespace, g.object.ID.Namespace), a.Name)
}

func (g *generation) readSources(r *store.Reader) *store.Status {
	for i, source := range g.spec.Sources {
		found, blocked := readiness.Artifact(r, g.sourceID(source), fmt.Sprintf("spec.sources[%d]", i),
			reasonSourceFetchFailed, reasonSourceFetchFailed)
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
func (g *generation) publish(ctx context.Context, r *store.Reader) scheduler.Outcome {
	outputs, err := g.outputs()
	if err != nil {
		return scheduler.Stop(failure("spec.pathPattern", "failed to expand pathPattern: %v", err))
	}
	namespaces, err := g.namespaces(ctx, outputs)
	if err != nil {
		return scheduler.Stop(store.Fail(reasonValidationFailed, "%v", err).At("spec.managedNamespaces", ""))
	}
	outcome := scheduler.Outcome{
		Children: namespaces, Complete: true, Prune: g.prune,
		Status: store.Succeed("Succeeded", "reconciliation succeeded, generated %d artifact(s)", len(outputs)),
	}
	built, cluster := map[string]*artifact.Artifact{}, r.With(namespaces)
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
		warnings, refused := g.admit(cluster, child, field)
		outcome.Warnings = append(outcome.Warnings, warnings...)
		if refused != nil {
			outcome.Status = *refused
			break
		}
		built[child.ID.NamespacedName()], outcome.Children = result, append(outcome.Children, child)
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
	staging := staging{unpacked: &g.unpacked, originals: map[string]string{}}
	namesake := g.sources[output.Name]
	if namesake != nil {
		// It is put together in the directory of the source with that alias (ag-artifact-named-as-alias).
		whole := copyOperation{From: "@" + output.Name + "/", To: "@artifact/"}
		if err := staging.apply(whole, g); err != nil {
			return nil, field + ".name", err
		}
	}
	for i, op := range output.Copy {
		if err := staging.apply(op, g); err != nil {
			return nil, fmt.Sprintf("%s.copy[%d]", field, i),
				fmt.Errorf("failed to apply copy operation from '%s' to '%s': %w", op.From, op.To, err)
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
	result.Originals = staging.originals
	if namesake != nil {
		changed := *namesake
		changed.FS, changed.Originals = result.FS, result.Originals
		g.sources[output.Name] = &changed
	}
	if output.InputsFrom != "" {
		result.Inputs, err = g.readYAML(output.InputsFrom, staging.Tree())
		if err != nil {
			return nil, field + ".inputsFrom", fmt.Errorf("failed to load inputs from '%s': %w", output.InputsFrom, err)
		}
	}
	if origin := g.sources[strings.TrimPrefix(output.OriginRevision, "@")]; origin != nil {
		result.Metadata = map[string]string{originRevisionKey: cmp.Or(origin.Metadata[originRevisionKey], origin.Revision)}
	}
	return result, field, nil
}

// readYAML returns the mapping in the file "@ALIAS/PATH". The alias "artifact" stands for own, if that is set.
func (g *generation) readYAML(reference string, own *filetree.Tree) (map[string]any, error) {
	alias, name, err := splitAlias(reference)
	if err != nil {
		return nil, err
	}
	tree := own
	if alias != "artifact" || own == nil {
		tree, err = g.tree(alias)
		if err != nil {
			return nil, err
		}
	}
	file, err := tree.At(path.Clean(name))
	if err != nil {
		return nil, err
	}
	return readMaps(file)
}

func (g *generation) externalArtifact(output output) (*manifest.Object, error) {
	m := g.commonMetadata()
	maps.Copy(m.Labels, output.captures)
	id := g.object.ID
	ref := map[string]any{"apiVersion": g.object.APIVersion, "kind": id.Kind, "name": id.Name, "namespace": id.Namespace}
	return g.child(manifest.SourceGroup+"/v1", g.artifactID(output.artifactSpec), m, map[string]any{"sourceRef": ref})
}

// commonMetadata returns a copy whose maps are not nil.
func (g *generation) commonMetadata() metadata {
	m := metadata{Labels: map[string]string{}, Annotations: map[string]string{}}
	m.override(g.spec.CommonMetadata)
	return m
}

// child returns an object with the controller's own labels. spec may be nil.
func (g *generation) child(apiVersion string, id manifest.ID, m metadata, spec map[string]any) (*manifest.Object, error) {

	m.Labels[watcherv1.ArtifactGeneratorLabel] = admission.UID(g.object.ID)
	m.Labels["app.kubernetes.io/managed-by"] = "source-watcher"
	fields := map[string]any{"name": id.Name, "labels": m.Labels}
	content := map[string]any{"apiVersion": apiVersion, "kind": id.Kind, "metadata": fields}
	if id.Namespace != "" {
		fields["namespace"] = id.Namespace
	}
	if len(m.Annotations) > 0 {
		fields["annotations"] = m.Annotations
	}
	if spec != nil {
		content["spec"] = spec
	}
	child, err := manifest.New(content)
	if err != nil {
		return nil, err
	}
	child.Role = manifest.Internal
	return child.WithSecrets(redact.Field(g.object).Marks(child.Content())), nil
}
