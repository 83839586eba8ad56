package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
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
	var objects []*Object
	origin := Origin{Files: []string{file}}
	// The stream is split by a real parser, since that one knows the line numbers.
	data = Text(data)
	stream := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			fault := Syntax(data, err)
			return nil, fmt.Errorf("%s:%d: %w", file, fault.Line, fault)
		}
		found, err := ParseNode(&document)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, document.Content[0].Line, err)
		}
		for _, o := range found {
			o.Origin = origin
		}
		objects = append(objects, found...)
	}
}

// ParseNode reads one document of such a file, or a part of another file.
func ParseNode(document *yaml.Node) ([]*Object, error) {
	text, err := yaml.Marshal(document)
	if err != nil {
		return nil, err
	}
	var content map[string]any
	if err := kyaml.UnmarshalStrict(text, &content); err != nil {
		return nil, fmt.Errorf("not a Kubernetes object: %w", err)
	}
	if len(content) == 0 {
		return nil, nil
	}
	items, isList := content["items"].([]any)
	if !isList {
		items = []any{content}
	}
	objects := make([]*Object, len(items))
	for i, item := range items {
		if objects[i], err = New(Field[map[string]any](item)); err != nil {
			return nil, err
		}
		if o := objects[i]; o.APIVersion == "" || o.ID.Kind == "" || o.ID.Name == "" {
			return nil, errors.New("an object needs apiVersion, kind and metadata.name")
		}
	}
	return objects, nil
}
