package quickyaml

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	lineWidth       = 80  // go-yaml folds at the first space beyond this column
	maxSimpleKeyLen = 128 // a longer key is written after "? "
)

type style uint8

const (
	stylePlain style = iota
	styleSingle
	styleDouble
	styleLiteral
	styleDeclined
)

// styleOf chooses how go-yaml writes a string.
func styleOf(s string) style {
	if s == "" {
		return styleDouble
	}
	var escapes, multiline, indicator bool
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c > ':' && c < 0x7f:
		case c == '\n':
			multiline = true
			escapes = escapes || i > 0 && s[i-1] == ' '
		case c == ':':
			indicator = indicator || blankAt(s, i+1)
		case c == '#':
			indicator = indicator || i == 0 || s[i-1] == ' '
		case c == '\t', c == '\r':
			escapes = true
		case c < ' ' || c >= 0x7f:
			r, size := utf8.DecodeRuneInString(s[i:])
			if !ordinaryRune(r) {
				return styleDeclined
			}
			escapes = escapes || r > 0xffff
			i += size - 1
		}
	}
	trailingSpace := s[len(s)-1] == ' '
	if escapes || multiline && trailingSpace {
		return styleDouble
	}
	if multiline {
		return styleLiteral
	}
	switch c, _, _ := classify(s, true); {
	case c == classUnsure:
		return styleDeclined
	case c != classString, isSexagesimal(s):
		return styleDouble
	case indicator, trailingSpace, strings.IndexByte(" ,[]{}&*!|>'\"%@`", s[0]) >= 0,
		(s[0] == '-' || s[0] == '?') && blankAt(s, 1),
		strings.HasPrefix(s, "---"), strings.HasPrefix(s, "..."):
		return styleSingle
	}
	return stylePlain
}

// text writes a string whose further lines, if any, start at the column.
func (w *writer) text(s string, column int, isKey bool) {
	style := styleOf(s)
	if isKey && (len(s) > maxSimpleKeyLen || strings.ContainsAny(s, "\r\n")) {
		style = styleDeclined
	}
	switch style {
	case stylePlain:
		w.folded(s, column, !isKey, false)
	case styleSingle:
		w.out = append(w.out, '\'')
		w.folded(strings.ReplaceAll(s, "'", "''"), column, !isKey, false)
		w.out = append(w.out, '\'')
	case styleDouble:
		w.out = append(w.out, '"')
		w.folded(escape(s), column, !isKey, true)
		w.out = append(w.out, '"')
	case styleLiteral:
		w.literal(s, column)
	case styleDeclined:
		w.declined = true
	}
}

// folded writes s, replacing a space by a line break wherever the line has
// grown too long. Only in double quotes can the next line begin with a space.
func (w *writer) folded(s string, column int, mayFold, inDoubleQuotes bool) {
	if !mayFold || len(w.out)-w.line+len(s) <= lineWidth {
		w.out = append(w.out, s...)
		return
	}
	width, written := utf8.RuneCount(w.out[w.line:]), 0
	for i := range len(s) {
		if s[i] == ' ' && width > lineWidth && i > 0 && i < len(s)-1 && s[i-1] != ' ' && (inDoubleQuotes || s[i+1] != ' ') {
			w.out = append(w.out, s[written:i]...)
			w.newLine(column)
			width, written = column, i+1
			if s[i+1] == ' ' {
				w.out = append(w.out, '\\')
				width++
			}
		} else if utf8.RuneStart(s[i]) {
			width++
		}
	}
	w.out = append(w.out, s[written:]...)
}

func escape(s string) string {
	var b []byte
	written := 0
	for i, r := range s {
		if n := strings.IndexRune("\n\t\r\"\\", r); n >= 0 {
			b = append(append(b, s[written:i]...), '\\', `ntr"\`[n])
			written = i + 1
		} else if r > 0xffff {
			b = fmt.Appendf(append(b, s[written:i]...), `\U%08X`, r)
			written = i + utf8.UTFMax
		}
	}
	if b == nil {
		return s
	}
	return string(append(b, s[written:]...))
}

func (w *writer) literal(s string, column int) {
	w.out = append(w.out, '|')
	if s[0] == ' ' || s[0] == '\n' {
		w.out = append(w.out, '2')
	}
	switch {
	case !strings.HasSuffix(s, "\n"):
		w.out = append(w.out, '-')
	case s == "\n", strings.HasSuffix(s, "\n\n"):
		w.out = append(w.out, '+')
	}
	w.lineBreak()
	for line := range strings.Lines(s) {
		text, terminated := strings.CutSuffix(line, "\n")
		if text != "" {
			w.newLine(column)
			w.out = append(w.out, text...)
		}
		if terminated {
			w.lineBreak()
		}
	}
}
