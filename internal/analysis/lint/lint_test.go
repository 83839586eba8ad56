package lint_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/analysis/lint"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/simulate/simtest"
)

const extra = `
-- clusters/prod/extra.yaml --
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: extra, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  path: ./extra
  sourceRef: {kind: GitRepository, name: flux-system}
`

func TestCheck(t *testing.T) {
	for name, c := range map[string]struct {
		overlay string
		want    []string
	}{
		"a sound tree": {},
		"dangling references": {`
-- platform/job.yaml --
apiVersion: batch/v1
kind: Job
metadata: {name: job, namespace: flux-system}
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: runner
      containers:
        - name: job
          image: job
          args: [--secret-name=made-here]
          envFrom: [{secretRef: {name: token}}, {secretRef: {name: maybe, optional: true}}, {secretRef: {name: promised}}]
          env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: DOMAINS}}}]
      volumes:
        - {name: a, persistentVolumeClaim: {claimName: data}}
        - {name: b, secret: {secretName: made-here}}
        - {name: c, configMap: {name: kube-root-ca.crt}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: tls, namespace: flux-system}
spec: {secretName: promised}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop}
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}
  rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: webb, port: {number: 80}}}}]}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: flux-system}
spec:
  rules: [{backendRefs: [{name: web, namespace: shop}, {name: web}, {name: bucket, kind: Backend, group: example.com}]}]
`, []string{
			`dangling-reference spec.template.spec.serviceAccountName: add it to the tree or, if it is made elsewhere, to --cluster-state`,
			`dangling-reference spec.template.spec.containers[0].envFrom[0].secretRef.name: did you mean "tokens"?`,
			`dangling-reference spec.template.spec.containers[0].env[0].valueFrom.configMapKeyRef.key: did you mean "DOMAIN"?`,
			`dangling-reference spec.template.spec.volumes[0].persistentVolumeClaim.claimName: add it to the tree or, if it is made elsewhere, to --cluster-state`,
			`dangling-reference spec.rules[0].http.paths[0].backend.service.name: did you mean "web"?`,
			`dangling-reference spec.rules[0].backendRefs[1].name: there is one of that name in namespace "shop"`,
			`missing-grant spec.rules[0].backendRefs[0].name: add one to namespace shop with ` +
				`from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: flux-system}] and to: [{group: "", kind: Service}]`,
		}},
		"pod security": {"-- platform/namespace.yaml+ --\n  labels: {pod-security.kubernetes.io/enforce: restricted}\n", []string{
			"pod-security spec.template.spec: harden the pod, or lower the label pod-security.kubernetes.io/enforce of namespace shop",
			"pod-security spec.template.spec: harden the pod, or lower the label pod-security.kubernetes.io/enforce of namespace shop",
		}},
		"two owners": {extra + "-- extra/namespace.yaml --\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n", []string{
			"two-owners : leave it to one of them, and have the others depend on that one",
		}},
		"a namespace by luck": {extra + "-- extra/a.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: red}}\n", []string{
			"bootstrap-order metadata.namespace: add to Kustomization flux-system/extra: dependsOn: [{name: platform, namespace: flux-system}]",
		}},
		"a namespace in order": {extra + "  dependsOn: [{name: apps}]\n-- extra/a.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: red}}\n", nil},
		"a release's CRD without wait": {extra + `  dependsOn: [{name: apps}]
-- extra/a.yaml --
{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}
-- charts/cache/crds/widget.yaml --
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`, []string{"bootstrap-order kind: set wait: true on Kustomization flux-system/apps"}},
		"optional variables by luck": {extra + `  postBuild: {substituteFrom: [{kind: ConfigMap, name: settings, optional: true}]}
-- extra/a.yaml --
{apiVersion: v1, kind: Namespace, metadata: {name: a, annotations: {flate/silence: two-owner}}}
`, []string{
			"bootstrap-order spec.postBuild.substituteFrom[0]: add to Kustomization flux-system/extra: dependsOn: [{name: platform, namespace: flux-system}]",
			"unknown-warning-id metadata.annotations: ",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			result := simtest.Shop(t, c.overlay)
			cluster := result.Clusters[0]
			if cluster.Verdict() == simulate.Red {
				t.Fatal(cluster.Causes()[0].Status.Message)
			}
			var got []string
			for _, d := range lint.New(result, lint.Options{}).Check(cluster) {
				got = append(got, fmt.Sprintf("%s %s: %s", d.Code, d.Field, d.Hint))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestTheNearestLevelCounts(t *testing.T) {
	annotated := func(annotation, ids string) *manifest.Object {
		o, _ := manifest.New(map[string]any{"metadata": map[string]any{"annotations": map[string]any{annotation: ids}}})
		return o
	}
	silent, loud := annotated(lint.SilenceAnnotation, "uncertain, two-owners"), annotated(lint.ErrorOnAnnotation, "all")
	named, all := []string{diag.TwoOwners}, []string{lint.All}
	for i, c := range []struct {
		run          lint.Levels
		unit, object *manifest.Object
		want         diag.Severity
	}{
		{lint.Levels{}, nil, nil, diag.Warning},
		{lint.Levels{Silence: named, ErrorOn: all}, nil, nil, ""},
		{lint.Levels{Silence: all, ErrorOn: named}, nil, nil, diag.Error},
		{lint.Levels{ErrorOn: named}, silent, nil, ""},
		{lint.Levels{Silence: named}, silent, loud, diag.Error},
	} {
		d, kept := c.run.Judge(diag.Diagnostic{Severity: diag.Warning, Code: diag.TwoOwners, Object: c.object}, c.unit)
		if kept != (c.want != "") || kept && d.Severity != c.want {
			t.Errorf("case %d: %q, kept %v; want %q", i, d.Severity, kept, c.want)
		}
	}
	if _, kept := (lint.Levels{Silence: all}).Judge(diag.Diagnostic{Severity: diag.Error}, silent); !kept {
		t.Error("an error was silenced")
	}
}
