package cli

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
)

// A recordedStatus is the Ready condition of one Flux object.
type recordedStatus struct {
	Kind, Namespace, Name, Reason string
	Ready                         bool
}

func TestRecordingsOfRealFlux(t *testing.T) {
	t.Parallel()
	cases, _ := filepath.Glob("../../fixtures/conformance/*.txtar")
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range cases {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			dir := t.TempDir()
			writeFile(t, dir, "cluster.yaml", "")
			writeFile(t, dir, "repo/.git/HEAD", "ref: refs/heads/main\n")
			writeFile(t, dir, "repo/.git/config", "[remote \"origin\"]\n\turl = https://git.example.com/acme/fleet\n")
			for _, f := range archive.Files {
				writeFile(t, dir, f.Name, string(f.Data))
			}
			flags := []string{
				filepath.Join(dir, "repo/clusters/prod"), "--cluster-state", filepath.Join(dir, "cluster.yaml"),
				"--strict", "--flux-version", "2.9", "--kube-version", "1.34.3", "--show-secrets", "--offline", "--no-cache",
			}
			failed := checkStatuses(t, dir, transcribe(t, append([]string{"test", "-o", "json"}, flags...)...))
			checkObjects(t, dir, failed, transcribe(t, append([]string{"build", "--keep-going"}, flags...)...))
		})
	}
}

// checkStatuses returns the owners that failed, as "namespace/name".
func checkStatuses(t *testing.T, dir string, run transcript) (failed []string) {
	t.Helper()
	var want []recordedStatus
	var got struct{ Objects []recordedStatus }
	if err := errors.Join(yaml.Unmarshal([]byte(readText(t, dir+"/want/status.yaml")), &want), json.Unmarshal([]byte(run.Stdout), &got)); err != nil {
		t.Fatal(err, run.Stderr)
	}
	states := func(all []recordedStatus) map[string]string {
		byName := map[string]string{}
		for _, s := range all {
			state := "ready"
			if !s.Ready {
				// Other controllers pass through several reasons while they retry.
				if state = "not ready"; s.Kind == manifest.Kustomization.Kind {
					state += ": " + s.Reason
				}
				failed = append(failed, s.Namespace+"/"+s.Name)
			}
			if s.Kind != manifest.HelmChart.Kind && s.Kind != manifest.ExternalArtifact.Kind {
				byName[s.Kind+" "+s.Namespace+"/"+s.Name] = state
			}
		}
		return byName
	}
	if diff := cmp.Diff(states(want), states(got.Objects)); diff != "" {
		t.Errorf("statuses (-Flux +flate):\n%s", diff)
	}
	return failed
}

// checkObjects leaves out those of failed owners, of which Flux may have applied any part.
func checkObjects(t *testing.T, dir string, failed []string, run transcript) {
	t.Helper()
	contents := func(text string) map[manifest.ID]map[string]any {
		byID := map[manifest.ID]map[string]any{}
		for _, o := range manifesttest.All(t, text) {
			owner, labels := "", o.Labels()
			for _, prefix := range []string{manifest.Kustomization.Group, "resourceset." + manifest.OperatorGroup, manifest.HelmRelease.Group} {
				if labels[prefix+"/name"] != "" {
					owner = labels[prefix+"/namespace"] + "/" + labels[prefix+"/name"]
				}
			}
			// What Helm sends passes through the server's own types, which only "make conform" allows for.
			if !slices.Contains(failed, owner) && labels[manifest.HelmRelease.Group+"/name"] == "" {
				byID[o.ID] = o.Content()
			}
		}
		return byID
	}
	unrecorded := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "status" || key == "creationTimestamp" })
	if diff := cmp.Diff(contents(readText(t, dir+"/want/objects.yaml")), contents(run.Stdout), unrecorded); diff != "" {
		t.Errorf("objects (-Flux +flate):\n%s", diff)
	}
}
