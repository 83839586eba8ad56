// Package sops opens SOPS-encrypted objects and files: with age keys itself,
// with other keys through the sops program, and with none by giving each value
// a placeholder. As in Flux, the MAC is not checked. Start from [Keys].
package sops

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
)

var encryptedValue = regexp.MustCompile(`^ENC\[AES256_GCM,data:(.*),iv:(.+),tag:(.+),type:(.+)\]$`)

// Ciphertext starts every encrypted value.
const Ciphertext = "ENC[AES256_GCM,"

// Encrypted reports whether content is a document that SOPS wrote.
func Encrypted(content map[string]any) bool {
	return manifest.Field[string](content, "sops", "mac") != ""
}

// An opener replaces the encrypted values of one document.
type opener struct {
	// key is the document's data key. Without one, values become placeholders of scope.
	key   []byte
	scope string

	// secrets collects what was decrypted, and err keeps the first failure.
	secrets []string
	err     error
}

// value returns what text stands for, as a string, int64, float64 or bool.
// path holds the map keys above it.
func (o *opener) value(text string, path []string) any {
	match := encryptedValue.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	if o.key == nil {
		// It follows the ciphertext, so that a diff sees an edit without the key.
		return placeholder.For(o.scope+strings.Join(path, ":")+match[3], strings.Join(path[max(len(path)-1, 0):], ""))
	}
	plain, err := decrypt(o.key, match[1], match[2], match[3], strings.Join(path, ":")+":")
	if err != nil {
		if o.err == nil && match[4] != "comment" {
			o.err = fmt.Errorf("cannot decrypt %s, which was moved or edited after it was encrypted: %w", strings.Join(path, "."), err)
		}
		return text
	}
	if match[4] != "comment" {
		o.secrets = append(o.secrets, plain)
	}
	return typed(plain, match[4])
}

func typed(plain, kind string) any {
	var value any
	var err error
	switch kind {
	case "int":
		value, err = strconv.ParseInt(plain, 10, 64)
	case "float":
		value, err = strconv.ParseFloat(plain, 64)
	case "bool":
		value, err = strconv.ParseBool(plain)
	}
	if value == nil || err != nil {
		return plain
	}
	return value
}

func decrypt(key []byte, data, iv, tag, additional string) (string, error) {
	sealed, err1 := base64.StdEncoding.DecodeString(data)
	nonce, err2 := base64.StdEncoding.DecodeString(iv)
	sum, err3 := base64.StdEncoding.DecodeString(tag)
	block, err4 := aes.NewCipher(key)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return "", err
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, len(nonce))
	if err != nil {
		return "", err
	}
	plain, err := gcm.Open(nil, nonce, append(sealed, sum...), []byte(additional))
	return string(plain), err
}

// tree replaces the encrypted values below value in place.
func (o *opener) tree(value any, path []string) any {
	switch v := value.(type) {
	case string:
		return o.value(v, path)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) { // so that the first failure is always the same
			v[key] = o.tree(v[key], append(path, key))
		}
	case []any:
		items := v[:0]
		for _, item := range v {
			// SOPS stores a comment inside a list as an item.
			if text, _ := item.(string); !strings.HasSuffix(text, ",type:comment]") {
				items = append(items, o.tree(item, path))
			}
		}
		return items
	}
	return value
}
