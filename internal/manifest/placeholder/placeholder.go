// Package placeholder makes the stand-ins for values that exist but cannot be
// known offline, such as those of an encrypted Secret.
package placeholder

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"flate/internal/manifest"
)

// Prefix starts every placeholder.
const Prefix = "flate-unknown-"

// For returns the placeholder for a key of something, usually of an object's
// ID. It is stable, differs for each pair, and is valid as a plain YAML scalar,
// a DNS label and a map key.
func For(scope, key string) string {
	const longestHint = 16
	hint := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(key))
	hint = strings.Trim(hint[:min(len(hint), longestHint)], "-")
	if hint != "" {
		hint += "-"
	}
	sum := sha256.Sum256([]byte(scope + "\x00" + key))
	return fmt.Sprintf("%s%s%x", Prefix, hint, sum[:3])
}

// encodedPrefix is how a placeholder starts in the data of a Secret.
var encodedPrefix = base64.StdEncoding.EncodeToString([]byte(Prefix[:12]))

// In reports whether text holds a placeholder: as it is, in capitals, or at the
// start of something in base64.
func In(text string) bool {
	return strings.Contains(text, Prefix) || strings.Contains(text, strings.ToUpper(Prefix)) ||
		strings.Contains(text, encodedPrefix)
}

// AnyKey is the key of a stand-in that says: there may be others.
const AnyKey = "*"

// Promise returns a stand-in as a promised object. In a ConfigMap or Secret each
// empty value becomes a placeholder, and no keys at all, or [AnyKey], mean any key.
func Promise(standIn *manifest.Object) (*manifest.Object, error) {
	anyKey := false
	promised, err := standIn.Edit(func(content map[string]any) {
		if !standIn.ID.Is(manifest.ConfigMap) && !standIn.ID.Is(manifest.Secret) {
			return
		}
		given := standIn.Data()
		data := map[string]any{}
		for _, field := range []string{"data", "stringData"} {
			for key, raw := range manifest.Field[map[string]any](content, field) {
				value, isText := given[key]
				if !isText && raw != nil {
					value = manifest.ScalarText(raw)
				}
				if value == "" {
					value = For(standIn.ID.String(), key)
				}
				data[key] = value
				if standIn.ID.Is(manifest.Secret) {
					data[key] = base64.StdEncoding.EncodeToString([]byte(value))
				}
			}
		}
		anyKey = len(data) == 0 || data[AnyKey] != nil
		delete(data, AnyKey)
		delete(content, "stringData")
		content["data"] = data
	})
	if err != nil {
		return nil, err
	}
	promised.Role, promised.AnyKey = manifest.Promised, anyKey
	return promised, nil
}

// HoldsAnyKey reports whether a ConfigMap or Secret may have keys beyond those it lists:
// it is promised so, or it asks Reflector or kubernetes-replicator to fill it.
func HoldsAnyKey(o *manifest.Object) bool {
	notes := o.Annotations()
	return o.AnyKey || notes["reflector.v1.k8s.emberstack.com/reflects"]+notes["replicator.v1.mittwald.de/replicate-from"] != ""
}

// Value returns a key of a ConfigMap or Secret. In a promised one that may hold
// any key, every key has a placeholder.
func Value(o *manifest.Object, key string) (string, bool) {
	value, ok := o.Data()[key]
	if !ok && HoldsAnyKey(o) {
		return For(o.ID.String(), key), true
	}
	return value, ok
}

// Is reports whether text is one placeholder and nothing more.
func Is(text string) bool { return strings.HasPrefix(text, Prefix) && pattern.FindString(text) == text }

var pattern = regexp.MustCompile(Prefix + `(?:[a-z0-9-]{1,16}-)?[0-9a-f]{6}`)

// Replace returns text with value for each placeholder.
func Replace(text, value string) string { return pattern.ReplaceAllLiteralString(text, value) }

// MayBe reports whether a text is a known one for some values of its placeholders. It judges by its ends.
func MayBe(text, known string) bool {
	parts := pattern.Split(text, -1)
	if len(parts) < 2 {
		return text == known
	}
	return strings.HasPrefix(known, parts[0]) && strings.HasSuffix(known, parts[len(parts)-1])
}

// standIns are the sorts of YAML that an unknown value may be: nothing, a scalar, a collection, or a whole line.
var standIns = []string{"", "1", "'1'", "true", "{}", "[]", "a: b", "- a"}

// CouldPass reports whether a failure goes away with other values for the placeholders in text. passes
// must try again with all its input put through replace. It is asked about all of them at once,
// and about each of the first few alone.
func CouldPass(text string, passes func(replace func(string) string) bool) bool {
	const mostAlone = 4
	all := slices.Compact(slices.Sorted(slices.Values(pattern.FindAllString(text, -1))))
	if len(all) == 0 {
		return false
	}
	for _, standIn := range standIns {
		if passes(func(text string) string { return Replace(text, standIn) }) {
			return true
		}
		for i := 0; len(all) > 1 && i < min(len(all), mostAlone); i++ {
			if passes(func(text string) string { return strings.ReplaceAll(text, all[i], standIn) }) {
				return true
			}
		}
	}
	return false
}
