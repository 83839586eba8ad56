package review

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"flate/internal/analysis/diff"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/simulate"
)

var update = flag.Bool("update", false, "rewrite the expected files")

// sample returns a review of every sort of thing, with extra in each text that a pull request controls.
func sample(extra string) *diff.Review {
	both, prod := diff.Scope{Clusters: []string{"prod", "staging"}}, diff.Scope{Clusters: []string{"prod" + extra}}
	release, apps := manifest.HelmRelease.Named("web", "podinfo"+extra), manifest.Kustomization.Named("flux-system", "apps")
	web, claim := manifest.Deployment.Named("web", "podinfo"+extra), manifest.ID{Kind: "PersistentVolumeClaim", Namespace: "web", Name: "cache"}
	pod := func(image string) map[string]any {
		return map[string]any{"kind": "Deployment", "spec": map[string]any{"image": image + extra, "replicas": int64(2)}, "text" + extra: "a\n" + extra}
	}
	script := func(last string) string { return "1\n2\n3\n4\n5\n" + extra + "\n" + last + "\n" }
	config := func(last string) map[string]any {
		return map[string]any{"data": map[string]any{"run.sh": script(last)}}
	}
	volume := map[string]any{"kind": "PersistentVolumeClaim", "spec": map[string]any{"accessModes": []any{"ReadWriteOnce" + extra}}}
	return &diff.Review{
		Clusters:    both.Clusters,
		Dangers:     []diff.Finding{{Code: diag.DataLoss, Object: claim, Message: "holds data and would be deleted" + extra, Hint: extra + "annotate it", Scope: prod}},
		NewFailures: []diff.Failure{{Object: release, Reason: "InstallFailed", Message: "no values" + extra, Location: "a.yaml:3" + extra, Blocks: 2, Scope: prod}},
		Charts:      []diff.Bump{{Name: extra + "podinfo", From: "6.9.2", To: "6.14.1" + extra, Owners: []manifest.ID{release}, Scope: both}},
		Notes:       []diff.Finding{{Code: diff.NoteRestart, Object: web, Message: "would restart", Scope: both}},
		Effects:     []diff.Effect{{Object: web, Effect: simulate.Updated, Scope: both}, {Object: claim, Effect: simulate.Deleted, Race: true, Scope: prod}},
		Releases: []diff.Release{{
			Namespace: "web", Name: "podinfo" + extra, Actions: []string{"upgrade", "rollback"}, Scope: both,
			Hooks: []manifest.ID{{Group: "batch", Kind: "Job", Namespace: "web", Name: "migrate" + extra}},
		}},
		NewImages: []string{"podinfo:2" + extra},
		Changes: []diff.Change{
			{
				Type: diff.Changed, Object: web, Owner: release, Scope: both, Before: pod("podinfo:1"), After: pod("podinfo:2"),
				Edits: []diff.Edit{{Path: "spec.image" + extra, Type: diff.Changed, From: "podinfo:1" + extra, To: "podinfo:2" + extra}},
			},
			{
				Type: diff.Changed, Object: manifest.ConfigMap.Named("web", "scripts"), Owner: apps, Scope: both, Before: config("start"), After: config("stop"),
				Edits: []diff.Edit{{Path: "data.run.sh", Type: diff.Changed, From: script("start"), To: script("stop")}},
			},
			{Type: diff.Removed, Object: claim, Owner: apps, Scope: prod, State: diff.Deleted, Remark: "pruned", Before: volume, Edits: []diff.Edit{{Type: diff.Removed, From: volume}}},
		},
	}
}

func written(t testing.TB, r *diff.Review, o Options) string {
	t.Helper()
	var out strings.Builder
	r.Count()
	if err := Write(&out, r, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFormats(t *testing.T) {
	for _, name := range []string{Text, Unified, GitHub, Markdown, JSON} {
		got, file := written(t, sample(""), Options{Format: name, Context: 2}), "testdata/"+name+".txt"
		if *update {
			_ = os.WriteFile(file, []byte(got), 0o600) // reading it back tells
		}
		want, err := os.ReadFile(file)
		if d := cmp.Diff(string(want), got); err != nil || d != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, d)
		}
	}
}

