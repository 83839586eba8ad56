package quickyaml

import "strings"

// flowNode reads a node in brackets or braces, or one of its members.
func (p *parser) flowNode() (value any) {
	if p.depth++; p.depth > maxDepth {
		p.decline()
	}
	a := p.anchor()
	switch p.peek() {
	case '*':
		value = p.alias()
	case '[':
		items := []any{}
		p.flowMembers(']', func() { items = append(items, p.flowNode()) })
		value = items
	case '{':
		m := map[string]any{}
		p.flowMembers('}', func() { p.flowPair(m) })
		value = m
	case '"', '\'':
		value = p.quoted()
	default:
		value = p.resolve(p.flowPlain())
	}
	p.depth--
	return a.holds(value)
}

func (p *parser) flowMembers(closer byte, member func()) {
	p.pos++
	for p.skipFlowSpace(); p.peek() != closer; p.skipFlowSpace() {
		member()
		p.skipFlowSpace()
		if p.peek() == ',' {
			p.pos++
		} else if p.peek() != closer {
			p.decline()
			return
		}
	}
	p.pos++
}

func (p *parser) flowPair(m map[string]any) {
	start := p.pos
	var key string
	quoted := p.peek() == '"' || p.peek() == '\''
	if quoted {
		key = p.quoted()
	} else {
		key = p.flowPlain()
	}
	p.skipSpaces()
	p.checkKey(key, start, quoted)
	if p.peek() != ':' {
		p.decline()
		return
	}
	p.pos++
	p.skipFlowSpace()
	p.put(m, key, p.flowNode())
}

func (p *parser) skipFlowSpace() {
	for {
		switch c := p.peek(); {
		case c == ' ', c == '\n':
			p.pos++
		case c == '#' && p.dialect != Kustomize && blankAt(p.src, p.pos-1): // kyaml may misplace one when it writes
			p.skipLine()
		default:
			return
		}
	}
}

// flowPlain reads an unquoted scalar on one line.
func (p *parser) flowPlain() string {
	if !p.atPlain() {
		p.decline()
	}
	start := p.pos
	for ; p.pos < len(p.src); p.pos++ {
		c := p.src[p.pos]
		if strings.IndexByte(",[]{}?\t\n", c) >= 0 || c == '#' && p.src[p.pos-1] == ' ' ||
			c == ':' && blankAt(p.src, p.pos+1) {
			break
		}
	}
	text := strings.TrimRight(p.src[start:p.pos], " ")
	if p.dialect == Kustomize && strings.Contains(text, ":") && isDigit(text[0]) {
		p.decline() // written again in quotes, a timestamp turns into a string
	}
	return text
}
