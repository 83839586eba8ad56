package yamlguard

import (
	"fmt"
	"strings"
	"testing"
)

func laughs(separator string) string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d%s", i-1, separator), 9))
	}
	return text
}

func TestCheck(t *testing.T) {
	var indented strings.Builder
	for i := range MaxDepth + 5 {
		indented.WriteString(strings.Repeat(" ", i) + "a:\n")
	}
	for name, c := range map[string]struct{ text, limit string }{
		"a manifest with anchors":      {"a: &name {b: 1}\nc: *name\nd: {<<: *name}\n", ""},
		"a script with a star":         {"a: |\n  make &a && rm *a\n", ""},
		"what is not YAML":             {"a: &a [*a\n\t", ""},
		"aliases of aliases":           {laughs(", "), "aliases"},
		"after a broken document":      {"a: [\n---\n" + laughs(","), "aliases"},
		"an alias to its own parent":   {"a: &a [*a]\n", "nesting"},
		"nested brackets":              {strings.Repeat("[", 600) + strings.Repeat("]", 600), "nesting"},
		"more than the parser nests":   {strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000), ""},
		"nested blocks":                {indented.String(), "nesting"},
		"nested lists on one line":     {strings.Repeat("- ", 600) + "x\n", "nesting"},
		"too many nodes":               {"[" + strings.Repeat("a,", MaxNodes+1) + "]", "nodes in one render"},
		"a large document":             {strings.Repeat("- a: b\n", MaxDocumentNodes/3+1), "nodes in one document"},
		"as many in several":           {strings.Repeat("---\n- a: b\n", MaxDocumentNodes/3+1), ""},
		"too many bytes":               {strings.Repeat("#", MaxBytes+1), "MiB"},
		"aliases in a UTF-16 text":     {"\xff\xfe" + strings.Join(strings.Split(laughs(", "), ""), "\x00") + "\x00", "aliases"},
		"a large text used by aliases": {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 100) + "]\n", "aliases"},
	} {
		err := Check([]byte(c.text))
		if (err == nil) != (c.limit == "") || err != nil && !strings.Contains(err.Error(), c.limit) {
			t.Errorf("%s: got %v, want the limit on %q", name, err, c.limit)
		}
	}
}

// What Check passes without parsing, it would also pass after parsing.
func FuzzGlanceMissesNothing(f *testing.F) {
	for _, seed := range []string{"a: &a [x]\nb: *a\n", laughs(","), "- - - a\n", "? - a\n: [[{b: c}]]\n", "a: &a [*a]\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if Check([]byte(text)) == nil && !strings.HasPrefix(text, "\xfe") && !strings.HasPrefix(text, "\xff") {
			if err := new(Budget).measure([]byte(text)); err != nil {
				t.Errorf("%v: %q", err, text)
			}
		}
	})
}
