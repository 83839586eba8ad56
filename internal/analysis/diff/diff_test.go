package diff_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/analysis/diff"
)

const entry = "clusters/prod/app.yaml"

var (
	app = repo{entry: kustomization("app", "prune: true"), "app/web.yaml": deployment("web", "", ""), "app/data.yaml": claim("data")}

	chart = repo{
		entry:                         release("web", "values: {level: info}"),
		"chart/Chart.yaml":            "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"chart/templates/data.yaml":   claim("data"),
		"chart/templates/config.yaml": configMap("config, labels: {helm.sh/chart: 'web-{{ .Chart.Version }}'}", "level: {{ .Values.level }}"),
		"chart/templates/web.yaml": deployment("web",
			`annotations: {checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum }}}`, ""),
	}

	random = chart.with("chart/templates/random.yaml", object("v1", "Secret", "random", "stringData: {key: {{ randAlpha 9 }}}"))

	generated = app.with(
		"app/web.yaml", deployment("web", "", "envFrom: [{configMapRef: {name: env}}, {secretRef: {name: login}}]"),
		"app/kustomization.yaml", `{namespace: flux-system, resources: [web.yaml], configMapGenerator: [{name: env, literals: [level=info]}],
  secretGenerator: [{name: login, literals: [user=admin, password=hunter2]}]}`,
	)
)

type scenario struct {
	before, after repo
	want          string
}

func run(t *testing.T, scenarios map[string]scenario) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := review(t, s.before, s.after, diff.Options{})
			want := regexp.MustCompile(`(?m)^\s+`).ReplaceAllString(s.want+"\n", "")
			if got := outline(r); got != want || r.Empty() != (want == "") {
				t.Errorf("empty: %v; got:\n%s\nwant:\n%s", r.Empty(), got, want)
			}
		})
	}
}

func TestChanges(t *testing.T) {
	two := app.with("clusters/prod/other.yaml", kustomization("other", "prune: true"), "other/a.yaml", configMap("other", "a: b"))
	summed := app.with("app/web.yaml", deployment("web", "annotations: {checksum/config: abababab}", ""))
	run(t, map[string]scenario{
		"equal inputs with random values": {random, random.with("README.md", "new"), ""},
		"an upgrade draws a password again": {random, random.replace("1.0.0", "1.1.0"), `
			new-secret: Secret random would get new random values (key), so what knows the old ones stops working
			restart: Deployment web would restart
			bump: web 1.0.0 -> 1.1.0 in 1
			changed: Secret random data.key (holds random values)`},
		"a chart that keeps its version": {chart, chart.replace("| sha256sum", "| upper | sha256sum"), `
			not-applied: HelmRelease web would not get the edits to its chart, whose version stays the same`},
		"an image": {app, app.replace("web:1", "web:2"), `
			restart: Deployment web would restart
			bump: web 1 -> 2 in 1
			changed: Deployment web spec.template.spec.containers.web.image`},
		"a checksum follows a value": {chart, chart.replace("info", "debug"), `
			restart: Deployment web would restart
			changed: ConfigMap config data.level
			changed: HelmRelease web spec.values.level`},
		"a bump is stated once": {chart, chart.replace("1.0.0", "1.1.0"), `
			restart: Deployment web would restart
			bump: web 1.0.0 -> 1.1.0 in 1`},
		"a checksum that nothing explains": {summed, summed.replace("abababab", "cdcdcdcd"), `
			restart: Deployment web would restart
			changed: Deployment web spec.template.metadata.annotations.checksum/config`},
		"a checksum beside a ConfigMap that its pods do not use": {
			summed.with("app/env.yaml", configMap("env", "a: b")), summed.replace("abababab", "cdcdcdcd").with("app/env.yaml", configMap("env", "a: c")), `
			restart: Deployment web would restart
			changed: ConfigMap env data.a
			changed: Deployment web spec.template.metadata.annotations.checksum/config`},
		"generated names are paired": {generated, generated.replace("info", "debug", "hunter2", "hunter3"), `
			restart: Deployment web would restart
			changed: ConfigMap env-<hash> data.level
			changed: Secret login-<hash> data.password`},
		"a move is one change": {two, two.with("app/data.yaml", "", "other/data.yaml", claim("data")), `
			data-loss: PersistentVolumeClaim data holds data and could be deleted and made anew by Kustomization app: it is a race, which the order of reconciliations decides
			changed: PersistentVolumeClaim data metadata.labels.kustomize.toolkit.fluxcd.io/name (made anew; a race; moved from Kustomization app)`},
		"one of two owners lets go": {two.with("other/data.yaml", claim("data")), two, `
			data-loss: PersistentVolumeClaim data holds data and could be deleted and made anew by Kustomization other: it is a race, which the order of reconciliations decides
			changed: PersistentVolumeClaim data metadata.labels.kustomize.toolkit.fluxcd.io/name (made anew; a race; moved from Kustomization other)`},
		"a number turns into text in a list": {
			app.with("app/a.yaml", object("example.com/v1", "Thing", "a", "spec: {list: [1, 2], order: [a, b]}")),
			app.with("app/a.yaml", object("example.com/v1", "Thing", "a", "spec: {list: ['1', 2], order: [b, a]}")), `
			changed: Thing a spec.list spec.order`},
		"Reloader restarts a reader": {
			app.with("app/web.yaml", deployment("web, annotations: {reloader.stakater.com/auto: 'true'}", "", "envFrom: [{configMapRef: {name: env}}]"), "app/env.yaml", configMap("env", "a: b")),
			app.with("app/web.yaml", deployment("web, annotations: {reloader.stakater.com/auto: 'true'}", "", "envFrom: [{configMapRef: {name: env}}]"), "app/env.yaml", configMap("env", "a: c")), `
			restart: Deployment web would restart
			changed: ConfigMap env data.a`},
	})
}

