package flate_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers holds the directories from the bottom up. A package may import those of lower
// layers, and those in its own directory. docs/architecture.md says what each is for.
var layers = [][]string{
	{"trouble"},
	{"manifest", "files", "facts", "version"},
	{"cache", "diag"},
	{"store"},
	{"emit"},
	{"scheduler"},
	{"apiserver", "render", "fetch"},
	{"reconcile"},
	{"controllers"},
	{"simulate"},
	{"analysis"},
	{"workspace", "views"},
	{"cli"},
	{"hosttest"},
}

// place returns the directory under internal/ that a package lies in, and its layer. Other packages lie above all.
func place(path string) (dir string, layer int) {
	rest, internal := strings.CutPrefix(path, "flate/internal/")
	if !internal {
		return path, len(layers)
	}
	dir, _, _ = strings.Cut(rest, "/")
	return dir, slices.IndexFunc(layers, func(dirs []string) bool { return slices.Contains(dirs, dir) })
}

func TestImportsPointDown(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		importer := paths[0]
		dir, layer := place(importer)
		if layer < 0 {
			t.Errorf("%s has no layer", importer)
		}
		for _, imported := range paths[1:] {
			otherDir, otherLayer := place(imported)
			switch {
			case strings.HasPrefix(imported, "github.com/spf13/") && dir != "cli":
				t.Errorf("%s imports %s, which only cli may", importer, imported)
			case !strings.HasPrefix(imported, "flate/internal/") || dir == "hosttest" || strings.HasSuffix(importer, "test"):
			case otherDir == "hosttest" || otherDir == dir && dir == "controllers" || otherDir != dir && otherLayer >= layer:
				t.Errorf("%s may not import %s", importer, imported)
			}
		}
	}
}
