package checkout

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"
	"strings"
)

// An attributeRule is one line of a .gitattributes file.
type attributeRule struct {
	pattern    []ignoreRule
	attributes []string
}

func parseAttributes(text, dir string) []attributeRule {
	var rules []attributeRule
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 1 {
			rules = append(rules, attributeRule{parseIgnore(fields[0], dir), fields[1:]})
		}
	}
	return rules
}

// A conversion is what "git add" does to a file.
type conversion struct{ lineEnds, lfs bool }

// conversionOf reads the attributes "text", "eol" and "filter", over core.autocrlf.
func (w *workTree) conversionOf(name string, rules []attributeRule) conversion {
	autocrlf := strings.ToLower(w.repo.core("autocrlf"))
	// Git for Windows turns it on in a system file whose place only that program knows.
	c := conversion{lineEnds: autocrlf == "true" || autocrlf == "input" || autocrlf == "" && runtime.GOOS == "windows"}
	for _, rule := range rules {
		if !ignored(rule.pattern, name, false) {
			continue
		}
		for _, attribute := range rule.attributes {
			switch attribute {
			case "text", "text=auto", "eol=lf", "eol=crlf":
				c.lineEnds = true
			case "-text", "binary":
				c.lineEnds = false
			}
			if key, value, _ := strings.Cut(strings.TrimLeft(attribute, "-!"), "="); key == "filter" {
				c.lfs = value == "lfs"
			}
		}
	}
	return c
}

// asCommitted undoes what a checkout does and Flux does not: it downloads no LFS file, and converts no line ends.
func (w *workTree) asCommitted(name string, data []byte, rules []attributeRule) []byte {
	hasCRLF := bytes.Contains(data, []byte("\r\n")) && bytes.IndexByte(data, 0) < 0
	if w.repo == nil || !hasCRLF && len(rules) == 0 {
		return data
	}
	convert := w.conversionOf(name, rules)
	if !hasCRLF && !convert.lfs {
		return data
	}
	staged := w.repo.tracked(name)
	switch {
	case staged.holds(data):
		return data
	case convert.lfs:
		return lfsPointer(data)
	}
	converted := bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	if staged.holds(converted) || convert.lineEnds && !w.stagedWithCRLF(staged) {
		return converted
	}
	return data
}

// stagedWithCRLF reports whether an edited file keeps its line ends, as it does if its staged version has them.
func (w *workTree) stagedWithCRLF(staged *entry) bool {
	if staged == nil {
		return false
	}
	data, _ := w.repo.object(staged.id)
	return bytes.Contains(data, []byte("\r\n"))
}

// holds reports whether an entry, which may be nil, is that of a blob with this content.
func (e *entry) holds(data []byte) bool {
	if e == nil {
		return false
	}
	sum := sha1.New()
	if len(e.id) == 2*sha256.Size {
		sum = sha256.New()
	}
	_, _ = fmt.Fprintf(sum, "blob %d\x00%s", len(data), data)
	return hex.EncodeToString(sum.Sum(nil)) == e.id
}

// lfsPointer returns what Git LFS commits in place of a file.
func lfsPointer(data []byte) []byte {
	const version = "version https://git-lfs.github.com/spec/v1\n"
	if len(data) == 0 || bytes.HasPrefix(data, []byte(version)) {
		return data
	}
	return fmt.Appendf(nil, "%soid sha256:%x\nsize %d\n", version, sha256.Sum256(data), len(data))
}
