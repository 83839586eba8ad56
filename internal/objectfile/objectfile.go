// Package objectfile reads the files of objects that a user hands to flate. Call [Read].
package objectfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"flate/internal/manifest"
	"flate/internal/yamlguard"
)

// Read returns the objects of a file, or of the YAML and JSON files below a
// directory. Links inside a directory are not followed.
func Read(path string) ([]*manifest.Object, error) {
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
		case !entry.Type().IsRegular(), !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)), entry.Name() == "kustomization.yaml":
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
	if err := yamlguard.Check(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return manifest.Parse(path, data)
}