func TestDeletions(t *testing.T) {
	// lose removes the claim, and drop its Kustomization.
	lose := func(before repo, want string) scenario {
		return scenario{before, before.with("app/data.yaml", ""), want}
	}
	drop := func(spec, want string) scenario {
		before := app.with("app/web.yaml", "").replace("prune: true", spec)
		return scenario{before, before.with(entry, ""), want + "\nremoved: Kustomization app (pruned)"}
	}
	const deleted = `data-loss: PersistentVolumeClaim data holds data and would be deleted with Kustomization app
		removed: PersistentVolumeClaim data (pruned)`
	const left = "left-behind: PersistentVolumeClaim data would be left behind by Kustomization app %s\nremoved: PersistentVolumeClaim data (left behind)"
	kept := strings.Replace(claim("data, annotations: {kustomize.toolkit.fluxcd.io/prune: Disabled}"), "flux-system", "web", 1)
	namespaced := app.with("app/data.yaml", kept+"---\n{apiVersion: v1, kind: Namespace, metadata: {name: web}}")
	hooked := chart.with("chart/templates/data.yaml", claim("data, annotations: {helm.sh/resource-policy: keep}")+claim("hook, annotations: {helm.sh/hook: pre-install}")+claim("plain"))
	run(t, map[string]scenario{
		"pruned": lose(app, `
			data-loss: PersistentVolumeClaim data holds data and would be deleted by Kustomization app
			removed: PersistentVolumeClaim data (pruned)`),
		"without prune": lose(app.replace("prune: true", "prune: false"), fmt.Sprintf(left, "because it has prune: false")),
		"annotated":     lose(app.replace("name: data", "name: data, labels: {kustomize.toolkit.fluxcd.io/prune: disabled}"), fmt.Sprintf(left, "because of kustomize.toolkit.fluxcd.io/prune: disabled")),
		"a database": lose(app.with("app/data.yaml", object("postgresql.cnpg.io/v1", "Cluster", "db", "")), `
			data-loss: Cluster db holds data and would be deleted by Kustomization app
			removed: Cluster db (pruned)`),
		"with its owner":           drop("prune: true", deleted),
		"deletionPolicy Delete":    drop("prune: false, deletionPolicy: Delete", deleted),
		"deletionPolicy Orphan":    drop("prune: true, deletionPolicy: Orphan", fmt.Sprintf(left, "because it has deletionPolicy: Orphan")),
		"an owner without prune":   drop("prune: false", fmt.Sprintf(left, "because it has prune: false")),
		"an owner that is stopped": drop("prune: true, suspend: true", fmt.Sprintf(left, "because it is suspended when it is deleted")),
		"with its namespace": lose(namespaced, `
			data-loss: Namespace web holds data and would be deleted by Kustomization app
			data-loss: PersistentVolumeClaim web/data holds data and would be deleted with Namespace web
			removed: Namespace web (pruned)
			removed: PersistentVolumeClaim web/data (pruned)`),
		"by Helm": {hooked, hooked.with("chart/templates/data.yaml", "").replace("1.0.0", "2.0.0"), `
			data-loss: PersistentVolumeClaim plain holds data and would be deleted by HelmRelease web in its upgrade
			left-behind: PersistentVolumeClaim data would be left behind by HelmRelease web because of helm.sh/resource-policy: keep
			restart: Deployment web would restart
			bump: web 1.0.0 -> 2.0.0 in 1
			removed: PersistentVolumeClaim data (left behind)
			removed: PersistentVolumeClaim plain (pruned)`},
	})
}

