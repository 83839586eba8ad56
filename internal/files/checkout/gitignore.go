package checkout

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// An ignoreRule is one line of a .gitignore file. The matcher in go-git is not
// used: there a negated directory brings back all below it, and in Git it does not.
type ignoreRule struct {
	base                       string // the file's directory, with a final slash unless it is the root
	glob                       string
	negated, dirOnly, anchored bool
}

// literalBraces escapes what doublestar would take for alternatives, and Git does not.
var literalBraces = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

func parseIgnore(text, dir string) []ignoreRule {
	var rules []ignoreRule
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		rule := ignoreRule{base: strings.TrimPrefix(dir+"/", "./")}
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.dirOnly = strings.CutSuffix(line, "/")
		rule.anchored = strings.Contains(line, "/")
		rule.glob = literalBraces.Replace(bytewise(strings.TrimPrefix(line, "/")))
		if strings.HasSuffix(rule.glob, "/**") { // In Git it does not match the directory itself.
			rule.glob += "/*"
		}
		rules = append(rules, rule)
	}
	return rules
}

// ignored reports whether the last rule that matches a path ignores it. The path's directories are not tested.
func ignored(rules []ignoreRule, name string, isDir bool) bool {
	for _, rule := range slices.Backward(rules) {
		subject := path.Base(name)
		if rule.anchored {
			subject = strings.TrimPrefix(name, rule.base)
		}
		if (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.glob, bytewise(subject)) {
			return !rule.negated
		}
	}
	return false
}

// bytewise makes each byte a character, since Git's "?" and "[…]" match one byte.
func bytewise(text string) string {
	if utf8.RuneCountInString(text) == len(text) {
		return text
	}
	runes := make([]rune, len(text))
	for i := range runes {
		runes[i] = rune(text[i])
	}
	return string(runes)
}
