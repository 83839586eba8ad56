package artifact

import (
	"cmp"
	"path"
)

// Path returns a path of a spec, such as a Kustomization's, as one of its
// artifact. As in Flux's secure join, ".." stops at the root.
func Path(name string) string { return cmp.Or(path.Clean("/" + name)[1:], ".") }
