package artifactgenerator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"flate/internal/apiserver/admission"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/reconcile/readiness"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// neverManaged lists the namespaces that no expression can allow.
var neverManaged = []string{"default", "kube-system", "kube-public", "flux-system"}

// pruneMark keeps a managed namespace.
var pruneMark = apply.Mark{Key: "source.extensions.fluxcd.io/prune", Value: "Disabled"}

// admit asks the API server about an artifact (ag-common-metadata-invalid).
func (g *generation) admit(r *store.Reader, child *manifest.Object, field string) ([]diag.Diagnostic, *store.Status) {
	if !g.Applier.Admit {
		return nil, nil
	}
	account := g.account()
	if child.ID.Namespace == g.object.ID.Namespace {
		account = g.spec.ServiceAccountName // the default account is only for other namespaces
	}
	request := apply.As(admission.KustomizeManager, g.object.ID.Namespace, account, "")
	var warnings []diag.Diagnostic
	for _, d := range g.Applier.Server.Admit(r, request, []*manifest.Object{request.Sent(child, nil)}) {
		d.Object, d.Field = nil, field
		if d.Severity == diag.Error {
			refused := store.Fail("ReconciliationFailed", "%s was refused: %s", child.ID, d.Message)
			return warnings, new(refused.At(field, d.Hint))
		}
		warnings = append(warnings, d)
	}
	return warnings, nil
}

func (g *generation) account() string {
	return cmp.Or(g.spec.ServiceAccountName, g.Facts.Source.DefaultServiceAccount)
}

// namespaces returns those that the generator manages: all others that its artifacts go to.
func (g *generation) namespaces(ctx context.Context, outputs []output) ([]*manifest.Object, error) {
	if g.spec.ManagedNamespaces == nil {
		return nil, nil
	}
	if g.account() == "" {
		return nil, errors.New("managing namespaces needs spec.serviceAccountName, or the flag --default-service-account")
	}
	var namespaces []*manifest.Object
	seen := map[string]bool{"": true, g.object.ID.Namespace: true}
	for _, output := range outputs {
		if seen[output.Namespace] {
			continue
		}
		seen[output.Namespace] = true
		namespace, err := g.namespace(ctx, output)
		if err != nil {
			return nil, fmt.Errorf("namespace %q: %w", output.Namespace, err)
		}
		namespaces = append(namespaces, namespace)
	}
	return namespaces, nil
}

func (g *generation) namespace(ctx context.Context, output output) (*manifest.Object, error) {
	if err := g.checkName(ctx, output.Namespace); err != nil {
		return nil, err
	}
	m := g.commonMetadata()
	if err := g.addFromSource(ctx, m, output.metadataFile); err != nil {
		return nil, fmt.Errorf("%s: %w", output.metadataFile, err)
	}
	for _, step := range g.spec.ManagedNamespaces.Metadata.From {
		if step.Namespace != "*" && step.Namespace != output.Namespace {
			continue
		}
		before := metadata{maps.Clone(m.Labels), maps.Clone(m.Annotations)}
		if step.Strategy == "Reset" {
			clear(m.Labels)
			clear(m.Annotations)
		}
		m.override(metadata{step.Labels, step.Annotations})
		if step.Strategy == "Merge" {
			m.override(before)
		}
	}
	return g.child("v1", manifest.Namespace.Named("", output.Namespace), m, nil)
}

func (g *generation) checkName(ctx context.Context, name string) error {
	if slices.Contains(neverManaged, name) {
		return errors.New("no ArtifactGenerator may manage it")
	}
	for _, expression := range g.spec.ManagedNamespaces.AllowedNames {
		allowed, err := readiness.Holds(ctx, expression, map[string]any{"ns": name})
		if allowed || err != nil {
			return err
		}
	}
	return errors.New("no expression of allowedNames is true of it")
}

// addFromSource adds to m the entries of a NamespaceMetadata file that the generator allows. A tenant need not have one.
func (g *generation) addFromSource(ctx context.Context, m metadata, file string) error {
	if file == "" {
		return nil
	}
	content, err := g.readYAML(file, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	add := func(into map[string]string, field string, allowed map[string]string) error {
		stated := manifest.Field[map[string]any](content, "metadata", field)
		for _, key := range slices.Sorted(maps.Keys(allowed)) {
			if stated[key] == nil {
				continue
			}
			into[key] = manifest.ScalarText(stated[key])
			holds, err := readiness.Holds(ctx, allowed[key], map[string]any{"value": into[key]})
			if !holds {
				return cmp.Or(err, fmt.Errorf("the value %q of %s is not allowed by %s", into[key], key, allowed[key]))
			}
		}
		return nil
	}
	from := g.spec.ManagedNamespaces.Metadata.FromSource
	return cmp.Or(err, add(m.Labels, "labels", from.AllowedLabels),
		add(m.Annotations, "annotations", from.AllowedAnnotations))
}

// prune returns the fate of what the generator no longer makes.
func (g *generation) prune(_ *store.Reader, live *manifest.Object) scheduler.Fate {
	switch {
	case !live.ID.Is(manifest.Namespace):
	case g.spec.ManagedNamespaces == nil || !g.spec.ManagedNamespaces.Prune:
		return scheduler.Fate{Why: "because spec.managedNamespaces.prune is not set"}
	case strings.EqualFold(live.Annotations()[pruneMark.Key], pruneMark.Value):
		return scheduler.Fate{Why: "because of " + pruneMark.String()}
	}
	return scheduler.Fate{Delete: true}
}
