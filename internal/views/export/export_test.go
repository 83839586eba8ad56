package export

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/render/sops"
	"flate/internal/scheduler"
	"flate/internal/simulate/simtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// items marks the fields that hold one of secrets.
func items(text string, secrets ...string) (all []Item) {
	for _, o := range must(manifest.Parse("test", []byte(text))) {
		for _, secret := range secrets {
			twin := must(manifest.Parse("twin", []byte(strings.ReplaceAll(o.JSON(), secret, "decoy"))))[0]
			o.Secrets = append(o.Secrets, redact.Compare(o.Content(), twin.Content())...)
		}
		all = append(all, Item{Object: o})
	}
	return all
}

func configMap(name string) []Item {
	return items("{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: web}}")
}

func export(t *testing.T, dir string, all []Item, options Options) *Plan {
	t.Helper()
	plan, err := Prepare(dir, all, options)
	if err == nil {
		err = plan.Apply(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func snapshot(dir string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return nil
	})
	return files
}

// withRule returns a directory below a .sops.yaml, and the keys of its recipient.
func withRule(t *testing.T) (string, sops.Keys) {
	t.Helper()
	dir, identity := t.TempDir(), must(age.GenerateX25519Identity())
	rules := "creation_rules:\n  - path_regex: ^out/.*\\.sops\\.yaml$\n    age: " + identity.Recipient().String()
	if err := os.WriteFile(filepath.Join(dir, sops.RulesFile), []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "out"), sops.Keys{}.With(map[string]string{"a.agekey": identity.String()})
}

func TestKustomizeAndDecryptionGiveTheObjectsBack(t *testing.T) {
	dir, keys := withRule(t)
	all := must(Items(simtest.Shop(t, `
-- platform/odd.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: odd, namespace: shop}
data: {a: "yes", b: "0755", c: "2024-01-02", d: "two\nlines \n", e: "1e3", f: ""}
`).Clusters[0], func(*scheduler.Unit, *manifest.Object) bool { return true }, false))
	export(t, dir, all, Options{})
	for name, text := range snapshot(dir) {
		if strings.Contains(text, "open-sesame") || strings.Contains(text, "b3Blbi1zZXNhbWU") {
			t.Errorf("%s shows the secret", name)
		}
	}
	built := must(krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir))
	var got, want []string
	for _, o := range must(manifest.Parse("built", must(built.AsYaml()))) {
		got = append(got, must(o.Edit(func(content map[string]any) { must(keys.Object(t.Context(), o.ID, content)) })).JSON())
	}
	for _, item := range all {
		want = append(want, item.JSON())
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" || len(got) < 10 {
		t.Errorf("(-exported +built):\n%s", diff)
	}
}

func TestAFileIsEncryptedAgainOnlyWhenItMustBe(t *testing.T) {
	secret := func(value string) []Item {
		return items("{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: web}, stringData: {password: " + value + "}}")
	}
	for _, hasKey := range []bool{false, true} {
		dir, keys := withRule(t)
		var options Options
		if hasKey {
			options.Keys = keys
		}
		file := filepath.Join(dir, "web_secret_db.sops.yaml")
		export(t, dir, secret("one"), options)
		if stamped := strings.HasPrefix(string(must(os.ReadFile(file))), fingerprintPrefix); stamped == hasKey {
			t.Errorf("with a key: %v, with a fingerprint: %v", hasKey, stamped)
		}
		drifts := func(why string, want bool) {
			t.Helper()
			if got := export(t, dir, secret("two"), options).Drifted(); got != want {
				t.Errorf("with a key: %v: after %s the plan drifts: %v", hasKey, why, got)
			}
		}
		rewrite := func(file, pattern, with string) {
			_ = os.WriteFile(file, regexp.MustCompile(pattern).ReplaceAll(must(os.ReadFile(file)), []byte(with)), 0o600)
		}
		drifts("a new value", true)
		drifts("nothing", false)
		rewrite(file, "\n", "\r\n")
		drifts("a checkout on Windows", false)
		rewrite(file, "name: db", "name: other")
		drifts("an edit", true)
		rewrite(filepath.Join(dir, "..", sops.RulesFile), `\z`, ","+must(age.GenerateX25519Identity()).Recipient().String())
		drifts("a new recipient", true)
	}
}

func TestWhatCannotBeWrittenIsRefusedOrLeftOut(t *testing.T) {
	seeded := configMap("a")
	seeded[0].Seeded = true
	for want, all := range map[string][]Item{
		"there is no .sops.yaml": items("{apiVersion: v1, kind: Secret, metadata: {name: a}}"),
		"must be encrypted":      items("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {pin: x42y}}", "42"),
		"in its name":            items("{apiVersion: v1, kind: ConfigMap, metadata: {name: a-hunter2}}", "hunter2"),
		"in a key":               items("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {hunter2: x}}", "hunter2"),
		"holds a placeholder":    items("{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: eGZsYXRlLXVua25vd24tYQ==}}"),
		"random":                 seeded,
		"without values":         {{Object: configMap("a")[0].Object, Incomplete: true}},
	} {
		dir := filepath.Join(t.TempDir(), "out")
		_, err := Prepare(dir, all, Options{})
		if _, refused := errors.AsType[*RefusedError](err); !refused || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
		if plan := export(t, dir, all, Options{SkipSecrets: true, SkipUnknown: true}); len(plan.Skipped) != 1 || plan.Drifted() {
			t.Errorf("%s: %+v", want, plan)
		}
	}
}

