package engine

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	v4chart "helm.sh/helm/v4/pkg/chart/v2"
	helmengine "helm.sh/helm/v4/pkg/engine"
)

// Helm does not export its functions, so each word that its engine quotes is tried as a name.
func TestFunctionsHaveHelmsNames(t *testing.T) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", "helm.sh/helm/v4/pkg/engine").Output()
	if err != nil {
		t.Fatal(err)
	}
	ours := new(Trees).funcNames("v4.3")
	candidates := slices.AppendSeq(slices.Collect(maps.Keys(ours)), maps.Keys(sprigFuncs()))
	for _, file := range []string{"funcs.go", "engine.go"} {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), file))
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`"([a-z]\w+)"`).FindAllSubmatch(text, -1) {
			candidates = append(candidates, string(match[1]))
		}
	}
	for _, name := range candidates {
		text := "{{ if false }}{{ " + name + " }}{{ end }}"
		_, helmErr := helmengine.Render(&v4chart.Chart{
			Metadata:  &v4chart.Metadata{Name: "app"},
			Templates: []*common.File{{Name: "templates/t.yaml", Data: []byte(text)}},
		}, common.Values{})
		if _, err := parseText(source{name: "t.yaml", text: text}, ours); (err == nil) != (helmErr == nil) {
			t.Errorf("%s: flate says %v, and Helm %v", name, err, helmErr)
		}
	}
}

func TestAnOlderHelmLacksLaterFunctions(t *testing.T) {
	for version, want := range map[string][2]bool{"v3.19": {}, "v4.2": {true, false}, "v4.3": {true, true}} {
		names := new(Trees).funcNames(version)
		if got := [2]bool{names["mustToYaml"] != nil, names["durationDays"] != nil}; got != want {
			t.Errorf("%s has mustToYaml and durationDays: %v, want %v", version, got, want)
		}
	}
}
