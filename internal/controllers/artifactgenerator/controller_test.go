package artifactgenerator

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/facts"
	"flate/internal/files/artifact"
	"flate/internal/files/filetree"
	"flate/internal/hosttest"
	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
	"flate/internal/reconcile/apply"
	"flate/internal/scheduler"
	"flate/internal/store"
)

type files = hosttest.Files

var repository = files{
	"conf/a.yaml": "map: {x: 1, z: 1}\nlist: [1]\n", "conf/b.yaml": "map: {z: null}\n---\nlist: [2]\n", "conf/sub/c.md": "c", "conf/logo.png": "",
	"namespace.yaml":     "metadata: {labels: {team: cart, other: ignored}}",
	"apps/Cart/app.yaml": "cart", "apps/search/app.yaml": "search",
	"good.tgz": string(files{"in/d": "d"}.Tar()), "link.tgz": string(files{"l": hosttest.Link("/etc")}.Tar()), "up.tgz": string(files{"../d": ""}.Tar()),
}

// generate reconciles a generator whose source "@s" holds the repository.
func generate(t *testing.T, spec string) scheduler.Outcome {
	objects := manifesttest.All(t, `{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: s, namespace: apps}}
---
{apiVersion: source.extensions.fluxcd.io/v1beta1, kind: ArtifactGenerator, metadata: {name: g, namespace: apps},
 spec: {sources: [{alias: s, kind: GitRepository, name: s}], `+spec+"}}")
	tree, _ := filetree.Untar(repository.Tar())
	cluster := store.New()
	cluster.Put(store.Key{ID: objects[0].ID}, manifest.ID{}, objects[0])
	cluster.SetStatus(objects[0].ID, store.Status{State: store.Ready, Artifact: &artifact.Artifact{FS: tree, Revision: "main@sha1:1"}})
	c := &Controller{Facts: facts.Default(), Applier: &apply.Applier{}}
	return c.Reconcile(t.Context(), objects[1], cluster.Reader(objects[1].ID))
}

func copying(t *testing.T, operations string) store.Status {
	return generate(t, "artifacts: [{name: out, copy: ["+operations+"]}]").Status
}

func TestCopying(t *testing.T) {
	a, b := repository["conf/a.yaml"], repository["conf/b.yaml"]
	for operations, want := range map[string]files{
		"{from: '@s/conf/a.yaml', to: '@artifact/x'}":                                              {"x": a},
		"{from: '@s/conf/a.yaml', to: '@artifact/x/'}":                                             {"x/a.yaml": a},
		"{from: '@s/conf/', to: '@artifact/x', exclude: ['*.yaml']}":                               {"x/conf/sub/c.md": "c"},
		"{from: '@s/conf/**', to: '@artifact/', exclude: ['sub/**', b.yaml]}":                      {"a.yaml": a},
		"{from: '@s/conf/*.yaml', to: '@artifact/x'}":                                              {"x/conf/a.yaml": a, "x/conf/b.yaml": b},
		"{from: '@s/g*', to: '@artifact/x', strategy: Extract}":                                    {"x/in/d": "d"},
		"{from: '@s/conf/a.yaml', to: '@artifact/v'}, {from: '@s/conf/b.yaml', to: '@artifact/v'}": {"v": b},
		"{from: '@s/conf/a.yaml', to: '@artifact/v'}, {from: '@s/conf/b.yaml', to: '@artifact/v', strategy: Merge}": {
			"v": "list:\n- 2\nmap:\n  x: 1\n  z: null\n",
		},
	} {
		status := copying(t, operations)
		if status.Failed() {
			t.Errorf("%s: %s", operations, status.Message)
		} else if diff := cmp.Diff(want, hosttest.Read(t, status.Artifacts["apps/out"].FS)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", operations, diff)
		}
	}
}

