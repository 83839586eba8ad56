package kustomize

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	fluxapi "github.com/fluxcd/pkg/apis/kustomize"
	flux "github.com/fluxcd/pkg/kustomize"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"flate/internal/manifest"
	"flate/internal/manifest/yamlguard"
)

type files map[string]string

func (f files) fs() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return tree
}

func texts(objects []*manifest.Object) []string {
	var all []string
	for _, o := range objects {
		all = append(all, o.JSON())
	}
	return all
}

// slowBuild is kustomize-controller's own way: write the top file, and build on disk.
func slowBuild(t *testing.T, request Request) ([]string, error) {
	t.Helper()
	root := t.TempDir()
	if err := os.CopyFS(root, request.FS); err != nil {
		t.Fatal(err)
	}
	s := request.Spec
	text, _ := json.Marshal(map[string]any{
		"targetNamespace": s.TargetNamespace, "namePrefix": s.NamePrefix, "patches": s.Patches, "images": s.Images,
		"components": s.Components, "ignoreMissingComponents": s.IgnoreMissingComponents, "buildMetadata": s.BuildMetadata,
	})
	var spec map[string]any
	if err := kjson.Unmarshal(text, &spec); err != nil {
		t.Fatal(err)
	}
	for key, value := range spec {
		if value == nil || value == "" {
			delete(spec, key)
		}
	}
	schema.Lock() // Flux's build resets the schema
	defer schema.Unlock()
	dir := filepath.Join(root, request.Dir)
	if _, err := flux.NewGenerator(root, unstructured.Unstructured{Object: map[string]any{"spec": spec}}).WriteFile(dir); err != nil {
		return nil, err
	}
	built, err := flux.SecureBuild(root, dir, false)
	if err != nil {
		return nil, err
	}
	var all []string
	for _, resource := range built.Resources() {
		content, err := slowContent(&resource.RNode)
		if err != nil {
			return nil, err
		}
		o, _ := manifest.New(content)
		all = append(all, o.JSON())
	}
	return all, nil
}

// agree reports whether the build succeeded, in both ways alike.
func agree(t *testing.T, name string, request Request) bool {
	t.Helper()
	want, err := slowBuild(t, request)
	out := new(Builder).Build(t.Context(), request)
	if (err != nil) != (out.Failure != nil) {
		t.Fatalf("%s: Flux gives the error %v, and flate %+v", name, err, out.Failure)
	}
	if diff := cmp.Diff(want, texts(out.Objects)); diff != "" {
		t.Fatalf("%s (-Flux +flate):\n%s", name, diff)
	}
	return err == nil
}

func deployment(name string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %s, labels: &labels {app: %[1]s}}
spec:
  selector: {matchLabels: *labels}
  template:
    spec:
      serviceAccountName: runner
      containers: [{name: main, image: "nginx:1.0", envFrom: [{configMapRef: {name: settings}}]}, {name: side, image: busybox}]
