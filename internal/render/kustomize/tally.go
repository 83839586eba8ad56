package kustomize

import (
	"bytes"

	"flate/internal/manifest/yamlguard"
)

// The limits of one run of kustomize, besides those of [yamlguard.Budget]. Bases
// that include one another twice over double the work with each level, and the
// time grows with the square of the objects.
const (
	mostFiles   = 50_000
	mostUses    = 2_000
	mostObjects = 20_000
)

// A tally counts what one run has read.
type tally struct {
	// inParts is set for an outline, whose cost grows only in step with its files.
	inParts        bool
	budget         yamlguard.Budget
	files, objects int
	uses           map[string]int
}

// charge counts a file. isText says that it only becomes a value of a generator.
func (t *tally) charge(name string, data []byte, isText bool) error {
	if t.uses == nil {
		t.uses = map[string]int{}
	}
	t.files++
	t.uses[name]++
	switch {
	case t.uses[name] > mostUses:
		return yamlguard.TooLarge("%d uses of one file in one kustomize build", mostUses)
	case t.files > mostFiles && (!t.inParts || t.files > 2*mostFiles):
		return yamlguard.TooLarge("%d files in one kustomize build", mostFiles)
	case isText:
		return t.budget.CheckText(data)
	}
	objects := bytes.Count(data, []byte("metadata"))
	if !bytes.Contains(data, []byte("List")) {
		objects = min(objects, 1+bytes.Count(data, []byte("---")))
	}
	if t.inParts {
		objects--
	}
	t.objects += objects
	if t.objects > mostObjects {
		return yamlguard.TooLarge("%d objects in one kustomize build", mostObjects)
	}
	return t.budget.Check(data)
}
