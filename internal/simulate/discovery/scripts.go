package discovery

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"flate/internal/manifest"
)

// The files in which people create an object by command, and those in which Terraform does.
var (
	scriptTypes    = []string{"", ".sh", ".bash", ".ps1", ".mk", ".just", ".yaml", ".yml", ".md", ".tf"}
	terraformTypes = []string{".tf", ".tofu"}
)

const largestScript = 1 << 20

// spellings holds the patterns of a kind after kubectl create, and in the name of a Terraform resource.
var spellings = map[manifest.GroupKind]struct{ kubectl, terraform string }{
	manifest.ConfigMap: {`configmap|cm`, "config_map"},
	manifest.Secret:    {`secret\s+\S+`, "secret"},
}

// ScriptOf returns a file of the repository that creates a ConfigMap or a Secret without Flux, or "".
// It is a script or a manual with a kubectl command that creates it or applies a file of its name,
// or a module of Terraform.
func ScriptOf(tree fs.FS, id manifest.ID) (script string) {
	quoted, spelling := regexp.QuoteMeta(id.Name), spellings[id.GroupKind()]
	declaration := regexp.MustCompile(`(?s)(?:resource\s+"kubernetes_` + spelling.terraform +
		`|\bkind"?\s*[=:]\s*"?` + id.Kind + `\b).*?\bname"?\s*[=:]\s*"?([^"\n]+)`)
	creates := `\bcreate\s+(` + spelling.kubectl + `)\s+(-\S+\s+(\S+\s+)?)*["']?` + quoted + `([^\w.-]|$)`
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
		isCommanded := strings.Contains(text, id.Name) && command.MatchString(text)
		if isCommanded || isTerraform && declares(declaration.FindAllStringSubmatch(text, -1), id.Name) {
			script = file
			return fs.SkipAll
		}
		return nil
	})
	return script
}

var interpolation = regexp.MustCompile(`\$\{[^}]*\}`)

// declares reports whether one of a module's declarations has a name. Variables stand for anything, if some text remains.
func declares(declarations [][]string, name string) bool {
	return slices.ContainsFunc(declarations, func(match []string) bool {
		const fewestLetters = 3
		pattern := interpolation.ReplaceAllString(strings.TrimSpace(match[1]), "*")
		matches, _ := path.Match(pattern, name) // a malformed pattern matches nothing
		return matches && len(strings.Trim(pattern, "*-")) >= fewestLetters
	})
}
