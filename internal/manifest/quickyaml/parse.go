// Package quickyaml reads and writes the everyday part of YAML many times
// faster than go-yaml, with the same result.
//
// [Parse] declines whatever it is not sure of (tags, tabs, merged or repeated
// keys, every syntax error), and the caller then asks the library, which also
// words the error. [Marshal] and [Unmarshal] fall back by themselves. Fuzz
// tests hold all three to the libraries' answers.
package quickyaml

import (
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// A Dialect names the library whose reading [Parse] reproduces.
type Dialect uint8

const (
	// Values is sigs.k8s.io/yaml decoding into an interface, as Helm reads
	// values: YAML 1.1, and every number is a float64.
	Values Dialect = iota
	// Kubernetes is how the API machinery reads a manifest: YAML 1.1, and whole
	// numbers are int64.
	Kubernetes
	// Kustomize is how kyaml reads one: YAML 1.2, so that yes is a string, and
	// whole numbers are int64. Scalars that kyaml alters by writing them out
	// again are declined.
	Kustomize
)

const (
	maxDepth     = 200
	maxKeyLength = 1000 // go-yaml looks 1024 characters ahead for a key's colon
)

// Parse reads one document, which a "---" line may start, into maps, slices
// and scalars. An empty document is nil. Strings share memory with doc.
func Parse(doc string, dialect Dialect) (value any, ok bool) {
	if dialect != Kustomize {
		doc = withoutStart(doc)
	}
	if !ordinaryText(doc) {
		return nil, false
	}
	p := parser{src: doc, dialect: dialect}
	p.nextContent()
	if p.indent >= 0 {
		value = p.node(-1)
	}
	if p.declined || p.indent >= 0 {
		return nil, false
	}
	return value, true
}

// Unmarshal reads a mapping as sigs.k8s.io/yaml does. The map is nil for an
// empty document.
func Unmarshal(doc string) (map[string]any, error) {
	if v, ok := Parse(doc, Values); ok {
		if m, isMap := v.(map[string]any); isMap || v == nil {
			return m, nil
		}
	}
	var m map[string]any
	err := yaml.Unmarshal([]byte(doc), &m)
	return m, err
}

// withoutStart cuts off a "---" line that only comments precede.
func withoutStart(doc string) string {
	start := 0
	for line := range strings.Lines(doc) {
		if line == "---\n" && ordinaryText(doc[:start]) {
			return doc[start+len(line):]
		}
		start += len(line)
		if line[0] != '#' && line != "\n" {
			break
		}
	}
	return doc
}

// ordinaryText reports whether s holds only printable characters, tabs and
// line feeds, and no line that may start or end a document.
func ordinaryText(s string) bool {
	if isDocumentMarker(s) {
		return false
	}
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c-' ' < 0x7f-' ', c == '\t':
		case c == '\n':
			if isDocumentMarker(s[i+1:]) {
				return false
			}
		default:
			r, size := utf8.DecodeRuneInString(s[i:])
			if !ordinaryRune(r) {
				return false
			}
			i += size - 1
		}
	}
	return true
}

// ordinaryRune reports whether r is beyond ASCII and means nothing to YAML.
func ordinaryRune(r rune) bool {
	return r >= 0xa0 && r != 0x2028 && r != 0x2029 && r != 0xfeff && (r < utf8.RuneError || r > 0xffff)
}

func isDocumentMarker(line string) bool {
	return len(line) >= 3 && (line[:3] == "---" || line[:3] == "...")
}

func blankAt(s string, i int) bool {
	return i >= len(s) || s[i] == ' ' || s[i] == '\n' || s[i] == '\t'
}

// A parser descends through block structure. Between nodes, pos is at the
// first character of the next content and indent is its column, or -1 at the
// end of the input.
type parser struct {
	src      string
	dialect  Dialect
	pos      int
	indent   int
	depth    int
	declined bool
	anchors  map[string]*anchor
	aliased  int
}

// decline gives up by jumping to the end of the input, which ends every loop.
func (p *parser) decline() {
	p.declined, p.pos, p.indent = true, len(p.src), -1
}

func (p *parser) peek() byte {
	if p.pos < len(p.src) {
		return p.src[p.pos]
	}
	return 0
}

func (p *parser) skipSpaces() {
	for p.pos < len(p.src) && p.src[p.pos] == ' ' {
		p.pos++
	}
}

func (p *parser) skipLine() {
	if n := strings.IndexByte(p.src[p.pos:], '\n'); n >= 0 {
		p.pos += n + 1
	} else {
		p.pos = len(p.src)
	}
}

