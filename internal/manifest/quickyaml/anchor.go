package quickyaml

import "strings"

// maxAliased bounds the nodes that aliases add, with each 64 bytes of text counting as one more.
// It lies well below what go-yaml refuses.
const maxAliased = 400

// An anchor holds the value of its node, once that has been read.
type anchor struct {
	value any
	whole bool
}

// anchor reads "&name" if that comes next, and otherwise returns nil.
// It declines one for kyaml, which writes anchors out again.
func (p *parser) anchor() *anchor {
	if p.skipSpaces(); p.peek() != '&' {
		return nil
	}
	name, a := p.name(), &anchor{}
	next := strings.TrimLeft(p.src[p.pos:], " \n")
	if p.dialect == Kustomize || p.anchors[name] != nil || !blankAt(p.src, p.pos) || next == "" ||
		next[0] == '*' || next[0] == '#' {
		p.decline()
	}
	if p.anchors == nil {
		p.anchors = map[string]*anchor{}
	}
	p.anchors[name] = a
	p.skipSpaces()
	return a
}

// holds gives an anchor, which may be nil, its value, and returns that.
func (a *anchor) holds(value any) any {
	if a != nil {
		a.value, a.whole = value, true
	}
	return value
}

// alias reads "*name".
func (p *parser) alias() any {
	a := p.anchors[p.name()]
	if a == nil || !a.whole {
		p.decline()
		return nil
	}
	return p.copyOf(a.value, p.depth)
}

func (p *parser) name() string {
	start := p.pos + 1
	p.pos = start
	for c := p.peek(); isLetter(c) || isDigit(c) || c == '_' || c == '-'; c = p.peek() {
		p.pos++
	}
	name := p.src[start:p.pos]
	if name == "" {
		p.decline()
	}
	return name
}

// copyOf is needed since callers change what they are given.
func (p *parser) copyOf(value any, depth int) any {
	text, _ := value.(string)
	if p.aliased += 1 + len(text)/64; p.aliased > maxAliased || depth > maxDepth {
		p.decline()
		return nil
	}
	switch value := value.(type) {
	case map[string]any:
		m := make(map[string]any, len(value))
		for key, item := range value {
			p.aliased += 1 + len(key)/64
			m[key] = p.copyOf(item, depth+1)
		}
		return m
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = p.copyOf(item, depth+1)
		}
		return items
	}
	return value
}
