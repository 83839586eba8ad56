package diff

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gonvenience/ytbx"
	"github.com/homeport/dyff/pkg/dyff"
	"go.yaml.in/yaml/v3"
)

func equal(a, b any) bool { return reflect.DeepEqual(a, b) }

// edits returns the differences between two objects, as dyff finds them.
func edits(before, after map[string]any) []Edit {
	found := []Edit{}
	if equal(before, after) {
		return found
	}
	values := nodeValues{}
	file := func(content map[string]any) ytbx.InputFile {
		return ytbx.InputFile{Documents: []*yaml.Node{{Kind: yaml.DocumentNode, Content: []*yaml.Node{values.node(content)}}}}
	}
	// dyff guesses other keys than name, key and id in map order, so two runs would differ.
	report, err := dyff.CompareInputFiles(file(before), file(after), dyff.KubernetesEntityDetection(false),
		dyff.NonStandardIdentifierGuessCountThreshold(math.MaxInt))
	for _, d := range report.Diffs {
		found = append(found, values.edits(d)...)
	}
	if err != nil || len(found) == 0 {
		return []Edit{{Type: Changed, From: before, To: after}}
	}
	return found
}

// nodeValues leads from the nodes that dyff compares back to their values.
type nodeValues map[*yaml.Node]any

const (
	// largest bounds the collections that dyff looks into, since it takes quadratic time.
	largest = 2000
	// notText starts the node of a value that is not a string. dyff would take 1 and "1" in a list for equal.
	notText = "\x00"
)

func (v nodeValues) node(value any) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str"}
	v[node] = value
	if table, ok := value.(map[string]any); ok && len(table) <= largest {
		node.Kind, node.Tag = yaml.MappingNode, "!!map"
		for _, key := range slices.Sorted(maps.Keys(table)) {
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, v.node(table[key]))
		}
	} else if list, ok := value.([]any); ok && len(list) <= largest {
		node.Kind, node.Tag = yaml.SequenceNode, "!!seq"
		for _, item := range list {
			node.Content = append(node.Content, v.node(item))
		}
	} else if node.Value, ok = value.(string); !ok || strings.HasPrefix(node.Value, notText) {
		text, _ := json.Marshal(value) // decoded from JSON
		node.Value = notText + string(text)
	}
	return node
}

// value also knows the lists that dyff has made of items or of their names.
func (v nodeValues) value(node *yaml.Node) any {
	if value, known := v[node]; known || node == nil {
		return value
	}
	if node.Kind == yaml.ScalarNode {
		return strings.TrimPrefix(node.Value, notText)
	}
	items := make([]any, len(node.Content))
	for i, item := range node.Content {
		items[i] = v.value(item)
	}
	return items
}

func (v nodeValues) edits(d dyff.Diff) []Edit {
	var steps []string
	for _, step := range d.Path.PathElements {
		if step.Name == "" && step.Idx >= 0 {
			step.Name = strconv.Itoa(step.Idx)
		}
		steps = append(steps, strings.TrimPrefix(step.Name, notText))
	}
	var found []Edit
	for _, detail := range d.Details {
		edit := Edit{Path: strings.Join(steps, "."), Type: editTypes[detail.Kind]}
		entries := detail.From
		if entries == nil {
			entries = detail.To
		}
		if edit.Type != Changed && entries.Kind == yaml.MappingNode {
			found = append(found, v.keyEdits(steps, edit.Type, entries)...)
			continue
		}
		edit.From, edit.To = v.value(detail.From), v.value(detail.To)
		if last := len(found) - 1; edit.Type == Added && last >= 0 && found[last].Type == Removed {
			found[last].Type, found[last].To = Changed, edit.To // items of a list take the place of others
			continue
		}
		found = append(found, edit)
	}
	return found
}

var editTypes = map[rune]Type{
	dyff.ADDITION: Added, dyff.REMOVAL: Removed, dyff.MODIFICATION: Changed, dyff.ORDERCHANGE: Reordered,
}

// keyEdits gives each key that comes or goes a path of its own.
func (v nodeValues) keyEdits(steps []string, kind Type, entries *yaml.Node) []Edit {
	var found []Edit
	for entry := range slices.Chunk(entries.Content, 2) {
		edit := Edit{Path: strings.Join(append(slices.Clip(steps), entry[0].Value), "."), Type: kind, To: v[entry[1]]}
		if kind == Removed {
			edit.From, edit.To = edit.To, nil
		}
		found = append(found, edit)
	}
	return found
}
