package quickyaml

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

// everyday documents must take the quick path in every dialect.
var everyday = []string{
	"",
	"# only a comment\n",
	"a: 1\nb:\n  c: [x, 'y', {d: 0.5}]\n  e: {}\nf:\n- g: ~\n  h: \"i\\n\\u00e9\"\n-\n- - j\n",
	"a: one\n  two\n\n  three # note\nb: 'it''s\n  long'\nc: \"x \\\n  \\ z\"\n",
	"a: |\n  one\n    two\n\n  # three\nb: >-\n  one\n  two\n\n  three\nc: |-\n",
	"  mode: 0644\n  size: 1e3\n  cpu: 100m\n  flag: yes\n  url: http://a/b#c\n  \"q\": -1\n",
	"a: {\"b\":1,\n \"c\": [true, null,],\n}\n",
}

// anchored documents must take it in all but kyaml's.
var anchored = []string{
	"a: &x 1\nb: *x # c\n", "a: &x\n  b: [&y c, *y]\nd:\n- *x\n- {e: *y}\n", "a: &x\n- b\nc: &y\nd: [*x, *y]\n",
	"- &x-1 |\n  a\n- &_y\n  b: *x-1\n- &z 'c'\n- *_y\n",
}

// unusual documents may be declined.
var unusual = []string{
	"a: &x [*x]\n", "- &x a: *x\n", "a: &x {b: &x 1}\nc: *x\n", "a: &x {}\n<<: *x\n",
	"a: 1\na: 2\n", "a:\tb\n", "1: a\n", "a: 2024-03-01\n", "a: b: c\n", "a: |+\n  b\n\n",
	"a: >\n  b\n   c\n", "a: |2\n   b\n", "a: !!str 1\n", "---\na: b\n", "# a\n\n---\nb: c\n", "---\n---\na: b\n", "a: b\r\n", "a: [b\n", "? a\n: b\n", "a: .inf\n",
}

// byLibrary reads doc as the dialect's library does.
func byLibrary(doc string, dialect Dialect) (v any, err error) {
	var data []byte
	if dialect == Kustomize {
		data, err = throughKyaml(doc)
	} else {
		data, err = yaml.YAMLToJSON([]byte(doc))
	}
	if err != nil {
		return nil, err
	}
	if dialect == Values {
		return v, json.Unmarshal(data, &v)
	}
	err = kjson.Unmarshal(data, &v)
	return v, err
}

// throughKyaml reads, writes and reads again, as Helm does around a post-renderer.
func throughKyaml(doc string) ([]byte, error) {
	nodes, err := kio.ParseAll(doc)
	if err != nil {
		return nil, err
	}
	if doc, err = kio.StringAll(nodes); err != nil {
		return nil, err
	}
	if nodes, err = kio.ParseAll(doc); err != nil || len(nodes) == 0 {
		return []byte("null"), err
	}
	if err := nodes[0].PipeE(kyaml.Clear("metadata")); err != nil { // the reader's own annotations
		return nil, err
	}
	return nodes[0].MarshalJSON()
}

func checkParse(t *testing.T, doc string) (accepted int) {
	t.Helper()
	for _, dialect := range []Dialect{Values, Kubernetes, Kustomize} {
		got, ok := Parse(doc, dialect)
		if !ok {
			continue
		}
		accepted++
		if m, isMap := got.(map[string]any); dialect == Kustomize && (!isMap || len(m) == 0 || strings.Contains(doc, "metadata") || strings.Contains(doc, "List")) {
			continue // kyaml reads only objects, tidies their metadata and unwraps lists
		}
		if want, err := byLibrary(doc, dialect); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("dialect %d, %q:\n got %#v\nwant %#v, %v", dialect, doc, got, want, err)
		}
	}
	return accepted
}

func checkMarshal(t *testing.T, v any) (accepted bool) {
	t.Helper()
	got, ok := Append(nil, v)
	if !ok {
		return false
	}
	if want, err := yaml.Marshal(v); err != nil || string(got) != string(want) {
		t.Fatalf("%#v:\n got %q\nwant %q, %v", v, got, want, err)
	}
	return true
}

func TestEverydayDocumentsAreAccepted(t *testing.T) {
	for _, doc := range everyday {
		if n := checkParse(t, doc); n != 3 {
			t.Errorf("%q: accepted in %d of 3 dialects", doc, n)
		}
	}
}

