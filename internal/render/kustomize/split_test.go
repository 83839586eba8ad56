package kustomize

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	fluxapi "github.com/fluxcd/pkg/apis/kustomize"
	"github.com/google/go-cmp/cmp"

	"flate/internal/manifest"
)

// splitBuild runs a build in parts whatever its size.
func splitBuild(t *testing.T, request Request, size int) ([]*manifest.Object, error) {
	t.Helper()
	b, dir := newBuild(t.Context(), request, nil), sourceRoot+"/"+request.Dir
	file, top, err := b.top(dir)
	if err != nil {
		t.Fatal(err)
	}
	return b.inParts(file, top, size)
}

func TestWhatIsBuiltInParts(t *testing.T) {
	const first, last, below = "app/a.yaml", "app/z.yaml", "app/a/kustomization.yaml"
	const generator = "configMapGenerator: [{name: settings, literals: [a=1]}]\n"
	patch := func(text string, target *fluxapi.Selector) Spec {
		return Spec{Patches: []fluxapi.Patch{{Patch: text, Target: target}}}
	}
	linked := files{first: account, "app/y.yaml": binding, last: deployment("z")}
	for name, c := range map[string]struct {
		more  files
		spec  Spec
		split bool
	}{
		"plain":             {linked, Spec{}, true},
		"a binding follows": {linked, Spec{TargetNamespace: "new", NamePrefix: "p-"}, true},
		"a generator below": {files{below: generator, last: deployment("z")}, Spec{}, true},
		"a merge for all":   {linked, patch(merge, &fluxapi.Selector{Kind: "Deployment"}), true},
		"a merge for one":   {linked, patch(strings.Replace(merge, "any", "z", 1), nil), true},
		"a merge for none":  {linked, patch(merge, nil), false},
		"a new name":        {linked, patch("- {op: replace, path: /metadata/name, value: x}", &fluxapi.Selector{Name: "runner"}), false},
		"origins":           {linked, Spec{BuildMetadata: []string{"originAnnotations"}}, false},
		"a duplicate":       {files{first: configMap("twice"), last: configMap("twice, namespace: default")}, Spec{}, false},
		"a broken file":     {files{last: "a: ["}, Spec{}, false},
		"an empty base":     {files{below: "resources: []\n"}, Spec{}, true},
		"a mistake in it":   {files{below: "resources: []\npatches: [{patch: '[1]', target: {}}]\n"}, Spec{}, false},
		"a cycle":           {files{below: "resources: [../../b]\n", "b/kustomization.yaml": "resources: [../app/a]\n"}, Spec{}, false},
	} {
		tree := maps.Clone(c.more)
		for i := range partSize {
			tree["app/m.yaml"] += "---\n" + configMap(fmt.Sprint("c", i))
		}
		tree["app/n.yaml"] = strings.Repeat("\n---", splitFrom) // It counts as large, and is quick to build.
		request := Request{FS: tree.fs(), Dir: "app", Spec: c.spec}
		agree(t, name, request)
		if _, err := splitBuild(t, request, partSize); (err == nil) != c.split {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// A tangle makes trees whose objects name one another across directories.
type tangle struct {
	*rand.Rand
	tree files
	// names holds those of the objects so far, each as "Kind name".
	names []string
}

func (g *tangle) maybe(percent int, format string, args ...any) string {
	if g.IntN(100) >= percent {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func (g *tangle) oneOf(texts ...string) string { return texts[g.IntN(len(texts))] }

// reference returns a name that some object of any kind may have, at any stage.
func (g *tangle) reference() string { return g.maybe(15, "p-") + fmt.Sprint("n", g.IntN(40)) }

func (g *tangle) object() string {
	namespace := func() string { return g.oneOf("default", "east", "west") }
	subjects := fmt.Sprintf("subjects: [{kind: ServiceAccount, name: %s%s}]\nroleRef: {apiGroup: rbac.authorization.k8s.io, "+
		"kind: ClusterRole, name: %s}", g.reference(), g.maybe(80, ", namespace: %s", namespace()), g.reference())
	kinds := [][3]string{
		{"v1", "ConfigMap", "data:\n  a: |\n    b"},
		{"v1", "ServiceAccount", ""},
		{"v1", "ServiceAccount", "imagePullSecrets: [{name: " + g.reference() + "}]"},
		{"rbac.authorization.k8s.io/v1", "ClusterRole", ""},
		{"rbac.authorization.k8s.io/v1", "RoleBinding", subjects},
		{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding", subjects},
		{"example.com/v1", "Widget", "spec: {values: " + g.reference() + "}"},
		{"autoscaling/v2", "HorizontalPodAutoscaler", "spec: {scaleTargetRef: {name: " + g.reference() + "}}"},
		{"apps/v1", "Deployment", fmt.Sprintf("spec: {template: {spec: {serviceAccountName: %s, containers: "+
			"[{name: main, image: nginx, envFrom: [{configMapRef: {name: %s}}]}]}}}", g.reference(), g.reference())},
	}
	kind := kinds[g.IntN(len(kinds))]
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s%s}\n%s\n",
		kind[0], kind[1], g.newName(kind[1]), g.maybe(20, ", namespace: %s", namespace()), kind[2])
}

// newName seldom repeats a name within a kind.
func (g *tangle) newName(kind string) string {
	for {
		name := fmt.Sprint("n", g.IntN(40))
		if !slices.Contains(g.names, kind+" "+name) || g.IntN(20) == 0 {
			g.names = append(g.names, kind+" "+name)
			return name
		}
	}
}

// patches returns some that are about the objects from an index on.
func (g *tangle) patches(from int) string {
	text := g.maybe(20, "- {target: {kind: Widget}, patch: '- {op: add, path: /spec/values, value: %s}'}\n", g.reference()) +
		g.maybe(20, "- {target: {kind: ServiceAccount}, patch: '- {op: add, path: /patched, value: true}'}\n")
	for _, earlier := range g.names[from:] {
		kind, name, _ := strings.Cut(earlier, " ")
		head := fmt.Sprintf("kind: %s, metadata: {name: %s}", kind, name)
		text += g.maybe(1, "- {target: {kind: %s, name: %s}, patch: '{%s, $patch: delete}'}\n", kind, name, head)
		if kind == "Deployment" {
			text += g.maybe(10, "- patch: '{apiVersion: apps/v1, %s, spec: {template: {spec: {serviceAccountName: %s}}}}'\n",
				head, g.reference())
		}
	}
	return "patches:\n" + text
}

func (g *tangle) directory(dir string, depth int) {
	from, entries := len(g.names), []string{"a.yaml"}
	for range 1 + g.IntN(5) {
		g.tree[dir+"/a.yaml"] += g.object()
	}
	for i := range depth * (1 + g.IntN(2)) {
		entries = append(entries, fmt.Sprint("d", i))
		g.directory(fmt.Sprint(dir, "/d", i), depth-1)
	}
	if depth > 0 && g.IntN(4) == 0 {
		entries = append(entries, "again")
		g.tree[dir+"/again/kustomization.yaml"] = "resources: [../d0]\nnameSuffix: -again\n" + g.maybe(50, "namespace: z\n")
	}
	generators := ""
	for _, earlier := range g.names[from:] {
		if name, isData := strings.CutPrefix(earlier, "ConfigMap "); isData {
			generators += g.maybe(3, "- {name: %s, behavior: %s, literals: [c=d]}\n", name, g.oneOf("merge", "replace"))
		}
	}
	generators += g.maybe(50, "- {name: %s, files: [a.yaml]}\n", g.newName("ConfigMap"))
	g.tree[dir+"/names.yaml"] = "nameReference: [{kind: ConfigMap, fieldSpecs: [{kind: Widget, path: spec/values}]}]\n"
	if g.IntN(5) == 0 {
		g.tree[dir+"/c/a.yaml"] = g.object()
		g.tree[dir+"/c/kustomization.yaml"] = "kind: Component\nresources: [a.yaml]\n" + g.patches(from)
		generators += "components: [c]\n"
	}
	g.tree[dir+"/kustomization.yaml"] = "resources: [" + strings.Join(entries, ", ") + "]\nconfigMapGenerator:\n" + generators +
		g.patches(from) + g.maybe(30, "namePrefix: p-\n") + g.maybe(30, "namespace: %q\n", g.oneOf("east", "west")) +
		g.maybe(20, "labels: [{pairs: {depth: d%d}, includeSelectors: true}]\n", depth) + g.maybe(10, "configurations: [names.yaml]\n") +
		g.maybe(10, "images: [{name: nginx, newTag: t%d}]\n", depth)
}

var seeds = flag.Uint64("seeds", 20, "how many random trees are built both whole and in parts")

func TestABuildInPartsEqualsFluxs(t *testing.T) {
	var split, failed uint64
	for seed := range *seeds {
		g := &tangle{Rand: rand.New(rand.NewPCG(seed, 0)), tree: files{}}
		g.directory("app", 2)
		request := Request{FS: g.tree.fs(), Dir: "app"}
		want, wantErr := slowBuild(t, request)
		got, err := splitBuild(t, request, 2)
		switch {
		case err == nil && wantErr != nil:
			t.Fatalf("seed %d: the parts hide the error %v", seed, wantErr)
		case err == nil:
			split++
			if diff := cmp.Diff(want, texts(got)); diff != "" {
				t.Fatalf("seed %d (-Flux +flate):\n%s", seed, diff)
			}
		case wantErr != nil:
			failed++
		}
	}
	t.Logf("%d trees were split, %d fail, and %d ran whole", split, failed, *seeds-split-failed)
	if split < *seeds/3 || failed == 0 {
		t.Error("one side is hardly tested")
	}
}
