package discovery

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"flate/internal/manifest"
)

type files = map[string]string

func ks(name, path string) string {
	return fmt.Sprintf("---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"+
		"metadata: {name: %s, namespace: flux-system}\nspec: {path: %s, sourceRef: {kind: GitRepository}}\n", name, path)
}

func instance(kind, path string) string {
	return fmt.Sprintf("apiVersion: fluxcd.controlplane.io/v1\nkind: FluxInstance\n"+
		"metadata: {name: flux}\nspec: {sync: {kind: %s, url: u, path: %s}}\n", kind, path)
}

const release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: r}\n"

func TestFind(t *testing.T) {
	bootstrapped := files{
		"clusters/eu/prod/flux-system/gotk-sync.yaml": ks("flux-system", "./clusters/eu/prod"),
		"clusters/eu/prod/apps.yaml":                  ks("apps", "./apps"),
		"clusters/us/prod/flux-system/gotk-sync.yaml": ks("flux-system", "./clusters/us/prod"),
		"clusters/lab/flux-system/gotk-sync.yaml":     "",
		"apps/ks.yaml": ks("web", "./apps/web"), "disabled/ks.yaml": ks("old", "./old"),
	}
	for name, c := range map[string]struct {
		files     map[string]string
		dir, want string
	}{
		"bootstrapped":           {bootstrapped, ".", "eu/prod=clusters/eu/prod lab=clusters/lab us/prod=clusters/us/prod"},
		"below a directory":      {bootstrapped, "clusters/eu", "eu/prod=clusters/eu/prod"},
		"an entry point":         {bootstrapped, "clusters/us/prod", "prod=clusters/us/prod"},
		"what a cluster applies": {bootstrapped, "apps", "eu/prod=clusters/eu/prod"},
		"what none applies":      {bootstrapped, "disabled", "disabled=disabled"},
		"root Kustomizations": {
			files{
				"clusters/a/x.yaml":    ks("apps", "apps"),
				"clusters/b/sub/x.yml": ks("apps", "apps"),
				"apps/ks.yaml":         ks("web", "web"),
			},
			".", "a=clusters/a b=clusters/b",
		},
		"a home lab": {
			files{
				"k8s/flux/cluster/ks.yaml": ks("apps", "./k8s/apps"),
				"k8s/apps/ns/web/ks.yaml":  ks("web", "./k8s/apps/ns/web/app"),
			},
			".", "cluster=k8s/flux/cluster",
		},
		"overlays of one base": {
			files{
				"base/ks.yaml":            ks("apps", "apps"),
				"dev/kustomization.yaml":  "resources: [../base]",
				"live/kustomization.yaml": "resources: [../base/ks.yaml]",
			},
			".", "dev=dev live=live",
		},
		"a shared bootstrap": {
			files{
				"base/flux-system/gotk-sync.yaml":       ks("flux-system", "x"),
				"envs/a/kustomization.yaml":             "resources: [../../base/flux-system]",
				"envs/b/flux-system/kustomization.yaml": "resources: [../../../base/flux-system]",
			},
			".", "a=envs/a b=envs/b",
		},
		"a FluxInstance": {
			files{"setup/flux.yaml": instance("GitRepository", "live"), "live/r.yaml": release},
			".", "live=live",
		},
		"the instance's chart": {
			files{
				"apps/r.yaml":  release + "spec: {values: {instance: {sync: {url: u, path: ./live}}}}\n",
				"live/ks.yaml": ks("apps", "apps"),
			},
			".", "live=live",
		},
		"synced from OCI": {
			files{"fleet/clusters/a/flux-system/i.yaml": instance("OCIRepository", "clusters/a")},
			".", "a=fleet/clusters/a",
		},
		"parts of one cluster": {
			files{"flux/apps/ks.yaml": ks("apps", "apps"), "flux/infra/ks.yaml": ks("infra", "infra")},
			"flux", "flux=flux",
		},
		"a project in a monorepo": {
			files{
				"a/clusters/x/flux-system/gotk-sync.yaml": "",
				"b/flux/ks.yaml": ks("apps", "b/apps"),
				"b/apps/r.yaml":  release,
			},
			"b", "flux=b/flux",
		},
		"beside a kustomization file": {
			files{"a/clusters/x/flux-system/gotk-sync.yaml": "", "a/kustomization.yaml": "resources: []"},
			"a", "x=a/clusters/x",
		},
		"a copy of the synced part": {
			files{"flux/flux-system/i.yaml": instance("GitRepository", "ops/flux")},
			".", "flux=flux",
		},
		"only releases": {files{"r.yaml": release}, ".", "default=."},
		"saved on Windows": {
			files{"clusters/a/x.yaml": "\ufeff" + strings.ReplaceAll(ks("apps", "apps"), "\n", "\r\n")},
			".", "a=clusters/a",
		},
	} {
		tree := fstest.MapFS{}
		for file, text := range c.files {
			tree[file] = &fstest.MapFile{Data: []byte(text)}
		}
		var got []string
		for _, entry := range Find(tree, c.dir, nil).Entries {
			got = append(got, entry.Name+"="+entry.Dir)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestEvidenceIsWeighed(t *testing.T) {
	apps := ks("apps", "apps")
	const patches = "resources: [ks.yaml]\npatches: [{path: ../../stubs/ks.yaml}]"
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"a template":               {files{"starter/ks.yaml": ks(`"${NAME}"`, "x")}, ""},
		"a path to fill in":        {files{"clusters/new/ks.yaml": ks("apps", "apps/<NAME>")}, ""},
		"a disabled app":           {files{"archive/web/ks.yaml": ks("web", "apps")}, ""},
		"an app that nothing has":  {files{"extra/web/ks.yaml": ks("web", "apps")}, ""},
		"a patch":                  {files{"clusters/prod/kustomization.yaml": patches, "stubs/ks.yaml": apps}, ""},
		"only the controllers":     {files{"flux/v2/gotk-components.yaml": ""}, ""},
		"only releases":            {files{"clusters/edge/r.yaml": release}, "clusters/edge"},
		"a group":                  {files{"clusters/g/a/ks.yaml": apps, "clusters/g/b/ks.yaml": apps}, "clusters/g/a clusters/g/b"},
		"one with parts":           {files{"clusters/g/a/ks.yaml": apps, "clusters/g/b/ks.yaml": ks("b", "apps")}, "clusters/g"},
		"a stray copy of the root": {files{"setup/gotk-sync.yaml": ks("flux-system", "./cluster/base")}, ""},
		"parts that a root lists": {
			files{
				"clusters/flux-system/gotk-sync.yaml":     ks("flux-system", "./clusters/flux-system"),
				"clusters/flux-system/kustomization.yaml": "resources: [gotk-sync.yaml, ../parts/ks.yaml]",
				"clusters/parts/ks.yaml":                  apps,
			},
			"clusters/flux-system",
		},
		"a base": {
			files{"clusters/base/ks.yaml": apps, "clusters/dev/kustomization.yaml": "resources: [../base/ks.yaml]"},
			"clusters/dev",
		},
	} {
		tree := fstest.MapFS{"clusters/prod/ks.yaml": {Data: []byte(apps)}, "apps/r.yaml": {Data: []byte(release)}}
		for file, text := range c.files {
			tree[file] = &fstest.MapFile{Data: []byte(text)}
		}
		var got []string
		for _, entry := range All(tree) {
			got = append(got, entry.Dir)
		}
		if want := strings.TrimSpace(c.want + " clusters/prod"); strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", name, got, want)
		}
	}
}

func TestScriptOf(t *testing.T) {
	const module = "resource \"kubernetes_config_map_v1\" \"a\" {\n  metadata {\n    name = %q\n  }\n}\n"
	for _, c := range []struct {
		file, text string
		creates    bool
	}{
		{"up.sh", "kubectl -n flux-system create configmap site-vars --from-env-file=.env", true},
		{"README.md", "kubectl create cm -n flux-system site-vars", true},
		{"up.sh", "kubectl create configmap site-vars-old", false},
		{"Taskfile.yaml", "- kubectl apply --server-side -f {{.DIR}}/site-vars.yaml", true},
		{"up.sh", "kubectl get configmap site-vars", false},
		{"up.sh", "kubectl create secret generic site-vars", false},
		{"main.tf", fmt.Sprintf(module, "site-vars"), true},
		{"main.tf", fmt.Sprintf(module, "${var.name}-vars"), true},
		{"main.tf", fmt.Sprintf(module, "${var.a}-${var.b}"), false},
		{"main.tf", fmt.Sprintf(module, "aws-auth"), false},
		{"main.tf", "yamlencode({\n kind = \"ConfigMap\"\n metadata = {\n name = \"site-vars\"\n}})", true},
	} {
		tree := fstest.MapFS{c.file: {Data: []byte(c.text)}}
		if got := ScriptOf(tree, manifest.ConfigMap.Named("flux-system", "site-vars")); (got == c.file) != c.creates {
			t.Errorf("%s: got %q", c.text, got)
		}
	}
}
