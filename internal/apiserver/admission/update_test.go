package admission_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/apiserver/admission"
	"flate/internal/diag"
	"flate/internal/manifest"
)

var (
	byKustomization = admission.Request{Manager: admission.KustomizeManager}
	byHelm          = admission.Request{Manager: admission.HelmManager}
	byHelm3         = admission.Request{Manager: admission.HelmManager, ClientSide: true}
	byHand          = admission.Request{}
)

// Each of these takes the fields that differ from case to case.
const (
	inDefault   = "metadata: {name: a, namespace: default}"
	podTemplate = "template: {metadata: {labels: {a: b, c: d}}, spec: {containers: [{name: a, image: 'a:1'}]}}"
	deployment  = "{apiVersion: apps/v1, kind: Deployment, " + inDefault + ", spec: {" + podTemplate + ", %s}}"
	service     = "{apiVersion: v1, kind: Service, " + inDefault + ", spec: {ports: [{port: 80}], %s}}"
	settings    = "{apiVersion: v1, kind: ConfigMap, " + inDefault + ", %s}"
	claim       = "{apiVersion: v1, kind: PersistentVolumeClaim, " + inDefault + ", spec: {accessModes: [ReadWriteOnce], %s}}"
	queue       = "{apiVersion: example.com/v1, kind: Queue, " + inDefault + ", spec: {%s}}"
	queues      = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: queues.example.com},
		spec: {group: example.com, names: {kind: Queue, plural: queues}, %s}}`
	selects = "selector: {matchLabels: {a: b}}, "
)

func versions(storage string, others ...string) string {
	const version = `{name: %s, served: true, storage: %v, schema: {openAPIV3Schema: {type: object, properties: {
		spec: {type: object, properties: {
			size: {type: integer, maximum: 10},
			mode: {type: string, default: fast},
			limits: {type: object, additionalProperties: {type: string}},
			region: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]},
			readers: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
				items: {type: object, required: [name], properties: {name: {type: string}}}}}}}}}}`
	list := fmt.Sprintf(version, storage, true)
	for _, name := range others {
		list += ", " + fmt.Sprintf(version, name, false)
	}
	return "scope: Namespaced, versions: [" + list + "]"
}

func sized(size, class string) string {
	return fmt.Sprintf("resources: {requests: {storage: %s}}, storageClassName: %s", size, class)
}

func updateCluster(t *testing.T) *cluster {
	t.Helper()
	c := newCluster(t, "1.34", true)
	c.put(parse(t, fmt.Sprintf(queues, versions("v1", "v2"))+`
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: elastic}, provisioner: a, allowVolumeExpansion: true}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: a,
 metadata: {name: fixed, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: tier}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}]}
  validations:
  - {expression: "object.?data.?tier == oldObject.?data.?tier"}
  - {expression: "object.?data.?plan == oldObject.?data.?plan", reason: Forbidden}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: tier}