`, name)
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {on: yes, day: 2024-01-02, mode: '0755'}\n"
}

const (
	account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: runner, namespace: old}\n"
	binding = "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: runner, namespace: old}\nsubjects: [{kind: ServiceAccount, name: runner, namespace: old}]\n"
	merge   = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}, spec: {template: {spec: {containers: [{name: side, args: [x]}]}}}}"
)

func TestBuildEqualsFluxs(t *testing.T) {
	succeeded := 0
	for seed := range uint64(24) {
		dice := rand.New(rand.NewPCG(seed, 0))
		maybe := func(percent int, text string) string {
			if dice.IntN(100) < percent {
				return text
			}
			return ""
		}
		tree := files{
			"base/kustomization.yaml":    "resources: [web.yaml]\n" + maybe(50, "configMapGenerator: [{name: settings, literals: [a=1]}]\n") + maybe(30, "nameSuffix: -base\n") + maybe(5, "resorces: []\n"),
			"base/web.yaml":              deployment("web"),
			"extra/kustomization.yaml":   "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nlabels: [{pairs: {extra: 'true'}}]\n",
			"app/sub/kustomization.yaml": "resources: [../../base]\n",
			"app/.hidden/a.yml":          configMap("hidden") + "---\n---\n" + account,
			"app/b.yaml":                 binding + maybe(5, "---\nreplicas: 3\n"),
			"app/not-a-manifest.json":    "{}",
		}
		if dice.IntN(2) == 0 {
			tree["app/kustomization.yaml"] = maybe(90, "resources: [sub, b.yaml, .hidden/a.yml"+maybe(5, ", gone.yaml")+"]\n") + maybe(30, "namespace: own\n") + maybe(30, "mispelt: true\n") +
				maybe(40, "images: [{name: nginx, newName: mirror/nginx, newTag: 2}]\n") + "secretGenerator: [{name: token, literals: [a=b]}]\n"
		}
		spec := Spec{
			TargetNamespace: maybe(40, "target"), NamePrefix: maybe(20, "p-"), IgnoreMissingComponents: dice.IntN(4) > 0,
			Components: strings.Fields(maybe(30, "../extra ") + maybe(15, "../gone")), BuildMetadata: strings.Fields(maybe(20, "originAnnotations")),
		}
		if dice.IntN(2) == 0 {
			spec.Patches = []fluxapi.Patch{
				{Patch: merge, Target: &fluxapi.Selector{Kind: "Deployment"}},
				{Patch: `- {op: add, path: /data/patched, value: "1"}`, Target: &fluxapi.Selector{Kind: "ConfigMap", Name: "hid.*"}},
			}
			spec.Images = []fluxapi.Image{{Name: "nginx", NewTag: maybe(50, "3"), NewName: maybe(50, "other/nginx")}}
		}
		if agree(t, fmt.Sprint("seed ", seed), Request{FS: tree.fs(), Dir: "app", Spec: spec}) {
			succeeded++
		}
	}
	if succeeded < 15 || succeeded == 24 {
		t.Errorf("%d of 24 builds succeed, so one side is hardly tested", succeeded)
	}
}

// A build with an openapi field changes kustomize's one schema, which builds beside it must not see.
func TestBuildsInParallelKeepTheirOwnSchema(t *testing.T) {
	const schemaFile = `{"definitions": {"v1.W": {"type": "object", "x-kubernetes-group-version-kind": [{"group": "x.example", "kind": "W", "version": "v1"}],
		"properties": {"items": {"type": "array", "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge", "items": {"type": "object"}}}}}}`
	const top = "resources: [w.yaml]\npatches: [{patch: '{apiVersion: x.example/v1, kind: W, metadata: {name: w}, items: [{name: b}]}'}]\n"
	var all sync.WaitGroup
	for i := range 12 {
		all.Go(func() {
			tree := files{"kustomization.yaml": top, "w.yaml": "{apiVersion: x.example/v1, kind: W, metadata: {name: w}, items: [{name: a}]}", "schema.json": schemaFile}
			own := i%4 == 0
			if own {
				tree["kustomization.yaml"] += "openapi: {path: schema.json}\n"
			}
			out := new(Builder).Build(t.Context(), Request{FS: tree.fs(), Dir: "."})
			if out.Failure != nil || strings.Contains(out.Objects[0].JSON(), `{"name":"a"}`) != own {
				t.Errorf("with a schema of its own: %v; got %v, %+v", own, texts(out.Objects), out.Failure)
			}
		})
	}
	all.Wait()
}

func FuzzContentEqualsKustomizes(f *testing.F) {
	for _, value := range []string{
		"yes", "'yes'", "0755", "0o7", "0x1f", "1_000", "+1", "-0", "1.0", "0.25", "-1.5", "1e3", "{b: }", "[{b: }]", "\n- \n- b:", "2024-01-02", "~", "null", "Null", "", "True", "!!str 1", "!!binary aGk=", "9223372036854775808",
		"|\n  a\n  b\n", "|+\n  a\n\n", "|2\n    a\n  b\n", ">\n  a\n   b\n  c\n", ">+\n  a\n\n", "\"a\\tb\\n\"", "\" a\\n\"", "a\n  b", "[a, 1, {b: c}, []]", "{1: a}", "{<<: {a: 1}}", "&x [a]\nb: *x", "{a: 1, a: 2}",
	} {
		f.Add("a: " + value)
	}
	f.Fuzz(func(t *testing.T, text string) {
		node, err := yaml.Parse(text)
		if err != nil || node.YNode().Kind != yaml.MappingNode || yamlguard.Check([]byte(text)) != nil {
			return
		}
		got, gotErr := Content(node)
		want, wantErr := slowContent(node)
		if diff := cmp.Diff(want, got); diff != "" || (gotErr == nil) != (wantErr == nil) {
			t.Errorf("%q gives the errors %v and %v (-kustomize +flate):\n%s", text, wantErr, gotErr, diff)
		}
	})
}
