package simulate_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"flate/internal/hosttest"
	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
	"flate/internal/manifest/redact"
	"flate/internal/simulate"
	"flate/internal/simulate/simtest"
)

// fleet returns the files of archive, in which the Kustomization "apps" builds ./apps with the
// variables of the Secret "vars". Whatever the file "spec" holds is added to its spec.
func fleet(archive string) hosttest.Files {
	files := hosttest.Files{"chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		files[file.Name] = strings.ReplaceAll(string(file.Data), "CHART",
			"interval: 1h, chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}")
	}
	files["clusters/prod/apps.yaml"] = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  path: ./apps
  targetNamespace: flux-system
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild: {substituteFrom: [{kind: Secret, name: vars}]}
` + files["spec"]
	return files
}

// everything returns all that a view could print of a cluster.
func everything(c *simulate.Cluster) string {
	var text []byte
	for _, u := range c.Units {
		text = append(text, u.ID.String()+": "+u.Status.Message+"\n"...)
		for _, id := range append(u.Reads, u.Status.WaitsFor...) {
			text = append(text, id.String()+"\n"...)
		}
		for _, d := range append(u.Status.Causes, u.Warnings...) {
			text = append(text, d.Subject().String()+": "+d.Field+": "+d.Message+": "+d.Hint+"\n"...)
		}
	}
	for _, key := range c.Store.Keys() {
		for _, claim := range c.Store.Claims(key) {
			text = manifest.AppendYAML(append(text, key.ID.String()+"\n"...), claim.Object)
		}
	}
	return string(text)
}

// Each case lists in "shown" the lines that must be there, with * for a mask.
func TestMasksFollowTheData(t *testing.T) {
	for name, archive := range map[string]string{
		"substitution": `
-- apps/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: client}, data: {url: "db://${USER}:${PASSWORD^^}@db/${INDEX}", "k-${PASSWORD}": v}}
-- apps/b.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: postgres}, data: {image: "postgres:16.1", replicas: "1"}}
-- shown --
url: db://*:*@db/*
k-*: v
image: postgres:16.1
replicas: "1"
ConfigMap flux-system/postgres
`,
		"a name, and a reference to what is absent": `
-- apps/a.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: "a-${PASSWORD}"}
spec: {CHART}
-- apps/b.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: b}
spec: {CHART, dependsOn: [{name: "absent-${PASSWORD}"}]}
-- chart/templates/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-settings"}}
-- shown --
ConfigMap flux-system/a-*-settings
HelmChart flux-system/flux-system-a-*
helm.toolkit.fluxcd.io/name: a-*
HelmRelease flux-system/absent-*
`,
		"a ConfigMap of values, and a lookup": `
-- apps/a.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: a}
spec: {CHART, valuesFrom: [{kind: ConfigMap, name: values}, {kind: Secret, name: vars, valuesKey: PASSWORD, targetPath: set}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: values}, data: {values.yaml: "{password: ${PASSWORD}, colour: blue}"}}
-- chart/templates/a.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  file: {{ .Values.colour }}-{{ .Values.password | sha1sum }}
  set: is-{{ .Values.set | b32enc | lower | trimAll "=" }}
  found: is-{{ (lookup "v1" "Secret" "flux-system" "vars").data.PASSWORD | b64dec | upper }}
-- shown --
file: blue-*
set: is-*
found: is-*
`,
		"a patch of a Kustomization that a secret went into": `
-- apps/a.yaml --
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: inner}
spec:
  interval: 1h
  prune: true
  path: ./inner
  sourceRef: {kind: GitRepository, name: flux-system}
  commonMetadata: {annotations: {common: "c-${PASSWORD}"}}
  postBuild: {substitute: {AGAIN: "again-${PASSWORD}"}}
  patches: [{target: {kind: ConfigMap}, patch: '[{"op": "add", "path": "/data/patched", "value": "p-${PASSWORD}"}]'}]
-- inner/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}, data: {again: "${AGAIN}", own: hunter}}
-- shown --
patched: p-*
again: again-*
common: c-*
own: hunter
`,
		"replacements and patches for a Secret": `
-- spec --
  patches:
    - {target: {kind: Secret, name: file}, patch: '[{"op": "add", "path": "/stringData/a", "value": "hunter2"}]'}
    - patch: '{apiVersion: v1, kind: Secret, metadata: {name: file}, stringData: {b: hunter2}}'
-- apps/kustomization.yaml --
resources: [a.yaml]
secretGenerator: [{name: made, literals: [literal=hunter2], envs: [a.env]}]
replacements:
  - {source: {name: file, fieldPath: stringData.key}, targets: [{select: {kind: ConfigMap}, fieldPaths: [data.file]}]}
  - {source: {name: made, fieldPath: data.literal}, targets: [{select: {kind: ConfigMap}, fieldPaths: [data.literal]}]}
  - {source: {name: made, fieldPath: data.env}, targets: [{select: {kind: ConfigMap}, fieldPaths: [data.env]}]}
