package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// A tree holds files by path. Its clusters lie in clusters/.
type tree map[string]string

// shapes holds the trees that fleetgen does not make. None needs a host.
var shapes = map[string]func(t tree, n int){
	"one-file": func(t tree, n int) {
		t.kustomization("prod", "app")
		for i := range n {
			t["app/all.yaml"] += configMap(fmt.Sprint("app-", i))
		}
	},
	"one-patch": func(t tree, n int) {
		t.kustomization("prod", "app")
		t["app/kustomization.yaml"] = "patches:\n- target: {kind: ConfigMap}\n  patch: '- {op: add, path: /data/b, value: c}'\nresources:\n"
		for i := range n {
			t["app/kustomization.yaml"] += fmt.Sprintf("- %d.yaml\n", i)
			t[fmt.Sprintf("app/%d.yaml", i)] = configMap(fmt.Sprint("app-", i))
		}
	},
	"generators": func(t tree, n int) {
		t.kustomization("prod", "app")
		t["app/kustomization.yaml"] = "namespace: default\nresources:\n"
		for i := range n {
			name := fmt.Sprint("app-", i)
			t["app/kustomization.yaml"] += "- " + name + "\n"
			t["app/"+name+"/kustomization.yaml"] = "resources: [web.yaml]\nconfigMapGenerator: [{name: " + name +
				", literals: [a=b]}]\n"
			t["app/"+name+"/web.yaml"] = deployment(name)
		}
	},
	"lookups": func(t tree, n int) {
		t["chart/Chart.yaml"] = "{apiVersion: v2, name: web, version: 1.0.0}\n"
		t["chart/templates/all.yaml"] = `{{ if .Values.list }}{{ range (lookup "apps/v1" "Deployment" "" "").items }}{{ end }}{{ end }}` +
			"\n" + configMap("{{ .Release.Name }}") + deployment("{{ .Release.Name }}")
		for i := range n {
			name := fmt.Sprint("app-", i)
			t.kustomization("prod", name)
			t[name+"/release.yaml"] = fmt.Sprintf(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %s, namespace: default}
spec:
  interval: 1h
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
  values: {list: %t}
`, name, i%10 == 0)
		}
	},
	"clusters": func(t tree, n int) {
		const apps = 50
		for i := range apps {
			name := fmt.Sprint("app-", i)
			t[name+"/all.yaml"] = configMap(name) + deployment(name)
			for cluster := range n {
				t.kustomization(fmt.Sprint("c", cluster), name)
			}
		}
	},
}

func (t tree) kustomization(cluster, name string) {
	t["clusters/"+cluster+"/"+name+".yaml"] = fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %[1]s, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  path: ./%[1]s
  sourceRef: {kind: GitRepository, name: flux-system}
  commonMetadata: {labels: {cluster: %[2]s}}
`, name, cluster)
}

func configMap(name string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n  namespace: default\ndata:\n  a: b\n"
}

func deployment(name string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
  namespace: default
spec:
  selector:
    matchLabels:
      app: %[1]s
  template:
    metadata:
      labels:
        app: %[1]s
    spec:
      containers:
        - name: web
          image: registry.example.com/web:1
          envFrom:
            - configMapRef:
                name: %[1]s
`, name)
}

func (t tree) write(dir string) error {
	for name, text := range t {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
