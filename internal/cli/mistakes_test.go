package cli

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"flate/internal/hosttest"
	"flate/internal/hosttest/recording"
)

func TestMistakesThatFluxAccepts(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../../fixtures/mistakes/*.txtar")
	if len(files) == 0 {
		t.Fatal("there are no cases")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			c := recording.Unpack(t, file)
			findings := func() string {
				var report struct {
					Findings []struct{ Message, Hint string }
				}
				if err := json.Unmarshal([]byte(replay(t, c, "test", "--check-images", "-o", "json").Stdout), &report); err != nil {
					t.Fatal(err)
				}
				var text strings.Builder
				for _, f := range report.Findings {
					text.WriteString(f.Message + " " + f.Hint + "\n")
				}
				return text.String()
			}
			for _, c.Merge = range []bool{true, false} {
				if got := findings(); !strings.Contains(got, c.Mention) || c.Mention == "" && got != "" {
					t.Errorf("with a baseline: %v; want %q, got:\n%s", c.Merge, c.Mention, got)
				}
			}
			hosttest.Git(t, c.Repo, "checkout", "--quiet", "HEAD~1")
			if got := findings(); got != "" {
				t.Errorf("the first commit has:\n%s", got)
			}
		})
	}
}
