package editor

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"flate/internal/manifest"
)

// A cursor is a key or a scalar of a document.
type cursor struct {
	file File
	// The document has the lines from first up to end.
	first, end int
	root       *yaml.Node

	// steps leads to the value, or to that of the key. An item of a list is "[N]".
	steps []string
	node  *yaml.Node
	onKey bool
	// parents holds the maps and lists on the way, the root first.
	parents []*yaml.Node
}

// parse returns a cursor at the root of the document that holds a line, or nil if that is no YAML.
func (f File) parse(line int) *cursor {
	at := &cursor{file: f}
	at.first, at.end = f.documentAt(line)
	var document yaml.Node
	if yaml.Unmarshal([]byte(strings.Join(f.Lines[at.first:at.end], "\n")), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	at.root = document.Content[0]
	return at
}

// cursorAt returns the key or scalar that starts last at or before a point, on its line, or nil.
func (f File) cursorAt(p Point) (found *cursor) {
	at := f.parse(p.Line)
	if at == nil {
		return nil
	}
	var visit func(n *yaml.Node, steps []string, parents []*yaml.Node, onKey bool)
	visit = func(n *yaml.Node, steps []string, parents []*yaml.Node, onKey bool) {
		if n.Kind == yaml.ScalarNode && n.Value != "" && at.lineOf(n) == p.Line && n.Column-1 <= p.Column {
			found = new(*at)
			found.steps, found.node, found.onKey, found.parents = steps, n, onKey, parents
		}
		parents = append(slices.Clip(parents), n)
		for i, child := range n.Content {
			step := "[" + strconv.Itoa(i) + "]"
			if n.Kind == yaml.MappingNode {
				step = n.Content[i-i%2].Value
			}
			visit(child, append(slices.Clip(steps), step), parents, n.Kind == yaml.MappingNode && i%2 == 0)
		}
	}
	visit(at.root, nil, nil, false)
	return found
}

// typing returns the cursor of a word that is being typed. It tries the ways in which the line may go on, until the
// document parses.
func (f File) typing(word Span) *cursor {
	const filler = "flate-is-typing"
	before := strings.TrimSpace(f.text(Span{word.Line, 0, word.From}))
	after := strings.TrimSpace(string([]rune(f.Line(word.Line))[word.To:]))
	endings := []string{"", ":", "}", ":}", "}]"}
	if before == "" && after == "" {
		endings = []string{":"}
	}
	for _, ending := range endings {
		at := f.with(word, filler+ending).cursorAt(Point{word.Line, word.From})
		if at != nil && strings.Contains(at.node.Value, filler) {
			return at
		}
	}
	return nil
}

func (at *cursor) lineOf(n *yaml.Node) int { return at.first + n.Line - 1 }

// child returns the value at some keys below a map, or nil.
func child(n *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		var value *yaml.Node
		for i := 0; n != nil && n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if n.Content[i].Value == key {
				value = n.Content[i+1]
			}
		}
		n = value
		if n != nil && n.Alias != nil {
			n = n.Alias
		}
	}
	return n
}

func scalar(n *yaml.Node, keys ...string) string {
	n = child(n, keys...)
	if n == nil {
		return ""
	}
	return n.Value
}

// id returns that of the document, as it is written.
func (at *cursor) id() manifest.ID {
	kind := manifest.KindOf(scalar(at.root, "apiVersion"), scalar(at.root, "kind"))
	return kind.Named(scalar(at.root, "metadata", "namespace"), scalar(at.root, "metadata", "name"))
}

// field returns the steps as Kubernetes writes them, such as "spec.dependsOn[0].name".
func (at *cursor) field() string { return fieldOf(at.steps) }

func fieldOf(steps []string) string { return strings.ReplaceAll(strings.Join(steps, "."), ".[", "[") }

// valuePath returns the steps below spec.values of a HelmRelease, and whether the cursor is there.
func (at *cursor) valuePath() ([]string, bool) {
	if !at.id().Is(manifest.HelmRelease) || len(at.steps) < 3 || at.steps[0] != "spec" || at.steps[1] != "values" {
		return nil, false
	}
	return at.steps[2:], true
}
