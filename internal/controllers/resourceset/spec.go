package resourceset

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"flate/internal/reconcile/readiness"
	"flate/internal/render/settemplate"
)

// spec holds the fields of a ResourceSet that change what it applies.
type spec struct {
	settemplate.Templates

	Inputs        []map[string]any `json:"inputs"`
	InputsFrom    []inputReference `json:"inputsFrom"`
	InputStrategy struct {
		Name                  string `json:"name"`
		IncludeEmptyProviders bool   `json:"includeEmptyProviders"`
	} `json:"inputStrategy"`
	Steps          []step `json:"steps"`
	CommonMetadata struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"commonMetadata"`
	DependsOn          []readiness.Dependency `json:"dependsOn"`
	Wait               bool                   `json:"wait"`
	ServiceAccountName string                 `json:"serviceAccountName"`
}

type inputReference struct {
	Name     string                `json:"name"`
	Selector *metav1.LabelSelector `json:"selector"`
}

type step struct {
	settemplate.Templates

	Name string `json:"name"`
}
