package manifest

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	yaml3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

var awkward = []string{
	"", " ", "plain", "two words", "yes", "No", "on", "y", "~", "null", "true", "1", "-1", "1.0", "1e3", "0x1f", "0o7", "017", "1_000", "1:30", ".inf", ".NaN", "+1", "0b1",
	"2024-01-02", "2024-01-02T03:04:05Z", "a: b", "a:", "a #b", "#a", "- a", "-", "?", "? a", "[a", "{a", "]", ",", "&a", "*a", "!a", "|", ">", "%a", "@a", "`a", "'", `"`, `\`, "<<", "=",
	"---", "...", "--- a", " lead", "trail ", "a\n", "a\nb", "a\n\n", "\na", "\n", " a\nb", "a \nb", "a\n b\n", "a\n ", "a\tb", "\ta\n", "a\r\nb", "\x00", "\x1b[0m", "\x7f", "\u0085", "\u00a0", "\u2028",
	"\ufeff", "\ufffe", "é", "日本語", "😀", "<&>", "a\n---\nb", "a\n...\n", strings.Repeat("long ", 40), strings.Repeat("k", 1100),
}

func randomValue(dice *rand.Rand, depth int) any {
	switch choice := dice.IntN(10); {
	case choice < 2 && depth > 0:
		entries := map[string]any{}
		for range dice.IntN(4) {
			entries[awkward[dice.IntN(len(awkward))]] = randomValue(dice, depth-1)
		}
		return entries
	case choice < 4 && depth > 0:
		items := []any{}
		for range dice.IntN(4) {
			items = append(items, randomValue(dice, depth-1))
		}
		return items
	case choice == 4:
		return []any{nil, true, false, int64(0), int64(-7), int64(1) << 60, 0.5, -1.25e-9, 1e21, 1.5e300}[dice.IntN(10)]
	}
	return awkward[dice.IntN(len(awkward))] + []string{"", "", awkward[dice.IntN(len(awkward))]}[dice.IntN(3)]
}

// checkPrinters compares the printers and the decoder of this package with the libraries.
func checkPrinters(t *testing.T, content map[string]any) {
	t.Helper()
	o, err := New(content)
	if err != nil {
		t.Fatal(err)
	}
	library, err := json.Marshal(content)
	if err != nil {
		t.Fatal(err)
	}
	var want, fromJSON, fromYAML11 map[string]any
	if err := kjson.Unmarshal(library, &want); err != nil {
		t.Fatal(err)
	}
	if err := kjson.Unmarshal([]byte(o.JSON()), &fromJSON); err != nil {
		t.Fatalf("%v in %s", err, o.JSON())
	}
	printed := AppendYAML(nil, o)
	converted, err := yaml.YAMLToJSON(printed)
	if err == nil {
		err = kjson.Unmarshal(converted, &fromYAML11)
	}
	var fromYAML12 map[string]any
	if err == nil {
		err = yaml3.Unmarshal(printed, &fromYAML12)
	}
	if err == nil {
		converted, err = json.Marshal(fromYAML12)
	}
	if fromYAML12 = nil; err == nil {
		err = kjson.Unmarshal(converted, &fromYAML12)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, printed)
	}
	for name, got := range map[string]map[string]any{"JSON": fromJSON, "Copy": o.Copy(), "YAML 1.1": fromYAML11, "YAML 1.2": fromYAML12} {
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("%s (-library +ours):\n%s\n%s", name, diff, printed)
		}
	}
}

func TestPrintersAgreeWithTheLibraries(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		checkPrinters(t, map[string]any{"a": randomValue(dice, 4), awkward[dice.IntN(len(awkward))]: randomValue(dice, 2)})
	}
}

func FuzzPrinters(f *testing.F) {
	for _, text := range awkward {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) {
			checkPrinters(t, map[string]any{"value": text, "list": []any{text, []any{text}, map[string]any{text: text}}})
		}
	})
}

const twoObjects = "# comment\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  text: |\n    é\n    two\n---\n---\n" +
	"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Namespace, metadata: {name: b}}\n"

func TestParseReadsFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoObjects)
	for name, text := range map[string]string{
		"clean": twoObjects, "byte order mark": "\ufeff" + twoObjects, "CRLF": strings.ReplaceAll(twoObjects, "\n", "\r\n"),
		"UTF-16": utf16, "no final newline": strings.TrimSuffix(twoObjects, "\n"),
	} {
		objects, err := Parse("state.yaml", []byte(text))
		if err != nil || len(objects) != 2 || objects[0].Data()["text"] != "é\ntwo\n" || objects[1].ID != Namespace.Named("", "b") {
			t.Errorf("%s: %v, %v", name, objects, err)
		}
	}
}

func TestParseNamesFileLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"a: b\n---\n":                       "state.yaml:1: an object needs apiVersion, kind and metadata.name",
		twoObjects + "---\n- just a list\n": "state.yaml:17: not a Kubernetes object",
		"kind: a\nmetadata:\n\tname: b\n":   "state.yaml:3: invalid YAML: found character that cannot start any token; YAML is indented with spaces",
		"a: 1\nb:\u00a02\nc: 3\n":           "state.yaml:2: invalid YAML: could not find expected ':'; there is a no-break",
		"```yaml\na: 1\n```\n":              "state.yaml:1: invalid YAML: found character that cannot start any token; remove the Markdown fence",
		"a: 1\nb: caf\xe9 au lait\n":        "state.yaml:2: invalid YAML: invalid trailing UTF-8 octet; save the file as UTF-8",
		"a: 1\n<<<<<<< HEAD\nb: 2\n":        "state.yaml:2: invalid YAML: could not find expected ':'; a merge conflict",
	} {
		if _, err := Parse("state.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPackKeepsObjectsAndLeavesSecretsOut(t *testing.T) {
	objects, err := Parse("state.yaml", []byte(twoObjects))
	if err != nil {
		t.Fatal(err)
	}
	objects[0].Seeded, objects[0].Secrets = true, []Mark{{Path: []string{"data", "a"}, Shown: "*"}}
	back, rest, err := Unpack(string(Pack(nil, objects)) + "rest")
	if err != nil || rest != "rest" || !back[0].Equal(objects[0]) || !back[0].Seeded || back[1].ID != objects[1].ID {
		t.Errorf("got %v, %v", back, err)
	}
}

func TestWhatIsDerivedIsKeptForTheSameContentAndMarks(t *testing.T) {
	runs := 0
	marks := Derive(func(o *Object) int { runs++; return len(o.Secrets) })
	o, err := New(map[string]any{"kind": "ConfigMap", "data": map[string]any{"a": "1"}})
	if err != nil {
		t.Fatal(err)
	}
	marked := func() *Object { return o.WithSecrets([]Mark{{Path: []string{"data", "a"}}}) }
	got := []int{marks(o), marks(marked()), marks(new(*o)), marks(marked()), runs}
	if !slices.Equal(got, []int{0, 1, 0, 1, 2}) {
		t.Errorf("marks, and then runs: %v", got)
	}
}

func TestTheQuickParseEqualsTheSlow(t *testing.T) {
	const object = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: &n a\ndata:\n  name: *n\n  text: |+\n    b\n\n"
	pieces := []string{
		object, object, "---\n", "---\n", "---\n", "# c\n", "\n", "{}\n", "- a\n", "kind: A\n", "--- # c\n", "    ---\n",
	}
	random, accepted := rand.New(rand.NewPCG(3, 4)), 0
	for range 2000 {
		text := ""
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		got, ok := parseQuickly(text, Origin{})
		if !ok {
			continue
		}
		accepted += len(got)
		want, err := parseStream("file", []byte(text), Origin{})
		if err != nil || !slices.EqualFunc(got, want, (*Object).Equal) {
			t.Fatalf("%q gives %d objects, and not %d: %v", text, len(got), len(want), err)
		}
	}
	if accepted < 100 {
		t.Errorf("only %d objects were read quickly", accepted)
	}
}
