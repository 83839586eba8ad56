package fetch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v2"

	"flate/internal/cache"
	"flate/internal/fetch/transport"
	"flate/internal/fetch/versions"
)

// An index is a chart repository's index.yaml. Public ones run to tens of
// megabytes, so a chart's entries are parsed only when it is asked for.
type index struct {
	digest string
	charts map[string]func() ([]*indexEntry, error)
}

type indexEntry struct {
	Name, Version, Type, Digest, Created string
	URLs                                 []string
}

type indexFile struct {
	APIVersion string `yaml:"apiVersion"`
	Entries    map[string][]*indexEntry
}

func parseIndex(data []byte) (*index, error) {
	whole := sync.OnceValues(func() (*indexFile, error) { return decodeIndex(data) })
	fromWhole := func(name string) ([]*indexEntry, error) {
		file, err := whole()
		if err != nil {
			return nil, err
		}
		return file.Entries[name], nil
	}
	result := &index{digest: cache.Digest(data), charts: map[string]func() ([]*indexEntry, error){}}
	if rest, blocks := splitIndex(data); blocks != nil {
		if _, err := decodeIndex(rest); err == nil {
			for name, block := range blocks {
				result.charts[name] = sync.OnceValues(func() ([]*indexEntry, error) {
					var one map[string][]*indexEntry
					if checkNodes(block) == nil && yaml.Unmarshal(block, &one) == nil && len(one) == 1 && one[name] != nil {
						return one[name], nil
					}
					return fromWhole(name) // The block may use an anchor of another.
				})
			}
			return result, nil
		}
	}
	file, err := whole()
	if err != nil {
		return nil, err
	}
	for name := range file.Entries {
		result.charts[name] = func() ([]*indexEntry, error) { return fromWhole(name) }
	}
	return result, nil
}

func decodeIndex(data []byte) (*indexFile, error) {
	var file indexFile
	if len(data) == 0 {
		return nil, errors.New("empty index.yaml file")
	}
	if json.Unmarshal(data, &file) != nil {
		file = indexFile{}
		if err := checkNodes(data); err != nil {
			return nil, err
		}
		if err := yaml.Unmarshal(data, &file); err != nil {
			return nil, fmt.Errorf("not a chart repository's index: %.200s", err.Error())
		}
	}
	if file.APIVersion == "" {
		return nil, errors.New("not a chart repository's index: no API version specified")
	}
	return &file, nil
}

// maxIndexNodes bounds the YAML that is parsed at once, since a node takes a hundred times its text.
const maxIndexNodes = 2_000_000

func checkNodes(text []byte) error {
	marks := 0
	for _, mark := range []string{"\n", "\r", ",", "[", "{", "- ", "? "} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks -= bytes.Count(text, []byte("\r\n")); marks > maxIndexNodes {
		return fmt.Errorf("%w: the index has more YAML nodes than the limit of %d", ErrLimit, maxIndexNodes)
	}
	return nil
}

// splitIndex cuts an index in the layout that Helm writes into one block for
// each chart, and the rest. It returns no blocks for any other layout.
func splitIndex(data []byte) (rest []byte, blocks map[string][]byte) {
	const key = "\nentries:\n"
	start := bytes.Index(data, []byte(key))
	if start < 0 {
		return nil, nil
	}
	blocks = map[string][]byte{}
	at := start + len(key)
	name, from := "", at
	for line := range bytes.Lines(data[at:]) {
		if line[0] != ' ' && line[0] != '\n' {
			if line[0] < 'a' || line[0] > 'z' {
				return nil, nil
			}
			break
		}
		if line[0] != '\n' && !bytes.HasPrefix(line, []byte("   ")) && !bytes.HasPrefix(line, []byte("  - ")) {
			next, ok := bytes.CutSuffix(bytes.TrimPrefix(line, []byte("  ")), []byte(":\n"))
			if !ok || !validTag(string(next)) || blocks[string(next)] != nil {
				return nil, nil
			}
			name, from = string(next), at
		}
		if name == "" {
			return nil, nil
		}
		at += len(line)
		blocks[name] = data[from:at]
	}
	return slices.Concat(data[:start+1], data[at:]), blocks
}

// valid is the part of Helm's validation that an entry of an index can fail.
func (e *indexEntry) valid() bool {
	if e == nil || e.Name == "" || e.Name != path.Base(e.Name) || !slices.Contains([]string{"", "application", "library"}, e.Type) {
		return false
	}
	_, err := semver.NewVersion(e.Version)
	return err == nil
}

func (e *indexEntry) created() time.Time {
	created, _ := time.Parse(time.RFC3339, e.Created)
	return created
}

// find returns the entry with exactly that version, or else the highest in the
// range, and among equals the newest.
func (i *index) find(name, version string) (*indexEntry, error) {
	load := i.charts[name]
	if load == nil {
		return nil, transport.Errorf(ErrNoVersion, "no chart name found: the repository has no chart '%s'", name)
	}
	all, err := load()
	if err != nil {
		return nil, err
	}
	entries := slices.DeleteFunc(slices.Clone(all), func(e *indexEntry) bool { return !e.valid() })
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Version
	}
	best := []string{version}
	if !slices.Contains(names, version) {
		if best, err = versions.Highest(names, version); err != nil {
			return nil, transport.Errorf(ErrNoVersion, "%w", err)
		}
	}
	var found *indexEntry
	for _, entry := range entries {
		if slices.Contains(best, entry.Version) && (found == nil || entry.created().After(found.created())) {
			found = entry
		}
	}
	switch {
	case found == nil:
		hint := ""
		if newest, _ := versions.Highest(names, "*"); newest != nil {
			hint = "; the newest is " + newest[0]
		}
		return nil, transport.Errorf(ErrNoVersion, "no '%s' chart with version matching '%s' found%s", name, version, hint)
	case len(found.URLs) == 0:
		return nil, fmt.Errorf("chart '%s' has no downloadable URLs", name)
	case strings.HasPrefix(found.URLs[0], "oci://"): // The helm program follows it, and Flux does not (fluxcd/source-controller#1749).
		return nil, fmt.Errorf(`unsupported protocol scheme "oci": the index points to %.200q; use an OCIRepository, or a HelmRepository of type oci`, found.URLs[0])
	}
	return found, nil
}
