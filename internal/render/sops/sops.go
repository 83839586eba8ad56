// Package sops opens SOPS-encrypted objects and files as Flux does: with age keys
// itself, with other keys through the sops program, and with none by giving each
// value a placeholder. Mistakes that show in the file fail with or without a key.
// As in Flux, the MAC is not checked. Start from [Keys].
package sops

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"flate/internal/manifest"
)

// Ciphertext starts every encrypted value.
const Ciphertext = "ENC[AES256_GCM,"

// Encrypted reports whether content is a document that SOPS wrote.
func Encrypted(content map[string]any) bool {
	return manifest.Field[string](content, "sops", "mac") != ""
}

// largestFile is Flux's limit on the files that it looks into, encrypted or not.
const largestFile = 5 << 20

// File returns the plain form of a file that SOPS wrote in the given format, and the
// values that were really decrypted. Any other file is returned as it is.
func (k Keys) File(
	ctx context.Context, name string, format Format, data []byte,
) (plain []byte, secrets []string, err error) {
	if len(data) > largestFile {
		return nil, nil, fmt.Errorf("cannot decrypt file with size (%d bytes) exceeding limit (%d)", len(data), largestFile)
	}
	if !format.codec().isEncrypted(data) {
		return data, nil, nil
	}
	return k.convert(ctx, name, data, format, format)
}

// WithoutComments returns keys that open a JSON document whose rule is about comments, of which it has none.
func (k Keys) WithoutComments() Keys {
	k.lostComments = true
	return k
}

// Object decrypts the content of the object id in place: all of it if SOPS
// wrote it, or else those values of a Secret that are whole SOPS files. It
// returns the values that were really decrypted.
func (k Keys) Object(ctx context.Context, id manifest.ID, content map[string]any) ([]string, error) {
	if !Encrypted(content) {
		if id.Is(manifest.Secret) {
			return k.secretValues(ctx, id, manifest.Field[map[string]any](content, "data"))
		}
		return nil, nil
	}
	text, _ := manifest.AppendJSON(nil, content) // it has been JSON
	plain, secrets, err := k.convert(ctx, id.String(), text, JSON, JSON)
	if err != nil {
		return nil, err
	}
	clear(content)
	return secrets, json.Unmarshal(plain, &content)
}

// secretValues prints each file in the format that its key's name stands for (ks-sops-generator-key-format).
func (k Keys) secretValues(ctx context.Context, id manifest.ID, data map[string]any) ([]string, error) {
	var all []string
	for _, key := range slices.Sorted(maps.Keys(data)) {
		file, err := base64.StdEncoding.DecodeString(manifest.Field[string](data, key))
		found := slices.IndexFunc(codecs, func(c codec) bool { return c.isEncrypted(file) })
		if err != nil || found < 0 {
			continue
		}
		plain, secrets, err := k.convert(ctx, id.String()+"/"+key, file, codecs[found].format, FormatOf(key))
		if err != nil {
			return nil, fmt.Errorf("Secret field '%s': %w", key, err) //nolint:staticcheck // it starts with a kind
		}
		data[key], all = base64.StdEncoding.EncodeToString(plain), append(all, secrets...)
	}
	return all, nil
}

// A FormatError says that a decrypted file cannot be printed in the format that its name asks for.
type FormatError struct {
	From, To Format
	Err      error
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("failed to emit encrypted %s file as decrypted %s: %v", e.From, e.To, e.Err)
}

// convert decrypts data. Without a key it still goes through the file with placeholders,
// so that the file's own mistakes are told from a failure of the sops program.
func (k Keys) convert(ctx context.Context, scope string, data []byte, from, to Format) ([]byte, []string, error) {
	o := opener{scope: scope}
	documents, err := from.codec().read(data)
	if err == nil {
		o.metadata, err = takeMetadata(documents)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("failed to load encrypted %s data: %w", from, err)
	}
	o.onlySealed = k.lostComments && o.ofComments && from == JSON
	o.key = k.dataKey(o.metadata)
	if err := o.documents(documents); err != nil {
		return nil, nil, err
	}
	plain, err := to.codec().write(documents)
	switch {
	case err != nil:
		return nil, nil, &FormatError{from, to, err}
	case o.key != nil:
		return plain, o.secrets, nil
	case k.program != "":
		return k.byProgram(ctx, data, from, to)
	case k.complete && !o.remote:
		return nil, nil, ErrNoKey
	}
	return plain, nil, nil
}

// Hint returns the likely fix for an error of this package.
func Hint(err error) string {
	switch {
	case errors.Is(err, ErrNoKey):
		return "encrypt it again for the cluster's key with sops updatekeys; " +
			"Flux reads an age key only from an entry named *.agekey"
	case errors.As(err, new(*ClearValueError)):
		return "edit the file with sops, and keep patches, labels and namespaces away " +
			"from the part that its encrypted_regex covers"
	case errors.As(err, new(*FormatError)):
		return "Flux prints a file in the format of its key's name: give the key the file's extension"
	}
	return "restore the file, and edit it only with sops"
}
