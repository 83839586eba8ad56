package artifactgenerator

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"flate/internal/files/filetree"
	"flate/internal/manifest/yamlguard"
)

// mergeFiles merges the YAML maps of two files into one document, with sorted keys and no comments.
func mergeFiles(base, overlay *filetree.Tree) ([]byte, error) {
	merged := map[string]any{}
	for _, file := range []*filetree.Tree{base, overlay} {
		values, err := readMaps(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		merge(merged, values)
	}
	return yaml.Marshal(merged)
}

// readMaps returns a file's documents, merged in order.
func readMaps(file *filetree.Tree) (map[string]any, error) {
	data, err := file.Bytes()
	if err == nil {
		err = yamlguard.Check(data)
	}
	all := map[string]any{}
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))); err == nil; {
		var text []byte
		text, err = documents.Read()
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		var values map[string]any
		if err == nil {
			err = yaml.Unmarshal(text, &values)
		}
		merge(all, values)
	}
	return nil, err
}

// merge lays overlay over into. Maps merge by key, and all else replaces, null included.
func merge(into, overlay map[string]any) {
	for key, value := range overlay {
		below, wasMap := into[key].(map[string]any)
		if above, isMap := value.(map[string]any); wasMap && isMap {
			merge(below, above)
		} else {
			into[key] = value
		}
	}
}
