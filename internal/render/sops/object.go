package sops

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/json"

	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
)

// Object decrypts the content of the object id in place: all of it if SOPS
// wrote it, or else those values of a Secret that are whole SOPS files. It
// returns the values that were really decrypted.
func (k Keys) Object(id manifest.ID, content map[string]any) ([]string, error) {
	if !Encrypted(content) {
		if id.Is(manifest.Secret) {
			return k.secretValues(id, manifest.Field[map[string]any](content, "data"))
		}
		return nil, nil
	}
	o := opener{key: k.dataKey(wrappedKeys(content["sops"])), scope: id.String()}
	if o.key == nil {
		if secrets, ok := k.objectByProgram(content); ok {
			return secrets, nil
		}
		if k.complete {
			return nil, ErrNoKey
		}
	}
	delete(content, "sops")
	o.tree(content, nil)
	for _, field := range []string{"data", "binaryData"} {
		encoded := field == "binaryData" && id.Is(manifest.ConfigMap) || field == "data" && id.Is(manifest.Secret)
		for key, value := range manifest.Strings(content, field) {
			if encoded && o.key == nil && placeholder.In(value) {
				manifest.Field[map[string]any](content, field)[key] = base64.StdEncoding.EncodeToString([]byte(value))
			}
		}
	}
	slices.Sort(o.secrets)
	return o.secrets, o.err
}

func (k Keys) secretValues(id manifest.ID, data map[string]any) ([]string, error) {
	var all []string
	for _, key := range slices.Sorted(maps.Keys(data)) {
		file, err := base64.StdEncoding.DecodeString(manifest.Field[string](data, key))
		if err != nil || !bytes.Contains(file, []byte(Ciphertext)) {
			continue
		}
		plain, secrets, err := k.File(id.String()+"/"+key, file)
		if err != nil {
			return nil, fmt.Errorf("data.%s: %w", key, err)
		}
		data[key], all = base64.StdEncoding.EncodeToString(plain), append(all, secrets...)
	}
	return all, nil
}

func (k Keys) objectByProgram(content map[string]any) ([]string, bool) {
	if k.program == "" {
		return nil, false
	}
	sealed, _ := manifest.AppendJSON(nil, content) // it was parsed from JSON
	plain, ok := k.byProgram(sealed, "json")
	var opened map[string]any
	if !ok || json.Unmarshal(plain, &opened) != nil {
		return nil, false
	}
	clear(content)
	maps.Copy(content, opened)
	return newValues(sealed, opened), true
}

// newValues returns the scalars of a decrypted tree that its encrypted text did not show.
func newValues(sealed []byte, opened any) []string {
	var secrets []string
	manifest.Leaves(opened, func(_ string, leaf any) bool {
		if text := manifest.ScalarText(leaf); !bytes.Contains(sealed, []byte(text)) {
			secrets = append(secrets, text)
		}
		return true
	})
	return secrets
}

// byProgram has sops decrypt a document. Its messages are dropped: they may quote secrets.
func (k Keys) byProgram(sealed []byte, format string) ([]byte, bool) {
	if k.program == "" {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	args := []string{"--decrypt", "--ignore-mac", "--input-type", format, "--output-type", format}
	if runtime.GOOS != "windows" {
		args = append(args, "/dev/stdin")
	}
	command := exec.CommandContext(ctx, k.program, args...)
	command.Stdin = bytes.NewReader(sealed)
	plain, err := command.Output()
	return plain, err == nil
}
