package editor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"flate/internal/analysis/lint"
	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/store"
)

// fluxReferences holds the maps by which Flux's objects name others, with the kind that holds if the map has none.
// The zero kind is that of the object itself.
var fluxReferences = map[string]manifest.GroupKind{
	"spec.dependsOn[]":                {},
	"spec.healthChecks[]":             {},
	"spec.sourceRef":                  manifest.GitRepository,
	"spec.sources[]":                  manifest.GitRepository,
	"spec.include[].repository":       manifest.GitRepository,
	"spec.chart.spec.sourceRef":       manifest.HelmRepository,
	"spec.chartRef":                   manifest.OCIRepository,
	"spec.inputsFrom[]":               manifest.InputProvider,
	"spec.valuesFrom[]":               manifest.ConfigMap,
	"spec.postBuild.substituteFrom[]": manifest.ConfigMap,
	"spec.secretRef":                  manifest.Secret,
	"spec.decryption.secretRef":       manifest.Secret,
	"spec.kubeConfig.secretRef":       manifest.Secret,
}

var index = regexp.MustCompile(`\[\d+\]`)

// reference returns what the name at a cursor refers to, as it is written. The namespace is empty for the document's own.
func (at *cursor) reference() (manifest.ID, bool) {
	if at.onKey || len(at.steps) < 2 {
		return manifest.ID{}, false
	}
	last := len(at.steps) - 1
	kind, isFlux := fluxReferences[index.ReplaceAllString(fieldOf(at.steps[:last]), "[]")]
	if !isFlux || !at.id().IsFlux() || at.steps[last] != "name" {
		return at.wiredReference()
	}
	ref := at.parents[last]
	kind = cmp.Or(kind, at.id().GroupKind())
	kind.Kind = cmp.Or(scalar(ref, "kind"), kind.Kind)
	if apiVersion := scalar(ref, "apiVersion"); apiVersion != "" {
		kind = manifest.KindOf(apiVersion, kind.Kind)
	}
	return kind.Named(scalar(ref, "namespace"), at.node.Value), true
}

// wiredReference looks among the references that the checks of wiring know.
func (at *cursor) wiredReference() (manifest.ID, bool) {
	objects, _ := manifest.ParseNode(at.root) // what is no object names none
	for _, o := range objects {
		for _, ref := range lint.References(o) {
			if !slices.Equal(manifest.PathKeys(o.Content(), ref.Field), manifest.PathKeys(o.Content(), at.field())) {
				continue
			}
			if ref.Target.Namespace == o.ID.Namespace {
				ref.Target.Namespace = ""
			}
			return ref.Target, true
		}
	}
	return manifest.ID{}, false
}

// A target is an object that a reference can name.
type target struct {
	cluster *simulate.Cluster
	store.Claim
}

// written returns the name by which a manifest refers to the target: kustomize adds the hash.
func (t target) written() string { return strings.TrimSuffix(t.Object.ID.WithoutHash(), "-<hash>") }

// targets returns the objects of the kind and namespace that the reference at a cursor asks for, whatever their names.
func (v *View) targets(at *cursor, ref manifest.ID) (found []target) {
	for _, r := range v.readers(at.file.Name) {
		namespaces := map[string]bool{"": true, cmp.Or(ref.Namespace, at.id().Namespace): true}
		for _, o := range v.renderings(at) {
			if o.unit == r.unit && ref.Namespace == "" {
				namespaces[o.ID.Namespace] = true
			}
		}
		for _, key := range r.cluster.Store.Keys() {
			// A document that is not rendered yet may end up in any namespace.
			if reference.Covers(ref.GroupKind(), key.ID.GroupKind()) && (namespaces[key.ID.Namespace] || len(namespaces) == 1) {
				found = append(found, target{r.cluster, r.cluster.Store.Claims(key)[0]})
			}
		}
	}
	return once(found)
}

// referred returns the objects that the name at a cursor stands for.
func (v *View) referred(at *cursor) (found []target) {
	ref, ok := at.reference()
	if !ok {
		return nil
	}
	names := map[string]bool{ref.Name: true}
	for _, o := range v.renderings(at) { // with its variables, prefixes and hash
		name, _ := manifest.ValueAt(o.Content(), at.field())
		names[manifest.ScalarText(name)] = true
	}
	for _, t := range v.targets(at, ref) {
		if names[t.Object.ID.Name] || names[t.written()] {
			found = append(found, t)
		}
	}
	return found
}
