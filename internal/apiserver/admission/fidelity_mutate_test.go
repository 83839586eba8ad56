//go:build apiserver

package admission_test

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/json"

	"flate/internal/manifest"
)

func TestRealServerAgreesOnMutations(t *testing.T) {
	version, err := exec.Command("kube-apiserver", "--version").Output()
	if err == nil && !strings.Contains(string(version), "v1.34.") {
		t.Skipf("the recording is not of %s", version)
	}
	const beta = "admissionregistration.k8s.io/v1beta1"
	server := startServer(t, "--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config="+beta+"=true")
	tr := trial{server, newCluster(t, "1.34", true)}
	install := func(objects []*manifest.Object) {
		for _, o := range objects {
			path := tr.path(o, true)
			if o.APIVersion == beta {
				plural := strings.Replace(strings.ToLower(o.ID.Kind)+"s", "policys", "policies", 1)
				path = "/apis/" + beta + "/" + plural + "/" + o.ID.Name
			}
			if code, body := tr.do(http.MethodPatch, path+"?fieldManager=test", o.JSON()); code >= http.StatusBadRequest {
				t.Fatalf("installing %s: %s", o.ID, body)
			}
		}
	}
	install(parse(t, mutationSetting))
	tr.put(parse(t, mutationSetting)...)
	cases := mutationCases(t)
	for _, test := range cases {
		install(test.policies(t, "v1beta1"))
	}
	// The policies are in force once the last ones of both kinds are, and the schema of the custom kind is known.
	last := mutationCase{Name: "last", Kind: "Widget", Spec: map[string]any{"size": 1}, Policies: []map[string]any{
		{"apply": "Object{spec: Object.spec{size: 2}}"},
		{"validations": []any{map[string]any{"expression": "object.spec.size != 2", "message": "in force"}}},
	}}
	install(last.policies(t, "v1beta1"))
	tr.await("the policies", func() bool {
		_, body := tr.apply(byKustomization.Sent(last.object(t), nil), "&dryRun=All")
		return strings.Contains(body, "in force")
	})
	got := ""
	for _, test := range cases {
		o := byKustomization.Sent(test.object(t), nil)
		code, created := tr.apply(o, "")
		answer := created
		if code < http.StatusBadRequest {
			code, answer = tr.apply(o, "&dryRun=All")
		}
		var stored map[string]any
		if code >= http.StatusBadRequest || json.Unmarshal([]byte(created), &stored) != nil {
			t.Logf("%s: %d %.300s", test.Name, code, answer)
			got += test.Name + ": refused\n"
		} else {
			got += test.Name + ": " + tr.changes(o, stored) + "\n"
		}
	}
	want, _ := os.ReadFile(recordedMutations)
	if *record {
		if err := os.WriteFile(recordedMutations, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("the recording is out of date; run again with -record:\n%s", diff)
	}
}
