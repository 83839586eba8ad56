// Package workspace reads the files of objects that a user hands to flate. Call [ReadObjects].
package workspace

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"flate/internal/manifest"
	"flate/internal/manifest/yamlguard"
	"flate/internal/render/sops"
)

// ReadObjects returns the objects of a file, or of the YAML and JSON files below a
// directory. Links inside a directory are not followed.
func ReadObjects(path string) ([]*manifest.Object, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return readFile(path)
	}
	var all []*manifest.Object
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.Type().IsRegular(), !slices.Contains([]string{".yaml", ".yml", ".json"},
			filepath.Ext(name)), entry.Name() == "kustomization.yaml":
			return nil
		}
		objects, err := readFile(filepath.Join(path, name))
		all = append(all, objects...)
		return err
	})
	return all, err
}

func readFile(path string) ([]*manifest.Object, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	data, err := io.ReadAll(io.LimitReader(file, yamlguard.MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if err := yamlguard.CheckObjects(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	objects, err := manifest.Parse(path, data)
	for _, o := range objects {
		if err := checkData(o); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", path, o.ID, err)
		}
	}
	return objects, err
}

// checkData refuses the values that no cluster could hold, and that would else be read as absent or as something else.
func checkData(o *manifest.Object) error {
	if !o.ID.Is(manifest.ConfigMap) && !o.ID.Is(manifest.Secret) {
		return nil
	}
	if sops.Encrypted(o.Content()) {
		return errors.New("it is SOPS encrypted; pass the output of sops decrypt, or write a stand-in with flate init")
	}
	for _, field := range []string{"data", "stringData"} {
		entries := manifest.Field[map[string]any](o.Content(), field)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			text, isText := entries[key].(string)
			if !isText {
				return fmt.Errorf("%s.%s is not a string; put its value in quotes", field, key)
			}
			if _, err := base64.StdEncoding.DecodeString(text); err != nil && field == "data" && o.ID.Is(manifest.Secret) {
				return fmt.Errorf("data.%s is not base64; put a plain value under stringData", key)
			}
		}
	}
	return nil
}