func TestDeletionsByAResourceSet(t *testing.T) {
	set := func(items string) repo {
		return repo{entry: object("fluxcd.controlplane.io/v1", "ResourceSet", "set", "spec: {resources: [{apiVersion: v1, kind: Namespace, metadata: {name: kept}}"+items+"]}")}
	}
	run(t, map[string]scenario{"one is annotated": {
		set(", {apiVersion: v1, kind: Namespace, metadata: {name: a}}, {apiVersion: v1, kind: Namespace, metadata: {name: b, annotations: {fluxcd.controlplane.io/prune: disabled}}}"), set(""), `
		data-loss: Namespace a holds data and would be deleted by ResourceSet set
		left-behind: Namespace b would be left behind by ResourceSet set because of fluxcd.controlplane.io/prune: disabled
		changed: ResourceSet set spec.resources
		removed: Namespace a (pruned)
		removed: Namespace b (left behind)`,
	}})
}

func TestReinstalls(t *testing.T) {
	small := repo{entry: chart[entry], "chart/Chart.yaml": chart["chart/Chart.yaml"], "chart/templates/data.yaml": claim("data")}
	const loss = "data-loss: PersistentVolumeClaim data holds data and would be deleted and made anew by HelmRelease web when it is uninstalled\n"
	run(t, map[string]scenario{
		"a release name": {small, small.replace("values:", "releaseName: site, values:"), loss + `
			reinstall: HelmRelease web would be uninstalled and installed again, because its release name changes from web to site
			changed: PersistentVolumeClaim data metadata.annotations.meta.helm.sh/release-name (made anew)
			changed: HelmRelease web spec.releaseName`},
		"a storage namespace": {small, small.replace("values:", "storageNamespace: default, values:"), loss + `
			reinstall: HelmRelease web would be uninstalled and installed again, because its storage namespace changes from flux-system to default
			changed: HelmRelease web spec.storageNamespace`},
		"the name of the HelmRelease": {small, small.with(entry, release("site", "values: {level: info}")), `
			data-loss: PersistentVolumeClaim data holds data and could be deleted by HelmRelease web when it is uninstalled: it is a race, which the order of reconciliations decides
			reinstall: HelmRelease site would be uninstalled and installed again, because it takes the place of HelmRelease web
			removed: PersistentVolumeClaim data (pruned; a race)
			added: HelmRelease site
			removed: HelmRelease web (pruned)`},
	})
}

