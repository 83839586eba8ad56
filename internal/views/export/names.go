package export

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
)

// encryptedSuffix ends the name of an encrypted file. It is the one that most rules of .sops.yaml match.
const encryptedSuffix = ".sops.yaml"

// fileName returns "namespace_kind.group_name.yaml", below "targets/NAME" for
// another cluster than the hub. It depends on nothing but the item's identity.
//
// Names have only lower-case letters, digits, dots, dashes and underscores, so
// no file system folds two together. The first dot comes after an underscore,
// so none is a device on Windows.
func fileName(item Item) string {
	id := item.ID
	kind := strings.ToLower(id.Kind)
	if id.Group != "" {
		kind += "." + id.Group
	}
	name := safe(id.Namespace, kind, id.Name) + ".yaml"
	if item.Target == "" {
		return name
	}
	namespace, target, _ := strings.Cut(item.Target, "/")
	return path.Join("targets", safe(namespace, target), name)
}

// safe joins parts with underscores. If it has to change them, it adds a hash of what they were as one more part.
func safe(parts ...string) string {
	const longest = 120 // leaves room within the 260 characters of a path on Windows
	cleaned := make([]string, len(parts))
	for i, part := range parts {
		cleaned[i] = strings.Map(func(r rune) rune {
			if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '.' && i > 0 {
				return r
			}
			return '-'
		}, strings.ToLower(part))
	}
	name := strings.Join(cleaned, "_")
	if name == strings.Join(parts, "_") && len(name) <= longest && !strings.HasSuffix(name, ".") &&
		!strings.HasSuffix(name+".yaml", encryptedSuffix) {
		return name
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%s_%x", name[:min(len(name), longest-len("_0123456789abcdef"))], sum[:8])
}
