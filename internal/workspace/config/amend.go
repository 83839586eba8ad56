package config

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"flate/internal/manifest"
)

// An Addition is a value for a key of the file.
type Addition struct {
	// Cluster is empty for the top of the file.
	Cluster string
	Key     string
	// YAML is the value, or with InList one more item of it.
	YAML    string
	InList  bool
	Comment string
}

// StandIn returns the addition of a stand-in for a ConfigMap or Secret whose keys have unknown values.
func StandIn(id manifest.ID, keys []string) Addition {
	text := fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s, namespace: %s}\n", id.Kind, Scalar(id.Name),
		Scalar(id.Namespace))
	for i, key := range keys {
		if i == 0 && id.Is(manifest.Secret) {
			text += "stringData:\n"
		} else if i == 0 {
			text += "data:\n"
		}
		text += "  " + Scalar(key) + ": \"\"\n"
	}
	return Addition{Key: keyStandIns, YAML: text, InList: true}
}

// Scalar returns text as a YAML string that is valid anywhere.
func Scalar(text string) string {
	if plain, err := manifest.AppendValueYAML(nil, text); err == nil && string(plain) == text+"\n" &&
		!strings.ContainsAny(text, ",[]{}") {
		return text
	}
	return strconv.Quote(text)
}

// Amend returns the text of a file, which may be empty, with additions. What it had stays, comments included.
func Amend(data []byte, additions []Addition) ([]byte, error) {
	var document yaml.Node
	text := manifest.Text(data)
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if len(document.Content) == 0 || isNull(document.Content[0]) {
		for line := range bytes.Lines(text) {
			line = bytes.TrimSpace(line)
			if bytes.HasPrefix(line, []byte("#")) {
				out.Write(append(slices.Clip(line), '\n'))
			}
		}
		document = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	top := document.Content[0]
	for _, a := range append([]Addition{{Key: keyVersion, YAML: strconv.Itoa(Version)}}, additions...) {
		if err := a.addTo(top); err != nil {
			return nil, err
		}
	}
	untagMerges(top)
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&document); err != nil {
		return nil, err
	}
	return out.Bytes(), encoder.Close()
}

// untagMerges keeps the encoder from printing "!!merge <<".
func untagMerges(node *yaml.Node) {
	if node.Tag == "!!merge" {
		node.Tag = ""
	}
	for _, below := range node.Content {
		untagMerges(below)
	}
}

func (a Addition) addTo(section *yaml.Node) error {
	var parsed yaml.Node
	if err := yaml.Unmarshal([]byte(a.YAML), &parsed); err != nil {
		return err
	}
	if a.Cluster != "" {
		section = child(child(section, keyClusters, yaml.MappingNode), a.Cluster, yaml.MappingNode)
	}
	value := parsed.Content[0]
	if !a.InList {
		old := child(section, a.Key, yaml.ScalarNode)
		old.Value, old.Tag, old.Style = value.Value, value.Tag, value.Style
		return nil
	}
	list := child(section, a.Key, yaml.SequenceNode)
	if value.Kind != yaml.ScalarNode || a.Comment != "" {
		list.Style, value.HeadComment = 0, a.Comment
	}
	list.Content = append(list.Content, value)
	return nil
}

// child returns the value of a key as a node of the given kind, which it adds if need be.
func child(mapping *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if name := mapping.Content[i].Value; name != key && kebab(name) != key {
			continue
		}
		switch value := mapping.Content[i+1]; {
		case value.Kind == yaml.AliasNode:
			mapping.Content[i+1] = expanded(value) // whoever else uses it gains nothing
			return child(mapping, key, kind)
		case isNull(value):
			*value = yaml.Node{Kind: kind}
		case kind == yaml.SequenceNode && value.Kind == yaml.ScalarNode:
			mapping.Content[i+1] = &yaml.Node{Kind: kind, Content: []*yaml.Node{value}}
		}
		return mapping.Content[i+1]
	}
	// A key of the mapping's own hides one that it merges in, so it starts as a copy of that.
	value := &yaml.Node{Kind: kind}
	merged, _ := new(File).entries(mapping, "") // it has been parsed before
	if i := slices.IndexFunc(merged, func(e entry) bool { return e.name == key }); i >= 0 {
		value = expanded(merged[i].value)
	}
	mapping.Style = 0
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value)
	return child(mapping, key, kind)
}
