package admission_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"flate/internal/apiserver/admission"
	"flate/internal/apiserver/kinds"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
)

// recordedMutations holds what a real server made of each case in testdata/mutations.yaml.
// "make test-apiserver" checks it, and with -record writes it.
const recordedMutations = "testdata/mutations.txt"

const mutationSetting = `
{apiVersion: v1, kind: Namespace, metadata: {name: red, labels: {pod-security.kubernetes.io/enforce: baseline}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: red}, data: {colour: blue}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, required: [size], properties: {size: {type: integer, format: int32, minimum: 1}}}
`

var mutated = map[string]string{
	"ConfigMap": "{apiVersion: v1, kind: ConfigMap, data: {size: big}}",
	"Pod":       "{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}}",
	"Widget":    "{apiVersion: example.com/v1, kind: Widget, spec: {}}",
	"Deployment": `{apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {a: a}},
		template: {metadata: {labels: {a: a}}, spec: {containers: [{name: a, image: a}]}}}}`,
}

type mutationCase struct {
	Name, Kind, Param string
	Spec              map[string]any
	Policies          []map[string]any
}

func mutationCases(t *testing.T) (cases []mutationCase) {
	t.Helper()
	data, err := os.ReadFile("testdata/mutations.yaml")
	if err == nil {
		err = yaml.Unmarshal(data, &cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func (c mutationCase) id() string { return strings.NewReplacer(" ", "-", ",", "").Replace(c.Name) }

func (c mutationCase) object(t *testing.T) *manifest.Object {
	t.Helper()
	content := map[string]any{}
	if err := yaml.Unmarshal([]byte(mutated[c.Kind]), &content); err != nil {
		t.Fatal(err)
	}
	content["metadata"] = map[string]any{"name": c.id(), "namespace": "red", "labels": map[string]any{"case": c.id()}}
	maps.Copy(manifest.Field[map[string]any](content, "spec"), c.Spec)
	text, _ := yaml.Marshal(content)
	return parse(t, string(text))[0]
}

// policies returns those of a case with their bindings. The mutating ones are of a version.
func (c mutationCase) policies(t *testing.T, version string) (objects []*manifest.Object) {
	t.Helper()
	for i, given := range c.Policies {
		spec, name := maps.Clone(given), fmt.Sprint(c.id(), i)
		rule := map[string]any{"operations": []string{"CREATE", "UPDATE"}}
		for _, field := range []string{"apiGroups", "apiVersions", "resources"} {
			rule[field] = []string{"*"}
		}
		if spec["operations"] != nil {
			rule["operations"] = spec["operations"]
		}
		selector := map[string]any{"matchLabels": map[string]any{"case": c.id()}}
		spec["matchConstraints"] = map[string]any{"resourceRules": []any{rule}, "objectSelector": selector}
		binding := map[string]any{"policyName": name}
		if c.Param != "" {
			binding["paramRef"] = map[string]any{"name": c.Param, "parameterNotFoundAction": "Deny"}
		}
		kind, apiVersion := "MutatingAdmissionPolicy", "admissionregistration.k8s.io/"+version
		switch {
		case spec["apply"] != nil:
			change := map[string]any{"expression": spec["apply"]}
			spec["mutations"] = []any{map[string]any{"patchType": "ApplyConfiguration", "applyConfiguration": change}}
		case spec["patch"] != nil:
			change := map[string]any{"expression": spec["patch"]}
			spec["mutations"] = []any{map[string]any{"patchType": "JSONPatch", "jsonPatch": change}}
		default:
			kind, apiVersion = "ValidatingAdmissionPolicy", "admissionregistration.k8s.io/v1"
			binding["validationActions"] = []string{"Deny"}
		}
		if spec["mutations"] != nil && spec["reinvocationPolicy"] == nil {
			spec["reinvocationPolicy"] = "Never"
		}
		maps.DeleteFunc(spec, func(key string, _ any) bool { return key == "apply" || key == "patch" || key == "operations" })
		for _, content := range []map[string]any{{"kind": kind, "spec": spec}, {"kind": kind + "Binding", "spec": binding}} {
			content["apiVersion"], content["metadata"] = apiVersion, map[string]any{"name": name}
			text, _ := yaml.Marshal(content)
			objects = append(objects, parse(t, string(text))...)
		}
	}
	return objects
}

// generated matches the fields that only a running server knows, and those that it adds to a bare Pod.
var generated = regexp.MustCompile(`^status|^metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields)` +
	`|^spec\.(tolerations|priority$|preemptionPolicy)`)

// changes describes how a stored object differs from what would be stored without policies.
func (c *cluster) changes(sent *manifest.Object, stored map[string]any) string {
	leaves := map[string][2]string{}
	for i, content := range []map[string]any{c.server.Stored(c.reader(), sent), stored} {
		manifest.Leaves(content, func(path string, leaf any) bool {
			pair := leaves[path]
			pair[i] = manifest.ScalarText(leaf)
			leaves[path] = pair
			return true
		})
	}
	words := []string{"accepted"}
	for _, path := range slices.Sorted(maps.Keys(leaves)) {
		if pair := leaves[path]; pair[0] != pair[1] && !generated.MatchString(path) {
			words = append(words, path+"="+pair[1])
		}
	}
	return strings.Join(words, " ")
}

func TestMutationsEqualThoseRecordedFromARealServer(t *testing.T) {
	want, err := os.ReadFile(recordedMutations)
	if err != nil {
		t.Fatal(err)
	}
	got := ""
	for _, test := range mutationCases(t) {
		c := newCluster(t, "1.34", true)
		c.put(parse(t, mutationSetting)...)
		c.options.Facts.APIVersions = []string{"admissionregistration.k8s.io/v1beta1"}
		c.options.Kinds = kinds.New(c.options.Facts)
		c.server = admission.New(c.options)
		policies := test.policies(t, "v1beta1")
		if found := c.server.Admit(c.reader(), byKustomization, policies); len(found) > 0 {
			t.Errorf("%s: %v", test.Name, found)
		}
		c.put(policies...)
		sent := byKustomization.Sent(test.object(t), nil)
		outcome := "refused"
		if verdict(c.server.Admit(c.reader(), byKustomization, []*manifest.Object{sent})) == "" {
			outcome = c.changes(test.object(t), c.server.Stored(c.reader(), sent))
		}
		got += test.Name + ": " + outcome + "\n"
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("(-server +flate):\n%s", diff)
	}
}

func TestAMutationThatFailsOnAnUnknownValueOnlyWarns(t *testing.T) {
	test := mutationCase{Name: "a", Kind: "ConfigMap", Policies: []map[string]any{
		{"apply": `Object{data: {"double": string(2 * int(object.data.size))}}`},
	}}
	for size, want := range map[string]string{"2": "", "big": "refused", placeholder.For("a", "size"): diag.Uncertain} {
		c := newCluster(t, "1.36", true)
		c.put(append(parse(t, mutationSetting), test.policies(t, "v1")...)...)
		o, _ := test.object(t).Edit(func(content map[string]any) { content["data"] = map[string]any{"size": size} })
		if found := c.server.Admit(c.reader(), byKustomization, []*manifest.Object{o}); verdict(found) != want {
			t.Errorf("%s: got %v, want %q", size, found, want)
		}
	}
}