// nextContent moves from the start of a line past blank lines and comments.
func (p *parser) nextContent() {
	for {
		start := p.pos
		p.skipSpaces()
		switch p.peek() {
		case 0:
			p.indent = -1
			return
		case '\n', '#':
			p.skipLine()
		case '\t':
			p.decline()
		default:
			p.indent = p.pos - start
			return
		}
	}
}

// endOfLine skips spaces and reports whether only a comment remains.
func (p *parser) endOfLine() bool {
	p.skipSpaces()
	c := p.peek()
	return c == 0 || c == '\n' || c == '#' && p.src[p.pos-1] == ' '
}

// finishLine moves to the next content, which must be on a later line.
func (p *parser) finishLine() {
	if !p.endOfLine() {
		p.decline()
	}
	p.skipLine()
	p.nextContent()
}

func (p *parser) atDash() bool { return p.peek() == '-' && blankAt(p.src, p.pos+1) }

// node reads the node at column p.indent, inside a block at column parent.
func (p *parser) node(parent int) (value any) {
	if p.depth++; p.depth > maxDepth {
		p.decline()
	}
	if p.atDash() {
		value = p.sequence()
	} else if key, ok := p.key(); ok {
		value = p.mapping(key)
	} else {
		value = p.leaf(parent)
	}
	p.depth--
	return value
}

func (p *parser) sequence() []any {
	column := p.indent
	var items []any
	for p.indent == column && p.atDash() {
		dash := p.pos
		p.pos++
		a := p.anchor()
		var item any
		switch {
		case p.endOfLine():
			if p.finishLine(); p.indent > column {
				item = p.node(column)
			}
		case a != nil: // on a key it would be that key's
			item = p.leaf(column)
		default:
			p.indent += p.pos - dash
			item = p.node(column)
		}
		items = append(items, a.holds(item))
	}
	if p.indent > column {
		p.decline()
	}
	return items
}

// mapping reads a block mapping whose first key has been read.
func (p *parser) mapping(key string) map[string]any {
	column := p.indent
	m := map[string]any{}
	for {
		var value any
		a := p.anchor()
		if !p.endOfLine() {
			value = p.leaf(column)
		} else if p.finishLine(); p.indent > column || p.indent == column && p.atDash() {
			value = p.node(column)
		}
		p.put(m, key, a.holds(value))
		if p.indent < column || p.declined {
			return m
		}
		var ok bool
		key, ok = p.key()
		if !ok || p.indent > column {
			p.decline()
			return m
		}
	}
}

func (p *parser) put(m map[string]any, key string, value any) {
	size := len(m)
	m[key] = value
	if len(m) == size {
		p.decline()
	}
}

// key reads "key:" if that comes next, and otherwise stays in place.
func (p *parser) key() (string, bool) {
	start := p.pos
	var key string
	quoted := p.peek() == '"' || p.peek() == '\''
	switch {
	case quoted:
		key = p.quoted()
		p.skipSpaces()
	case p.atPlain():
		key = p.plainLine()
	default:
		return "", false
	}
	if p.peek() != ':' || !blankAt(p.src, p.pos+1) {
		if !p.declined {
			p.pos = start
		}
		return "", false
	}
	p.checkKey(key, start, quoted)
	if p.declined {
		return "", false
	}
	p.pos++
	return key, true
}

// checkKey declines a key, read from start, that is not a string on one line.
func (p *parser) checkKey(key string, start int, quoted bool) {
	if p.pos-start > maxKeyLength || key == "<<" || strings.IndexByte(p.src[start:p.pos], '\n') >= 0 {
		p.decline()
	} else if !quoted {
		if c, _, _ := classify(key, p.dialect != Kustomize); c != classString {
			p.decline()
		}
	}
}

// leaf reads anything but a block collection, up to the next content.
func (p *parser) leaf(parent int) (value any) {
	switch p.peek() {
	case '|', '>':
		return p.blockScalar(parent)
	case '"', '\'':
		value = p.quoted()
	case '[', '{':
		value = p.flowNode()
	case '*':
		value = p.alias()
	default:
		return p.resolve(p.plain(parent))
	}
	p.finishLine()
	return value
}

func (p *parser) resolve(s string) any {
	switch c, i, f := classify(s, p.dialect != Kustomize); {
	case c == classString, c == classTime && p.dialect != Kustomize:
		return s
	case c == classNull:
		return nil
	case c == classTrue, c == classFalse:
		return c == classTrue
	case c == classInt && p.dialect == Values:
		return float64(i)
	case c == classInt:
		return i
	case c == classFloat && (p.dialect == Values || fraction(f)):
		return f
	case c == classFloat && wholeNumber(f):
		return int64(f)
	}
	p.decline()
	return nil
}
