package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"flate/internal/manifest"
)

// versionOne has every key of version 1 of the format, and must open in every later release.
const versionOne = `version: 1
root: true
kube-version: 1.30
apiVersions: [a.example/v1]
commands:
  diff: {limit-bytes: 100}
inputs:
  ns/provider: [{id: "1"}]
operators:
  - {apiVersion: a.example/v1, kind: A, resourcesTemplate: "", promises: "", resources: []}
clusters:
  one: &one
    strict: yes
    stand-ins:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: vars}
        data: {GREETING: héllo}
  two:
    <<: *one
    path: somewhere/two
`

func describe(f *File) string {
	var out []string
	values := func(values []Value) {
		for _, v := range values {
			out = append(out, v.Flag+"="+strings.Join(v.Items, ","))
		}
	}
	values(f.Values)
	values(f.Commands[0].Values)
	out = append(out, f.Operators[0].Kind, manifest.ScalarText(f.Inputs["ns/provider"][0]))
	for _, c := range f.Clusters {
		out = append(out, c.Name+":"+c.Dir, c.StandIns[0].Data()["GREETING"])
		values(c.Values)
	}
	return strings.Join(out, " ")
}

func TestTheFileAsPeopleSaveIt(t *testing.T) {
	const want = `kube-version=1.30 api-versions=a.example/v1 limit-bytes=100 A {"id":"1"} one: héllo strict=yes two:somewhere/two héllo strict=yes`
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(versionOne)
	for name, text := range map[string]string{
		"clean": versionOne, "byte order mark": "\ufeff" + versionOne, "CRLF": strings.ReplaceAll(versionOne, "\n", "\r\n"), "UTF-16": utf16,
		"no final newline": strings.TrimSpace(versionOne), "separators": "---\n" + versionOne + "---\n",
	} {
		if f, err := Parse(t.TempDir(), Name, []byte(text)); err != nil || describe(f) != want || !f.IsRoot {
			t.Errorf("%s: %v, %+v", name, err, f)
		}
	}
}

var mistakes = map[string]string{
	"clusters:\n\tprod: {}\n":                  "indented with spaces, not tabs",
	"strict: true\nstrict: false\n":            `:2: "strict" is already set on line 1`,
	"- strict\n":                               ":1: the file must hold keys and values",
	"strict: true\n---\noffline: true\n":       ":3: a second document",
	"stand-ins: {kind: Secret}\n":              ":1: stand-ins must be a list",
	"stand-ins:\n- {kind: Secret}\n":           ":2: stand-ins: an object needs apiVersion",
	"operators:\n- {kind: A, resourses: []}\n": `did you mean "resources"?`,
	"operators:\n- {kind: A}\n":                ":2: operators: a rule needs the apiVersion",
	"inputs: {a: {id: 1}}\n":                   "must be a list of maps",
	"clusters: {a: {path: ../a}}\n":            "../a is not a path inside the repository",
	"stand-ins: &a [*a]\n":                     "levels of YAML nesting",
	"operators:\n- {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}\n": "which flate runs itself",
}

func TestMistakesNameTheirCause(t *testing.T) {
	for text, want := range mistakes {
		if _, err := Parse(t.TempDir(), Name, []byte(text)); err == nil || !strings.HasPrefix(err.Error(), Name) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestPathsStayInTheRepository(t *testing.T) {
	outside := t.TempDir()
	root, _ := filepath.EvalSymlinks(t.TempDir())
	for link, target := range map[string]string{"out": outside, "dangling": filepath.Join(outside, "later"), "git": ".git", "in": ".", Name: filepath.Join(outside, "file")} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Skip(err)
		}
	}
	if err := os.Mkdir(filepath.Join(root, ".git"), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, inside := range map[string]bool{
		"a/b.yaml": true, `a\b.yaml`: true, "in/a": true, ".": true,
		"..": false, `a\..\..\b`: false, outside: false, "out": false, "out/new/file": false, "dangling": false, ".git/config": false, "git/config": false, "": false,
	} {
		if _, err := confine(root, name); (err == nil) != inside {
			t.Errorf("%q gives %v", name, err)
		}
	}
	if _, err := Load(root, ""); err == nil || !strings.Contains(err.Error(), "not a path inside") {
		t.Errorf("a file that is a link gives %v", err)
	}
}

func TestAmendKeepsWhatTheFileHad(t *testing.T) {
	additions := []Addition{{Cluster: "b", Key: "api-versions", YAML: "new/v1", InList: true}}
	for before, want := range map[string]string{
		"":                   "version: 1\nclusters:\n  b:\n    api-versions:\n      - new/v1\n",
		"# only a comment\n": "# only a comment\nversion: 1\nclusters:\n  b:\n    api-versions:\n      - new/v1\n",
		"version: 1 # ours\nclusters:\n  a: &a\n    apiVersions: [old/v1]\n  b: *a\n":   "version: 1 # ours\nclusters:\n  a: &a\n    apiVersions: [old/v1]\n  b:\n    apiVersions: [old/v1, new/v1]\n",
		"version: 1\nclusters:\n  a: &a\n    apiVersions: [old/v1]\n  b:\n    <<: *a\n": "version: 1\nclusters:\n  a: &a\n    apiVersions: [old/v1]\n  b:\n    <<: *a\n    api-versions: [old/v1, new/v1]\n",
	} {
		after, err := Amend([]byte(before), additions)
		if diff := cmp.Diff(want, string(after)); diff != "" || err != nil {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}
}

// A file that parses can be amended, and parses afterwards.
func FuzzParse(f *testing.F) {
	f.Add(versionOne, "plain")
	for text := range mistakes {
		f.Add(text, "a: [b], c")
	}
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text, name string) {
		if _, err := Parse(root, Name, []byte(text)); err != nil || name == "" || !utf8.ValidString(name) || len(name) > 253 {
			return
		}
		after, err := Amend([]byte(text), []Addition{StandIn(manifest.Secret.Named("ns", name), []string{"KEY"})})
		if err != nil {
			t.Fatal(err)
		}
		if f, err := Parse(root, Name, after); err != nil || f.StandIns[len(f.StandIns)-1].ID.Name != name {
			t.Errorf("%v after\n%s", err, after)
		}
	})
}