-- apps/a.env --
env=hunter2
-- apps/a.yaml --
{apiVersion: v1, kind: Secret, metadata: {name: file}, stringData: {key: hunter2}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {file: x, literal: x, env: x, colour: blue}}
-- shown --
file: "*"
literal: "*"
env: "*"
colour: blue
`,
		"a ResourceSet": `
-- apps/a.yaml --
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSetInputProvider
metadata: {name: inputs}
spec: {type: Static, defaultValues: {password: "${PASSWORD}", colour: blue}}
---
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {name: set}
spec:
  inputsFrom: [{name: inputs}]
  resources:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: a, namespace: default, annotations: {fluxcd.controlplane.io/checksumFrom: Secret/flux-system/vars}}
      data: {input: "<< inputs.colour >>-<< inputs.password | upper >>", own: "own-${PASSWORD}"}
-- shown --
input: blue-*
own: own-*
checksum: sha256:*
`,
		"a refusal": `
-- apps/a.yaml --
{apiVersion: v1, kind: Service, metadata: {name: postgres, annotations: {user: "${USER}"}}, spec: {type: "${PASSWORD}", ports: [{port: 1}]}}
-- shown --
Service flux-system/postgres was refused
Unsupported value: "*"
`,
		"a policy's message": `
-- apps/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: limits}, data: {domain: "${PASSWORD}"}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: domain}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [serviceaccounts]}]}
  validations:
    - {expression: "false", messageExpression: "'use ' + params.data.domain"}
    - {expression: "false", message: "ask ${USER}"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: domain}
spec: {policyName: domain, validationActions: [Deny], paramRef: {name: limits, parameterNotFoundAction: Deny}}
-- clusters/prod/account.yaml --
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: account, namespace: flux-system}
spec: {interval: 1h, prune: true, path: ./account, dependsOn: [{name: apps}], sourceRef: {kind: GitRepository, name: flux-system}}
-- account/a.yaml --
{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: flux-system}}
-- shown --
denied request: use *
denied request: ask *
`,
		"a name that a hint offers, and an account": `
-- apps/a.yaml --
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: near}
spec: {interval: 1h, prune: true, path: ./inner, dependsOn: [{name: hunter}], sourceRef: {kind: GitRepository, name: flux-system}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: "${PASSWORD}"}
spec: {interval: 1h, prune: true, path: ./inner, serviceAccountName: "${USER}", sourceRef: {kind: GitRepository, name: flux-system}}
-- inner/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: flux-system}}
-- shown --
did you mean "*"?
system:serviceaccount:flux-system:*
`,
		"an ArtifactGenerator, and what a ResourceSet misses": `
-- apps/a.yaml --
apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: parts}
spec:
  sources: [{alias: repo, kind: GitRepository, name: flux-system}]
  artifacts: [{name: "part-${PASSWORD}", copy: [{from: "@repo/chart/**", to: "@artifact/"}]}]
---
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {name: set}
spec:
  dependsOn: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: "absent-${PASSWORD}"}]
  resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}}]
-- shown --
ExternalArtifact flux-system/part-*
it waits for ConfigMap default/absent-*
`,
		"broken YAML": `
-- apps/a.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  a: ${STAR}
-- shown --
unknown anchor '*'
`,
		"a malformed literal": `
-- apps/kustomization.yaml --
secretGenerator: [{name: made, literals: [password=hunter2, hunter3]}]
-- shown --
invalid literal source *
`,
	} {
		t.Run(name, func(t *testing.T) {
			vars := manifesttest.One(t, `{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: flux-system},
  stringData: {USER: postgres, INDEX: "1", PASSWORD: hunter2, STAR: "*hunter2"}}`)
			files := fleet(archive)
			c := simtest.Cluster(t, files, simulate.Settings{Admit: true, State: []*manifest.Object{vars}}, nil)
			shown := everything((&simulate.Result{Clusters: []*simulate.Cluster{c}}).Masked().Clusters[0])
			for _, secret := range []string{"hunter2", "hunter3", "HUNTER2", base64.StdEncoding.EncodeToString([]byte("hunter2"))} {
				if strings.Contains(shown, secret) {
					t.Errorf("%s is shown", secret)
				}
			}
			if strings.Contains(shown, "made-"+redact.Mask) {
				t.Error("the hash of a generated name is masked")
			}
			for line := range strings.Lines(files["shown"]) {
				if !strings.Contains(shown, strings.ReplaceAll(strings.TrimSpace(line), "*", redact.Mask)) {
					t.Errorf("%q is not shown", line)
				}
			}
			if t.Failed() {
				t.Logf("%.3000s", shown)
			}
		})
	}
}
