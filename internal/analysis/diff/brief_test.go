package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/analysis/diff"
)

// shown returns a line for each edit that a person sees.
func shown(r *diff.Review) (lines []string) {
	for _, c := range r.Changes {
		for _, e := range c.Shown() {
			lines = append(lines, fmt.Sprintf("%s: %v -> %v", e.Path, e.From, e.To))
		}
	}
	return lines
}

func TestDocumentsInStringsAreComparedByStructure(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"panels":[{"id":1,"title":"a"},{"id":2,"title":"b"}]}`, `{"panels":[{"title":"a","id":1},{"id":2,"title":"c"}]}`, "data.f.panels.2.title: b -> c"},
		{"a: 1\nb:\n  c: 2\n", "b: {c: 3}\na: 1\n", "data.f.b.c: 2 -> 3"},
		// Structure would hide these.
		{"# old\na: 1\nb: 1\n", "# new\na: 2\nb: 1\n", ""},
		{"a: 1\nb: 1\n", "b: 1\na: 1\n", ""},
		{"a: 1\n---\nb: 1\n", "a: 2\n---\nb: 2\n", ""},
		{"a: 1\na: 2\n", "a: 3\na: 4\n", ""},
		{"[one]\na = 1\n", "[two]\na = 2\n", ""},
	} {
		file := func(text string) repo { return app.with("app/f.yaml", configMap("f", fmt.Sprintf("f: %q", text))) }
		if c.want == "" {
			c.want = "data.f: " + c.before + " -> " + c.after
		}
		if d := cmp.Diff([]string{c.want}, shown(review(t, file(c.before), file(c.after), diff.Options{}))); d != "" {
			t.Errorf("%q (-want +got):\n%s", c.after, d)
		}
	}
}

func TestACRDChangesByItsFields(t *testing.T) {
	crd := func(spec, versions string) repo {
		return app.with("app/crd.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: A, plural: as}, versions: [`+versions+`
  {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, `+spec+`}}}}}]}}`)
	}
	before := crd(`properties: {size: {type: string, description: a}, old: {type: string}, description: {type: string}, name: {type: string}}`, "")
	after := crd(`required: [name], properties: {size: {type: integer, description: b}, description: {type: string, maxLength: 9},
  name: {type: string}, list: {type: array, items: {type: object, properties: {a: {type: string}}}}}`,
		`{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {a: {type: string}}}}},`)
	want := []string{
		"spec.versions: <nil> -> [map[name:v2 schema:1 field served:true storage:false]]",
		"spec.versions.v1.schema: map[spec.description:no such rule] -> map[spec.description:maxLength=9]",
		"spec.versions.v1.schema: <nil> -> map[spec.list:array, with 2 fields]",
		"spec.versions.v1.schema: map[spec.name:no such rule] -> map[spec.name:required]",
		"spec.versions.v1.schema: map[spec.old:string] -> <nil>",
		"spec.versions.v1.schema: map[spec.size:string] -> map[spec.size:integer]",
		"spec.versions.v1.schema: <nil> -> new wording of 1 description",
	}
	if d := cmp.Diff(want, shown(review(t, before, after, diff.Options{}))); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
}

func TestHiddenPaths(t *testing.T) {
	before := app.with("app/web.yaml", deployment("web", "", "env: [{name: A, value: old}]"))
	after := app.with("app/web.yaml", deployment("web, annotations: {example.com/built: now}", "", "env: [{name: A, value: new}]"))
	const annotation, variable = "metadata.annotations", "spec.template.spec.containers.web.env.A.value"
	for pattern, want := range map[string]string{
		"metadata.annotations.example.com/built":             variable,
		"metadata.annotations[example.com/built]":            variable,
		"deployment:spec.template.spec.containers.*.env.A":   annotation,
		"spec.template.spec.containers[0].env":               annotation,
		"Service:metadata.annotations":                       annotation + " " + variable,
		"metadata.annotations,spec.template.spec.containers": "",
	} {
		hide, err := diff.ParseHidden(strings.Split(pattern, ","))
		r := review(t, before, after, diff.Options{Hide: hide})
		var paths []string
		for _, line := range shown(r) {
			paths = append(paths, strings.Split(line, ": ")[0])
		}
		if got := strings.Join(paths, " "); err != nil || got != want || r.Plan.Update != 1 {
			t.Errorf("%s: %v, %s, edits at %q", pattern, err, r.Plan, got)
		}
	}
}
