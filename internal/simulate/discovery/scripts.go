package discovery

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// The files in which people create an object by command, and those in which Terraform does.
var (
	scriptTypes    = []string{"", ".sh", ".bash", ".ps1", ".mk", ".just", ".yaml", ".yml", ".md", ".tf"}
	terraformTypes = []string{".tf", ".tofu"}
)

const largestScript = 1 << 20

// ScriptOf returns a file of the repository that creates a ConfigMap without Flux, or "".
// It is a script or a manual with a kubectl command that creates it or applies a file of its name,
// or a module of Terraform.
func ScriptOf(tree fs.FS, name string) (script string) {
	quoted := regexp.QuoteMeta(name)
	creates := `\bcreate\s+(configmap|cm)\s+(-\S+\s+(\S+\s+)?)*["']?` + quoted + `([^\w.-]|$)`
	appliesFile := `\bkubectl\b.*\b(apply|create)\b.*[\s/="']` + quoted + `\.ya?ml`
	command := regexp.MustCompile(creates + "|" + appliesFile)
	_ = fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		extension := path.Ext(file)
		isTerraform := slices.Contains(terraformTypes, extension)
		if err != nil || entry.IsDir() || !isTerraform && !slices.Contains(scriptTypes, extension) {
			return nil //nolint:nilerr // what cannot be read is no evidence
		}
		data, _ := fs.ReadFile(tree, file)
		text := string(data[:min(len(data), largestScript)])
		if strings.Contains(text, name) && command.MatchString(text) || isTerraform && declares(text, name) {
			script = file
			return fs.SkipAll
		}
		return nil
	})
	return script
}

var (
	// declaration matches the start of a ConfigMap in Terraform, up to its name.
	declaration = regexp.MustCompile(
		`(?s)(?:resource\s+"kubernetes_config_map|\bkind"?\s*[=:]\s*"?ConfigMap).*?\bname"?\s*[=:]\s*"?([^"\n]+)`)
	interpolation = regexp.MustCompile(`\$\{[^}]*\}`)
)

// declares reports whether a module makes a ConfigMap. Variables in its name stand for anything, if some text remains.
func declares(module, name string) bool {
	return slices.ContainsFunc(declaration.FindAllStringSubmatch(module, -1), func(match []string) bool {
		const fewestLetters = 3
		pattern := interpolation.ReplaceAllString(strings.TrimSpace(match[1]), "*")
		matches, _ := path.Match(pattern, name) // a malformed pattern matches nothing
		return matches && len(strings.Trim(pattern, "*-")) >= fewestLetters
	})
}
