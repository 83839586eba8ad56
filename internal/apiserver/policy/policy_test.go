package policy

import (
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"flate/internal/manifest"
)

func load(t *testing.T, spec string) *Policy {
	t.Helper()
	objects, err := manifest.Parse("test", []byte("{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {"+spec+"}}"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := Load(objects[0])
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEvaluate(t *testing.T) {
	object := func() map[string]any {
		return map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"size": "big"}}
	}
	request := &Request{
		Operation: registrationv1.Create, Resource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, Kind: "ConfigMap",
		Object: object, OldObject: object, NamespaceObject: func() *corev1.Namespace { return nil }, User: &user.DefaultInfo{},
	}
	for spec, want := range map[string]string{
		`validations: [{expression: "object.data.size == 'big'"}]`:                                                                              "",
		`variables: [{name: s, expression: object.data.size}], validations: [{expression: "false", messageExpression: "'too ' + variables.s"}]`: "too big",
		`validations: [{expression: "object.data.absent == 'x'"}]`:                                                                              "no such key",
		`failurePolicy: Ignore, validations: [{expression: "object.data.absent == 'x'"}]`:                                                       "",
		`matchConditions: [{name: c, expression: "false"}], validations: [{expression: "false"}]`:                                               "",
	} {
		var got string
		for _, objection := range load(t, spec).Evaluate(request, nil) {
			got += objection.Message
		}
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

func TestARefusalNamesTheExpression(t *testing.T) {
	found := load(t, `validations: [{expression: "true"}, {expression: "1 +"}]`).Refusals()
	if len(found) != 1 || found[0].Field != "spec.validations[1].expression" {
		t.Errorf("got %v", found)
	}
}
