package sops

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTheFirstRuleThatMatchesNamesTheRecipients(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, RulesFile), []byte(`
creation_rules:
  - {path_regex: ^a/, age: "two, one"}
  - {path_regex: ^b/, key_groups: [{age: [three]}]}
  - {path_regex: ^c/, pgp: ABCD}
  - {path_regex: ^d/, key_groups: [{age: [one]}, {age: [two]}]}
  - {path_regex: \.yaml$, age: [four]}
`), 0o600); err != nil {
		t.Fatal(err)
	}
	rules, err := FindRules(filepath.Join(dir, "not", "there"))
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{
		"a/x.yaml": "[one two]", "b/x.yaml": "[three]", "c/x.yaml": "has no age recipient", "d/x.yaml": "several groups", "e/x.yaml": "[four]", "e/x.json": "no rule",
	} {
		if got := fmt.Sprint(rules.Recipients(filepath.Join(dir, file))); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", file, got, want)
		}
	}
}

func TestAPrivateKeyAsRecipientIsNotQuoted(t *testing.T) {
	err := Encrypt(map[string]any{}, nil, []string{"AGE-SECRET-KEY-1HUNTER2"}, time.Time{})
	if err == nil || strings.Contains(err.Error(), "HUNTER2") {
		t.Errorf("got %v", err)
	}
}
