package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"

	"flate/internal/manifest/quickyaml"
)

// Text returns a file that a person saved as UTF-8 with Unix line ends and no
// byte order mark.
func Text(data []byte) []byte {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		data = decoded
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
}

// Parse reads a file of objects that a user hands to flate, as kubectl would:
// YAML 1.1 or JSON, with lists flattened. Errors start with the file's name.
func Parse(file string, data []byte) ([]*Object, error) {
	origin := Origin{Files: []string{file}}
	data = Text(data)
	if objects, ok := parseQuickly(string(data), origin); ok {
		return objects, nil
	}
	return parseStream(file, data, origin)
}

// parseQuickly declines whatever is unusual or wrong.
func parseQuickly(text string, origin Origin) (objects []*Object, ok bool) {
	for document := range strings.SplitAfterSeq(text, "\n---\n") {
		if strings.HasSuffix(document, "\n---\n") {
			document = strings.TrimSuffix(document, "---\n")
		}
		value, ok := quickyaml.Parse(document, quickyaml.Kubernetes)
		content, isMap := value.(map[string]any)
		found, err := objectsOf(content, origin)
		if !ok || err != nil || !isMap && value != nil {
			return nil, false
		}
		objects = append(objects, found...)
	}
	return objects, true
}

// parseStream splits the documents by a real parser, since that one knows the line numbers.
func parseStream(file string, data []byte, origin Origin) (objects []*Object, _ error) {
	stream := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			fault := Syntax(data, err)
			return nil, fmt.Errorf("%s:%d: %w", file, fault.Line, fault)
		}
		for _, part := range parts(document.Content[0]) {
			found, err := parseNode(part, origin)
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", file, part.Line, err)
			}
			objects = append(objects, found...)
		}
	}
}

// MaxNodes bounds the YAML nodes that are printed at once, since each then costs 2 KiB.
const MaxNodes = 300_000

// parts returns a document, or the items of a list that is too large to be read whole.
func parts(document *yaml.Node) []*yaml.Node {
	if document.Kind == yaml.MappingNode && countNodes(document) > MaxNodes {
		for pair := range slices.Chunk(document.Content, 2) {
			if pair[0].Value == "items" && pair[1].Kind == yaml.SequenceNode {
				return pair[1].Content
			}
		}
	}
	return []*yaml.Node{document}
}

func countNodes(node *yaml.Node) int {
	count := 1
	for _, child := range node.Content {
		count += countNodes(child)
	}
	return count
}

// ParseNode reads one document of such a file, or a part of another file.
func ParseNode(document *yaml.Node) ([]*Object, error) { return parseNode(document, Origin{}) }

func parseNode(document *yaml.Node, origin Origin) ([]*Object, error) {
	if countNodes(document) > MaxNodes {
		return nil, fmt.Errorf("it passes the limit of %d YAML nodes in one object", MaxNodes)
	}
	text, err := yaml.Marshal(document)
	if err != nil {
		return nil, err
	}
	var content map[string]any
	if err := kyaml.UnmarshalStrict(text, &content); err != nil {
		return nil, fmt.Errorf("not a Kubernetes object: %w", err)
	}
	return objectsOf(content, origin)
}

func objectsOf(content map[string]any, origin Origin) ([]*Object, error) {
	if len(content) == 0 {
		return nil, nil
	}
	items, isList := content["items"].([]any)
	if !isList {
		items = []any{content}
	}
	objects := make([]*Object, len(items))
	for i, item := range items {
		o, err := New(Field[map[string]any](item))
		if err != nil {
			return nil, err
		}
		if o.APIVersion == "" || o.ID.Kind == "" || o.ID.Name == "" {
			return nil, errors.New("an object needs apiVersion, kind and metadata.name")
		}
		o.Origin, objects[i] = origin, o
	}
	return objects, nil
}