func TestImmutableFields(t *testing.T) {
	forced := app.replace("prune: true", "prune: true, force: true")
	annotated := app.with(entry, strings.Replace(app[entry], "name: app}", "name: app, annotations: {fluxcd.controlplane.io/force: enabled}}", 1))
	class := app.with("app/class.yaml", object("storage.k8s.io/v1", "StorageClass", "disk", "provisioner: a"))
	custom := app.with("app/crd.yaml", object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "things.example.com", `spec:
  {group: example.com, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema:
    {type: object, properties: {spec: {type: object, properties: {zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: it is fixed}]}}}}}}}]}`)+
		object("example.com/v1", "Thing", "a", "spec: {zone: north}"))
	once := app.with("app/web.yaml", deployment("web, annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}", "", ""))
	definition, _, _ := strings.Cut(custom["app/crd.yaml"], object("example.com/v1", "Thing", "a", "spec: {zone: north}"))
	skipped := repo{entry: release("web", "upgrade: {crds: Skip}"), "chart/Chart.yaml": chart["chart/Chart.yaml"], "chart/crds/a.yaml": definition}
	run(t, map[string]scenario{
		"a selector": {app, app.replace("app: web", "app: site"), `
			immutable-field: Deployment web cannot be updated, so Kustomization app would fail: spec.selector is immutable
			fails: Kustomization app ReconciliationFailed
			changed: Deployment web spec.selector.matchLabels.app spec.template.metadata.labels.app (not applied while Kustomization app is not ready)`},
		"forced": {forced, forced.replace("app: web", "app: site", "ReadWriteOnce", "ReadWriteMany"), `
			data-loss: PersistentVolumeClaim data holds data and would be deleted and made anew by Kustomization app because it forces an update that is refused at spec.accessModes
			recreated: Deployment web would be deleted and made anew by Kustomization app because it forces an update that is refused at spec.selector
			changed: Deployment web spec.selector.matchLabels.app spec.template.metadata.labels.app (made anew)
			changed: PersistentVolumeClaim data spec.accessModes.0 (made anew)`},
		"the operator's force on a Kustomization": {annotated, annotated.replace("app: web", "app: site"), `
			immutable-field: Deployment web cannot be updated, so Kustomization app would fail: spec.selector is immutable
			fails: Kustomization app ReconciliationFailed
			changed: Deployment web spec.selector.matchLabels.app spec.template.metadata.labels.app (not applied while Kustomization app is not ready)`},
		"a switch to Recreate": {app, app.replace("  selector:", "  strategy: {type: Recreate}\n  selector:"), `
			immutable-field: Deployment web cannot be updated, so Kustomization app would fail: spec.strategy.rollingUpdate: Forbidden: may not be specified when strategy ` + "`type`" + ` is 'Recreate'
			fails: Kustomization app ReconciliationFailed
			changed: Deployment web spec.strategy.type (not applied while Kustomization app is not ready)`},
		"growth that the class forbids": {class, class.replace("1Gi", "2Gi"), `
			immutable-field: PersistentVolumeClaim data cannot be updated, so Kustomization app would fail: spec.resources.requests.storage: only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize
			fails: Kustomization app ReconciliationFailed
			changed: PersistentVolumeClaim data spec.resources.requests.storage (not applied while Kustomization app is not ready)`},
		"a policy against updates": {once, once.replace("app: web", "app: site"), `
			not-applied: Deployment web would not be updated, because of kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
			changed: Deployment web spec.selector.matchLabels.app spec.template.metadata.labels.app`},
		"crds/ that an upgrade skips": {skipped, skipped.replace("it is fixed", "fixed", "1.0.0", "2.0.0"), `
			not-applied: CustomResourceDefinition things.example.com would not be updated, because of spec.upgrade.crds: Skip
			bump: web 1.0.0 -> 2.0.0 in 1
			changed: CustomResourceDefinition things.example.com spec.versions.v1.schema.openAPIV3Schema.properties.spec.properties.zone.x-kubernetes-validations.0.message`},
		"other growth": {app, app.replace("1Gi", "2Gi"), `changed: PersistentVolumeClaim data spec.resources.requests.storage`},
		"a transition rule": {custom, custom.replace("north", "south"), `
			immutable-field: Thing a cannot be updated, so Kustomization app would fail: spec.zone: Invalid value: "south": it is fixed
			fails: Kustomization app ReconciliationFailed
			changed: Thing a spec.zone (not applied while Kustomization app is not ready)`},
	})
}

func TestSuspension(t *testing.T) {
	stopped := app.replace("prune: true", "prune: true, suspend: true")
	nested := chart.with(entry, stopped[entry], "app/release.yaml", chart[entry])
	const danger = "suspended: Kustomization app is suspended, so nothing would happen until it is resumed\n"
	run(t, map[string]scenario{
		"suspending deletes nothing": {app, stopped, `changed: Kustomization app spec.suspend`},
		"edits are held back": {stopped, stopped.with("app/data.yaml", "").replace("web:1", "web:2"), danger + `
			bump: web 1 -> 2 in 1
			changed: Deployment web spec.template.spec.containers.web.image (held back while Kustomization app is suspended)
			removed: PersistentVolumeClaim data (held back while Kustomization app is suspended)`},
		"also those of a release beneath": {nested, nested.replace("info", "debug"), danger + `
			changed: ConfigMap config data.level (held back while Kustomization app is suspended)
			changed: HelmRelease web spec.values.level (held back while Kustomization app is suspended)`},
		"a source beneath need not answer": {stopped, stopped.with("app/a.yaml", object("source.toolkit.fluxcd.io/v1", "HelmRepository", "a", "spec: {url: 'https://a.example'}")), danger + `
			added: HelmRepository a (held back while Kustomization app is suspended)`},
		"a failure is held back too": {nested, nested.replace("./chart", "./absent"), danger + `
			not-compared: HelmRelease web cannot be rendered after the change, which leaves objects uncompared
			changed: HelmRelease web spec.chart.spec.chart (held back while Kustomization app is suspended)`},
	})
}

func TestFailures(t *testing.T) {
	broken := app.with("app/web.yaml", "a: b: c")
	run(t, map[string]scenario{
		"a failure is no deletion": {app, broken, `
			not-compared: Kustomization app cannot be rendered after the change, which leaves objects uncompared
			fails: Kustomization app BuildFailed`},
		"a repair is no addition": {broken, app, `
			not-compared: Kustomization app cannot be rendered in the baseline, which leaves objects uncompared
			repaired: Kustomization app BuildFailed`},
		"removal repairs too": {broken, broken.with(entry, ""), `
			repaired: Kustomization app BuildFailed
			removed: Kustomization app (pruned)`},
		"the rest is compared": {broken, broken.with("clusters/prod/a.yaml", configMap("a", "a: b")), `
			still fails: Kustomization app BuildFailed
			added: ConfigMap a`},
	})
}

