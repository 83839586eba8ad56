package lint_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"flate/internal/analysis/lint"
	"flate/internal/diag"
	"flate/internal/simulate"
	"flate/internal/simulate/simtest"
)

// Each archive in testdata is laid over fixtures/shop. Its comment is a title, and then a line for each warning.
func TestRules(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	if len(files) == 0 {
		t.Fatal("there are no cases")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			result := simtest.Shop(t, string(txtar.Format(archive))).Masked()
			if result.Verdict() == simulate.Red {
				t.Fatal(result.Clusters[0].Causes()[0].Status.Message)
			}
			var got strings.Builder
			for _, d := range lint.New(result, lint.Options{}).Check(result.Clusters[0]) {
				if d.Code != diag.BootstrapOrder {
					got.WriteString(strings.TrimSuffix(d.Code+": "+d.Subject().Name+": "+d.Message+" | "+d.Hint, " | ") + "\n")
				}
			}
			_, want, _ := strings.Cut(string(archive.Comment), "\n")
			if diff := cmp.Diff(want, got.String()); diff != "" {
				t.Errorf("(-want +got):\n%s\ngot:\n%s", diff, &got)
			}
		})
	}
}
