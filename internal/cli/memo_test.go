package cli

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A scribbler makes random changes to a copy of the example, many of which break it or cause a warning.
type scribbler struct {
	*rand.Rand
	t   *testing.T
	dir string
}

func (s scribbler) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s scribbler) file() string {
	var names []string
	_ = fs.WalkDir(os.DirFS(s.dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && name != ".flate.yaml" {
			names = append(names, name)
		}
		return nil
	})
	return s.pick(names...)
}

var scalarValue = regexp.MustCompile(`(?m): [^{\n]+$`)

// change returns what it did, and how to undo it.
func (s scribbler) change() (string, func()) {
	name := s.file()
	data, _ := os.ReadFile(filepath.Join(s.dir, name))
	text := string(data)
	remove := func(name string) { _ = os.Remove(filepath.Join(s.dir, name)) }
	other := path.Join(path.Dir(s.file()), s.pick("added.yaml", "sub/added.yml", "kustomization.yaml", "_helpers.tpl", ".sourceignore", ".helmignore", "values.schema.json"))
	if _, err := os.Stat(filepath.Join(s.dir, other)); err == nil {
		other += ".off"
	}
	switch places, choice := scalarValue.FindAllStringIndex(text, -1), s.IntN(8); {
	case len(places) > 0 && choice < 4:
		at := places[s.IntN(len(places))]
		writeFile(s.t, s.dir, name, text[:at[0]]+": "+s.pick("7", "web", "other", "${DOMAIN}", "${UNSET}", "true", "[")+text[at[1]:]+s.pick("", "", "replica: 2\n"))
		return "edit " + name, func() { writeFile(s.t, s.dir, name, text) }
	case choice < 6:
		writeFile(s.t, s.dir, other, map[string]string{
			".yaml": fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: added-%d, namespace: web}\ndatta: {}\n", s.IntN(3)), ".yml": text,
			".tpl": `{{ define "x" }}{{ end }}`, ".json": `{"properties": {"replicas": {"maximum": 2}}}`, ".sourceignore": "*.yaml\n", ".helmignore": "service.yaml\n",
		}[path.Ext(other)])
		return "add " + other, func() { remove(other) }
	case choice == 6:
		remove(name)
		return "remove " + name, func() { writeFile(s.t, s.dir, name, text) }
	}
	other = strings.TrimSuffix(name, ".yaml") + s.pick(".yml", "2.yaml", ".txt")
	remove(name)
	writeFile(s.t, s.dir, other, text)
	return "rename " + name + " to " + other, func() { remove(other); writeFile(s.t, s.dir, name, text) }
}

func TestAWarmAnswerEqualsTheColdOne(t *testing.T) {
	t.Parallel()
	codes, warned := map[int]int{}, 0
	for seed := range uint64(4) {
		s, cache := scribbler{rand.New(rand.NewPCG(seed, 0)), t, exampleCopy(t)}, t.TempDir()
		var history []string
		for range 30 {
			what, undo := s.change()
			history = append(history, what)
			var cold transcript
			for _, command := range [][]string{{"build", "--keep-going"}, {"test"}} {
				command = append(command, filepath.Join(s.dir, "clusters", "prod"), "--offline")
				cold = transcribe(t, append(command, "--no-cache", "--concurrency", "1")...)
				if diff := cmp.Diff(cold, transcribe(t, append(command, "--cache-dir", cache, "--concurrency", "8")...)); diff != "" {
					t.Fatalf("%s, seed %d, after %q (-cold +warm):\n%s", command[0], seed, history, diff)
				}
			}
			if codes[cold.Code]++; strings.Contains(cold.Stdout, "warning: ") {
				warned++
			}
			if cold.Code != ExitSuccess || s.IntN(2) == 0 {
				undo()
			}
		}
	}
	if codes[ExitSuccess] < 20 || codes[ExitFailures] < 20 || warned < 5 {
		t.Errorf("the changes are one-sided: exit codes %v, %d with warnings", codes, warned)
	}
}

func TestAnEditRendersOnlyItsReaders(t *testing.T) {
	dir, cache := exampleCopy(t), t.TempDir()
	rendered := func() []string {
		var names []string
		timings := transcribe(t, "build", dir, "--cache-dir", cache, "--timings").Stderr
		for _, match := range regexp.MustCompile(`rendered +prod +((?:Kustomization|HelmRelease) \S+)`).FindAllStringSubmatch(timings, -1) {
			names = append(names, match[1])
		}
		slices.Sort(names)
		return names
	}
	if first := rendered(); len(first) != 5 {
		t.Fatalf("a cold run rendered %q", first)
	}
	for _, c := range []struct {
		file, text string
		want       []string
	}{
		{"notes.txt", "read by nothing", nil},
		{"charts/hello/values.yaml", "replicas: 9\n", []string{"HelmRelease web/hello"}},
		{"infrastructure/more.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: more}}", []string{"Kustomization flux-system/infrastructure"}},
		{"apps/prod/kustomization.yaml", "resources: [../base]\n", []string{"HelmRelease web/hello", "Kustomization flux-system/apps"}},
	} {
		writeFile(t, dir, c.file, c.text)
		if diff := cmp.Diff(c.want, rendered()); diff != "" {
			t.Errorf("rendered after an edit of %s (-want +got):\n%s", c.file, diff)
		}
	}
}
