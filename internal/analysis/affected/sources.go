package affected

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"flate/internal/analysis/ordering"
	"flate/internal/manifest"
	"flate/internal/scheduler"
)

// source follows a file into the units that make an artifact of a part of the checkout.
func (w *wave) source(u *scheduler.Unit, file string) {
	spec := u.Object.Content()["spec"]
	takes := func(part string) bool { return overlap(file, clean(part)) }
	switch u.ID.GroupKind() {
	case manifest.HelmChart:
		parts := w.chartDirs(clean(manifest.Field[string](spec, "chart")), nil)
		for _, values := range manifest.Field[[]any](spec, "valuesFiles") {
			parts = append(parts, manifest.ScalarText(values))
		}
		if w.isCheckout(ordering.Source(u)) && slices.ContainsFunc(parts, takes) {
			w.change(u.ID, "packages "+file)
		}
	case manifest.GitRepository:
		for _, include := range manifest.Field[[]any](spec, "include") {
			from := manifest.GitRepository.Named(u.ID.Namespace, manifest.Field[string](include, "repository", "name"))
			if w.isCheckout(from) && takes(manifest.Field[string](include, "fromPath")) {
				w.change(u.ID, "includes "+file)
			}
		}
	case manifest.ArtifactGenerator:
		for _, output := range manifest.Field[[]any](spec, "artifacts") {
			if !slices.ContainsFunc(w.copied(u, output), takes) {
				continue
			}
			w.note(u.ID, "copies "+file)
			// A name that is a template makes several artifacts.
			if id := manifest.ExternalArtifact.Named(u.ID.Namespace, manifest.Field[string](output, "name")); w.Unit(id) != nil {
				w.change(id, "holds "+file)
			} else {
				w.change(u.ID, "")
			}
		}
	}
}

func clean(name string) string { return cmp.Or(path.Clean("/" + name)[1:], ".") }

// chartDirs adds to found the directory of a chart and those of its local dependencies.
func (w *wave) chartDirs(dir string, found []string) []string {
	if slices.Contains(found, dir) {
		return found
	}
	found = append(found, dir)
	var chart struct{ Dependencies []struct{ Repository string } }
	data, _ := fs.ReadFile(w.checkout, path.Join(dir, "Chart.yaml"))
	_ = yaml.Unmarshal(data, &chart) // a chart that cannot be read has no dependencies
	for _, dependency := range chart.Dependencies {
		if local, ok := strings.CutPrefix(dependency.Repository, "file://"); ok {
			found = w.chartDirs(clean(path.Join(dir, local)), found)
		}
	}
	return found
}

// copied returns the parts of the checkout that one output of a generator copies from, up to their first wildcard.
func (w *wave) copied(u *scheduler.Unit, output any) (parts []string) {
	for _, source := range manifest.Field[[]any](u.Object.Content(), "spec", "sources") {
		ref := manifest.Strings(source)
		kind := manifest.GroupKind{Group: manifest.SourceGroup, Kind: ref["kind"]}
		if !w.isCheckout(kind.Named(cmp.Or(ref["namespace"], u.ID.Namespace), ref["name"])) {
			continue
		}
		for _, operation := range manifest.Field[[]any](output, "copy") {
			from, ok := strings.CutPrefix(manifest.Field[string](operation, "from"), "@"+ref["alias"]+"/")
			if wild := strings.IndexAny(from, "*?[{"); wild >= 0 {
				from = path.Dir(from[:wild] + "x")
			}
			if ok {
				parts = append(parts, from)
			}
		}
	}
	return parts
}
