package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"

	"flate/internal/analysis/lint/reference"
	"flate/internal/controllers/inputprovider"
	"flate/internal/controllers/operator"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/manifest/yamlguard"
)

// The keys that are not flags.
const (
	keyVersion    = "version"
	keyRoot       = "root"
	keyCommands   = "commands"
	keyClusters   = "clusters"
	keyStandIns   = "stand-ins"
	keyOperators  = "operators"
	keyReferences = "references"
	keyInputs     = "inputs"
	keyPath       = "path"
)

var (
	sectionKeys = []string{keyStandIns, keyOperators, keyReferences, keyInputs}
	ruleKeys    = []string{"apiVersion", "kind", "resources", "resourcesTemplate", "promises"}
)

// Parse reads the text of a file. Whether its keys name flags is left to [File.Check].
func Parse(root, name string, data []byte) (*File, error) {
	f := &File{Path: name, Root: root}
	top, err := f.document(data)
	if err != nil {
		return nil, err
	}
	entries, err := f.entries(top, "the file")
	if err != nil {
		return nil, err
	}
	// The version comes first, since it decides what the rest means.
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.name == keyVersion }); i >= 0 {
		if version, _ := strconv.Atoi(entries[i].value.Value); version < 1 || version > Version {
			return nil, f.errorf(entries[i].key.Line,
				"this flate reads version %d of the file, not %q; correct it, or upgrade flate", Version, entries[i].value.Value)
		}
	}
	for _, e := range entries {
		switch e.name {
		case keyVersion:
		case keyRoot:
			if e.value.Decode(&f.IsRoot) != nil {
				err = f.errorf(e.key.Line, "root is true or false")
			}
		case keyCommands:
			err = f.parseCommands(e.value)
		case keyClusters:
			err = f.parseClusters(e.value)
		default:
			err = f.parseEntry(&f.Section, e)
		}
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// document returns the one document of a file, or nil if it has none.
func (f *File) document(data []byte) (*yaml.Node, error) {
	data = manifest.Text(data)
	if err := yamlguard.Check(data); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	var top *yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var next yaml.Node
		switch err := stream.Decode(&next); {
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			fault := manifest.Syntax(data, err)
			return nil, f.errorf(fault.Line, "%w", fault)
		case isNull(next.Content[0]):
		case top != nil:
			return nil, f.errorf(next.Content[0].Line, "a second document starts here; remove the --- before it")
		default:
			top = next.Content[0]
		}
	}
}

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

func dereference(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// An entry is a key and its value. name is the key in kebab case.
type entry struct {
	name       string
	key, value *yaml.Node
}

var capital = regexp.MustCompile(`([a-z0-9])([A-Z])`)

func kebab(key string) string { return strings.ToLower(capital.ReplaceAllString(key, "$1-$2")) }

// entries returns those of a mapping, after the ones that it merges in with "<<".
func (f *File) entries(node *yaml.Node, what string) ([]entry, error) {
	node = dereference(node)
	if isNull(node) {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, f.errorf(node.Line, "%s must hold keys and values, such as \"key: value\"", what)
	}
	var own, merged []entry
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], dereference(node.Content[i+1])
		if key.ShortTag() == "!!merge" {
			more, err := f.entries(value, "what << merges")
			if err != nil {
				return nil, err
			}
			merged = append(merged, more...)
			continue
		}
		name := kebab(key.Value)
		if j := slices.IndexFunc(own, func(e entry) bool { return e.name == name }); j >= 0 {
			return nil, f.errorf(key.Line, "%q is already set on line %d", key.Value, own[j].key.Line)
		}
		own = append(own, entry{name, key, value})
	}
	merged = slices.DeleteFunc(merged, func(m entry) bool {
		return slices.ContainsFunc(own, func(e entry) bool { return e.name == m.name })
	})
	return append(merged, own...), nil
}

func (f *File) items(node *yaml.Node, what string) ([]*yaml.Node, error) {
	if isNull(node) {
		return nil, nil
	}
	if node.Kind != yaml.SequenceNode {
		return nil, f.errorf(node.Line, "%s must be a list, whose items start with \"- \"", what)
	}
	return node.Content, nil
}

func (f *File) parseCommands(node *yaml.Node) error {
	commands, err := f.entries(node, keyCommands)
	for _, c := range commands {
		entries, err := f.entries(c.value, keyCommands+"."+c.key.Value)
		if err != nil {
			return err
		}
		command := Command{Name: c.key.Value, Line: c.key.Line}
		for _, e := range entries {
			command.Values = append(command.Values, valueOf(e))
		}
		f.Commands = append(f.Commands, command)
	}
	return err
}

