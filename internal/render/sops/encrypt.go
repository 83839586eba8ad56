package sops

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
)

// formatVersion is the release of sops whose format [Encrypt] writes.
const formatVersion = "3.10.2"

// Encrypt turns content into a SOPS document for age recipients, in place. It
// encrypts every value below a map key that is among keys. The document must be
// printed with sorted keys, since its MAC takes the values in that order.
func Encrypt(content map[string]any, keys, recipients []string, now time.Time) error {
	const keySize = 32
	s := sealer{key: make([]byte, keySize), keys: keys, sum: sha512.New()}
	_, _ = rand.Read(s.key) // it never fails
	wrapped := make([]any, len(recipients))
	for i, recipient := range recipients {
		text, err := wrap(s.key, recipient)
		if err != nil {
			return err
		}
		wrapped[i] = map[string]any{"recipient": recipient, "enc": text}
	}
	quoted := make([]string, len(keys))
	for i, key := range keys {
		quoted[i] = regexp.QuoteMeta(key)
	}
	s.tree(content, nil)
	modified := now.UTC().Format(time.RFC3339)
	content["sops"] = map[string]any{
		"age": wrapped, "lastmodified": modified, "version": formatVersion,
		"encrypted_regex": "^(" + strings.Join(quoted, "|") + ")$",
		"mac":             s.seal(fmt.Sprintf("%X", s.sum.Sum(nil)), "str", modified),
	}
	return nil
}

func wrap(key []byte, recipient string) (string, error) {
	parsed, err := age.ParseRecipients(strings.NewReader(recipient))
	if err != nil {
		ssh, sshErr := agessh.ParseRecipient(recipient)
		if sshErr != nil {
			return "", fmt.Errorf("%.12q… is not an age or SSH recipient", recipient)
		}
		parsed = []age.Recipient{ssh}
	}
	var out bytes.Buffer
	armored := armor.NewWriter(&out)
	w, err := age.Encrypt(armored, parsed...)
	if err != nil {
		return "", err
	}
	_, err = w.Write(key)
	err = errors.Join(err, w.Close(), armored.Close())
	return out.String(), err
}

// A sealer encrypts the values of one document, and sums them all for its MAC.
type sealer struct {
	key  []byte
	keys []string
	sum  hash.Hash
}

func (s *sealer) tree(value any, path []string) any {
	var plain, kind string
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			v[key] = s.tree(v[key], append(path, key))
		}
		return v
	case []any:
		for i, item := range v {
			v[i] = s.tree(item, path)
		}
		return v
	case string:
		plain, kind = v, "str"
	case int64:
		plain, kind = strconv.FormatInt(v, 10), "int"
	case float64:
		plain, kind = strconv.FormatFloat(v, 'f', -1, 64), "float"
	case bool:
		plain, kind = "False", "bool"
		if v {
			plain = "True"
		}
	}
	s.sum.Write([]byte(plain))
	if plain == "" || !slices.ContainsFunc(path, func(key string) bool { return slices.Contains(s.keys, key) }) {
		return value
	}
	return s.seal(plain, kind, strings.Join(path, ":")+":")
}

func (s *sealer) seal(plain, kind, additional string) string {
	const nonceSize = 32
	nonce := make([]byte, nonceSize)
	_, _ = rand.Read(nonce)
	block, _ := aes.NewCipher(s.key) // the sizes are right
	gcm, _ := cipher.NewGCMWithNonceSize(block, nonceSize)
	sealed := gcm.Seal(nil, nonce, []byte(plain), []byte(additional))
	data, tag, encode := sealed[:len(plain)], sealed[len(plain):], base64.StdEncoding.EncodeToString
	return fmt.Sprintf("%sdata:%s,iv:%s,tag:%s,type:%s]", Ciphertext, encode(data), encode(nonce), encode(tag), kind)
}
