package engine

import (
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"helm.sh/helm/v4/pkg/chart/common"
)

// files is .Files, with the methods that Helm documents.
type files map[string][]byte

// newFiles gives an empty file nil data from Helm 4.3 on, which can read its lines.
func newFiles(list []*common.File, helmVersion string) files {
	f := make(files, len(list))
	for _, file := range list {
		f[file.Name] = file.Data
		if len(file.Data) == 0 {
			f[file.Name] = nil
			if isBefore(helmVersion, "v4.3") {
				f[file.Name] = []byte{}
			}
		}
	}
	return f
}

func (f files) Get(name string) string { return string(f[name]) }

func (f files) GetBytes(name string) []byte {
	if f[name] == nil {
		return []byte{}
	}
	return f[name]
}

// Glob keeps the files that match; a malformed pattern keeps them all.
func (f files) Glob(pattern string) files {
	kept := maps.Clone(f)
	if g, err := glob.Compile(pattern, '/'); err == nil {
		maps.DeleteFunc(kept, func(name string, _ []byte) bool { return !g.Match(name) })
	}
	return kept
}

func (f files) AsConfig() string {
	return f.byBaseName(func(data []byte) string { return string(data) })
}

func (f files) AsSecrets() string { return f.byBaseName(base64.StdEncoding.EncodeToString) }

func (f files) byBaseName(encode func([]byte) string) string {
	m := make(map[string]string, len(f))
	for _, name := range slices.Sorted(maps.Keys(f)) {
		m[path.Base(name)] = encode(f[name])
	}
	return toYAML(m)
}

func (f files) Lines(name string) ([]string, error) {
	data := f[name]
	switch {
	case data == nil:
		return []string{}, nil
	case len(data) == 0:
		return nil, refusal("Helm cannot read the lines of the empty file " + name)
	}
	return strings.Split(strings.TrimSuffix(string(data), "\n"), "\n"), nil
}
