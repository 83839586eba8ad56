package redact

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
	"flate/internal/manifest/quickyaml"
	"flate/internal/manifest/yamlguard"
)

// LastApplied is the annotation in which kubectl keeps a copy of a whole object.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Marks returns all that is secret in o: what a secret value went into, the data
// of a Secret, and the data that one of Flux's objects spells out for a Secret.
func Marks(o *manifest.Object) []manifest.Mark {
	switch {
	case !holdsData(o):
		return o.Secrets
	case o.ID.Is(manifest.Secret):
		// Flux moves stringData to data, and with it any key that is secret.
		moved := Moved(o.Secrets, []string{"stringData"}, []string{"data"})
		return slices.Concat(dataMarks(o.Content(), nil, isUnknown), o.Secrets, moved)
	}
	// A patch that is printed again must not bring back a value that was substituted into it.
	return slices.Concat(spelledOut(Decoys{}.Value(o.Content(), o.Secrets), nil), o.Secrets)
}

// Carried returns the marks of an object and of all that it has landed on, whose fields the server may have kept.
func Carried(o *manifest.Object) (marks []manifest.Mark) {
	for ; o != nil; o = o.Over {
		marks = append(marks, o.Secrets...)
	}
	return marks
}

// holdsData reports whether an object may hold the data of a Secret, which needs no mark.
func holdsData(o *manifest.Object) bool {
	return o.ID.Is(manifest.Secret) || o.ID.IsFlux() && spellsOutSecret(o)
}

// secretKind matches the kind of a Secret in JSON, or in YAML or JSON that is a string of it.
var secretKind = regexp.MustCompile(`kind\\?"?: *\\?["']?Secret\b`)

var spellsOutSecret = manifest.Derive(func(o *manifest.Object) bool { return secretKind.MatchString(o.JSON()) })

// dataMarks marks the values of the Secret at path, but for those that are public.
func dataMarks(secret map[string]any, path []string, public func(string) bool) []manifest.Mark {
	var marks []manifest.Mark
	mark := func(shown string, below ...string) {
		marks = append(marks, manifest.Mark{Path: extend(path, below...), Shown: shown})
	}
	for _, field := range []struct{ name, shown string }{{"data", encodedMask}, {"stringData", Mask}} {
		entries, isMap := secret[field.name].(map[string]any)
		if !isMap && secret[field.name] != nil {
			mark(Mask, field.name)
		}
		for _, key := range sortedKeys(entries) {
			if !public(manifest.ScalarText(entries[key])) {
				mark(field.shown, field.name, key)
			}
		}
	}
	if manifest.Field[any](secret, "metadata", "annotations", LastApplied) != nil {
		mark(Mask, "metadata", "annotations", LastApplied)
	}
	return marks
}

// reference matches a variable or a template that only says where a value will come from.
var reference = regexp.MustCompile(`^\s*(\$\{\w+\}|<<[^"]*>>|\{\{[^"]*\}\})\s*$`)

func isReference(text string) bool { return isUnknown(text) || reference.MatchString(text) }

// spelledOut finds the data of Secrets in a spec: in objects that it lists, and in the text of patches and templates.
func spelledOut(value any, path []string) []manifest.Mark {
	var marks []manifest.Mark
	switch parent := value.(type) {
	case []any:
		for i, item := range parent {
			marks = append(marks, spelledOut(item, extend(path, strconv.Itoa(i)))...)
		}
	case map[string]any:
		if parent["kind"] == manifest.Secret.Kind {
			return dataMarks(parent, path, isReference)
		}
		for _, key := range sortedKeys(parent) {
			text, isText := parent[key].(string)
			if !isText || key != "patch" && key != "resourcesTemplate" {
				marks = append(marks, spelledOut(parent[key], extend(path, key))...)
				continue
			}
			patchesSecret := manifest.Field[string](parent, "target", "kind") == manifest.Secret.Kind
			if shown := rewriteDocuments(text, patchesSecret, Value); shown != text {
				shown = decoyPattern.ReplaceAllLiteralString(shown, Mask)
				marks = append(marks, manifest.Mark{Path: extend(path, key), Shown: shown})
			}
		}
	}
	return marks
}

var documentSeparator = regexp.MustCompile(`(?m)^---.*\n`)

// SplitDocuments cuts a YAML stream at its separators.
func SplitDocuments(text string) []string { return documentSeparator.Split(text, -1) }

// rewriteDocuments prints again each YAML document of text that holds data for a Secret, as replace gives it.
func rewriteDocuments(text string, patchesSecret bool, replace func(any, []manifest.Mark) any) string {
	documents, changed := SplitDocuments(text), false
	for i, document := range documents {
		var content any
		if yamlguard.Check([]byte(document)) != nil || yaml.Unmarshal([]byte(document), &content) != nil {
			// A template need not be YAML before it has run. Of anything else nothing can be told apart.
			if !strings.Contains(document, "<<") && (patchesSecret || secretKind.MatchString(document)) {
				documents[i], changed = manifest.ScalarText(replace(document, []manifest.Mark{{Shown: Mask}}))+"\n", true
			}
			continue
		}
		marks := spelledOut(content, nil)
		if patchesSecret {
			marks = patchMarks(content)
		}
		if len(marks) > 0 {
			printed, _ := quickyaml.Marshal(replace(content, marks)) // it has been YAML
			documents[i], changed = string(printed), true
		}
	}
	if !changed {
		return text
	}
	return strings.Join(documents, "---\n")
}

// patchMarks marks the values that a patch, of either sort, gives to a Secret.
func patchMarks(patch any) []manifest.Mark {
	marks := dataMarks(manifest.Field[map[string]any](patch), nil, isReference)
	for i, operation := range manifest.Field[[]any](patch) {
		target, value := manifest.Field[string](operation, "path"), manifest.Field[any](operation, "value")
		setsData := strings.HasPrefix(target, "/data") || strings.HasPrefix(target, "/stringData")
		if setsData && value != nil && !isReference(manifest.ScalarText(value)) {
			marks = append(marks, manifest.Mark{Path: []string{strconv.Itoa(i), "value"}, Shown: Mask})
		}
	}
	return marks
}

// identity holds the fields that name an object. SOPS encrypts them unless told otherwise,
// and they are no secrets: whatever uses the object spells them out.
var identity = [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}}

// Decrypted marks the fields of an object that read otherwise while it was sealed.
func Decrypted(plain, sealed map[string]any) []manifest.Mark {
	var marks []manifest.Mark
	for _, m := range Compare(plain, sealed) {
		if !slices.ContainsFunc(identity, m.Within) {
			marks = append(marks, manifest.Mark{Path: m.Path, Key: m.Key, Shown: Mask})
		}
	}
	return marks
}
