package recording

import (
	"fmt"
	"testing"
)

func TestOnlyWhatGoTypesChangeIsForgiven(t *testing.T) {
	for _, test := range []struct {
		apiVersion, want, got string
		same                  bool
	}{
		{"v1", "spec: {port: 80}", "spec: {port: 81}", false},
		{"v1", "spec: {port: 80}", "spec: {port: '80'}", false},
		{"v1", "spec: {ports: [a]}", "spec: {ports: [a, b]}", false},
		{"v1", "spec: {}", "spec: {paused: false, args: [], selector: {}}", true},
		{"v1", "spec: {}", "spec: {replicas: 0}", false},
		{"v1", "spec: {protocol: TCP}", "spec: {}", true},
		{"v1", "spec: {protocol: UDP}", "spec: {}", false},
		{"v1", "data: {}", "data: {key: ''}", false},
		{"v1", "data: {key: ''}", "data: {}", false},
		{"v1", "spec: {limits: {cpu: 500m}}", "spec: {limits: {cpu: 0.5}}", true},
		{"v1", "spec: {limits: {cpu: 500m}}", "spec: {limits: {cpu: 5}}", false},
		{"v1", "data: {key: <volatile>}", "data: {key: any}", true},
		{"example.com/v1", "spec: {}", "spec: {paused: false}", false},
		{"example.com/v1", "spec: {limits: {cpu: 500m}}", "spec: {limits: {cpu: 0.5}}", false},
	} {
		const layout = "{apiVersion: %s, kind: Thing, metadata: {name: a}, %s}"
		want := Want{objects: parseObjects(t, fmt.Sprintf(layout, test.apiVersion, test.want))}
		faults := want.CompareObjects(t, fmt.Sprintf(layout, test.apiVersion, test.got))
		if same := len(faults) == 0; same != test.same {
			t.Errorf("%s, recorded as %s: %q", test.got, test.want, faults)
		}
	}
}

func TestAbsentAndExtraObjectsDisagree(t *testing.T) {
	want := Want{
		Statuses: []Status{{Kind: "Kustomization", Name: "recorded", Ready: true}},
		objects:  parseObjects(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: recorded}}"),
	}
	if faults := want.CompareObjects(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}"); len(faults) != 2 {
		t.Errorf("objects: %q", faults)
	}
	if faults := want.CompareStatuses([]Status{{Kind: "Kustomization", Name: "other"}}); len(faults) != 2 {
		t.Errorf("statuses: %q", faults)
	}
}
