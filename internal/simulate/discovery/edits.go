package discovery

import (
	"io/fs"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"

	"flate/internal/manifest"
)

// Unmoved reports whether the edit of a file is sure to leave what [Find] finds as it is.
func Unmoved(before, after fs.FS, file string) bool {
	name := path.Base(file)
	if name == componentsFile || slices.Contains(konfig.RecognizedKustomizationFileNames(), name) {
		return false
	}
	return !isYAML(file) || slices.Equal(evidenceIn(before, file), evidenceIn(after, file))
}

// evidenceIn returns what a survey takes from a file. Of the values of a release, that is only a FluxInstance.
func evidenceIn(tree fs.FS, file string) (texts []string) {
	s := &survey{tree: tree, files: map[string][]*manifest.Object{}}
	s.read(file)
	for _, o := range slices.Concat(s.files[file], s.instances) {
		o, _ = o.Edit(func(content map[string]any) { // removing a field cannot fail
			delete(manifest.Field[map[string]any](content, "spec"), "values")
		})
		texts = append(texts, o.JSON())
	}
	return texts
}
