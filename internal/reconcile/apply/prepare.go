package apply

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxcd/pkg/ssa/normalize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/manifest"
)

// A Draft is an object on its way from a render to the API server.
type Draft struct {
	// Content is owned by the Draft.
	Content map[string]any
	// Warnings get their Object from [Draft.Object].
	Warnings []diag.Diagnostic
	// Secrets marks the fields of Content that depend on a secret value.
	Secrets []manifest.Mark

	exports []byte // see [manifest.Object.Exports]
}

// Own sets the labels that name an owner, such as those of the prefix kustomize.toolkit.fluxcd.io.
func (d *Draft) Own(prefix string, owner manifest.ID) {
	d.SetMetadata("labels", map[string]string{prefix + "/name": owner.Name, prefix + "/namespace": owner.Namespace})
}

// SetMetadata lays entries over the labels or the annotations. If one of those
// is not a string, Flux silently loses them all (ks-subst-metadata-types).
func (d *Draft) SetMetadata(field string, entries map[string]string) {
	if len(entries) == 0 {
		return
	}
	merged := manifest.Field[map[string]any](d.Content, "metadata", field)
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		if merged[key] == nil {
			merged[key] = ""
		}
		if _, isText := merged[key].(string); !isText {
			d.Warnings = append(d.Warnings, diag.Diagnostic{
				Code: diag.LabelsLost, Field: "metadata." + field + "." + key,
				Message: fmt.Sprintf("%q is not a string, so Flux silently drops all %s of this object", key, field),
				Hint:    "quote the value; where a variable or template makes it, the quotes must be part of what that gives",
			})
			merged = nil
			break
		}
	}
	if merged == nil {
		merged = make(map[string]any, len(entries))
	}
	for key, value := range entries {
		merged[key] = value
	}
	if metadata := manifest.Field[map[string]any](d.Content, "metadata"); metadata != nil {
		metadata[field] = merged
	}
}

// Normalize passes a built-in kind through its Go type, as Flux does before it applies (ks-normalize).
func (a *Applier) Normalize(d *Draft) error {
	types := a.Server.Facts.KubeTypes()
	if a.Admit {
		d.Warnings = append(d.Warnings, native.Dropped(d.Content, types)...)
	}
	native.DropLater(d.Content, types)
	u := &unstructured.Unstructured{Object: d.Content}
	if inputs := manifest.Field[[]any](d.Content, "status", "exportedInputs"); inputs != nil &&
		u.GetKind() == manifest.InputProvider.Kind {
		d.exports, _ = manifest.AppendJSON(nil, inputs) // It was read from JSON or YAML.
	}
	if err := normalize.UnstructuredList([]*unstructured.Unstructured{u}); err != nil {
		return err
	}
	d.Content = u.Object
	delete(manifest.Field[map[string]any](d.Content, "metadata"), "creationTimestamp")
	if u.GetKind() == manifest.CRD.Kind {
		dropBadCABundle(manifest.Field[map[string]any](d.Content, "spec", "conversion", "webhook", "clientConfig"))
	}
	return nil
}

func dropBadCABundle(clientConfig map[string]any) {
	bundle := manifest.Field[string](clientConfig, "caBundle")
	if bundle == "" {
		return
	}
	pem, err := base64.StdEncoding.DecodeString(bundle)
	if err == nil {
		_, err = cert.ParseCertsPEM(pem)
	}
	if err != nil {
		delete(clientConfig, "caBundle")
	}
}

// Object ends the draft, and points its warnings at the result.
func (d *Draft) Object(origin manifest.Origin) (*manifest.Object, error) {
	object, err := manifest.New(d.Content)
	if err != nil {
		return nil, err
	}
	object.Origin, object.Secrets, object.Exports = origin, d.Secrets, string(d.exports)
	for i := range d.Warnings {
		d.Warnings[i].Object = object
	}
	return object, nil
}
