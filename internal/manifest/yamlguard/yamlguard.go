// Package yamlguard refuses YAML that would exhaust memory or the stack of the
// libraries that expand it. Call [Check] before handing them a stranger's text.
package yamlguard

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"

	"flate/internal/manifest"
	"flate/internal/trouble"
)

// The limits of one file, or of all that one render reads.
const (
	// MaxBytes bounds its size.
	MaxBytes = 64 << 20
	// MaxDepth bounds the nesting of maps and lists.
	MaxDepth = 500
	// MaxAliased bounds the nodes that its aliases add, with each 64 bytes of text counting as one more.
	MaxAliased = 500_000
	// MaxNodes bounds the nodes that it spells out, with each line of a text counting as one.
	MaxNodes = 1_000_000
	// MaxDocumentNodes bounds those of one document, which the libraries print at a cost of 2 KiB a node.
	MaxDocumentNodes = manifest.MaxNodes
	// MaxListNodes stands for both in a file of objects, such as all the CRDs of a cluster.
	MaxListNodes = 5_000_000
)

// A LimitError names the limit that a text is past.
type LimitError struct{ Limit string }

func (e *LimitError) Error() string { return "it passes the limit of " + e.Limit }

// TooLarge returns the [*LimitError] for a limit on size. Flux has none of those, so it is flate's own [trouble].
func TooLarge(format string, args ...any) error {
	return trouble.Mark(&LimitError{fmt.Sprintf(format, args...)})
}

// Check returns a [*LimitError] if data is past a limit. Text that is not YAML
// passes: whoever parses it reports that.
func Check(data []byte) error { return new(Budget).Check(data) }

// CheckObjects is [Check] for a file that [manifest.Parse] reads, which takes a list item by item.
func CheckObjects(data []byte) error { return (&Budget{lists: true}).Check(data) }

// A Budget holds the texts of one render to the limits together. It belongs to one goroutine.
type Budget struct {
	bytes, nodes, aliased int
	lists                 bool
}

// CheckText is [Budget.Check] for a text that becomes one string, whose nodes therefore cost nothing.
func (b *Budget) CheckText(data []byte) error {
	text := Budget{bytes: b.bytes, lists: true}
	err := text.Check(data)
	b.bytes = text.bytes
	return err
}

// Check is [Check] for one more text.
func (b *Budget) Check(data []byte) error {
	b.bytes += len(data)
	if b.bytes > MaxBytes {
		return TooLarge("%d MiB of YAML in one render", MaxBytes>>20)
	}
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		data = manifest.Text(data)
	}
	shape := survey(data)
	b.nodes += shape.marks
	switch {
	case b.lists && b.nodes > MaxListNodes:
		return TooLarge("%d YAML nodes in one file", MaxListNodes)
	case !b.lists && b.nodes > MaxNodes:
		return TooLarge("%d YAML nodes in one render", MaxNodes)
	case !b.lists && shape.largest > MaxDocumentNodes:
		return TooLarge("%d YAML nodes in one document", MaxDocumentNodes)
	case !shape.aliased && shape.depth < MaxDepth/2:
		return nil
	}
	return b.measure(data)
}

// measure parses the documents one by one, so that a broken one does not hide the next.
func (b *Budget) measure(data []byte) error {
	m := measurer{sizes: map[*yaml.Node]extent{}, aliased: b.aliased}
	defer func() { b.aliased = m.aliased }()
	for document := range bytes.SplitSeq(data, []byte("\n---")) {
		stream := yaml.NewDecoder(bytes.NewReader(document))
		for {
			var root yaml.Node
			if stream.Decode(&root) != nil {
				break
			}
			if m.measure(&root, 0); m.err != nil {
				return m.err
			}
		}
	}
	return nil
}

// A shape is what a glance at a text shows, each figure erring on the high side.
type shape struct {
	aliased bool
	depth   int
	// marks counts the nodes, and largest those of one document.
	marks, largest int
}

func survey(data []byte) shape {
	var s shape
	anchors := map[string]bool{}
	column, flow, leading, before := 0, 0, true, 0
	for i, c := range data {
		switch c {
		case '\n', '\r':
			column, leading = 0, true
			if s.marks++; c == '\r' && i+1 < len(data) && data[i+1] == '\n' {
				s.marks--
			}
			if rest := data[i+1:]; bytes.HasPrefix(rest, []byte("---")) && (len(rest) == 3 || rest[3] <= ' ') {
				s.largest, before = max(s.largest, s.marks-before), s.marks
			}
			continue
		case ':', '-':
			if (c == ':' || leading) && i+1 < len(data) && data[i+1] <= ' ' {
				s.marks++
			}
		case '[', '{':
			flow++
			s.marks++
		case ']', '}':
			flow = max(flow-1, 0)
		case ',':
			if i+1 < len(data) && (data[i+1] != ' ' || flow > 0) {
				s.marks++
			}
		case '&':
			if name := nameAt(data, i+1); len(name) > 0 {
				anchors[string(name)] = true
			}
		case '*':
			s.aliased = s.aliased || anchors[string(nameAt(data, i+1))]
		}
		leading = leading && (c == ' ' || c == '-' || c == '?' || c == ':')
		if leading && (c == ' ' || i > 0 && data[i-1] == ' ') {
			column++
		}
		s.depth = max(s.depth, column+flow)
	}
	s.largest = max(s.largest, s.marks-before)
	return s
}

func nameAt(data []byte, start int) []byte {
	end := start
	for end < len(data) && (data[end] >= '0' && data[end] <= '9' || data[end]|0x20 >= 'a' && data[end]|0x20 <= 'z' ||
		data[end] == '_' || data[end] == '-') {
		end++
	}
	return data[start:end]
}

// An extent is the size and height of a node with its aliases expanded.
type extent struct{ nodes, height int }

type measurer struct {
	sizes   map[*yaml.Node]extent
	aliased int
	err     error
}

func (m *measurer) measure(node *yaml.Node, depth int) extent {
	size := extent{nodes: 1 + len(node.Value)/64}
	if node.Kind == yaml.AliasNode {
		var known bool
		size, known = m.sizes[node.Alias]
		if !known { // it refers to a node that encloses it
			size.height = MaxDepth + 1
		}
		m.aliased += size.nodes
		if m.aliased > MaxAliased {
			m.err = &LimitError{fmt.Sprintf("%d nodes from the expansion of YAML aliases", MaxAliased)}
		}
	}
	if depth+size.height > MaxDepth {
		m.err = &LimitError{fmt.Sprintf("%d levels of YAML nesting", MaxDepth)}
	}
	for _, child := range node.Content {
		if m.err != nil {
			break
		}
		below := m.measure(child, depth+1)
		size.nodes, size.height = size.nodes+below.nodes, max(size.height, below.height+1)
	}
	if node.Anchor != "" {
		m.sizes[node] = size
	}
	return size
}
