package helmrelease_test

import (
	"testing"

	"flate/internal/hosttest"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/simulate/install"
	"flate/internal/simulate/simtest"
)

const rbacV1 = "rbac.authorization.k8s.io/v1"

// tenant returns a Role with rules, bound to the account "tenant".
func tenant(rules string) string {
	const binding = "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}\n" +
		"subjects: [{kind: ServiceAccount, name: tenant}]"
	return object(rbacV1, "Role", "tenant", "rules: ["+rules+"]") + object(rbacV1, "RoleBinding", "tenant", binding)
}

func allow(resource, verbs string) string {
	return "{apiGroups: [''], resources: [" + resource + "], verbs: [" + verbs + "]},"
}

func TestATenantsRightsBoundAllThatHelmDoes(t *testing.T) {
	const as, peek = "serviceAccountName: tenant", `{{ len (lookup "v1" "Secret" "default" "x") }}`
	record, objects := allow("secrets", "list, create, update"), allow("configmaps", "get, create, patch")
	hook := hosttest.Files{"templates/h.yaml": object("v1", "ConfigMap", "h, annotations: {helm.sh/hook: pre-install}", "")}
	run(t, map[string]scenario{
		"the least that will do": {spec: as, beside: tenant(record + objects), strict: true, want: "ready"},
		"a record that cannot be updated": {
			spec: as, beside: tenant(allow("secrets", "list, create") + objects), strict: true,
			want: `degraded InstallFailed \| .*cannot update resource "secrets"`,
		},
		"a hook that cannot be deleted": {
			spec: as, beside: tenant(record + objects), chart: hook, strict: true,
			want: `degraded InstallFailed \| .*cannot delete resource "configmaps"`,
		},
		"a lookup in an open world": {
			spec: as, beside: tenant(record + objects), value: peek, want: "ready InstallSucceeded !missing-permission out=0",
		},
		"an account that is bound outside Git": {
			spec: as, value: peek, want: "ready InstallSucceeded !missing-permission out=0",
		},
	})
}

func TestAnUpgradeTakesTheRightToDelete(t *testing.T) {
	rights := tenant(allow("secrets", "list, create, update") + allow("configmaps", "get, create, patch"))
	tree := func(version, templates string) hosttest.Files {
		return hosttest.Files{
			"clusters/prod/all.yaml": rights + release("app", "serviceAccountName: tenant"),
			"chart/Chart.yaml":       "{apiVersion: v2, name: app, version: " + version + "}",
			"chart/templates/a.yaml": object("v1", "ConfigMap", "a", "") + templates,
		}
	}
	for _, test := range []struct{ flux, obsolete, want string }{
		{"2.9", "b", "UpgradeFailed"},
		{"2.9", "b, annotations: {helm.sh/resource-policy: keep}", "UpgradeSucceeded"},
		{"2.7", "b", "UpgradeSucceeded"},
	} {
		settings := simulate.Settings{Strict: true, Overrides: install.Overrides{FluxVersion: test.flux}}
		before := tree("1.0.0", object("v1", "ConfigMap", test.obsolete, ""))
		cluster := simtest.Merge(t, before, tree("2.0.0", ""), settings).Clusters[0]
		status := cluster.Unit(manifest.HelmRelease.Named("flux-system", "app")).Status
		stays := cluster.Store.Reader(manifest.ID{}).Exists(manifest.ConfigMap.Named("flux-system", "b"))
		if status.Reason != test.want || !stays {
			t.Errorf("%+v: got %s (%s), and the object stays: %t", test, status.Reason, status.Message, stays)
		}
	}
}

func TestLookupFindsWhatEveryClusterHas(t *testing.T) {
	const dns = `{{ dig "spec" "clusterIP" "absent" (lookup "v1" "Service" "kube-system" "kube-dns") }}`
	run(t, map[string]scenario{
		"the address of the DNS is unknown": {value: dns, want: "ready InstallSucceeded out=flate-unknown-"},
		"a closed world has no DNS":         {value: dns, strict: true, want: "ready InstallSucceeded out=absent"},
		"the default account": {
			value: `{{ (lookup "v1" "ServiceAccount" "default" "default").kind }}`,
			want:  "ready InstallSucceeded out=ServiceAccount",
		},
		"the status of a source": {
			value: `{{ with lookup "source.toolkit.fluxcd.io/v1" "GitRepository" "flux-system" "flux-system" }}` +
				`{{ range .status.conditions }}{{ .type }}{{ end }}{{ end }}`,
			want: "ready InstallSucceeded out=ReadyArtifactInStorage",
		},
	})
}
