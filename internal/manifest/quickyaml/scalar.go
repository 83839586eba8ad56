package quickyaml

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// atPlain reports whether an unquoted scalar starts here.
func (p *parser) atPlain() bool {
	switch p.peek() {
	case 0, '\n', '\t', '?', ':', ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '\'', '"', '%', '@', '`':
		return false
	}
	return !p.atDash()
}

// plainLine reads unquoted text up to a line end, a comment or a key's colon.
func (p *parser) plainLine() string {
	src, start, i := p.src, p.pos, p.pos
scan:
	for ; i < len(src); i++ {
		switch c := src[i]; {
		case c > ':':
		case c == '\n', c == ':' && blankAt(src, i+1), c == '#' && src[i-1] == ' ':
			break scan
		case c == '\t':
			p.decline()
			return ""
		}
	}
	p.pos = i
	for i > start && src[i-1] == ' ' {
		i--
	}
	return src[start:i]
}

// plain reads an unquoted scalar, which goes on over the lines that are
// indented further than parent, and moves to the next content.
func (p *parser) plain(parent int) string {
	if !p.atPlain() {
		p.decline()
	}
	first := p.plainLine()
	var folded []byte
	for {
		end := p.pos
		p.finishLine()
		if p.indent <= parent {
			break
		}
		gap := p.src[end:p.pos]
		if strings.Contains(gap, "#") || parent < 0 {
			p.decline()
			break
		}
		if folded == nil {
			folded = append(folded, first...)
		}
		folded = appendFold(folded, strings.Count(gap, "\n"))
		folded = append(folded, p.plainLine()...)
	}
	if folded == nil {
		return first
	}
	return string(folded)
}

// appendFold joins two lines: one break is a space, more keep all but one.
func appendFold(b []byte, breaks int) []byte {
	if breaks == 1 {
		return append(b, ' ')
	}
	return appendBreaks(b, breaks-1)
}

func appendBreaks(b []byte, n int) []byte {
	for range n {
		b = append(b, '\n')
	}
	return b
}

// quoted reads a scalar in single or double quotes.
func (p *parser) quoted() string {
	quote := p.src[p.pos]
	p.pos++
	rest := p.src[p.pos:]
	n := strings.IndexByte(rest, quote)
	if n >= 0 && !strings.ContainsAny(rest[:n], "\\\n") && !strings.HasPrefix(rest[n:], "''") {
		p.pos += n + 1
		return rest[:n]
	}
	var b []byte
	for p.pos < len(p.src) {
		switch c := p.src[p.pos]; {
		case c == '\'' && quote == '\'' && strings.HasPrefix(p.src[p.pos:], "''"):
			b = append(b, c)
			p.pos += 2
		case c == quote:
			p.pos++
			return string(b)
		case c == '\\' && quote == '"':
			b = p.appendEscape(b)
		case blankAt(p.src, p.pos):
			gap := p.blanks()
			if breaks := strings.Count(gap, "\n"); breaks > 0 {
				b = appendFold(b, breaks)
			} else {
				b = append(b, gap...)
			}
		default:
			b = append(b, c)
			p.pos++
		}
	}
	p.decline()
	return ""
}

func (p *parser) blanks() string {
	start := p.pos
	for p.pos < len(p.src) && blankAt(p.src, p.pos) {
		p.pos++
	}
	return p.src[start:p.pos]
}

func (p *parser) appendEscape(b []byte) []byte {
	p.pos++
	c := p.peek()
	if c == '\n' {
		return appendBreaks(b, strings.Count(p.blanks(), "\n")-1)
	}
	if i := strings.IndexByte(`nt"\ r`, c); i >= 0 {
		p.pos++
		return append(b, "\n\t\"\\ \r"[i])
	}
	if i := strings.IndexByte("xuU", c); i >= 0 {
		if end := p.pos + 1 + 2<<i; end <= len(p.src) {
			n, err := strconv.ParseUint(p.src[p.pos+1:end], 16, 31)
			if r := rune(n); err == nil && utf8.ValidRune(r) && (r >= ' ' && r < 0x7f || ordinaryRune(r)) {
				p.pos = end
				return utf8.AppendRune(b, r)
			}
		}
	}
	p.decline()
	return b
}

// blockScalar reads a literal or folded scalar and moves to the next content.
func (p *parser) blockScalar(parent int) string {
	folds := p.peek() == '>'
	p.pos++
	chomp, column := p.blockHeader(parent)
	var b []byte
	breaks, started, afterIndented := 0, false, false
	for widest := 0; p.pos < len(p.src); {
		line, _, terminated := strings.Cut(p.src[p.pos:], "\n")
		spaces := 0
		for spaces < len(line) && line[spaces] == ' ' {
			spaces++
		}
		if column == 0 {
			widest = max(widest, spaces)
			if spaces < len(line) {
				column = max(widest, parent+1)
				if line[spaces] == '\t' {
					p.decline()
					break
				}
			}
		}
		if spaces < len(line) && spaces < column {
			break
		}
		if column > 0 && len(line) > column {
			indented := blankAt(line, column)
			if p.dialect == Kustomize && (folds && indented || !started && (indented || breaks > 0)) {
				p.decline()
				break
			}
			if folds && started && !indented && !afterIndented {
				b = appendFold(b, breaks)
			} else {
				b = appendBreaks(b, breaks)
			}
			b = append(b, line[column:]...)
			breaks, started, afterIndented = 0, true, indented
		}
		p.pos += len(line)
		if terminated {
			p.pos++
			breaks++
		}
	}
	switch {
	case chomp == '+' && p.dialect == Kustomize:
		p.decline()
	case chomp == '+':
		b = appendBreaks(b, breaks)
	case chomp == 0 && started:
		b = appendBreaks(b, min(breaks, 1))
	}
	p.nextContent()
	return string(b)
}

// blockHeader reads the rest of a block scalar's first line. The column of the
// text is 0 unless the header states it.
func (p *parser) blockHeader(parent int) (chomp byte, column int) {
	for range 2 {
		switch c := p.peek(); {
		case (c == '+' || c == '-') && chomp == 0:
			chomp = c
			p.pos++
		case c >= '1' && c <= '9' && column == 0:
			column = parent + int(c-'0')
			p.pos++
		}
	}
	if parent < 0 || !p.endOfLine() {
		p.decline()
	}
	p.skipLine()
	return chomp, column
}
