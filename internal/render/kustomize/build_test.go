package kustomize

import (
	"fmt"
	"strings"
	"testing"
)

func TestAFailureNamesItsFileLineAndFix(t *testing.T) {
	for name, c := range map[string]struct {
		tree files
		want string
	}{
		"a misspelt entry": {
			files{"app/kustomization.yaml": "resources:\n- a.yaml\n- wbe.yaml\n", "app/a.yaml": account, "app/web.yaml": binding},
			`app/kustomization.yaml:3: wbe.yaml does not exist in the source; did you mean "web.yaml"?`,
		},
		"broken YAML in a base": {
			files{"app/kustomization.yaml": "resources: [../base]\n", "base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": account + "---\nkind: A\n\tname: b\n"},
			"base/a.yaml:6: invalid YAML",
		},
		"a wrong indent far down": {files{"app/a.yaml": account + "a:\n  b: 1\n  c:\n    d: 1\n   e: 1\nf: 1\n"}, "app/a.yaml:8: invalid YAML: did not find expected key; "},
		"a stray values file":     {files{"app/values.yaml": "replicas: 3\n"}, "app/values.yaml:1: this document is not a Kubernetes object: it has no kind; without a kustomization.yaml"},
		"an unknown field in a base": {
			files{"app/kustomization.yaml": "resources: [../base]\n", "base/kustomization.yaml": "resources: []\nnamespce: x\n"},
			`base/kustomization.yaml:2: invalid Kustomization: json: unknown field "namespce"`,
		},
		"a repeated key":       {files{"app/a.yaml": account + "kind: Again\n"}, "app/a.yaml:4: invalid YAML: mapping key \"kind\" already defined"},
		"a path above":         {files{"app/kustomization.yaml": "resources:\n- ../../outside.yaml\n"}, "app/kustomization.yaml:2: app/kustomization.yaml: ../../outside.yaml: the path leaves the source"},
		"an absolute path":     {files{"app/kustomization.yaml": "configMapGenerator:\n- {name: a, files: [/etc/hostname]}\n"}, "the path leaves the source"},
		"a generator's config": {files{"app/kustomization.yaml": "generators: [g.yaml]\n", "app/g.yaml": "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, files: [/etc/hostname]}"}, "leaves the source"},
	} {
		out := new(Builder).Build(t.Context(), Request{FS: c.tree.fs(), Dir: "app"})
		if out.Failure == nil {
			t.Errorf("%s: no failure", name)
			continue
		}
		cause := out.Failure
		if got := fmt.Sprintf("%s:%d: %s; %s", cause.File, cause.Line, cause.Message, cause.Hint); !strings.Contains(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestTheFilesOfAGeneratorAreNoNodes(t *testing.T) {
	board := "[" + strings.Repeat("1,", 400_000) + "1]"
	const generator = "configMapGenerator: [{name: board, files: [board.json]}]\n"
	for kustomization, refused := range map[string]bool{generator: false, generator + "resources: [board.json]\n": true} {
		tree := files{"app/kustomization.yaml": kustomization, "app/board.json": board}
		out := new(Builder).Build(t.Context(), Request{FS: tree.fs(), Dir: "app"})
		if (out.Failure != nil) != refused || refused && !strings.Contains(out.Failure.Message, "YAML nodes") {
			t.Errorf("%s: %+v", kustomization, out.Failure)
		}
	}
}

func FuzzParseRemote(f *testing.F) {
	for text, want := range map[string]remote{
		"https://host.example/a/b//deploy/x?ref=v1":       {"https://host.example/a/b", "deploy/x", "v1", true},
		"github.com/a/b/deploy?version=v2&submodules=0":   {"https://github.com/a/b", "deploy", "v2", false},
		"git@host.example:a/b.git/deploy":                 {"git@host.example:a/b.git", "deploy", "", true},
		"git::ssh://git@host.example/group/sub/b.git":     {"ssh://git@host.example/group/sub/b.git", ".", "", true},
		"https://host.example/org/project/_git/repo/base": {"https://host.example/org/project/_git/repo", "base", "", true},
		"../base": {},
	} {
		if got, _ := parseRemote(text); got != want {
			f.Errorf("%s gives %+v", text, got)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, ok := parseRemote(text); ok && (r.url == "" || r.dir == "") {
			t.Errorf("%q gives %+v", text, r)
		}
	})
}
