package diff_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"flate/internal/analysis/diff"
	"flate/internal/hosttest"
	"flate/internal/simulate"
	"flate/internal/simulate/simtest"
)

// A repo holds files by path. The entry point is clusters/prod, and an empty file is an absent one.
type repo map[string]string

func (r repo) with(pairs ...string) repo {
	edited := maps.Clone(r)
	for i := 0; i < len(pairs); i += 2 {
		edited[pairs[i]] = pairs[i+1]
	}
	return edited
}

// replace edits every file.
func (r repo) replace(pairs ...string) repo {
	edited := repo{}
	for name, text := range r {
		edited[name] = strings.NewReplacer(pairs...).Replace(text)
	}
	return edited
}

func (r repo) files() hosttest.Files {
	files := r.with("clusters/prod/keep.yaml", kustomization("keep", "prune: true"), "keep/a.yaml", configMap("keep", "a: b"))
	maps.DeleteFunc(files, func(_, text string) bool { return text == "" })
	return hosttest.Files(files)
}

func review(t *testing.T, before, after repo, options diff.Options) *diff.Review {
	t.Helper()
	return diff.Compare(simtest.Merge(t, before.files(), after.files(), simulate.Settings{}), options)
}

// outline returns a line for each thing in a review, with the paths that a change edits.
func outline(r *diff.Review) string {
	var out strings.Builder
	for _, f := range append(r.Dangers, r.Notes...) {
		fmt.Fprintf(&out, "%s: %s %s\n", f.Code, f.Object, f.Message)
	}
	for i, failures := range [][]diff.Failure{r.NewFailures, r.Repaired, r.StandingFailures} {
		for _, f := range failures {
			fmt.Fprintf(&out, "%s: %s %s\n", []string{"fails", "repaired", "still fails"}[i], f.Object, f.Reason)
		}
	}
	for _, b := range append(r.Charts, r.Images...) {
		fmt.Fprintf(&out, "bump: %s %s -> %s in %d\n", b.Name, b.From, b.To, len(b.Owners))
	}
	for _, c := range r.Changes {
		fmt.Fprint(&out, c.Type, ": ", c.Object)
		for _, e := range c.Edits {
			if e.Path != "" {
				fmt.Fprint(&out, " ", e.Path)
			}
		}
		if c.Remark != "" {
			fmt.Fprintf(&out, " (%s)", c.Remark)
		}
		out.WriteString("\n")
	}
	return strings.ReplaceAll(out.String(), "flux-system/", "")
}

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {namespace: flux-system, name: %s}\n%s\n", apiVersion, kind, metadata, rest)
}

// kustomization builds the directory of its name.
func kustomization(name, spec string) string {
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name,
		fmt.Sprintf("spec: {interval: 1h, path: ./%s, sourceRef: {kind: GitRepository, name: flux-system}, %s}", name, spec))
}

func release(name, spec string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name,
		"spec: {interval: 1h, chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}, "+spec+"}")
}

func configMap(metadata, data string) string {
	return object("v1", "ConfigMap", metadata, "data: {"+data+"}")
}

func claim(metadata string) string {
	return object("v1", "PersistentVolumeClaim", metadata, "spec: {accessModes: [ReadWriteOnce], storageClassName: disk, resources: {requests: {storage: 1Gi}}}")
}

func deployment(metadata, podMetadata, container string) string {
	return object("apps/v1", "Deployment", metadata, fmt.Sprintf(`spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, %s}
    spec: {containers: [{name: web, image: "web:1", %s}]}`, podMetadata, container))
}
