package rbac

import (
	"testing"

	"flate/internal/manifest"
	"flate/internal/store"
)

func parse(t *testing.T, text string) []*manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func tenant(t *testing.T) *User {
	t.Helper()
	return For(store.New().Reader(manifest.ID{}).With(parse(t, `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tenant, namespace: red}
roleRef: {kind: ClusterRole, name: admin}
subjects: [{kind: Group, name: "system:serviceaccounts:red"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: widgets, labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}}
rules: [{apiGroups: [example.com], resources: [widgets], verbs: ["*"]}]
`)), manifest.ServiceAccount.Named("red", "deployer"), "flux-system")
}

func TestAdminAggregatesFluxAndTheTreesRoles(t *testing.T) {
	user := tenant(t)
	for action, want := range map[Action]bool{
		{"patch", "apps", "deployments", "red", "a"}:                     true,
		{"patch", "apps", "deployments", "blue", "a"}:                    false,
		{"create", "helm.toolkit.fluxcd.io", "helmreleases", "red", "a"}: true,
		{"create", "example.com", "widgets", "red", "a"}:                 true,
		{"create", "example.com", "gadgets", "red", "a"}:                 false,
		{"create", "", "resourcequotas", "red", "a"}:                     false,
	} {
		if user.Can(action) != want {
			t.Errorf("%v: want %v", action, want)
		}
	}
}

func TestAUserGrantsOnlyWhatTheyHold(t *testing.T) {
	for rest, allowed := range map[string]bool{
		"kind: Role, rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]": true,
		"kind: Role, rules: [{apiGroups: [''], resources: [nodes], verbs: [get]}]":   false,
		"kind: RoleBinding, roleRef: {kind: ClusterRole, name: view}":                true,
		"kind: RoleBinding, roleRef: {kind: ClusterRole, name: cluster-admin}":       false,
		"kind: RoleBinding, roleRef: {kind: Role, name: absent}":                     false,
	} {
		o := parse(t, "{apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: a, namespace: red}, "+rest+"}")[0]
		if why := tenant(t).Escalation(o); (why == "") != allowed {
			t.Errorf("%s: %q", rest, why)
		}
	}
}

func TestFluxsOwnAccountsMayDoAnything(t *testing.T) {
	empty := store.New().Reader(manifest.ID{})
	for _, name := range []string{"kustomize-controller", "helm-controller", "flux-operator"} {
		for _, namespace := range []string{"flux-system", "red"} {
			if For(empty, manifest.ServiceAccount.Named(namespace, name), "flux-system").Can(Action{Verb: "create", Resource: "nodes"}) != (namespace == "flux-system") {
				t.Errorf("%s/%s is judged wrongly", namespace, name)
			}
		}
	}
}