spec: {policyName: tier, validationActions: [Deny]}`)...)
	return c
}

// history returns the last of some objects, each of which has landed on the one before.
func history(t *testing.T, request admission.Request, live *manifest.Object, shape string, fields ...string) *manifest.Object {
	t.Helper()
	for _, text := range fields {
		live = request.Sent(parse(t, fmt.Sprintf(shape, text))[0], live)
	}
	return live
}

func TestUpdates(t *testing.T) {
	for name, c := range map[string]struct {
		shape   string
		applies []string
		want    string
	}{
		"a selector":              {deployment, []string{selects, "selector: {matchLabels: {c: d}}"}, "invalid"},
		"replicas":                {deployment, []string{selects, selects + "replicas: 3"}, ""},
		"a misspelt field":        {deployment, []string{selects, selects + "replica: 3"}, "refused"},
		"a value out of range":    {deployment, []string{selects, selects + "replicas: -1"}, "invalid"},
		"Recreate over a default": {deployment, []string{selects, selects + "strategy: {type: Recreate}"}, "invalid"},
		"Recreate over its own": {deployment, []string{
			selects + "strategy: {rollingUpdate: {maxSurge: 1}}", selects + "strategy: {type: Recreate}"}, ""},
		"to headless":                {service, []string{"", "clusterIP: None"}, "invalid"},
		"headless to LoadBalancer":   {service, []string{"clusterIP: None", "type: LoadBalancer"}, "invalid"},
		"LoadBalancer to ClusterIP":  {service, []string{"type: LoadBalancer", ""}, ""},
		"to ExternalName":            {service, []string{"", "type: ExternalName, externalName: a.example.com"}, ""},
		"a claim grows":              {claim, []string{sized("1Gi", "elastic"), sized("2Gi", "elastic")}, ""},
		"a claim cannot grow":        {claim, []string{sized("1Gi", "fixed"), sized("2Gi", "fixed")}, "refused"},
		"a claim shrinks":            {claim, []string{sized("2Gi", "elastic"), sized("1Gi", "elastic")}, "invalid"},
		"a size is respelled":        {claim, []string{sized("1Gi", "fixed"), sized("1024Mi", "fixed")}, ""},
		"the default class is named": {claim, []string{"resources: {requests: {storage: 1Gi}}", sized("1Gi", "fixed")}, ""},
		"another class is named":     {claim, []string{"resources: {requests: {storage: 1Gi}}", sized("1Gi", "elastic")}, "invalid"},
		"frozen data":                {settings, []string{"immutable: true, data: {a: b}", "immutable: true, data: {a: c}"}, "invalid"},
		"freezing new data":          {settings, []string{"data: {a: b}", "immutable: true, data: {a: c}"}, ""},
		"a policy compares":          {settings, []string{"data: {tier: a}", "data: {tier: b}"}, "invalid"},
		"a policy forbids":           {settings, []string{"data: {plan: a}", "data: {plan: b}"}, "refused"},
		"a transition rule":          {queue, []string{"region: a", "region: b"}, "invalid"},
		"a map is emptied":           {queue, []string{"limits: {a: b}", "limits: {}"}, "invalid"},
		"a bad value stays":          {queue, []string{"size: 50", "size: 50, mode: slow"}, ""},
		"nothing changes":            {queue, []string{"size: 50", "size: 50"}, ""},
		"a bad value changes":        {queue, []string{"size: 50", "size: 40"}, "invalid"},
		"a served version goes":      {queues, []string{versions("v2", "v1"), versions("v2")}, ""},
		"a stored version goes":      {queues, []string{versions("v1"), versions("v2", "v1"), versions("v2")}, "invalid"},
		"a scope":                    {queues, []string{versions("v1"), strings.Replace(versions("v1"), "Namespaced", "Cluster", 1)}, "invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := updateCluster(t)
			o := history(t, byKustomization, nil, c.shape, c.applies...)
			found := cluster.server.Admit(cluster.reader(), byKustomization, []*manifest.Object{o})
			got := verdict(found)
			if got == "refused" && found[0].Refusal == diag.Invalid {
				got = "invalid"
			}
			if got != c.want {
				t.Errorf("got %q, want %q: %v", got, c.want, found)
			}
		})
	}
}

func TestAnObjectThatTheStateOnlyNamesHasNoImmutableFields(t *testing.T) {
	c := updateCluster(t)
	stub := parse(t, "{apiVersion: apps/v1, kind: Deployment, "+inDefault+"}")[0]
	o := history(t, byKustomization, stub, deployment, selects)
	if found := c.server.Admit(c.reader(), byKustomization, []*manifest.Object{o}); len(found) > 0 {
		t.Errorf("got %v", found)
	}
}

func TestAnUpdateNeedsTheRightToPatchOnly(t *testing.T) {
	c := updateCluster(t)
	c.put(parse(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, `+inDefault+`,
  rules: [{apiGroups: [""], resources: [configmaps], verbs: [patch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, `+inDefault+`,
  roleRef: {kind: Role, name: a}, subjects: [{kind: ServiceAccount, name: tenant}]}`)...)
	for _, request := range []admission.Request{byKustomization, byHelm3} {
		request.ServiceAccount = manifest.ServiceAccount.Named("default", "tenant")
		update := history(t, request, nil, settings, "data: {a: b}", "data: {a: c}")
		for o, want := range map[*manifest.Object]string{update: "", update.Over: "refused"} {
			if found := c.server.Admit(c.reader(), request, []*manifest.Object{o}); verdict(found) != want {
				t.Errorf("%+v, %s: got %v, want %q", request, o.JSON(), found, want)
			}
		}
	}
}

