package lint

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/simulate/discovery"
)

// unlistedFile finds the manifests and directories beside or below a kustomization file that no file names.
func unlistedFile(c *Cluster) {
	r := c.linter.repository()
	for _, file := range r.files {
		name, list := c.unlisted(file)
		if u := c.readers()[list]; u != nil {
			c.raise(diag.Diagnostic{
				Unit: u.ID, File: file, Line: 1, Message: fmt.Sprintf("nothing lists %s, so it is never applied", name),
				Hint: fmt.Sprintf("add %s to the resources of %s, if only as a comment, or delete it", strings.TrimPrefix(name, path.Dir(list)+"/"), list),
			})
		}
	}
}

// unlisted returns a file, or the directory of a kustomization file, with the kustomization file that should list it.
// Both are empty if there is nothing to list.
func (c *Cluster) unlisted(file string) (name, list string) {
	r := c.linter.repository()
	if r.read[file] {
		return "", ""
	}
	name = file
	if r.kustomizations[path.Dir(file)] == file {
		name = path.Dir(file)
	}
	dirs := dirsAbove(name)
	i := slices.IndexFunc(dirs, func(dir string) bool { return r.kustomizations[dir] != "" })
	// Below the root of a repository lies all else that it has.
	if i < 0 || dirs[i] == "." && i > 0 || !r.read[r.kustomizations[dirs[i]]] {
		return "", ""
	}
	isMeant := r.isManifest(file) || name != file && !strings.Contains(r.text(file), "kind: Component")
	if !isMeant || discovery.Shelved(strings.TrimPrefix(file, dirs[i]+"/")) || c.isIgnored(file) || c.linter.isInput(file) ||
		r.claims().names(name) || slices.ContainsFunc(dirs[:i], r.claims().names) {
		return "", ""
	}
	return name, r.kustomizations[dirs[i]]
}

// isIgnored reports whether the root source leaves a file of the checkout out.
func (c *Cluster) isIgnored(file string) bool {
	source := c.Unit(c.RootSource)
	if source == nil || source.Status.Artifact == nil || !source.Status.Artifact.Checkout {
		return false
	}
	_, err := fs.Stat(source.Status.Artifact.FS, file)
	return err != nil
}

func (l *Linter) isInput(file string) bool {
	return slices.ContainsFunc(l.Inputs, func(input string) bool { return input == file || strings.HasPrefix(file, input+"/") })
}
