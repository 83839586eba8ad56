package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"gopkg.in/ini.v1"

	"flate/internal/manifest"
	"flate/internal/manifest/yamlguard"
)

// A Format is a sort of file that SOPS reads and writes, under the name that the sops program has for it.
type Format string

// The formats. A binary file is kept in JSON, as the value of "data".
const (
	YAML   Format = "yaml"
	JSON   Format = "json"
	Dotenv Format = "dotenv"
	INI    Format = "ini"
	Binary Format = "binary"
)

// A codec turns a format into YAML mappings, one for each document, and back. Comments are kept.
type codec struct {
	format Format
	// suffixes choose the format by a file's name, and marker is how Flux tells that the file is encrypted.
	suffixes []string
	marker   string
	read     func(data []byte) ([]*yaml.Node, error)
	write    func(documents []*yaml.Node) ([]byte, error)
}

var codecs = []codec{
	{YAML, []string{".yaml", ".yml"}, "mac: ENC[", readYAML, writeYAML},
	{JSON, []string{".json", ".dockerconfigjson"}, `"mac": "ENC[`, readJSON, writeJSON},
	{Dotenv, []string{".env"}, "sops_mac=ENC[", readDotenv, writeDotenv},
	{INI, []string{".ini"}, "[sops]", readINI, writeINI},
	{Binary, nil, `"mac": "ENC[`, readJSON, writeBinary},
}

// FormatOf returns the format that Flux takes a file, or a key of a Secret, to have.
func FormatOf(name string) Format {
	for _, c := range codecs {
		if slices.ContainsFunc(c.suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
			return c.format
		}
	}
	return Binary
}

func (f Format) codec() codec {
	return codecs[slices.IndexFunc(codecs, func(c codec) bool { return c.format == f })]
}

func (c codec) isEncrypted(data []byte) bool { return bytes.Contains(data, []byte(c.marker)) }

func newMapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func newText(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// addEntry adds an entry to a mapping, with the comment that stands above it.
func addEntry(mapping *yaml.Node, comment, key string, value *yaml.Node) {
	name := newText(key)
	name.HeadComment = comment
	mapping.Content = append(mapping.Content, name, value)
}

// entry returns the value of a key in a mapping, or nil.
func entry(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if mapping.Kind == yaml.MappingNode && pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func readYAML(data []byte) ([]*yaml.Node, error) {
	if err := yamlguard.Check(data); err != nil {
		return nil, err
	}
	var documents []*yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := stream.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		root := document.Content[0]
		if root.Tag == "!!null" {
			root = newMapping()
		}
		if root.Kind != yaml.MappingNode {
			return nil, errors.New("a document is not a map")
		}
		root.HeadComment = joinLines(document.HeadComment, root.HeadComment)
		documents = append(documents, root)
	}
}

func writeYAML(documents []*yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	for _, document := range documents {
		if err := encoder.Encode(document); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func readJSON(data []byte) ([]*yaml.Node, error) {
	if !json.Valid(data) || !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return nil, errors.New("it is not a JSON object")
	}
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	return []*yaml.Node{nextJSON(tokens)}, nil
}

// nextJSON reads one value of valid JSON, with its keys in their own order.
func nextJSON(tokens *json.Decoder) *yaml.Node {
	token, _ := tokens.Token()
	switch token := token.(type) {
	case json.Delim:
		n := newMapping()
		if token == '[' {
			n.Kind = yaml.SequenceNode
		}
		for tokens.More() {
			n.Content = append(n.Content, nextJSON(tokens))
		}
		_, _ = tokens.Token()
		return n
	case string:
		return newText(token)
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
	}
}

func writeJSON(documents []*yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	err := json.Indent(&out, appendJSON(nil, documents[0]), "", "\t")
	return append(out.Bytes(), '\n'), err
}

func appendJSON(out []byte, n *yaml.Node) []byte {
	if !isCollection(n) {
		text, _ := json.Marshal(scalarValue(n)) // what has no JSON makes the document invalid
		return append(out, text...)
	}
	brackets, separators := "[]", ",,"
	if n.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out = append(out, brackets[0])
	for i, item := range n.Content {
		if i > 0 {
			out = append(out, separators[i%2])
		}
		out = appendJSON(out, item)
	}
	return append(out, brackets[1])
}

func isCollection(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode || n.Kind == yaml.SequenceNode
}

func scalarValue(n *yaml.Node) any {
	if n.Tag == "!!str" {
		return n.Value
	}
	var value any
	_ = n.Decode(&value) // what does not decode is null
	return value
}

func writeBinary(documents []*yaml.Node) ([]byte, error) {
	data := entry(documents[0], "data")
	if len(documents) > 1 || data == nil || data.ShortTag() != "!!str" && data.Tag != "!!binary" {
		return nil, errors.New("no binary data found in tree")
	}
	return []byte(manifest.ScalarText(scalarValue(data))), nil
}

// readDotenv gathers the lines that start with sops_ under the key "sops", as the other formats have them.
func readDotenv(data []byte) ([]*yaml.Node, error) {
	root, metadata := newMapping(), newMapping()
	comment := ""
	for i, line := range strings.Split(string(data), "\n") {
		key, value, assigns := strings.Cut(line, "=")
		value = strings.ReplaceAll(value, `\n`, "\n")
		switch {
		case line == "":
		case line[0] == '#':
			comment = joinLines(comment, line)
		case !assigns:
			return nil, fmt.Errorf("line %d has no =", i+1)
		case strings.HasPrefix(key, "sops_"):
			addEntry(metadata, "", strings.TrimPrefix(key, "sops_"), newText(value))
		default:
			addEntry(root, comment, key, newText(value))
			comment = ""
		}
	}
	addEntry(root, comment, "sops", metadata)
	return []*yaml.Node{root}, nil
}

func writeDotenv(documents []*yaml.Node) ([]byte, error) {
	root := documents[0]
	lines := []string{root.HeadComment}
	for pair := range slices.Chunk(root.Content, 2) {
		key, value := pair[0], pair[1]
		if isCollection(value) {
			return nil, fmt.Errorf("cannot use complex value in dotenv file; offending key %s", key.Value)
		}
		assignment := key.Value + "=" + strings.ReplaceAll(value.Value, "\n", `\n`)
		lines = append(lines, key.HeadComment, assignment, key.FootComment)
	}
	if text := joinLines(lines...); text != "" {
		return []byte(text + "\n"), nil
	}
	return nil, nil
}

var iniOptions = ini.LoadOptions{AllowNonUniqueSections: true}

// readINI gives a section's comment to the section itself, since it was encrypted as a part of that.
func readINI(data []byte) ([]*yaml.Node, error) {
	file, err := ini.LoadSources(iniOptions, data)
	if err != nil {
		return nil, errors.New("it is not an INI file") // the library would quote a line
	}
	comment := func(text string) string {
		if text == "" {
			return ""
		}
		return "#" + strings.TrimLeft(text, "#; ")
	}
	root := newMapping()
	for _, section := range file.Sections() {
		entries := newMapping()
		entries.HeadComment = comment(section.Comment)
		for _, key := range section.Keys() {
			addEntry(entries, comment(key.Comment), key.Name(), newText(key.Value()))
		}
		addEntry(root, "", section.Name(), entries)
	}
	return []*yaml.Node{root}, nil
}

func writeINI(documents []*yaml.Node) ([]byte, error) {
	file := ini.Empty(iniOptions)
	file.DeleteSection(ini.DefaultSection)
	for pair := range slices.Chunk(documents[0].Content, 2) {
		section, err := file.NewSection(pair[0].Value)
		if err != nil || pair[1].Kind != yaml.MappingNode {
			return nil, fmt.Errorf("%q is no section of an INI file", pair[0].Value)
		}
		section.Comment = strings.TrimPrefix(pair[1].HeadComment, "#")
		for setting := range slices.Chunk(pair[1].Content, 2) {
			key, err := section.NewKey(setting[0].Value, setting[1].Value)
			if err != nil {
				return nil, err
			}
			key.Comment = strings.TrimPrefix(setting[0].HeadComment, "#")
		}
	}
	var out bytes.Buffer
	_, err := file.WriteTo(&out)
	return out.Bytes(), err
}
