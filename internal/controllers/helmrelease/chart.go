package helmrelease

import (
	"cmp"
	"maps"
	"path"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
)

// The labels with which helm-controller marks what it applies.
const (
	nameLabel      = "helm.toolkit.fluxcd.io/name"
	namespaceLabel = "helm.toolkit.fluxcd.io/namespace"
)

func (rel *release) originLabels() map[string]string {
	return map[string]string{nameLabel: rel.hr.Name, namespaceLabel: rel.hr.Namespace}
}

// chartSource returns the object that holds the chart, and the field that leads to it.
func (rel *release) chartSource() (id manifest.ID, field string) {
	if ref := rel.hr.Spec.ChartRef; ref != nil {
		return manifest.GroupKind{Group: manifest.SourceGroup, Kind: ref.Kind}.Named(cmp.Or(ref.Namespace, rel.hr.Namespace),
			ref.Name), "spec.chartRef"
	}
	if rel.describesOCIRepository() {
		return manifest.OCIRepository.Named(rel.hr.Namespace, rel.hr.GetHelmChartName()), "spec.chart"
	}
	return manifest.HelmChart.Named(rel.hr.Spec.Chart.GetNamespace(rel.hr.Namespace), rel.hr.GetHelmChartName()), "spec.chart"
}

// describesOCIRepository reports whether spec.chart is the template of an OCIRepository, and not of a HelmChart.
func (rel *release) describesOCIRepository() bool {
	kind := manifest.Field[string](rel.object.Content(), "spec", "chart", "kind")
	return kind == manifest.OCIRepository.Kind && rel.Facts.Has(facts.ChartOfKindOCI)
}

func (rel *release) checkAccess() *store.Status {
	switch id, field := rel.chartSource(); {
	case rel.Facts.Helm.NoCrossNamespaceRefs && id.Namespace != rel.hr.Namespace:
		return new(store.Fail(reasonAccessDenied, "cross-namespace references are not allowed: cannot access %s", id).
			At(field, "helm-controller runs with --no-cross-namespace-refs: put the source in namespace "+rel.hr.Namespace))
	case id.Is(manifest.ExternalArtifact) && !rel.Facts.Helm.Gates[facts.GateExternalArtifact]:
		return new(store.Fail(reasonAccessDenied, "can't access %s, %s feature gate is disabled", id,
			facts.GateExternalArtifact).
			At(field, "start helm-controller with --feature-gates=ExternalArtifact=true"))
	}
	return nil
}

// doubt makes unknown a failure to find a source whose name holds a placeholder.
func (rel *release) doubt(status store.Status) store.Status {
	if id, _ := rel.chartSource(); placeholder.In(id.String()) {
		return status.Undecided()
	}
	return status
}

// generatedSource returns the object that helm-controller makes of spec.chart.
func (rel *release) generatedSource() (*manifest.Object, error) {
	template := manifest.Field[map[string]any](rel.object.Copy(), "spec", "chart")
	spec := map[string]any{"version": "*", "reconcileStrategy": sourcev1.ReconcileStrategyChartVersion}
	if rel.describesOCIRepository() {
		layer := map[string]any{"mediaType": fetch.ChartMediaType, "operation": sourcev1.OCILayerCopy}
		spec = map[string]any{"layerSelector": layer}
	}
	spec["interval"] = manifest.Field[any](rel.object.Content(), "spec", "interval")
	maps.Copy(spec, manifest.Field[map[string]any](template, "spec"))
	delete(manifest.Field[map[string]any](spec, "sourceRef"), "namespace")

	id, _ := rel.chartSource()
	labels := map[string]any{}
	maps.Copy(labels, manifest.Field[map[string]any](template, "metadata", "labels"))
	labels[nameLabel], labels[namespaceLabel] = rel.hr.Name, rel.hr.Namespace
	metadata := map[string]any{"name": id.Name, "namespace": id.Namespace, "labels": labels}
	if annotations := manifest.Field[map[string]any](template, "metadata", "annotations"); len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	o, err := manifest.New(map[string]any{
		"apiVersion": sourcev1.GroupVersion.String(), "kind": id.Kind, "metadata": metadata, "spec": spec,
	})
	if err != nil {
		return nil, err
	}
	o.Role, o.Secrets = manifest.Internal, rel.chartMarks(o)
	return o, nil
}

// locate notes the directory of a HelmChart that is packaged from one.
func (from *chartOrigin) locate(r *store.Reader, id manifest.ID) {
	o, ok := r.Get(id)
	if !ok {
		return
	}
	spec := o.Content()["spec"]
	kind := manifest.GroupKind{Group: manifest.SourceGroup, Kind: manifest.Field[string](spec, "sourceRef", "kind")}
	if dir := manifest.Field[string](spec, "chart"); kind != manifest.HelmRepository && path.Ext(dir) != ".tgz" {
		from.source, from.dir = kind.Named(id.Namespace, manifest.Field[string](spec, "sourceRef", "name")), artifact.Path(dir)
	}
}

// file returns the path in the source of a template of the top chart, or "".
// Subcharts may be fetched or renamed, so theirs is not known.
func (from chartOrigin) file(template string) string {
	_, inside, ok := strings.Cut(template, "/")
	if !ok || from.source.IsZero() || strings.HasPrefix(inside, "charts/") {
		return ""
	}
	return path.Join(from.dir, inside)
}