func TestCopyingFails(t *testing.T) {
	for operations, want := range map[string]string{
		"{from: '@s/absent', to: '@artifact/'}":                       "does not exist",
		"{from: '@s/*.json', to: '@artifact/'}":                       "no files match",
		"{from: '@s/conf/*.yaml', to: '@artifact/', exclude: ['*']}":  "were excluded",
		"{from: '@other/conf', to: '@artifact/'}":                     "alias 'other' not found",
		"{from: '@s/../conf', to: '@artifact/'}":                      "escapes",
		"{from: '@s/conf', to: '@artifact/../x'}":                     "escapes",
		"{from: '@s/conf', to: '@artifact/', strategy: Extract}":      "not supported for directories",
		"{from: '@s/link.tgz', to: '@artifact/', strategy: Extract}":  "symlink",
		"{from: '@s/up.tgz', to: '@artifact/sub', strategy: Extract}": "invalid name",

		"{from: '@s/conf/a.yaml', to: '@artifact/v'}, {from: '@s/conf/sub/c.md', to: '@artifact/v', strategy: Merge}": "failed to merge",
	} {
		if status := copying(t, operations); status.Reason != reasonBuildFailed || !strings.Contains(status.Message, want) {
			t.Errorf("%s: got %s: %s", operations, status.Reason, status.Message)
		}
	}
}

func TestPathPatternMakesAnArtifactForEachDirectory(t *testing.T) {
	outcome := generate(t, "pathPattern: '@s/apps/{app}', artifacts: [{name: 'app-{app}', revision: '@s', copy: [{from: '@s/apps/{app}/**', to: '@artifact/'}]}]")
	var got []string
	for _, child := range outcome.Children {
		made := outcome.Status.Artifacts[child.ID.NamespacedName()]
		content, _ := fs.ReadFile(made.FS, "app.yaml")
		got = append(got, strings.Join([]string{child.ID.Name, child.Labels()["app"], made.Revision, string(content)}, " "))
	}
	if diff := cmp.Diff([]string{"app-cart cart main@sha1:1 cart", "app-search search main@sha1:1 search"}, got); diff != "" {
		t.Error(diff)
	}
	for _, name := range []string{"same", "{unknown}", "Bad_{app}"} {
		if outcome := generate(t, "pathPattern: '@s/apps/{app}', artifacts: [{name: '"+name+"'}]"); !outcome.Status.Failed() || outcome.Children != nil {
			t.Errorf("%s: got %+v", name, outcome)
		}
	}
}

func TestArtifactsBeforeAFailureExist(t *testing.T) {
	const good, bad = "copy: [{from: '@s/conf', to: '@artifact/'}]", "copy: [{from: '@s/absent', to: '@artifact/'}]"
	outcome := generate(t, "artifacts: [{name: first, "+good+"}, {name: second, "+bad+"}, {name: third, "+good+"}]")
	if len(outcome.Children) != 1 || outcome.Status.Artifacts["apps/first"] == nil || !outcome.Status.Failed() {
		t.Errorf("got %+v", outcome)
	}
}

func FuzzPathPattern(f *testing.F) {
	for _, pattern := range []string{"apps/{app}", "{a}-{b}/*", "{a}{a}", "{", "}", "{}", "(?P<x>.*)"} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		matcher, err := compilePattern(pattern)
		if err != nil {
			return
		}
		filled, _ := expand(pattern, strings.Clone, func(string) (string, error) { return "x", nil })
		if !matcher.MatchString(filled) || matcher.NumSubexp() != strings.Count(pattern, "{") {
			t.Errorf("%q compiles to %s, which does not capture %q", pattern, matcher, filled)
		}
	})
}

func TestTheMetadataOfAManagedNamespace(t *testing.T) {
	const spec = `serviceAccountName: a, commonMetadata: {labels: {tier: common}}, artifacts: [{name: out, namespace: %s}],
 managedNamespaces: {allowedNames: ["true"], prune: true, metadata: {
  fromSource: {path: "@s/namespace.yaml", allowedLabels: {team: "value == '%s'"}},
  from: [{strategy: %s, namespace: "*", labels: {tier: step}}]}}`
	for strategy, want := range map[string]string{"Override": "cart step", "Merge": "cart common", "Reset": " step"} {
		labels := generate(t, fmt.Sprintf(spec, "shop", "cart", strategy)).Children[0].Labels()
		if got := labels["team"] + " " + labels["tier"] + labels["other"]; got != want {
			t.Errorf("%s: got %q, want %q", strategy, got, want)
		}
	}
	for want, spec := range map[string]string{
		`the value "cart" of team is not allowed`: fmt.Sprintf(spec, "shop", "search", "Merge"),
		"no ArtifactGenerator may manage it":      fmt.Sprintf(spec, "kube-system", "cart", "Merge"),
	} {
		if got := generate(t, spec).Status.Message; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
