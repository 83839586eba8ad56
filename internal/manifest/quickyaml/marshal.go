package quickyaml

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// Marshal returns what sigs.k8s.io/yaml.Marshal does.
func Marshal(v any) ([]byte, error) {
	if out, ok := Append(nil, v); ok {
		return out, nil
	}
	return yaml.Marshal(v)
}

// Append is [Marshal] without the fallback: it adds the document to dst, or
// declines.
func Append(dst []byte, v any) (out []byte, ok bool) {
	w := writer{out: dst, line: len(dst)}
	w.value(v, -1, false)
	if w.declined {
		return dst, false
	}
	w.newLine(0)
	return w.out, true
}

// maxOutput stops a value that shares its members many times over.
const maxOutput = 1 << 28

type writer struct {
	out      []byte
	line     int // where the current line starts in out
	depth    int
	keys     []string // a stack of the sorted keys of each open mapping
	declined bool
}

// newLine starts a line at the column, unless a literal has just ended one.
func (w *writer) newLine(column int) {
	if len(w.out) > w.line {
		w.lineBreak()
	}
	for range column {
		w.out = append(w.out, ' ')
	}
}

func (w *writer) lineBreak() {
	w.out = append(w.out, '\n')
	w.line = len(w.out)
}

// word writes a scalar that needs no quotes.
func (w *writer) word(s string, parent int) {
	if parent >= 0 {
		w.out = append(w.out, ' ')
	}
	w.out = append(w.out, s...)
}

// value writes v after the "key:" or "-" at column parent, or -1 at the top.
func (w *writer) value(v any, parent int, afterKey bool) {
	if w.depth++; w.depth > maxDepth || len(w.out) > maxOutput {
		w.declined = true
	}
	if w.declined {
		return
	}
	switch v := v.(type) {
	case nil:
		w.word("null", parent)
	case string:
		w.word("", parent)
		w.text(v, max(parent, 0)+2, false)
	case bool:
		w.word(strconv.FormatBool(v), parent)
	case int:
		w.word(strconv.Itoa(v), parent)
	case int64:
		w.word(strconv.FormatInt(v, 10), parent)
	case float64:
		w.float(v, parent)
	case json.Number:
		if i, err := v.Int64(); err == nil && strconv.FormatInt(i, 10) == string(v) {
			w.word(string(v), parent)
		} else if f, err := v.Float64(); err == nil && fraction(f) && json.Valid([]byte(v)) {
			w.float(f, parent)
		} else {
			w.declined = true
		}
	case map[string]any:
		writeMapping(w, v, parent, afterKey)
	case map[string]string:
		writeMapping(w, v, parent, afterKey)
	case []any:
		writeSequence(w, v, parent, afterKey)
	case []string:
		writeSequence(w, v, parent, afterKey)
	case json.Marshaler:
		w.declined = true
	default:
		if r, plain := reflect.ValueOf(v), reflect.TypeFor[map[string]any](); r.Kind() == reflect.Map && r.CanConvert(plain) {
			w.value(r.Convert(plain).Interface(), parent, afterKey)
		} else {
			w.declined = true
		}
	}
	w.depth--
}

func (w *writer) float(f float64, parent int) {
	switch {
	case wholeNumber(f):
		w.word(strconv.FormatInt(int64(f), 10), parent)
	case fraction(f):
		w.word(strconv.FormatFloat(f, 'g', -1, 64), parent)
	default:
		w.declined = true
	}
}

// startMember moves to where a collection's next member begins.
func (w *writer) startMember(first bool, column, parent int, afterKey bool) {
	if first && !afterKey {
		w.word("", parent)
	} else {
		w.newLine(column)
	}
}

func writeMapping[V any](w *writer, m map[string]V, parent int, afterKey bool) {
	if len(m) == 0 {
		w.empty(m == nil, "{}", parent)
		return
	}
	column := 0
	if parent >= 0 {
		column = parent + 2
	}
	base := len(w.keys)
	for key := range m {
		w.keys = append(w.keys, key)
	}
	keys := w.keys[base:]
	slices.Sort(keys) // the natural order is not total, so it needs a fixed start
	slices.SortStableFunc(keys, w.compareKeys)
	for i, key := range keys {
		w.startMember(i == 0, column, parent, afterKey)
		w.text(key, column, true)
		w.out = append(w.out, ':')
		w.value(m[key], column, true)
	}
	w.keys = w.keys[:base]
}

func writeSequence[V any](w *writer, items []V, parent int, afterKey bool) {
	if len(items) == 0 {
		w.empty(items == nil, "[]", parent)
		return
	}
	column := max(parent, 0)
	if parent >= 0 && !afterKey {
		column += 2
	}
	for i, item := range items {
		w.startMember(i == 0, column, parent, afterKey)
		w.out = append(w.out, '-')
		w.value(item, column, false)
	}
}

func (w *writer) empty(isNil bool, brackets string, parent int) {
	if isNil {
		brackets = "null"
	}
	w.word(brackets, parent)
}

// compareKeys is go-yaml's natural order: letters come last, and runs of
// digits compare as numbers.
func (w *writer) compareKeys(a, b string) int {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	if i == len(a) || i == len(b) {
		return cmp.Compare(len(a), len(b))
	}
	switch aLetter, bLetter := isLetter(a[i]), isLetter(b[i]); {
	case a[i] >= utf8.RuneSelf || b[i] >= utf8.RuneSelf:
		w.declined = true
		return 0
	case aLetter && bLetter:
		return cmp.Compare(a[i], b[i])
	case aLetter:
		return 1
	case bLetter:
		return -1
	}
	var start int64 // 1 where a zero follows a significant digit, so that it counts
	if a[i] == '0' || b[i] == '0' {
		for j := i - 1; j >= 0 && isDigit(a[j]); j-- {
			if a[j] != '0' {
				start = 1
			}
		}
	}
	number := func(s string) (value int64, length int) {
		value, length = start, leadingDigits(s[i:])
		for _, digit := range []byte(s[i : i+length]) {
			value = value*10 + int64(digit-'0')
		}
		if utf8.RuneCountInString(s) != len(s) {
			w.declined = true // other scripts have digits too
		}
		return value, length
	}
	aValue, aLength := number(a)
	bValue, bLength := number(b)
	return cmp.Or(cmp.Compare(aValue, bValue), cmp.Compare(aLength, bLength), cmp.Compare(a[i], b[i]))
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