func TestNoSecretValueOrHashIsShown(t *testing.T) {
	before := chart.with(
		"clusters/prod/login.yaml", object("v1", "Secret", "login", "stringData: {PASSWORD: hunter2, USER: administrator, OLD: gone-value}"),
		"clusters/prod/vars.yaml", kustomization("app", "prune: true, postBuild: {substituteFrom: [{kind: Secret, name: login}]}"),
		"app/a.yaml", configMap("a", `url: "db://${USER}:${PASSWORD}@db", user: "${USER}", file: "one\n${PASSWORD}\nthree\n"`),
	)
	sum := strings.Repeat("ab", 32)
	after := before.replace("hunter2", "hunter3", "OLD: gone-value", "NEW: come-value", "three", "four").
		with("app/new.yaml", deployment("new", "annotations: {checksum/a: abababab, secret: "+sum+"}", "env: [{name: SECRET_HASH, value: "+sum+"}]"))
	r := review(t, before, after, diff.Options{})
	edits := map[string]string{}
	for _, c := range r.Changes {
		whole, _ := json.Marshal([]any{r, c.Before, c.After})
		if leak := regexp.MustCompile(`hunter|aHVudGVy|administrator|-value|abab`).Find(whole); leak != nil {
			t.Errorf("%s shows %q", c.Object, leak)
		}
		for _, e := range c.Edits {
			if e.Path != "" {
				edits[c.Object.Name+" "+e.Path] = fmt.Sprint(e.From, " -> ", e.To)
			}
		}
	}
	if d := cmp.Diff(map[string]string{
		"login data.PASSWORD": "**REDACTED** -> **REDACTED** (changed)",
		"login data.OLD":      "**REDACTED** -> <nil>",
		"login data.NEW":      "<nil> -> **REDACTED**",
		"a data.url":          "db://**REDACTED**:**REDACTED**@db -> db://**REDACTED**:**REDACTED**@db (changed)",
		"a data.file":         "one\n**REDACTED**\nthree\n -> one\n**REDACTED** (changed)\nfour\n",
	}, edits); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
	if shown, _ := json.Marshal(review(t, before, after, diff.Options{ShowSecrets: true})); !strings.Contains(string(shown), "hunter3") {
		t.Error("ShowSecrets shows none")
	}
}

func TestAnEncryptedValueThatChangesIsNamed(t *testing.T) {
	const value = "'ENC[AES256_GCM,data:AA==,iv:AA==,tag:%s,type:str]'"
	secret := object("v1", "Secret", "login", fmt.Sprintf("stringData: {user: "+value+", password: "+value+"}\nsops: {version: 3.9.0, lastmodified: '2025-01-01T00:00:00Z', encrypted_regex: ^stringData$, age: [{recipient: a, enc: b}], mac: "+value+"}", "AA==", "BB==", "AA=="))
	before := app.with("app/login.yaml", secret).replace("prune: true", "prune: true, decryption: {provider: sops}")
	run(t, map[string]scenario{"without its key": {before, before.replace("BB==", "CC=="), "changed: Secret login data.password"}})
}

func TestWhatIsTheSameInSeveralClustersIsListedOnce(t *testing.T) {
	before, after := repo{}, repo{}
	for name, edit := range map[string][2]string{"a": {"", "web:2"}, "b": {"tty: true", "web:2"}, "c": {"", "web:3"}} {
		before["clusters/"+name+"/app.yaml"] = strings.Replace(app[entry], "./app", "./"+name, 1)
		before[name+"/web.yaml"] = deployment("web", "", edit[0])
		after["clusters/"+name+"/app.yaml"] = before["clusters/"+name+"/app.yaml"]
		after[name+"/web.yaml"] = strings.Replace(before[name+"/web.yaml"], "web:1", edit[1], 1)
	}
	r := review(t, before, after, diff.Options{})
	var got []string
	for _, c := range r.Changes {
		got = append(got, fmt.Sprint(c.Edits[0].To, c.Clusters))
	}
	got = append(got, fmt.Sprint(len(r.Images), len(r.Notes), r.NewImages))
	if d := cmp.Diff([]string{"web:2[a b]", "web:3[c]", "2 1 [web:2 web:3]"}, got); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
}