func TestNoChangeIsNoOutput(t *testing.T) {
	for _, name := range Formats.Names() {
		if got := written(t, diff.Compare(&simulate.Result{}, diff.Options{}), Options{Format: name}); got != "" {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestACommentKeepsToItsLimit(t *testing.T) {
	r := sample("")
	for i := range 300 {
		c := r.Changes[2]
		c.Object.Name, c.Owner.Name = fmt.Sprint("claim-", i), fmt.Sprintf("owner-%03d", i/2)
		c.Edits = []diff.Edit{{Type: diff.Removed, From: strings.Repeat("é\n", i*7%90) + "end"}}
		r.Changes, r.Dangers = append(r.Changes, c), append(r.Dangers, r.Dangers[0])
	}
	for limit := LeastLimit; limit < 200_000; limit += limit/4 + 1 {
		text := written(t, r, Options{Format: Markdown, Limit: limit})
		shown, dropped := strings.Count(text, "```diff\n"), 0
		if m := regexp.MustCompile(`size limit:\*\* (\d+) object`).FindStringSubmatch(text); m != nil {
			_, _ = fmt.Sscan(m[1], &dropped) // digits
		}
		if len(text) > limit || shown+dropped != len(r.Changes) || strings.Count(text, "\n```\n") != shown || !strings.Contains(text, "301 dangers") ||
			strings.Contains(text, "truncated") {
			t.Fatalf("limit %d: %d bytes, %d shown, %d dropped:\n%.2000s", limit, len(text), shown, dropped, text)
		}
	}
}

func TestAnObjectIsCutAtItsLimit(t *testing.T) {
	text := written(t, sample(""), Options{Format: Unified, Context: 3, Limit: 250})
	for _, object := range strings.Split(text, "\n\n")[1:] {
		if kept, _, _ := strings.Cut(object, "# truncated"); len(kept) > 250 {
			t.Errorf("%d bytes:\n%s", len(kept), object)
		}
	}
	if !strings.Contains(text, "left out by --limit-bytes") {
		t.Errorf("it does not say so:\n%s", text)
	}
}

func TestComparedLinesRebuildBothSides(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	random := func() (lines []string) {
		for range r.IntN(30) {
			lines = append(lines, fmt.Sprint(r.IntN(6)))
		}
		return lines
	}
	for range 500 {
		before, after := random(), random()
		// Applying the hunks to one side gives the other.
		var patched []string
		done := 0
		for _, hunk := range hunks(compareLines(before, after), r.IntN(3)) {
			var start, length int
			if _, err := fmt.Sscanf(hunkHeader(hunk), "@@ -%d,%d", &start, &length); err != nil {
				t.Fatal(err)
			}
			start -= min(length, 1)
			patched, done = append(patched, before[done:start]...), start+length
			for _, l := range hunk {
				if l.Op != '-' {
					patched = append(patched, l.Text)
				}
			}
		}
		if patched = append(patched, before[done:]...); !slices.Equal(patched, after) {
			t.Fatalf("%q to %q gave %q", before, after, patched)
		}
	}
}

var hostile = []string{
	"\n```\n# heading\n", "\n````````\n~~~\n", "` <img src=x onerror=alert(1)> `", "</code></summary></details><script>alert(1)</script>", " @everyone #1 :tada: ",
	" [link](https://evil.example) www.evil.example https://evil.example ", "\n::error::boom\n", "\n  \u200b::stop-commands::x", " ##[error]boom", "\x1b[2J\r::a::b\u202e",
	" | cell | <!-- ", "**bold** _it_ $x$ \\", "\n\n/merge\n", "1) x",
}

// elements returns the names of the elements of a page, and its text outside code.
func elements(page string) (names map[string]int, text string) {
	names, inCode := map[string]int{}, 0
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case token.Type == html.TextToken && inCode == 0:
			text += token.Data
		case token.Data == "code" && token.Type == html.StartTagToken:
			inCode++
		case token.Data == "code" && token.Type == html.EndTagToken:
			inCode--
		case token.Type != html.TextToken && !slices.Contains([]string{"tr", "td", "tbody", "mark"}, token.Data):
			names[token.Data]++
		}
	}
	return names, text
}

func FuzzTextStaysText(f *testing.F) {
	for _, text := range hostile {
		f.Add(text)
	}
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldhtml.WithUnsafe()))
	page := func(t *testing.T, r *diff.Review, name string) string {
		text := written(t, r, Options{Format: name, Context: 100})
		if name == HTML {
			return text
		}
		if name != Markdown {
			text = "```diff\n" + text + "```\n" // as people wrap it
		}
		var out bytes.Buffer
		if err := markdown.Convert([]byte(text), &out); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	command := regexp.MustCompile(`(?m)^[\s\pC]*::.*::|##\[|[\x00-\x08\x0b-\x1f\x{202e}]`)
	f.Fuzz(func(t *testing.T, extra string) {
		for _, name := range Formats.Names() {
			text := written(t, sample(extra), Options{Format: name, Context: 100})
			if found := command.FindString(text); found != "" {
				t.Errorf("%s holds %q", name, found)
			}
			if name == JSON {
				if !json.Valid([]byte(text)) {
					t.Errorf("malformed JSON:\n%s", text)
				}
				continue
			}
			want, _ := elements(page(t, sample("x"), name))
			got, outsideCode := elements(page(t, sample(extra), name))
			if d := cmp.Diff(want, got); d != "" || name == Markdown && strings.ContainsAny(outsideCode, "@#$") {
				t.Errorf("%s (-harmless +got):\n%s\n%s", name, d, text)
			}
		}
	})
}
