package fetch

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"flate/internal/cache"
	"flate/internal/fetch/transport"
	"flate/internal/fetch/versions"
)

// ErrInvalidIndex means that a chart repository serves an index that Flux refuses.
var ErrInvalidIndex = errors.New("invalid index")

// An index is a chart repository's index.yaml.
type index struct {
	digest string
	// charts decodes the valid entries of each chart, when it is first asked for.
	charts map[string]func() ([]*indexEntry, error)
}

// An indexFile has the shape of Helm's, whose package would link a second registry client.
// Flux refuses any other field.
type indexFile struct {
	APIVersion  string                   `json:"apiVersion"`
	Generated   time.Time                `json:"generated"`
	Entries     map[string][]*indexEntry `json:"entries"`
	Annotations map[string]string        `json:"annotations"`
	PublicKeys  []string                 `json:"publicKeys"`
	ServerInfo  map[string]any           `json:"serverInfo"`
}

type indexEntry struct {
	// In an embedded struct the library takes no number for a text, as it does elsewhere.
	*chart.Metadata
	URLs    []string  `json:"urls"`
	Created time.Time `json:"created"`
	Digest  string    `json:"digest"`

	Removed       bool   `json:"removed"`
	Checksum      string `json:"checksum"`
	Engine        string `json:"engine"`
	TillerVersion string `json:"tillerVersion"`
	URL           string `json:"url"`
}

// parseIndex checks a whole index as Flux does. Public ones run to tens of
// megabytes, so it is checked in blocks if it can be, and little of it is kept.
func parseIndex(data []byte) (*index, error) {
	result := &index{digest: cache.Digest(data), charts: map[string]func() ([]*indexEntry, error){}}
	if blocks, ok := soundBlocks(data); ok {
		for name, block := range blocks {
			result.charts[name] = sync.OnceValues(func() ([]*indexEntry, error) {
				entries, err := decodeBlock(name, block)
				return validEntries(entries), err
			})
		}
		return result, nil
	}
	file, err := decodeIndex(data)
	if err != nil {
		return nil, err
	}
	for name, entries := range file.Entries {
		result.charts[name] = sync.OnceValues(func() ([]*indexEntry, error) { return validEntries(entries), nil })
	}
	return result, nil
}

// decodeIndex reads YAML strictly, and JSON with any further fields (hr-index-unknown-field).
func decodeIndex(data []byte) (*indexFile, error) {
	var file indexFile
	var err error
	switch {
	case len(data) == 0:
		return nil, transport.Errorf(ErrInvalidIndex, "empty index.yaml file")
	case json.Valid(data):
		err = json.Unmarshal(data, &file)
	default:
		if err := checkNodes(data); err != nil {
			return nil, err
		}
		err = yaml.UnmarshalStrict(data, &file)
	}
	if err == nil && file.APIVersion == "" {
		err = errors.New("no API version specified")
	}
	if err != nil {
		cause := strings.Join(strings.Fields(err.Error()), " ")
		return nil, transport.Errorf(ErrInvalidIndex, "not a chart repository's index that Flux accepts: %.300s", cause)
	}
	return &file, nil
}

// validEntries drops those that Flux skips (hr-index-invalid-entry).
func validEntries(entries []*indexEntry) []*indexEntry {
	return slices.DeleteFunc(entries, func(e *indexEntry) bool {
		if e == nil || e.Metadata == nil {
			return true
		}
		if e.APIVersion == "" {
			e.APIVersion = chart.APIVersionV1
		}
		// Artifactory leaves the aliases out, so Flux lets this one pass. Helm tells it by its text alone.
		err := e.Validate()
		return err != nil && !strings.Contains(err.Error(), "more than one dependency with name or alias")
	})
}

// find returns the entry with exactly that version, or else the highest in the
// range, and among equals the newest.
func (i *index) find(name, version string) (*indexEntry, error) {
	load := i.charts[name]
	if load == nil {
		return nil, transport.Errorf(ErrNoVersion, "no chart name found: the repository has no chart '%s'", name)
	}
	entries, err := load()
	if err != nil {
		return nil, err
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Version
	}
	best := []string{version}
	if !slices.Contains(names, version) {
		best, err = versions.Highest(names, version)
		if err != nil {
			return nil, transport.Errorf(ErrNoVersion, "%w", err)
		}
	}
	var found *indexEntry
	for _, entry := range entries {
		if slices.Contains(best, entry.Version) && (found == nil || entry.Created.After(found.Created)) {
			found = entry
		}
	}
	switch {
	case found == nil:
		hint := ""
		if newest, _ := versions.Highest(names, "*"); newest != nil {
			hint = "; the newest is " + newest[0]
		}
		return nil, transport.Errorf(ErrNoVersion, "no '%s' chart with version matching '%s' found%s", name, version,
			hint)
	case len(found.URLs) == 0:
		return nil, fmt.Errorf("chart '%s' has no downloadable URLs", name)
	case strings.HasPrefix(found.URLs[0], "oci://"):
		// The helm program follows it, and Flux does not (fluxcd/source-controller#1749).
		const hint = "use an OCIRepository, or a HelmRepository of type oci"
		return nil, fmt.Errorf(`unsupported protocol scheme "oci": the index points to %.200q; %s`, found.URLs[0], hint)
	}
	return found, nil
}
