package locate

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"flate/internal/files/filetree"
	"flate/internal/manifest"
)

// A passage is parsed YAML that is a file, or a string within one.
type passage struct {
	root *yaml.Node
	// start returns where the text is. That can be costly, so it waits until a line is wanted.
	start func() Position
}

// rootsIn returns the documents of text up to the first malformed one, with lists flattened.
func rootsIn(text []byte) (found []*yaml.Node) {
	for stream := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if stream.Decode(&document) != nil {
			return found
		}
		roots := document.Content
		if _, items := entry(roots[0], "items"); items != nil && strings.HasSuffix(scalar(roots[0], "kind"), "List") {
			roots = items.Content
		}
		found = append(found, roots...)
	}
}

var rootsOf = filetree.Parse(func(data []byte) []*yaml.Node { return rootsIn(manifest.Text(data)) })

func passages(roots []*yaml.Node, start func() Position) (found []passage) {
	for _, root := range roots {
		found = append(found, passage{resolve(root), start})
	}
	return found
}

// parse returns the documents of a file.
func (f *Finder) parse(file Position) []passage {
	documents, known := f.documents[file]
	if !known {
		documents = passages(rootsOf(f.open(file)), func() Position { return file })
		f.documents[file] = documents
	}
	return documents
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// entry returns a key of a mapping and its value, or nils. It sees through one merge key.
func entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	key, value = ownEntry(mapping, name)
	if key != nil {
		return key, value
	}
	if _, merged := ownEntry(mapping, "<<"); merged != nil {
		return ownEntry(merged, name)
	}
	return nil, nil
}

func ownEntry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if resolve(mapping.Content[i]).Value == name {
			return mapping.Content[i], resolve(mapping.Content[i+1])
		}
	}
	return nil, nil
}

func scalar(n *yaml.Node, keys ...string) string {
	for _, key := range keys {
		_, n = entry(n, key)
		if n == nil {
			return ""
		}
	}
	return n.Value
}

func (p passage) id() manifest.ID {
	return manifest.KindOf(scalar(p.root, "apiVersion"), scalar(p.root, "kind")).
		Named(scalar(p.root, "metadata", "namespace"), scalar(p.root, "metadata", "name"))
}

// position returns that of a line of the passage, on which value starts.
func (p passage) position(line int, value *yaml.Node) Position {
	at := p.start()
	if at.opens {
		at.Line, at.opens = at.Line+line, value.Style == yaml.LiteralStyle && value.Line == line
	}
	return at
}

// A match says how far a text goes along the path of a field.
type match struct {
	at    Position
	depth int
}

// find follows steps as far as they lead. whole is set for a manifest, whose
// lists hold all their items, and not for a patch.
func (p passage) find(steps []manifest.Step, whole bool) match {
	line, n, depth := p.root.Line, p.root, 0
	for _, step := range steps {
		key, value := entry(n, step.Key)
		if step.Index >= 0 {
			key = item(n, step, whole)
		}
		if key == nil {
			break
		}
		if step.Index >= 0 {
			value = resolve(key)
		}
		line, n, depth = key.Line, value, depth+1
	}
	return match{p.position(line, n), depth}
}

// mergeKeys are the fields by which the items of Kubernetes' lists are told apart.
var mergeKeys = []string{"mountPath", "containerPort", "name", "port", "ip"}

// item returns the element of a sequence that became step.Value. Patches move
// items, so the index alone does not tell.
func item(sequence *yaml.Node, step manifest.Step, whole bool) *yaml.Node {
	if sequence.Kind != yaml.SequenceNode {
		return nil
	}
	var keys []string
	want := step.Value
	if fields, isMap := want.(map[string]any); isMap {
		if i := slices.IndexFunc(mergeKeys, func(key string) bool { return fields[key] != nil }); i >= 0 {
			keys, want = mergeKeys[i:i+1], fields[mergeKeys[i]]
		}
	}
	text := manifest.ScalarText(want)
	same := func(n *yaml.Node) bool { return scalar(resolve(n), keys...) == text }
	var atIndex *yaml.Node
	if step.Index < len(sequence.Content) {
		atIndex = sequence.Content[step.Index]
		if same(atIndex) {
			return atIndex
		}
	}
	if i := slices.IndexFunc(sequence.Content, same); i >= 0 {
		return sequence.Content[i]
	}
	if atIndex == nil || keys == nil {
		return atIndex
	}
	// A name may have gained a prefix or a hash, or come from a variable or a template.
	if written := scalar(resolve(atIndex), keys...); whole &&
		(strings.Contains(text, written) || strings.ContainsAny(written, "$<")) {
		return atIndex
	}
	return nil
}

// keysOf returns the keys among steps.
func keysOf(steps []manifest.Step) (keys []string) {
	for _, step := range steps {
		if step.Index < 0 {
			keys = append(keys, step.Key)
		}
	}
	return keys
}

// isScalar reports whether steps end at a value that one text sets whole.
func isScalar(steps []manifest.Step) bool {
	if len(steps) == 0 {
		return false
	}
	switch steps[len(steps)-1].Value.(type) {
	case map[string]any, []any, nil:
		return false
	}
	return true
}
