package ignore

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/google/go-cmp/cmp"

	"flate/internal/files/filetree"
	"flate/internal/hosttest"
)

// TestApplyEqualsFluxsMatcher compares the lazy filter with Flux's library, run on the disk as source-controller runs it.
func TestApplyEqualsFluxsMatcher(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words string) string {
		all := strings.Split(words, " ")
		return all[random.IntN(len(all))]
	}
	patterns := func() (text string) {
		for range random.IntN(3) {
			text += pick("*.md !*.md /apps !/apps/ apps/** /* !a.yaml docs/ #note *.png !.gitignore **/docs/a.yaml") + "\n"
		}
		return text
	}
	for range 150 {
		files, dir, spec := hosttest.Files{}, t.TempDir(), patterns()
		for range 8 {
			parent := pick(". apps apps/docs docs .github apps/.circleci old.zip")
			files[path.Join(parent, pick("a.yaml b.md c.png d.tar.gz .sops.yaml my.sops.yaml cloudbuild.yaml .gitignore"))] = ""
			if random.IntN(8) == 0 {
				files[path.Join(parent, FileName)] = patterns()
			}
		}
		files.Write(t, dir)
		loaded, err := sourceignore.LoadIgnorePatterns(dir, nil)
		if err != nil {
			t.Fatal(err)
		}
		if loaded = append(loaded, sourceignore.ReadPatterns(strings.NewReader(spec), nil)...); len(loaded) == 0 {
			loaded = sourceignore.DefaultPatterns(nil)
		}
		matcher, want := sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), loaded...)), hosttest.Files{}
		for name, content := range files {
			if !matcher.Match(strings.Split(name, "/"), false) {
				want[name] = content
			}
		}
		if diff := cmp.Diff(want, hosttest.Read(t, Apply(filetree.FromFS(os.DirFS(dir)), spec))); diff != "" {
			t.Fatalf("files %q, spec.ignore %q (-want +got):\n%s", files, spec, diff)
		}
	}
}

func TestADirectoryOutlivesItsFilesUnlessItIsIgnored(t *testing.T) {
	tree, _ := filetree.Untar(hosttest.Files{"emptied/a.md": "", "ignored/a.yaml": "", "revived/a.yaml": ""}.Tar())
	got, _ := fs.Glob(Apply(tree, "*.md\nignored/\nrevived/\n!revived/a.yaml"), "*")
	if want := []string{"emptied", "revived"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestABucketHasOnlyItsTopPatterns(t *testing.T) {
	tree, _ := filetree.Untar(hosttest.Files{FileName: "*.md", "a/" + FileName: "*", "a/b.md": "", "a/c.png": "", "a/d": "", "other": ""}.Tar())
	if diff := cmp.Diff(hosttest.Files{"a/" + FileName: "*", "a/c.png": ""}, hosttest.Read(t, ApplyToBucket(tree, "a", "d"))); diff != "" {
		t.Error(diff)
	}
}
