package export

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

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
	if redact.ID(o) != o.ID {
		return nil, "its name"
	}
	isSecret := o.ID.Is(manifest.Secret)
	if isSecret {
		keys = []string{"data", "stringData"}
	}
	for _, m := range redact.Marks(o) {
		value, present := m.In(o.Content())
		switch {
		case !present:
		case m.Key:
			exposed = "a key"
		case !isSecret || !m.Within([]string{"data"}) && !m.Within([]string{"stringData"}):
			keys = append(keys, keysAround(value, nearestKey(o.Content(), m.Path))...)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), exposed
}

// nearestKey returns the last key on a path that can be encrypted wherever it occurs, or "".
func nearestKey(content map[string]any, path []string) string {
	for end := len(path); end > 0; end-- {
		parent, _ := manifest.Mark{Path: path[:end-1]}.In(content)
		if _, isMap := parent.(map[string]any); isMap && !slices.Contains(identity, path[end-1]) {
			return path[end-1]
		}
	}
	return ""
}

// keysAround returns the keys that cover a value: the nearest one above it, or else those inside it.
func keysAround(value any, nearest string) []string {
	if nearest != "" {
		return []string{nearest}
	}
	var keys []string
	for key := range manifest.Field[map[string]any](value) {
		if !slices.Contains(identity, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// encrypt returns the encrypted file of a draft. That is old, if old has the same content for the same readers.
func (d *draft) encrypt(old []byte, options Options) ([]byte, error) {
	content := d.Copy()
	if err := sops.Encrypt(content, d.keys, d.recipients, options.Now); err != nil {
		return nil, fmt.Errorf("encrypting %s: %s: %w", d.ID, sops.RulesFile, err)
	}
	if stamp, body, stamped := cutFingerprint(old); sameReaders(body, content) &&
		(d.openedBy(options.Keys, body) || stamped && stamp == d.fingerprint(body)) {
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
	if _, err := keys.Object(context.Background(), d.ID, content); err != nil {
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
