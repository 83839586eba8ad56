package admission_test

import (
	"fmt"
	"strings"
	"testing"

	"flate/internal/apiserver/admission"
	"flate/internal/cache/memo"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
)

// verdict returns "refused", the id of the first warning, or "".
func verdict(found []diag.Diagnostic) (word string) {
	for _, d := range found {
		if d.Severity == diag.Error {
			return "refused"
		}
		if word == "" {
			word = d.Code
		}
	}
	return word
}

const (
	configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}, data: {size: big}}"
	pod       = "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: red}, spec: {containers: [{name: a, image: a}]%s}}"
	red       = "{apiVersion: v1, kind: Namespace, metadata: {name: red}}\n---\n"
	alert     = `{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: a, namespace: default},
		spec: {providerRef: {name: a}, eventSources: [{kind: %s, name: a}]}}`
	scaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a, namespace: default},
		spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, minReplicas: 0, maxReplicas: 1, metrics: [%s]}}`
	smallOnly = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
  validations: [{expression: "object.data.size == 'small'"}]
`
	boundWith = smallOnly + `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small}
spec: {policyName: small, validationActions: [%s]}`
)

func TestOpenAndClosedWorld(t *testing.T) {
	unknown := placeholder.For("test", "value")
	for name, c := range map[string]struct {
		cluster, object string
		account         string
		open, closed    string
	}{
		"valid":                    {object: configMap},
		"a number in data":         {object: strings.Replace(configMap, "big", "1", 1), open: "refused", closed: "refused"},
		"no such namespace":        {object: fmt.Sprintf(pod, ""), open: diag.MissingNamespace, closed: "refused"},
		"no namespace given":       {object: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", open: "refused", closed: "refused"},
		"no such CRD":              {object: "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}", open: diag.UnknownKind, closed: "refused"},
		"a removed API":            {object: "{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: a}}", open: "refused", closed: "refused"},
		"no permission":            {object: configMap, account: "tenant", open: diag.MissingPermission, closed: "refused"},
		"no such class":            {cluster: red, object: fmt.Sprintf(pod, ", priorityClassName: high"), open: diag.MissingObject, closed: "refused"},
		"a placeholder":            {cluster: red, object: fmt.Sprintf(pod, ", dnsPolicy: a-"+unknown), open: diag.Uncertain, closed: diag.Uncertain},
		"scaling to zero":          {object: fmt.Sprintf(scaler, "{type: External, external: {metric: {name: a}, target: {type: Value, value: 1}}}"), open: diag.FeatureGate, closed: "refused"},
		"scaling to zero for good": {object: fmt.Sprintf(scaler, ""), open: "refused", closed: "refused"},
		"a policy denies":          {cluster: fmt.Sprintf(boundWith, "Deny"), object: configMap, open: "refused", closed: "refused"},
		"a policy warns":           {cluster: fmt.Sprintf(boundWith, "Warn"), object: configMap, open: diag.PolicyWarning, closed: diag.PolicyWarning},
		"a policy is unbound":      {cluster: smallOnly, object: configMap},
		"a policy reads a placeholder": {
			cluster: fmt.Sprintf(boundWith, "Deny"), object: strings.Replace(configMap, "big", unknown, 1), open: diag.Uncertain, closed: diag.Uncertain,
		},
		"pod security": {
			cluster: "{apiVersion: v1, kind: Namespace, metadata: {name: red, labels: {pod-security.kubernetes.io/enforce: baseline}}}",
			object:  fmt.Sprintf(pod, ", hostPID: true"), open: "refused", closed: "refused",
		},
		"a limit range": {
			cluster: red + "{apiVersion: v1, kind: LimitRange, metadata: {name: a, namespace: red}, spec: {limits: [{type: Pod, max: {cpu: 1}}]}}",
			object:  fmt.Sprintf(pod, ""), open: "refused", closed: "refused",
		},
		"an alert on a kind of Flux Operator": {object: fmt.Sprintf(alert, "ResourceSet"), closed: "refused"},
		"the same, with the operator": {
			cluster: "{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {name: flux, namespace: flux-system}}", object: fmt.Sprintf(alert, "ResourceSet"),
		},
		"an alert on no kind of Flux": {object: fmt.Sprintf(alert, "Deployment"), open: "refused", closed: "refused"},
	} {
		for strict, want := range map[bool]string{false: c.open, true: c.closed} {
			cluster := newCluster(t, "", strict)
			cluster.put(parse(t, c.cluster)...)
			var request admission.Request
			if c.account != "" {
				request.ServiceAccount = manifest.ServiceAccount.Named("default", c.account)
			}
			if found := cluster.server.Admit(cluster.reader(), request, parse(t, c.object)); verdict(found) != want {
				t.Errorf("%s, strict %v: got %v, want %q", name, strict, found, want)
			}
		}
	}
}

func TestOnlyACreateMayLeaveTheNameToTheServer(t *testing.T) {
	hook, _ := parse(t, fmt.Sprintf(pod, ""))[0].Edit(func(content map[string]any) {
		content["metadata"] = map[string]any{"generateName": "hook-", "namespace": "default"}
	})
	c := newCluster(t, "", true)
	for clientSide, want := range map[bool]string{true: "", false: "refused"} {
		if found := c.server.Admit(c.reader(), admission.Request{ClientSide: clientSide}, []*manifest.Object{hook}); verdict(found) != want {
			t.Errorf("client side %v: got %v, want %q", clientSide, found, want)
		}
	}
}

func TestAnAssumedVersionRefusesOnlyWhatEveryVersionWould(t *testing.T) {
	const named = "metadata: {name: a, namespace: default}"
	for object, assumed := range map[string]string{
		"{apiVersion: helm.toolkit.fluxcd.io/v2beta2, kind: HelmRelease, " + named + "}":      diag.VersionDependent,
		"{apiVersion: certificates.k8s.io/v1, kind: ClusterTrustBundle, metadata: {name: a}}": diag.VersionDependent,
		fmt.Sprintf(pod, ", schedulingGroup: {podGroupName: a}"):                              diag.VersionDependent,
		fmt.Sprintf(pod, ", schedulingGroups: {}"):                                            "refused",
		"{apiVersion: helm.toolkit.fluxcd.io/v3, kind: HelmRelease, " + named + "}":           "refused",
		// Before 1.34 the server does not look at this template, but no pod can be made of it.
		"{apiVersion: apps/v1, kind: StatefulSet, " + named + ", spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}}": "refused",
	} {
		for guessed, want := range map[bool]string{true: assumed, false: "refused"} {
			c := newCluster(t, "", false)
			c.put(parse(t, red)...)
			c.options.Facts.KubeAssumed, c.options.Facts.FluxAssumed = guessed, guessed
			if found := admission.New(c.options).Admit(c.reader(), admission.Request{}, parse(t, object)); verdict(found) != want {
				t.Errorf("%s, assumed %v: got %v, want %q", object, guessed, found, want)
			}
		}
	}
}

func TestAFieldIsKnownFromItsVersionOn(t *testing.T) {
	for kube, want := range map[string]string{"1.31": "refused", "1.32": "", "1.36": ""} {
		c := newCluster(t, kube, true)
		c.put(parse(t, red)...)
		if found := c.server.Admit(c.reader(), admission.Request{}, parse(t, fmt.Sprintf(pod, ", resources: {}"))); verdict(found) != want {
			t.Errorf("Kubernetes %s: got %v, want %q", kube, found, want)
		}
	}
}

// A disk counts what is saved to it.
type disk struct {
	blobs map[memo.Key][]byte
	saves int
}

func (d *disk) Load(key memo.Key) ([]byte, bool) { return d.blobs[key], d.blobs[key] != nil }
func (d *disk) Save(key memo.Key, data []byte)   { d.blobs[key], d.saves = data, d.saves+1 }

func TestVerdictsAreRememberedUnlessASecretIsInThem(t *testing.T) {
	d := &disk{blobs: map[memo.Key][]byte{}}
	savesOf := func(objects []*manifest.Object, want string) int {
		t.Helper()
		c, before := newCluster(t, "", true), d.saves
		c.options.Memo = memo.New(d, "test")
		if found := admission.New(c.options).Admit(c.reader(), admission.Request{}, objects); verdict(found) != want {
			t.Errorf("got %v, want %q", found, want)
		}
		c.options.Memo.Flush()
		return d.saves - before
	}
	carrier := parse(t, strings.Replace(configMap, "big", "hunter2", 1))
	carrier[0].Secrets = []manifest.Mark{{Path: []string{"data"}, Shown: "*"}}
	got := []int{
		savesOf(parse(t, configMap), ""), savesOf(parse(t, configMap), ""),
		savesOf(parse(t, strings.Replace(configMap, "big", "1", 1)), "refused"), savesOf(carrier, ""),
	}
	if fmt.Sprint(got) != "[1 0 0 0]" {
		t.Errorf("a first run, a second, a refusal and a secret value saved %v", got)
	}
}

func TestCheckPolicies(t *testing.T) {
	for text, want := range map[string]string{
		smallOnly:                                "<nil>",
		fmt.Sprintf(boundWith, "Deny"):           "<nil>",
		configMap:                                "test.yaml holds no ValidatingAdmissionPolicy",
		strings.Replace(smallOnly, "==", "=", 1): "spec.validations[0].expression",
		strings.Replace(smallOnly, "validations", "validation", 1):                      `did you mean "validations"?`,
		strings.Replace(fmt.Sprintf(boundWith, "Deny"), "Name: small", "Name: smal", 1): "not among those given",
	} {
		if got := fmt.Sprint(admission.CheckPolicies(parse(t, text))); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
