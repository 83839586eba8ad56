// Package catalogue judges custom resources by JSON schemas that are laid out
// as kubeconform reads them. Call [Open], then [Catalogue.Schema].
package catalogue

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"flate/internal/cache/once"
	"flate/internal/manifest"
)

// layouts holds the usual paths of a schema in a catalogue, the commonest first.
var layouts = []string{
	"{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json",
	"{{.ResourceKind}}_{{.ResourceAPIVersion}}.json",
	"{{.ResourceKind}}{{.KindSuffix}}.json",
	"master-standalone-strict/{{.ResourceKind}}{{.KindSuffix}}.json",
}

// A Fetch returns the body of a URL. Its error wraps [fs.ErrNotExist] if the host says that there is none.
type Fetch func(ctx context.Context, url string) ([]byte, error)

// A Catalogue is safe for concurrent use.
type Catalogue struct {
	// Dir is empty for one on the web. Otherwise the patterns are relative to it.
	Dir      string
	patterns []string
	schemas  once.Map[string, *Schema]
}

// IsURL reports whether a location is on the web.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://")
}

// Open returns the catalogue at a URL, a pattern or a directory. It returns nil for a path that is none.
func Open(location string) (*Catalogue, error) {
	fixed, _, isPattern := strings.Cut(location, "{{")
	if rest := expand(location, "a/v1", "A"); strings.Contains(rest, "{{") {
		return nil, errors.New("a pattern may hold only {{.Group}}, {{.ResourceKind}}, {{.ResourceAPIVersion}}, " +
			"{{.KindSuffix}}, {{.StrictSuffix}} and {{.NormalizedKubernetesVersion}}")
	}
	switch {
	case IsURL(location) && isPattern:
		return &Catalogue{patterns: []string{location}}, nil
	case IsURL(location) && manifestFile.MatchString(location):
		return nil, errors.New("a URL names a catalogue of JSON schemas; download a file of CRDs, and give its path")
	case IsURL(location):
		return &Catalogue{patterns: []string{strings.TrimSuffix(location, "/") + "/" + layouts[0]}}, nil
	case isPattern:
		dir, _ := filepath.Split(fixed)
		c := &Catalogue{Dir: filepath.Clean(dir), patterns: []string{location[len(dir):]}}
		_, err := os.Stat(c.Dir)
		return c, err
	case holdsSchemas(os.DirFS(location)):
		return &Catalogue{Dir: location, patterns: layouts}, nil
	}
	return nil, nil
}

var manifestFile = regexp.MustCompile(`\.(ya?ml|json)$`)

// holdsSchemas reports whether the first file with the name of a schema is one, and no manifest.
func holdsSchemas(dir fs.FS) bool {
	for _, pattern := range []string{`*[_\-]v[0-9]*.json`, `*/*[_\-]v[0-9]*.json`} {
		names, _ := fs.Glob(dir, pattern) // the pattern is valid
		if len(names) > 0 {
			data, _ := fs.ReadFile(dir, names[0]) // what cannot be read is reported as a file of CRDs
			document, err := decode(data)
			return err == nil && document["kind"] == nil
		}
	}
	return false
}

var variable = regexp.MustCompile(`\{\{\s*\.(\w+)\s*\}\}`)

func expand(pattern, apiVersion, kind string) string {
	group, version, _ := strings.Cut(apiVersion, "/")
	short, _, _ := strings.Cut(group, ".")
	values := map[string]string{
		"Group": group, "ResourceKind": strings.ToLower(kind), "ResourceAPIVersion": version,
		"KindSuffix": "-" + short + "-" + version, "StrictSuffix": "-strict", "NormalizedKubernetesVersion": "master",
	}
	return variable.ReplaceAllStringFunc(pattern, func(action string) string {
		if value, known := values[variable.FindStringSubmatch(action)[1]]; known {
			return value
		}
		return action
	})
}

// plainType matches the API versions and kinds that can go into a path.
var plainType = regexp.MustCompile(`^[a-z0-9]+([.-]+[a-z0-9]+)*/[a-z0-9]+ [A-Za-z0-9]+$`)

// Schema returns that of an object's kind, or nil if the catalogue has none.
func (c *Catalogue) Schema(ctx context.Context, fetch Fetch, o *manifest.Object) (*Schema, error) {
	if !plainType.MatchString(o.APIVersion + " " + o.ID.Kind) {
		return nil, nil
	}
	for _, pattern := range c.patterns {
		name := expand(pattern, o.APIVersion, o.ID.Kind)
		data, err := c.read(ctx, fetch, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		schema, err := c.schemas.Do(ctx, string(data), func() (*Schema, error) { return compile(data) })
		if err != nil {
			return nil, fmt.Errorf("%s is no JSON schema: %w", filepath.Base(name), err)
		}
		return schema, nil
	}
	return nil, nil
}

// read follows no link out of the directory, which a pull request may name.
func (c *Catalogue) read(ctx context.Context, fetch Fetch, name string) ([]byte, error) {
	if c.Dir == "" {
		return fetch(ctx, name)
	}
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }() // it was only read
	return root.ReadFile(name)
}
