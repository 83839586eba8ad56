package export

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"flate/internal/manifest"
)

// planParent has the kustomization file above the directory, if there is one, list it exactly while it has files.
func (p *Plan) planParent() error {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file, err := filepath.EvalSymlinks(filepath.Join(filepath.Dir(p.dir), name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var before, after []byte
		if err == nil {
			before, err = os.ReadFile(file)
		}
		if err == nil && isIndex(before) {
			err = errors.New("it belongs to another export, which would remove this one")
		}
		if err == nil {
			after, err = setListed(before, filepath.Base(p.dir), len(p.new) > 0)
		}
		if err != nil {
			return fmt.Errorf("cannot list the export in %s: %w", filepath.Join(filepath.Dir(p.dir), name), err)
		}
		if !bytes.Equal(before, after) {
			p.parentFile, p.parent, p.Changes = file, after, append(p.Changes, Change{Updated, "../" + name})
		}
		break
	}
	return nil
}

// setListed adds dir to the resources of a kustomization file, or takes it out.
// It edits the file's nodes. Printing those loses blank lines, so where changing
// one line of the text gives the same document, it does that instead.
func setListed(file []byte, dir string, listed bool) ([]byte, error) {
	text := manifest.Text(file)
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 {
		document = yaml.Node{
			Kind: yaml.DocumentNode, HeadComment: strings.TrimSpace(string(text)),
			Content: []*yaml.Node{{Kind: yaml.MappingNode}},
		}
	}
	resources, err := resourcesOf(document.Content[0])
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(resources.Content, func(n *yaml.Node) bool { return path.Clean(n.Value) == dir })
	if listed == (at >= 0) {
		return file, nil
	}
	edited := editItems(resources, at, dir, text)
	if !means(edited, &document) {
		edited, err = encode(&document)
		if err != nil || !means(edited, &document) {
			return nil, fmt.Errorf("its layout cannot be kept; edit the entry %q of resources by hand", dir)
		}
	}
	if bytes.Contains(file, []byte("\r\n")) {
		edited = bytes.ReplaceAll(edited, []byte("\n"), []byte("\r\n"))
	}
	return edited, nil
}

// means reports whether text reads as document does.
func means(text []byte, document *yaml.Node) bool {
	var want, got any
	return document.Decode(&want) == nil && yaml.Unmarshal(text, &got) == nil && reflect.DeepEqual(want, got)
}

// resourcesOf returns the list of resources, which it makes if need be.
func resourcesOf(root *yaml.Node) (*yaml.Node, error) {
	if root.Kind != yaml.MappingNode {
		return nil, errors.New("it is not a kustomization file")
	}
	for i := 0; i+1 < len(root.Content); i += 2 {
		if list := root.Content[i+1]; root.Content[i].Value == "resources" {
			if list.Tag == "!!null" {
				list.Kind, list.Tag, list.Value = yaml.SequenceNode, "", ""
			}
			if list.Kind != yaml.SequenceNode {
				return nil, errors.New("its resources are not a list")
			}
			return list, nil
		}
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "resources"}, list)
	return list, nil
}

// editItems removes the item at an index or, if that is negative, adds dir. It
// returns text with the line that should do the same.
func editItems(list *yaml.Node, at int, dir string, text []byte) []byte {
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	if at >= 0 {
		gone := list.Content[at]
		list.Content, lines = slices.Delete(list.Content, at, at+1), slices.Delete(lines, gone.Line-1, gone.Line)
		if len(list.Content) == 0 {
			// Unlike an empty list, a null would leave kustomize with an empty file.
			for i, line := range lines {
				if rest, ok := strings.CutPrefix(line, "resources:"); ok {
					lines[i] = "resources: []" + rest
				}
			}
		}
		return []byte(strings.Join(lines, "\n") + "\n")
	}
	item := &yaml.Node{}
	item.SetString(dir)
	spelt, _ := yaml.Marshal(item) // a string always encodes
	entry := "- " + strings.TrimSpace(string(spelt))
	switch key := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "resources:") }); {
	case len(list.Content) > 0:
		last := list.Content[len(list.Content)-1].Line
		indent := len(lines[last-1]) - len(strings.TrimLeft(lines[last-1], " "))
		lines = slices.Insert(lines, last, strings.Repeat(" ", indent)+entry)
	case key >= 0:
		lines[key] = strings.Replace(lines[key], " []", "", 1)
		lines = slices.Insert(lines, key+1, "  "+entry)
	default:
		lines = append(lines, "resources:", "  "+entry)
	}
	list.Content = append(list.Content, item)
	return []byte(strings.Join(lines, "\n") + "\n")
}

func encode(document *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(document), encoder.Close())
	return out.Bytes(), err
}