func TestStoredKeepsTheFieldsOfOtherManagers(t *testing.T) {
	c := updateCluster(t)
	for _, request := range []admission.Request{byKustomization, byHelm, byHelm3} {
		o := history(t, byHand, nil, settings, "data: {mode: a, extra: x}")
		o = history(t, request, o, settings, "data: {mode: b, gone: z}", "data: {mode: c}")
		want := map[string]any{"mode": "c", "extra": "x"}
		if diff := cmp.Diff(want, c.server.Stored(c.reader(), o)["data"]); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", request, diff)
		}
	}
	o := history(t, byHelm, nil, queue, "readers: [{name: a}]")
	o = history(t, byKustomization, o, queue, "readers: [{name: b}]")
	want := map[string]any{"mode": "fast", "readers": []any{map[string]any{"name": "a"}, map[string]any{"name": "b"}}}
	if diff := cmp.Diff(want, c.server.Stored(c.reader(), o)["spec"]); diff != "" {
		t.Errorf("a keyed list (-want +got):\n%s", diff)
	}
}

func TestSame(t *testing.T) {
	const scaler = "{apiVersion: autoscaling/%s, kind: HorizontalPodAutoscaler, " + inDefault + ", spec: {maxReplicas: 3, %s}}"
	const cpu = "metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]"
	text := fmt.Sprintf
	for _, c := range []struct {
		before, after string
		want          bool
	}{
		{text(claim, sized("1Gi", "a")), text(claim, sized("1024Mi", "a")), true},
		{text(claim, sized("1Gi", "a")), text(claim, sized("2Gi", "a")), false},
		{text(deployment, selects), text(deployment, selects+"replicas: 1"), true},
		{text(deployment, selects+"replicas: 2"), text(deployment, selects), false},
		{text(queue, "size: 1"), text(queue, "size: 1, mode: fast"), true},
		{text(queue, "size: 1"), strings.Replace(text(queue, "size: 1"), "v1", "v2", 1), true},
		{text(scaler, "v1", "targetCPUUtilizationPercentage: 70"), text(scaler, "v2", cpu), true},
		{text(scaler, "v2", cpu), text(scaler, "v1", "targetCPUUtilizationPercentage: 60"), false},
		{text(settings, ""), strings.Replace(text(settings, ""), "name: a", "name: a, labels: {a: b}", 1), false},
	} {
		cluster := updateCluster(t)
		after := history(t, byKustomization, nil, "%s", c.before, c.after)
		if got := cluster.server.Same(cluster.reader(), after.Over, after); got != c.want {
			t.Errorf("%s\n%s\ngot %v, want %v", c.before, c.after, got, c.want)
		}
	}
}

func TestOthersAreJudgedByAllOfAnObjectAndNotByWhatWasSentLast(t *testing.T) {
	const (
		class      = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: theirs}, %s}"
		namespace  = "{apiVersion: v1, kind: Namespace, metadata: {name: red, %s}}"
		parameters = "{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: default}, data: {%s}}"
		policy     = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: size},
  spec: {paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: object.data.size == params.data.size}],
    matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: size},
  spec: {policyName: size, validationActions: [Deny], paramRef: {name: limits, parameterNotFoundAction: Deny}}}`
	)
	grown := history(t, byKustomization, nil, claim, sized("1Gi", "theirs"), sized("2Gi", "theirs"))
	created := func(text string) *manifest.Object { return byKustomization.Sent(parse(t, text)[0], nil) }
	for name, c := range map[string]struct {
		shape, live, sent string
		subject           *manifest.Object
		want              string
	}{
		"a class that can grow":       {class, "provisioner: a, allowVolumeExpansion: true", "reclaimPolicy: Delete", grown, ""},
		"a class that cannot":         {class, "provisioner: a", "reclaimPolicy: Delete", grown, "refused"},
		"a class that is not known":   {class, "", "reclaimPolicy: Delete", grown, diag.MissingObject},
		"a class that is told not to": {class, "", "allowVolumeExpansion: false", grown, "refused"},
		"a namespace's level": {namespace, "labels: {pod-security.kubernetes.io/enforce: restricted}", "labels: {a: b}",
			created(fmt.Sprintf(pod, "")), "refused"},
		"a policy's parameters": {parameters, "size: big", "other: a", created(configMap), ""},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newCluster(t, "1.34", false)
			var live *manifest.Object
			if c.live != "" {
				live = history(t, byHand, nil, c.shape, c.live)
			}
			cluster.put(append(parse(t, policy), history(t, byKustomization, live, c.shape, c.sent))...)
			found := cluster.server.Admit(cluster.reader(), byKustomization, []*manifest.Object{c.subject})
			if got := verdict(found); got != c.want {
				t.Errorf("got %q, want %q: %v", got, c.want, found)
			}
		})
	}
}
