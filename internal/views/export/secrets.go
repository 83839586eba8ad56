package export

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/scrypt"

	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/render/sops"
)

// identity holds the keys on the way to what kustomize must be able to read.
var identity = []string{"apiVersion", "kind", "metadata", "name", "namespace"}

// secretKeys returns, sorted, the map keys below which an object must be
// encrypted, or else the part that has a secret value and must stay readable.
func secretKeys(o *manifest.Object) (keys []string, exposed string) {
	if o.ID.Is(manifest.Secret) {
		keys = []string{"data", "stringData"}
		// kubectl keeps a copy of the whole Secret there.
		if lastApplied := "kubectl.kubernetes.io/last-applied-configuration"; o.Annotations()[lastApplied] != "" {
			keys = append(keys, lastApplied)
		}
	}
	if len(o.Secrets) == 0 {
		return keys, ""
	}
	values := redact.For(o.Secrets)
	if name := o.ID.NamespacedName(); values.Text(name) != name {
		return nil, "its name"
	}
	holds := func(text string) bool {
		return values.Text(text) != text || slices.ContainsFunc(o.Secrets, func(secret string) bool {
			return secret != "" && (strings.Contains(text, secret) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(secret))))
		})
	}
	// nearest is the last key above a value that can be encrypted wherever it occurs.
	var visit func(value any, nearest string)
	visit = func(value any, nearest string) {
		switch v := value.(type) {
		case map[string]any:
			for key, item := range v {
				if values.Distinctive().Text(key) != key {
					exposed = "a key"
				}
				if slices.Contains(identity, key) || o.ID.Is(manifest.Secret) && (nearest == "data" || nearest == "stringData") {
					key = nearest
				}
				visit(item, key)
			}
		case []any:
			for _, item := range v {
				visit(item, nearest)
			}
		default:
			if v != nil && nearest != "" && holds(manifest.ScalarText(v)) {
				keys = append(keys, nearest)
			}
		}
	}
	visit(o.Content(), "")
	slices.Sort(keys)
	return slices.Compact(keys), exposed
}

// encrypt returns the encrypted file of a draft. That is old, if old has the same content for the same readers.
func (d *draft) encrypt(old []byte, options Options) ([]byte, error) {
	content := d.Copy()
	if err := sops.Encrypt(content, d.keys, d.recipients, options.Now); err != nil {
		return nil, fmt.Errorf("encrypting %s: %s: %w", d.ID, sops.RulesFile, err)
	}
	if stamp, body, stamped := cutFingerprint(old); sameReaders(body, content) && (d.openedBy(options.Keys, body) || stamped && stamp == d.fingerprint(body)) {
		return old, nil
	}
	body, err := manifest.AppendValueYAML(nil, content)
	if err != nil || d.openedBy(options.Keys, body) {
		return body, err
	}
	return append([]byte(fingerprintPrefix+d.fingerprint(body)+"\n"), body...), nil
}

// sameReaders reports whether a file has the recipients and the encrypted keys of a new document.
func sameReaders(file []byte, document map[string]any) bool {
	readers := func(content map[string]any) []string {
		found := []string{manifest.Field[string](content, "sops", "encrypted_regex")}
		for _, entry := range manifest.Field[[]any](content, "sops", "age") {
			found = append(found, manifest.Field[string](entry, "recipient"))
		}
		return found
	}
	return slices.Equal(readers(parse(file)), readers(document))
}

// parse returns nil for anything but one object.
func parse(file []byte) map[string]any {
	objects, err := manifest.Parse("", file)
	if err != nil || len(objects) != 1 {
		return nil
	}
	return objects[0].Copy()
}

// openedBy reports whether keys decrypt a file to the draft's object.
func (d *draft) openedBy(keys sops.Keys, file []byte) bool {
	content := parse(file)
	if _, err := keys.Object(d.ID, content); err != nil {
		return false
	}
	plain, err := manifest.AppendJSON(nil, content)
	return err == nil && string(plain) == d.JSON()
}

const fingerprintPrefix = "# flate-fingerprint: "

func cutFingerprint(file []byte) (stamp string, body []byte, found bool) {
	file = manifest.Text(file)
	rest, found := bytes.CutPrefix(file, []byte(fingerprintPrefix))
	if !found {
		return "", file, false
	}
	line, body, _ := bytes.Cut(rest, []byte("\n"))
	return string(line), body, true
}

// fingerprint lets someone who has the plain object, and no key, tell that body
// encrypts it. It also lets anyone test a guess at the whole object, so it is
// as slow as a password hash, and salted by body, which is random.
func (d *draft) fingerprint(body []byte) string {
	salt := sha256.Sum256(body)
	sum, _ := scrypt.Key([]byte(d.JSON()), salt[:], 1<<15, 8, 1, 16) // the parameters are valid
	return fmt.Sprintf("%x", sum)
}
