package cli

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"flate/internal/hosttest/recording"
	"flate/internal/manifest/placeholder"
)

// The recordings are of a closed world. This is the oracle of the default mode, in which
// failures can be in doubt: what is red there stays so when an unrelated unknown is added.
func TestAnUnrelatedUnknownExcusesNoRecordedFailure(t *testing.T) {
	t.Parallel()
	recording.Each(t, recordedCases, func(t *testing.T, c *recording.Case) {
		if !c.Want.Failed() || c.Merge {
			return
		}
		before := failedObjects(t, c)
		if len(before) == 0 {
			return // only a closed world makes it red
		}
		addUnknowns(t, c.Repo)
		after := failedObjects(t, c)
		for _, id := range before {
			if !slices.Contains(after, id) {
				t.Errorf("%s no longer fails", id)
			}
		}
	})
}

func failedObjects(t *testing.T, c *recording.Case) []string {
	t.Helper()
	var report struct {
		Objects []struct{ Kind, Namespace, Name, State string }
	}
	if err := json.Unmarshal([]byte(replay(t, c, "test", "-o", "json").Stdout), &report); err != nil {
		t.Fatal(err)
	}
	var failed []string
	for _, o := range report.Objects {
		if o.State == "degraded" || o.State == "pending" {
			failed = append(failed, o.Kind+" "+o.Namespace+"/"+o.Name)
		}
	}
	return failed
}

// addUnknowns gives every object below dir an annotation with a placeholder, and every release a value that no chart uses.
func addUnknowns(t *testing.T, dir string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(file) != ".yaml" {
			return err
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		documents := strings.Split(string(data), "\n---\n")
		for i, document := range documents {
			documents[i] = withUnknown(document)
		}
		return os.WriteFile(file, []byte(strings.Join(documents, "\n---\n")), 0o600)
	})
	if err != nil {
		t.Fatal(err)
	}
}

// withUnknown leaves alone what is no plain manifest, since printing it again could mend it.
func withUnknown(document string) string {
	var root yaml.Node
	var header struct {
		Kind     string
		Metadata struct{ Name string }
	}
	special := strings.Contains(document, "{{") || strings.Contains(document, "ENC[") || strings.Contains(document, "\n---")
	if special || yaml.Unmarshal([]byte(document), &root) != nil || root.Decode(&header) != nil || header.Metadata.Name == "" {
		return document
	}
	unknown := "a-" + placeholder.For("test", "unrelated")
	setText(root.Content[0], unknown, "metadata", "annotations", "example.com/unrelated")
	if header.Kind == "HelmRelease" {
		setText(root.Content[0], unknown, "spec", "values", "unrelated")
	}
	printed, err := yaml.Marshal(&root)
	if err != nil {
		return document
	}
	return string(printed)
}

// setText adds a string at a path, unless something other than a map is in the way.
func setText(node *yaml.Node, text string, path ...string) {
	if node.Kind != yaml.MappingNode {
		return
	}
	for i := 0; i < len(node.Content); i += 2 {
		if node.Content[i].Value == path[0] {
			setText(node.Content[i+1], text, path[1:]...)
			return
		}
	}
	value := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if len(path) > 1 {
		value = &yaml.Node{Kind: yaml.MappingNode}
		setText(value, text, path[1:]...)
	}
	node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: path[0]}, value)
}
