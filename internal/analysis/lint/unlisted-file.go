package lint

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/simulate/discovery"
)

// unlistedFile finds the manifests and directories beside or below a kustomization file that no file names.
func unlistedFile(c *Cluster) {
	for _, file := range c.linter.repository().unread {
		name, list := c.unlisted(file)
		if u := c.readers()[list]; u != nil && c.first(u, name) {
			entry := strings.TrimPrefix(name, path.Dir(list)+"/")
			c.raise(diag.Diagnostic{
				Unit: u.ID, File: file, Line: 1, Message: fmt.Sprintf("nothing lists %s, so it is never applied", name),
				Hint: fmt.Sprintf("add %s to the resources of %s, if only as a comment, or delete it", entry, list),
			})
		}
	}
}

// unlisted returns a file, or the highest directory above it of which nothing is built, with the
// kustomization file that should list it. Both are empty if there is nothing to list.
func (c *Cluster) unlisted(file string) (name, list string) {
	r := c.linter.repository()
	dirs := dirsAbove(file)
	isKustomization := r.kustomizations[dirs[0]] == file
	if isKustomization && r.inUse[dirs[0]] {
		return "", ""
	}
	i := slices.IndexFunc(dirs, func(dir string) bool { return r.kustomizations[dir] != "" && r.kustomizations[dir] != file })
	// Below the root of a repository lies all else that it has.
	if i < 0 || dirs[i] == "." && i > 0 || !r.read[r.kustomizations[dirs[i]]] {
		return "", ""
	}
	between := dirs[:i]
	isMeant := r.isManifest(file) || isKustomization && listsResources(r.text(file))
	if !isMeant || isSetAside(strings.TrimPrefix(file, dirs[i]+"/")) || c.isIgnored(file) || c.linter.isInput(file) ||
		r.claims().names(file) || slices.ContainsFunc(between, r.claims().names) {
		return "", ""
	}
	name = file
	for _, dir := range between {
		if !r.inUse[dir] {
			name = dir
		}
	}
	return name, r.kustomizations[dirs[i]]
}

// listsResources is false for a component, and for the generators of Secrets that people apply by hand.
func listsResources(kustomization string) bool {
	return strings.Contains(kustomization, "resources:") && !strings.Contains(kustomization, "kind: Component")
}

// aside matches the paths of tests, of what starts with an underscore, and of what flux bootstrap applies.
var aside = regexp.MustCompile(`(^|/)(_|tests/|testdata/)|^flux-system/`)

// isSetAside reports whether a path says that a file is not for a kustomization file to list.
func isSetAside(file string) bool { return discovery.Shelved(file) || aside.MatchString(file) }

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
	return slices.ContainsFunc(l.Inputs, func(input string) bool {
		return input == file || strings.HasPrefix(file, input+"/")
	})
}
