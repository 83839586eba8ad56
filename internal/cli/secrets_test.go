package cli

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"flate/internal/hosttest/recording"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
)

// Most names and other words of each case become secret values, which breaks it in many ways.
func TestNoCommandShowsAWordThatCameFromASecret(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../../fixtures/*/*.txtar")
	var masked atomic.Int64
	t.Cleanup(func() {
		if n := masked.Load(); n <= int64(len(files)) {
			t.Errorf("only %d runs on %d cases have masked anything", n, len(files))
		}
	})
	for seed, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			c := recording.Unpack(t, withSecretWords(t, file, uint64(seed)))
			commands := [][]string{{"test", "-v"}, {"build", "--keep-going"}, {"init", "--dry-run"}}
			if c.Merge {
				commands = [][]string{{"diff", "-o", "json"}}
			}
			for _, command := range commands {
				var stdout, stderr strings.Builder
				Main(t.Context(), c.Args(command[0], command[1:]...), envOf(c, &stdout, &stderr))
				if strings.Contains(stdout.String(), redact.Mask) {
					masked.Add(1)
				}
				for line := range strings.Lines(stdout.String() + stderr.String()) {
					if strings.Contains(line, secretWord) {
						t.Errorf("%s: %s", command[0], line)
					}
				}
			}
		})
	}
}

const (
	secretWord = "hushed"
	secretRoot = `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization,
  metadata: {name: flux-system, namespace: flux-system},
  spec: {interval: 1h, prune: true, path: ./clusters/prod, sourceRef: {kind: GitRepository, name: flux-system}}}`
)

var (
	plainWord = regexp.MustCompile(`^[a-z][a-z0-9.-]*$`)
	// publicFields and publicWords keep a case from failing before it has begun, or are never masked.
	publicFields = []string{"apiVersion", "kind", "postBuild", "targetPath", "versions"}
	publicWords  = []string{"flux-system", "default"}
)

// A concealer turns words into variables.
type concealer struct {
	random *rand.Rand
	// standIns holds what is written for each word, and variables the values of the Secret.
	standIns, variables map[string]string
}

// withSecretWords returns a copy of a case in which every Kustomization substitutes from one Secret.
func withSecretWords(t *testing.T, file string, seed uint64) string {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	c := concealer{rand.New(rand.NewPCG(seed, 1)), map[string]string{}, map[string]string{}}
	archive.Files = slices.Insert(archive.Files, 0,
		txtar.File{Name: "repo/clusters/prod/flux-system/gotk-sync.yaml", Data: []byte(secretRoot)})
	state := ""
	for i, f := range archive.Files {
		if f.Name == "cluster.yaml" {
			state = string(f.Data)
		} else if strings.HasPrefix(f.Name, "repo/") || strings.HasPrefix(f.Name, "next/") {
			archive.Files[i].Data = c.file(f.Data)
		}
	}
	secret, _ := yaml.Marshal(map[string]any{
		"apiVersion": "v1", "kind": "Secret", "stringData": c.variables,
		"metadata": map[string]any{"name": "words", "namespace": "flux-system"},
	})
	state += "\n---\n" + string(secret)
	archive.Files = append(archive.Files, txtar.File{Name: "cluster.yaml", Data: []byte(state)})
	file = filepath.Join(t.TempDir(), "case.txtar")
	if err := os.WriteFile(file, txtar.Format(archive), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// file leaves alone what is no plain manifest.
func (c concealer) file(data []byte) (changed []byte) {
	objects, err := manifest.Parse("file", data)
	if err != nil || strings.Contains(string(data), "ENC[") || strings.Contains(string(data), "{{") {
		return data
	}
	for _, o := range objects {
		content, _ := c.value(o.Copy()).(map[string]any)
		if spec, ok := content["spec"].(map[string]any); ok && o.ID.Is(manifest.Kustomization) {
			words := map[string]any{"kind": "Secret", "name": "words"}
			spec["postBuild"] = map[string]any{
				"substitute":     manifest.Strings(spec, "postBuild", "substitute"),
				"substituteFrom": append(manifest.Field[[]any](spec, "postBuild", "substituteFrom"), words),
			}
		}
		text, _ := yaml.Marshal(content) // it has been YAML
		changed = append(append(changed, "---\n"...), text...)
	}
	return changed
}

func (c concealer) value(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if !slices.Contains(publicFields, key) {
				v[key] = c.value(v[key])
			}
		}
	case []any:
		for i := range v {
			v[i] = c.value(v[i])
		}
	case string:
		if c.standIns[v] == "" {
			c.standIns[v] = v
			if plainWord.MatchString(v) && !slices.Contains(publicWords, v) && c.random.IntN(4) > 0 {
				name := fmt.Sprint("W", len(c.variables))
				c.standIns[v], c.variables[name] = "${"+name+"}", fmt.Sprint(secretWord, len(c.variables), "x")
			}
		}
		return c.standIns[v]
	}
	return value
}
