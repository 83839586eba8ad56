package helm

import (
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/render/helm/postrender"
)

// readCRDs takes crds/ as Flux does: untemplated, with the origin labels alone.
func (in *install) readCRDs() *Failure {
	if in.SkipCRDs && !in.Upgrade {
		return nil
	}
	var crds []*manifest.Object
	var others []postrender.Document
	for _, file := range in.resolved.CRDs() {
		applied, rest, err := in.readCRDFile(file)
		if err != nil && !in.SkipCRDs {
			return &Failure{Stage: StageCRDs, Inherent: true, Diagnostic: diag.Diagnostic{
				File:    file.Name,
				Message: "failed to parse CustomResourceDefinitions from " + err.Error(),
				Hint:    "files in crds/ are applied as they are, and cannot be templates",
			}}
		}
		crds, others = append(crds, applied...), append(others, rest...)
	}
	if in.SkipCRDs {
		in.result.SkippedCRDs = crds
		return nil
	}
	for _, d := range others {
		if failure := in.checkServed(d, crds); failure != nil {
			return failure
		}
	}
	in.result.CRDs = crds
	return nil
}

// readCRDFile returns the objects of a file that are applied, and its documents that are no CRDs.
func (in *install) readCRDFile(file common.File) (applied []*manifest.Object, others []postrender.Document, err error) {
	docs, err := postrender.Plain(file.Name, file.Data)
	if err != nil {
		return nil, nil, err
	}
	for _, d := range docs {
		if err := checkType(d.Content); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		if manifest.KindOf(d.APIVersion(), d.Kind()) != manifest.CRD {
			others = append(others, d)
			if !in.AnyInCRDs {
				continue
			}
		}
		o, err := in.crd(d)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		applied = append(applied, o)
	}
	return applied, others, nil
}

func (in *install) crd(d postrender.Document) (*manifest.Object, error) {
	if err := checkMetadata(d.Content); err != nil {
		return nil, err
	}
	if err := postrender.SetMetadata(d.Content, "labels", in.Origin); err != nil {
		return nil, err
	}
	return in.object(d)
}

// checkServed refuses a document of crds/ whose kind is unknown before any of crds is applied (hr-crds-unknown-kind).
func (in *install) checkServed(d postrender.Document, crds []*manifest.Object) *Failure {
	api, kind := d.APIVersion()+"/"+d.Kind(), manifest.KindOf(d.APIVersion(), d.Kind())
	if in.asker.Has(api) {
		return nil
	}
	f := &Failure{Stage: StageCRDs, Inherent: true, Diagnostic: diag.Diagnostic{
		File: d.Template,
		Message: fmt.Sprintf("failed to parse CustomResourceDefinitions from %s: no matches for kind %q in version %q",
			d.Template, d.Kind(), d.APIVersion()),
		Hint: "Flux reads every file in crds/ as objects of kinds that the cluster already has: move this one out",
	}}
	definedHere := slices.ContainsFunc(crds, func(o *manifest.Object) bool {
		return o.Defines != nil && o.Defines.Group == kind.Group && o.Defines.Kind == kind.Kind
	})
	if !definedHere && !strings.HasPrefix(api, "kustomize.config.k8s.io/") {
		f.Deliberate, f.Unserved = true, api // it may be installed outside Git
	}
	return f
}
