package listing

import "testing"

func TestASourceIsListedWithoutItsPassword(t *testing.T) {
	for url, want := range map[string]string{
		"":                                   "",
		"https://example.com/org/repo@v1":    "https://example.com/org/repo@v1",
		"https://token@example.com/org/repo": "https://example.com/org/repo",
		"https://me:hunter2@example.com/org/repo": "https://example.com/org/repo",
		"ssh://git@example.com:22/org/repo":       "ssh://git@example.com:22/org/repo",
		"ssh://git:hunter2@example.com/org/repo":  "ssh://git@example.com/org/repo",
	} {
		if got := withoutLogin(url); got != want {
			t.Errorf("withoutLogin(%q) = %q, want %q", url, got, want)
		}
	}
}
