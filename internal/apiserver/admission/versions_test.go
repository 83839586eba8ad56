package admission_test

import (
	"fmt"
	"testing"

	"flate/internal/diag"
	"flate/internal/manifest"
)

func networkPolicy(cidr, label string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a, namespace: red, labels: {a: %s}},
		spec: {ingress: [{from: [{ipBlock: {cidr: %s}}]}]}}`, label, cidr)
}

func TestEachVersionOfKubernetesHasItsOwnRules(t *testing.T) {
	const (
		external = "{type: External, external: {metric: {name: a}, target: {type: Value, value: 1}}}"
		bundle   = "{apiVersion: certificates.k8s.io/v1, kind: ClusterTrustBundle, metadata: {name: a}}"
		widget   = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: red}, spec: {size: 4294967295}}"
		probed   = `{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: default},
			spec: {containers: [{name: a, image: a, livenessProbe: {%s}}]}}`
		recreated = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a, namespace: red},
			spec: {updateStrategy: {type: Recreate}, selector: {matchLabels: {a: b}},
			template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}`
	)
	later := diag.VersionDependent
	for _, test := range []struct{ object, version, want, nextVersion, nextWant string }{
		{networkPolicy("10.0.0.1/8", "a"), "1.35", "", "1.36", "refused"},
		{fmt.Sprintf(pod, ", hostAliases: [{ip: 010.0.0.1, hostnames: [a]}]"), "1.35", "", "1.36", "refused"},
		{widget, "1.35", "", "1.36", "refused"},
		{fmt.Sprintf(scaler, external), "1.36", "refused", "1.37", ""},
		{bundle, "1.36", "refused", "1.37", ""},
		{fmt.Sprintf(pod, ", volumes: [{name: a, emptyDir: {mode: 511}}]"), "1.36", "refused", "1.37", ""},
		{fmt.Sprintf(pod, ", volumes: [{name: a, emptyDir: {mode: 7777}}]"), "1.37", "", "1.38", "refused"},
		{fmt.Sprintf(probed, "httpGet: {port: 80, protocol: HTTP}"), "1.37", "", "1.38", "refused"},
		{fmt.Sprintf(probed, "grpc: {port: 80, mode: tls}"), "1.37", "", "1.38", "refused"},
		{recreated, "1.37", "refused", "1.38", ""},
		{fmt.Sprintf(pod, ", podNetwork: None"), "1.37", "refused", "1.38", ""},
		{fmt.Sprintf(pod, ", fromTheFuture: true"), "1.38", "refused", "1.39", later},
		{fmt.Sprintf(pod, ", dnsPolicy: FromTheFuture"), "1.38", "refused", "1.39", later},
		{fmt.Sprintf(pod, ", hostname: A_"), "1.38", "refused", "1.39", "refused"},
		{"{apiVersion: apps/v1, kind: FutureSet, metadata: {name: a}}", "1.38", "refused", "1.39", later},
		{"{apiVersion: apps/v2, kind: Deployment, metadata: {name: a}}", "1.38", "refused", "1.39", later},
		{"{apiVersion: apps/v1beta1, kind: Deployment, metadata: {name: a}}", "1.38", "refused", "1.39", "refused"},
		{"{apiVersion: v1, kind: Configmap, metadata: {name: a}}", "1.38", "refused", "1.39", "refused"},
	} {
		for version, want := range map[string]string{test.version: test.want, test.nextVersion: test.nextWant} {
			c := newCluster(t, version, true)
			c.put(parse(t, mutationSetting)...)
			if found := c.server.Admit(c.reader(), byKustomization, parse(t, test.object)); verdict(found) != want {
				t.Errorf("%s on %s: got %v, want %q", test.object, version, found, want)
			}
		}
	}
}

func TestAnUpdateMayKeepAnAddressThatIsNoLongerValid(t *testing.T) {
	c := newCluster(t, "1.36", true)
	c.put(parse(t, red)...)
	live := byKustomization.Sent(parse(t, networkPolicy("10.0.0.1/8", "a"))[0], nil)
	for cidr, want := range map[string]string{"10.0.0.1/8": "", "10.0.0.2/8": "refused"} {
		update := byKustomization.Sent(parse(t, networkPolicy(cidr, "b"))[0], live)
		if found := c.server.Admit(c.reader(), byKustomization, []*manifest.Object{update}); verdict(found) != want {
			t.Errorf("%s: got %v, want %q", cidr, found, want)
		}
	}
}