func TestAnchorsAreReadUnlessTheyMultiply(t *testing.T) {
	for _, doc := range anchored {
		if n := checkParse(t, doc); n != 2 {
			t.Errorf("%q: accepted in %d dialects", doc, n)
		}
	}
	m, _ := Unmarshal("a: &x {b: 1}\nc: *x\n")
	first, _ := m["a"].(map[string]any)
	if len(first) != 1 || reflect.ValueOf(first).Pointer() == reflect.ValueOf(m["c"]).Pointer() {
		t.Errorf("an alias shares its map: %v", m)
	}
	if checkParse(t, "a: &a [1,1,1,1,1,1,1,1]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a]\nc: [*b,*b,*b,*b,*b,*b,*b,*b]\n") > 0 {
		t.Error("aliases that multiply are accepted")
	}
}

var scraps = []string{
	"a", "b", "word", "some longer words ", " ", " ", "  ", "\n", "\n", ": ", ":", "- ", "-", "#", " #", "'", "\"", "\\", "\t", ",", "[", "]", "{", "}",
	"0", "1", "59", ".", "e", "_", "0x", "yes", "null", "~", "é", "😀", "2024-03-01", "|", ">", "?", "*", "---", "+", "<", "=", "\r",
	"&x ", "&y", "*x", "*y ",
}

func randomText(r *rand.Rand) string {
	var b strings.Builder
	for range r.IntN(4) + r.IntN(8)/7*r.IntN(60) {
		b.WriteString(scraps[r.IntN(1+r.IntN(len(scraps)))])
		if r.IntN(3) == 0 {
			b.WriteString(scraps[r.IntN(len(scraps))])
		}
	}
	return b.String()
}

func randomValue(r *rand.Rand, depth int) any {
	switch n := r.IntN(10); {
	case n < 3 && depth < 4 || depth == 0:
		m := map[string]any{}
		for range r.IntN(3) { // with three keys the library's own order can vary
			m[[]string{"a", "B", "a10", "a9", "a-b", "a01", "k", "_", randomText(r)}[r.IntN(9)]] = randomValue(r, depth+1)
		}
		return m
	case n < 5 && depth < 4:
		items := []any{}
		for range r.IntN(3) {
			items = append(items, randomValue(r, depth+1))
		}
		return items
	case n == 5:
		return []any{nil, true, 7, int64(-3), 1e6, 0.25, 1e-7, 1e21, json.Number("12"), json.Number("1.50"), []string(nil), map[string]string{"a": "1"}}[r.IntN(12)]
	}
	return randomText(r)
}

func TestRandomValuesAndEditsMatchTheLibraries(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	const rounds = 4000
	written, read := 0, 0
	for range rounds {
		v := randomValue(r, r.IntN(2))
		if checkMarshal(t, v) {
			written++
		}
		data, err := yaml.Marshal(v)
		if err != nil {
			continue
		}
		read += checkParse(t, string(data))
		for _, doc := range []string{string(data), everyday[r.IntN(len(everyday))], anchored[r.IntN(len(anchored))]} {
			at := r.IntN(len(doc) + 1)
			checkParse(t, doc[:at]+scraps[r.IntN(len(scraps))]+doc[min(at+r.IntN(3), len(doc)):])
		}
	}
	if written < rounds*3/4 || read < rounds*2 {
		t.Errorf("too much is declined: wrote %d of %d, read %d of %d", written, rounds, read, 3*rounds)
	}
}

func TestMarshalFallsBack(t *testing.T) {
	got, err := Marshal(struct{ A string }{"\x01"})
	if want := "A: \"\\x01\"\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, doc := range slices.Concat(everyday, anchored, unusual) {
		f.Add(doc)
	}
	f.Fuzz(func(t *testing.T, doc string) { checkParse(t, doc) })
}

func FuzzMarshal(f *testing.F) {
	f.Add("a1", "a02", strings.Repeat("long text ", 12))
	f.Add("1:20", "-", " two\n\nlines\n\n")
	f.Fuzz(func(t *testing.T, key, other, text string) {
		checkMarshal(t, text)
		checkMarshal(t, map[string]any{key: text, other: []any{text, map[string]any{key: []any{[]any{text}}}}})
	})
}