func TestNamesAreSafeAndDistinct(t *testing.T) {
	portable := regexp.MustCompile(`^(targets/[a-z0-9-]*_[a-z0-9._-]*[a-z0-9_-]/)?[a-z0-9-]*_[a-z0-9._-]{1,120}\.yaml$`)
	seen := map[string]bool{}
	words := []string{"", "a", "A", "a_b", "a-b", "a:b", "a.b", "a.", "..", "../x", `a\b`, "con", "é", "e\u0301", "a.sops", strings.Repeat("x", 252) + "a", strings.Repeat("x", 252) + "b"}
	for _, namespace := range words {
		for _, name := range words[1:] {
			for _, target := range []string{"", "x/" + name, "x/y"} {
				for _, group := range []string{"", "example.com"} {
					file := fileName(Item{Object: &manifest.Object{ID: manifest.ID{Group: group, Kind: "Aux", Namespace: namespace, Name: name}}, Target: target})
					if seen[file] || !portable.MatchString(file) || strings.HasSuffix(file, encryptedSuffix) {
						t.Errorf("%q/%q on %q gets %s", namespace, name, target, file)
					}
					seen[file] = true
				}
			}
		}
	}
}

// A countdown is a context that ends after it has been asked a number of times.
type countdown struct {
	context.Context
	cancel context.CancelFunc
	left   *int
}

func (c countdown) Err() error {
	if *c.left--; *c.left < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestAnInterruptedExportLeavesTheOldContent(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "out")
	export(t, dir, configMap("old"), Options{})
	before := snapshot(root)
	plan := must(Prepare(dir, slices.Concat(configMap("a"), configMap("b")), Options{}))
	for files := range 3 {
		ctx, cancel := context.WithCancel(t.Context())
		err := plan.Apply(countdown{ctx, cancel, &files})
		if diff := cmp.Diff(before, snapshot(root)); err == nil || diff != "" {
			t.Errorf("error %v, and (-before +after):\n%s", err, diff)
		}
	}
	// One that was killed leaves its staged files, for the next to remove.
	_ = os.MkdirAll(filepath.Join(root, ".out.flate-killed", "a"), 0o700)
	if err := plan.Apply(t.Context()); err != nil || len(must(os.ReadDir(root))) != 1 || len(must(os.ReadDir(dir))) != 3 {
		t.Errorf("error %v, and files %v", err, snapshot(root))
	}
}

func TestExchangeInSteps(t *testing.T) {
	root := t.TempDir()
	a, b, aside := filepath.Join(root, "a"), filepath.Join(root, "b"), filepath.Join(root, "aside")
	_ = os.MkdirAll(filepath.Join(b, "old"), 0o700)
	if err := exchangeInSteps(a, b, aside); err == nil || must(os.ReadDir(b))[0].Name() != "old" {
		t.Errorf("without new content: error %v, and files %v", err, snapshot(root))
	}
	_ = os.MkdirAll(filepath.Join(a, "new"), 0o700)
	if err := exchangeInSteps(a, b, aside); err != nil || must(os.ReadDir(a))[0].Name()+must(os.ReadDir(b))[0].Name() != "oldnew" {
		t.Errorf("error %v, and files %v", err, snapshot(root))
	}
}

func TestTheParentKeepsAllElse(t *testing.T) {
	for _, c := range [][2]string{
		{"---\n# why\nkind: Kustomization\n\nresources:\n- a.yaml # first\n\nnamespace: x\n", "---\n# why\nkind: Kustomization\n\nresources:\n- a.yaml # first\n- out\n\nnamespace: x\n"},
		{"resources:\r\n    - a\r\n", "resources:\r\n    - a\r\n    - out\r\n"},
		{"resources: [] # none\nnamespace: x\n", "resources: # none\n  - out\nnamespace: x\n"},
		{"# why\nresources: [a, b] # two\n", "# why\nresources: [a, b, out] # two\n"},
	} {
		if got := string(must(setListed([]byte(c[0]), "out", true))); got != c[1] {
			t.Errorf("adding to %q gives %q", c[0], got)
		}
		if got := string(must(setListed([]byte(c[1]), "out", false))); got != c[0] {
			t.Errorf("removing from %q gives %q", c[1], got)
		}
	}
	for before, want := range map[string]string{
		"# why\n":                   "# why\nresources:\n  - out\n",
		"namespace: x":              "namespace: x\nresources:\n  - out\n",
		"resources:\nkind: K\n":     "resources:\n  - out\nkind: K\n",
		"resources: [\"./out/\"]\n": "resources: [\"./out/\"]\n",
	} {
		if got := string(must(setListed([]byte(before), "out", true))); got != want {
			t.Errorf("adding to %q gives %q", before, got)
		}
	}
	for _, malformed := range []string{"resources: a", "[a]", "a: ["} {
		if _, err := setListed([]byte(malformed), "out", true); err == nil {
			t.Errorf("%q is accepted", malformed)
		}
	}
}
