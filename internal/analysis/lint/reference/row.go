// Package reference holds the table of the fields in which one object names or selects others.
// Make a [Table] with [NewTable], and call [Table.Of].
package reference

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
)

// A Row describes one field. Users write the first seven columns in .flate.yaml.
type Row struct {
	// From holds the kinds that have the field. "pod" stands for every pod template, and Field then starts in its spec.
	From Kinds `json:"from"`
	// Field is the path of the name or selector. It leads through lists by itself, "a|b" is either
	// key, and a key with dots goes in brackets. Beside a key "name", those of "namespace", "kind"
	// and "group" count. Beside any, "optional: true" does.
	Field string `json:"field"`
	// To holds the kinds that it may name, the default first.
	To Kinds `json:"to"`
	// Selector tells that the field is a label selector.
	Selector bool `json:"selector,omitempty"`
	// Key and Port are paths that start beside the field, to a key of the target's data and to one of its ports.
	Key  string `json:"key,omitempty"`
	Port string `json:"port,omitempty"`
	// Effect says what happens if the target is missing.
	Effect string `json:"effect,omitempty"`

	// Unless is a path beside the field. If that is set, the field means something else.
	Unless string `json:"unless,omitempty"`
	// Except holds patterns for the names that a cluster has without the tree.
	Except []string `json:"except,omitempty"`
	// Required tells that the object is of no use without its target, so that even a chart's own choice of a name counts.
	Required bool `json:"required,omitempty"`
	// Class tells that the platform brings the targets, unless the tree has some.
	Class bool `json:"class,omitempty"`
	// Unchecked tells that a missing target is reported elsewhere, or need not be a mistake.
	Unchecked bool `json:"unchecked,omitempty"`
}

// Columns names those that a user may write.
var Columns = []string{"from", "field", "to", "selector", "key", "port", "effect"}

// Excepts reports whether a name is among those of [Row.Except].
func (r Row) Excepts(name string) bool {
	return slices.ContainsFunc(r.Except, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // a test tries the patterns
		return matches
	})
}

// Validate finds the mistakes in a user's row.
func (r Row) Validate() error {
	switch {
	case len(r.From) == 0 || r.Field == "" || len(r.To) == 0:
		return errors.New("a row needs from, field and to, such as " +
			"{from: Backup.example.com, field: spec.secretName, to: Secret}")
	case r.Selector && r.Key != "":
		return errors.New("a row with selector: true has no key")
	case slices.Contains(r.To, anyPod):
		return errors.New(`"pod" is only for from; write to: Pod`)
	}
	for _, text := range []string{r.Field, r.Key, r.Port} {
		if text != "" && !validPath.MatchString(text) {
			return fmt.Errorf("%q is no path; write keys with dots between them and nothing for a list, "+
				"such as spec.targets.name", text)
		}
	}
	return nil
}

// Kinds are written as kubectl takes them, "Deployment.apps", alone or in a list. Without a group a kind is of any.
type Kinds []manifest.GroupKind

// anyPod stands for the objects that are pods or have a template for some.
var anyPod = manifest.GroupKind{Kind: "pod"}

var validKind = regexp.MustCompile(`^(pod|[A-Z][A-Za-z0-9]*(\.[a-z0-9-]+)*)$`)

// UnmarshalJSON implements [json.Unmarshaler].
func (k *Kinds) UnmarshalJSON(data []byte) error {
	names := make([]string, 1)
	if json.Unmarshal(data, &names[0]) != nil && json.Unmarshal(data, &names) != nil {
		return errors.New("from and to take a kind such as Deployment.apps, or a list of kinds")
	}
	for _, name := range names {
		if !validKind.MatchString(name) {
			return fmt.Errorf("%q is no kind; write it with its API group and no version, such as Deployment.apps", name)
		}
		kind, group, _ := strings.Cut(name, ".")
		*k = append(*k, manifest.GroupKind{Group: group, Kind: kind})
	}
	return nil
}

// Covers reports whether a kind as a row writes it stands for that of an object.
func Covers(written, kind manifest.GroupKind) bool {
	return written.Kind == kind.Kind && (written.Group == "" || written.Group == kind.Group)
}

//go:embed table.yaml
var tableText []byte

var builtIn = sync.OnceValue(func() (rows []Row) {
	if err := yaml.UnmarshalStrict(tableText, &rows); err != nil {
		panic(err) // a test reads the file
	}
	return rows
})

// A Table is safe for concurrent use.
type Table struct {
	// byKind holds the rows by the names of the kinds that they are for.
	byKind map[string][]kindRow
}

// A kindRow is a row for one of its kinds.
type kindRow struct {
	*Row
	from manifest.GroupKind
}

// NewTable returns the built-in rows with those of a user.
func NewTable(own []Row) *Table {
	t, rows := &Table{byKind: map[string][]kindRow{}}, slices.Concat(builtIn(), own)
	for i, r := range rows {
		for _, from := range r.From {
			t.byKind[from.Kind] = append(t.byKind[from.Kind], kindRow{&rows[i], from})
		}
	}
	return t
}
