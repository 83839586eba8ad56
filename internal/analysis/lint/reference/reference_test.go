package reference

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"flate/internal/manifest/manifesttest"
)

func TestTheBuiltInRowsAreValid(t *testing.T) {
	for _, row := range builtIn() {
		if err := row.Validate(); err != nil {
			t.Errorf("%s: %v", row.Field, err)
		}
		for _, pattern := range row.Except {
			if _, err := path.Match(pattern, ""); err != nil {
				t.Errorf("%s: %v", pattern, err)
			}
		}
	}
}

func TestReferencesOfAnObject(t *testing.T) {
	var own []Row
	const rows = `[{from: Backup, field: "spec.from|to.name", to: [Secret, Vault.example.com], key: key}]`
	if err := yaml.UnmarshalStrict([]byte(rows), &own); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		`example.com/v1, kind: Backup, spec: {from: {name: a, key: k}, to: [{name: b, kind: Vault, namespace: other}, {name: c, kind: Tape}]}`: "" +
			"spec.from.name Secret ns/a spec.from.key; spec.to[0].name Vault other/b",
		`cert-manager.io/v1, kind: Certificate, spec: {issuerRef: {name: a, kind: ClusterIssuer}}`: "spec.issuerRef.name ClusterIssuer a",
		`cert-manager.io/v1, kind: Certificate, spec: {issuerRef: {name: a, group: example.com}}`:  "",
		`batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: {serviceAccountName: a}}}}}`: "" +
			"spec.jobTemplate.spec.template.spec.serviceAccountName ServiceAccount ns/a",
		`apps/v1, kind: StatefulSet, spec: {volumeClaimTemplates: [{metadata: {name: v}}], ` +
			`template: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: a}}]}}}`: "",
		`traefik.io/v1alpha1, kind: IngressRoute, spec: {routes: [{middlewares: [{name: a@file}, {name: x-b@kubernetescrd}]}]}`: "" +
			"spec.routes[0].middlewares[1].name Middleware ns/x-b",
		`v1, kind: Service, spec: {selector: {app: a}, ports: [{targetPort: web}]}`: "spec.selector Pod ns/ spec.ports[0].targetPort",
	} {
		var got []string
		for _, r := range NewTable(own).Of(manifesttest.One(t, "{metadata: {name: o, namespace: ns}, apiVersion: "+text+"}")) {
			line := fmt.Sprint(r.Field, " ", r.Target)
			for _, v := range append(r.Keys, r.Ports...) {
				line += " " + v.Field
			}
			got = append(got, line)
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s:\n got %q\nwant %q", text, got, want)
		}
	}
}
