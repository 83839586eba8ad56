package editor

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"flate/internal/analysis/locate"
	"flate/internal/manifest"
)

// pathKeys holds those under which a kustomization file has paths.
var pathKeys = []string{
	"resources", "components", "bases", "crds", "configurations", "generators", "transformers", "validators",
	"patchesStrategicMerge", "path", "files", "envs", "env",
}

// pathBase returns the directory from which the path at a cursor starts, and whether it is a path.
func (at *cursor) pathBase() (string, bool) {
	keys := slices.DeleteFunc(slices.Clone(at.steps), index.MatchString)
	switch {
	case at.onKey || len(keys) == 0:
	case at.id().Is(manifest.Kustomization) && at.field() == "spec.path":
		return ".", true
	case at.id().Is(manifest.Kustomization):
		return scalar(at.root, "spec", "path"), strings.Join(keys, ".") == "spec.components"
	case slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(at.file.Name)):
		return path.Dir(at.file.Name), slices.Contains(pathKeys, keys[len(keys)-1])
	}
	return "", false
}

// fromRoot joins a path to its base. A generator's file may come after a key.
func fromRoot(base, written string) string {
	return path.Join(".", base, written[strings.Index(written, "=")+1:])
}

// fileAt returns the file that a path names: for a directory its kustomization file, or else its first.
func (v *View) fileAt(name string) []locate.Position {
	tree := v.Result.Checkout.Tree()
	candidates := []string{name}
	for _, file := range konfig.RecognizedKustomizationFileNames() {
		candidates = append(candidates, path.Join(name, file))
	}
	entries, _ := fs.ReadDir(tree, name) // a file has none
	for _, entry := range entries {
		candidates = append(candidates, path.Join(name, entry.Name()))
	}
	for _, file := range candidates {
		if info, err := fs.Stat(tree, file); err == nil && !info.IsDir() {
			return []locate.Position{{File: file}}
		}
	}
	return nil
}

func (v *View) completePaths(base, typed string) (found []Completion) {
	dir, _ := path.Split(typed)
	entries, _ := fs.ReadDir(v.Result.Checkout.Tree(), fromRoot(base, dir)) // what is absent has none
	for _, entry := range entries {
		if !slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name()) {
			found = append(found, Completion{Label: dir + entry.Name()})
		}
	}
	return found
}