func (f *File) parseClusters(node *yaml.Node) error {
	clusters, err := f.entries(node, keyClusters)
	for _, c := range clusters {
		entries, err := f.entries(c.value, keyClusters+"."+c.key.Value)
		if err != nil {
			return err
		}
		cluster := Cluster{Name: c.key.Value, Line: c.key.Line}
		for _, e := range entries {
			if e.name != keyPath {
				err = f.parseEntry(&cluster.Section, e)
			} else if _, err = confine(f.Root, e.value.Value); err != nil {
				err = f.errorf(e.key.Line, "%w", err)
			} else {
				cluster.Dir = path.Clean(strings.ReplaceAll(e.value.Value, `\`, "/"))
			}
			if err != nil {
				return err
			}
		}
		f.Clusters = append(f.Clusters, cluster)
	}
	return err
}

func (f *File) parseEntry(s *Section, e entry) (err error) {
	switch e.name {
	case keyStandIns:
		s.StandIns, err = f.parseStandIns(e.value)
	case keyOperators:
		s.Operators, err = parseRules[operator.Rule](f, e.value, keyOperators, ruleKeys)
	case keyReferences:
		s.References, err = parseRules[reference.Row](f, e.value, keyReferences, reference.Columns)
	case keyInputs:
		s.Inputs, err = f.parseInputs(e.value)
	default:
		s.Values = append(s.Values, valueOf(e))
	}
	return err
}

// valueOf keeps the text of scalars, so that the version 1.30 is not the number 1.3.
func valueOf(e entry) Value {
	v := Value{Flag: e.name, Key: e.key.Value, Line: e.key.Line}
	nodes := []*yaml.Node{e.value}
	if e.value.Kind == yaml.SequenceNode {
		nodes = e.value.Content
	}
	for _, node := range nodes {
		node = dereference(node)
		switch {
		case isNull(node):
		case node.Kind == yaml.ScalarNode:
			v.Items = append(v.Items, node.Value)
		default:
			v.nested = true
		}
	}
	return v
}

// expanded returns a copy of a node that stands by itself, with no aliases.
func expanded(node *yaml.Node) *yaml.Node {
	copied := *dereference(node)
	copied.Anchor, copied.Content = "", slices.Clone(copied.Content)
	for i, child := range copied.Content {
		copied.Content[i] = expanded(child)
	}
	return &copied
}

func decode[T any](node *yaml.Node) (value T, err error) {
	data, err := yaml.Marshal(expanded(node))
	if err == nil {
		err = kyaml.Unmarshal(data, &value)
	}
	for errors.Unwrap(err) != nil { // The library's own words speak of JSON, which the user has not written.
		err = errors.Unwrap(err)
	}
	return value, err
}

func (f *File) parseStandIns(node *yaml.Node) ([]*manifest.Object, error) {
	items, err := f.items(node, keyStandIns)
	var objects []*manifest.Object
	for _, item := range items {
		found, err := manifest.ParseNode(expanded(item))
		if err != nil {
			return nil, f.errorf(item.Line, "%s: %w", keyStandIns, err)
		}
		objects = append(objects, found...)
	}
	return objects, err
}

// parseRules reads the list under a key, whose items may have some keys of their own.
func parseRules[T interface{ Validate() error }](f *File, node *yaml.Node, key string, known []string) ([]T, error) {
	items, err := f.items(node, key)
	var rules []T
	for _, item := range items {
		entries, err := f.entries(item, "an item of "+key)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if !slices.Contains(known, e.key.Value) {
				return nil, f.unknown(e.key.Line, e.key.Value, e.key.Value, known)
			}
		}
		rule, err := decode[T](item)
		if err == nil {
			err = rule.Validate()
		}
		if err != nil {
			return nil, f.errorf(item.Line, "%s: %w", key, err)
		}
		rules = append(rules, rule)
	}
	return rules, err
}

func (f *File) parseInputs(node *yaml.Node) (map[string][]inputprovider.Input, error) {
	entries, err := f.entries(node, keyInputs)
	inputs := map[string][]inputprovider.Input{}
	for _, e := range entries {
		list, err := decode[[]inputprovider.Input](e.value)
		if err != nil {
			return nil, f.errorf(e.key.Line, "the inputs of %s must be a list of maps, such as [{id: \"1\"}]", e.key.Value)
		}
		inputs[e.key.Value] = append([]inputprovider.Input{}, list...)
	}
	return inputs, err
}

func (f *File) unknown(line int, typed, name string, known []string) error {
	hint := suggest.Hint(name, known)
	if slices.Contains(known, name) {
		hint = fmt.Sprintf("did you mean %q?", name)
	} else if hint == "" {
		hint = "flate init --schema lists the keys"
	}
	return f.errorf(line, "unknown key %q\n  hint: %s", typed, hint)
}
