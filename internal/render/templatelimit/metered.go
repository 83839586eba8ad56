package templatelimit

import (
	"cmp"
	"reflect"
	"strings"
	"sync"
	"text/template"
	"unicode"
)

// guardName is the function that the walker puts before an action prints a
// value, or eq compares two: text/template would follow a cycle for ever.
const guardName = "printable"

// countName is the function that the walker puts after a method that makes something large.
const countName = "counted"

// Planted reports whether [Instrument] adds calls of a function, which returns its argument. No chart may name one.
func Planted(name string) bool { return name == guardName || name == countName }

func guard(v reflect.Value) reflect.Value {
	if v.IsValid() && v.Kind() != reflect.String && v.CanInterface() {
		measure(v.Interface())
	}
	return v
}

func nameSet(names string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for name := range strings.FieldsSeq(names) {
			set[name] = true
		}
		return set
	})
}

var (
	// free functions neither look deep into an argument nor make anything large.
	free = nameSet(`default empty coalesce all any ternary required fail get unset hasKey dig first last
		mustFirst mustLast kindIs kindOf typeOf typeIs typeIsLike trunc substr trim trimPrefix trimSuffix
		contains hasPrefix hasSuffix base dir ext ` + guardName)
	// shallow functions copy or compare the top level of their arguments. A
	// chart may hand them a context that holds itself.
	shallow = nameSet(`pluck keys values pick omit append push prepend rest initial reverse concat compact chunk has without deepEqual
		mustAppend mustPush mustPrepend mustRest mustInitial mustReverse mustCompact mustChunk mustHas mustWithout slice mustSlice
		merge mergeOverwrite mustMerge mustMergeOverwrite ` + countName)
)

// measure returns roughly how many bytes it takes to print or copy values. It panics if
// they hold themselves, or share members so often that no function would finish.
func measure(values ...any) int {
	size := 0
	var visit func(v any, depth int)
	visit = func(v any, depth int) {
		size += 8 + 2*depth
		if size > MaxText {
			panic(errStringSize)
		}
		if depth > maxValueDepth {
			panic(errValueDepth)
		}
		switch v := v.(type) {
		case string:
			size += len(v)
		case []string:
			for _, item := range v {
				visit(item, depth+1)
			}
		case []any:
			for _, item := range v {
				visit(item, depth+1)
			}
		case [][]any:
			for _, item := range v {
				visit(item, depth+1)
			}
		case nil, bool, int, int64, float64:
		case map[string]any:
			size += tableCost
			for key, item := range v {
				size += len(key)
				visit(item, depth+1)
			}
		default:
			if m := table(v); m != nil {
				visit(m, depth)
			}
		}
	}
	for _, v := range values {
		visit(v, 0)
	}
	return size
}

// spend counts one call and what it made. It panics past a limit.
func (m *Meter) spend(bytes int) {
	if bytes > MaxText {
		panic(errStringSize)
	}
	if err := cmp.Or(m.charge(bytes), m.step()); err != nil {
		panic(err)
	}
}

func (m *Meter) text(s string) string {
	m.spend(len(s))
	return s
}

// Funcs returns funcs with each call counted.
func (m *Meter) Funcs(funcs template.FuncMap) template.FuncMap {
	out := make(template.FuncMap, len(funcs))
	for name, fn := range funcs {
		out[name] = m.counting(name, fn)
	}
	return out
}

// FuncsIn is [Meter.Funcs] for those that one template can call, which are usually few.
func (m *Meter) FuncsIn(text string, funcs template.FuncMap) template.FuncMap {
	out := template.FuncMap{}
	isBreak := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for name := range strings.FieldsFuncSeq(text+" "+guardName+" "+countName, isBreak) {
		if funcs[name] != nil && out[name] == nil {
			out[name] = m.counting(name, funcs[name])
		}
	}
	return out
}

func (m *Meter) counting(name string, fn any) any {
	switch {
	case free()[name]:
		return fn
	case strings.HasPrefix(name, "from") || strings.HasPrefix(name, "mustFrom"):
		return m.wrapDecoder(fn)
	}
	return m.wrap(fn, !shallow()[name])
}

// wrapDecoder counts a text by its nodes before it is decoded, and after that by what its aliases made of it.
func (m *Meter) wrapDecoder(fn any) any {
	target := reflect.ValueOf(fn)
	return reflect.MakeFunc(target.Type(), func(args []reflect.Value) []reflect.Value {
		text := args[0].String()
		m.spend(len(text) + nodeCost*Nodes(text))
		results := target.Call(args)
		if strings.Contains(text, "&") {
			m.spend(measure(results[0].Interface()))
		}
		return results
	}).Interface()
}

// wrap spares the commonest signatures a second call by reflection.
func (m *Meter) wrap(fn any, deep bool) any {
	switch fn := fn.(type) {
	case func(string) string:
		return func(s string) string { return m.text(fn(s)) }
	case func(int, string) string:
		return func(n int, s string) string { return m.text(fn(n, s)) }
	case func(string, string, string) string:
		return func(a, b, c string) string { return m.text(fn(a, b, c)) }
	case func(any) string:
		return func(v any) string { measure(v); return m.text(fn(v)) }
	case func(...any) string:
		return func(args ...any) string { measure(args...); return m.text(fn(args...)) }
	case func(string, ...any) string:
		return func(s string, args ...any) string { measure(args...); return m.text(fn(s, args...)) }
	case func(...any) []any: // list
		return func(items ...any) []any { m.spend(nodeCost + 16*len(items)); return fn(items...) }
	case func(...any) map[string]any: // dict
		return func(pairs ...any) map[string]any { m.spend(nodeCost * (5 + len(pairs)/2)); return fn(pairs...) }
	case func(map[string]any, string, any) map[string]any: // set
		return func(d map[string]any, key string, v any) map[string]any { m.spend(nodeCost); return fn(d, key, v) }
	}
	target := reflect.ValueOf(fn)
	call := target.Call
	if target.Type().IsVariadic() {
		call = target.CallSlice
	}
	return reflect.MakeFunc(target.Type(), func(args []reflect.Value) []reflect.Value {
		for _, arg := range args {
			if kind := arg.Kind(); deep && (kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map) {
				m.spend(measure(arg.Interface()))
			}
		}
		results := call(args)
		m.spend(sizeOf(results[0]))
		return results
	}).Interface()
}

// sizeOf returns the memory of a result's top level.
func sizeOf(v reflect.Value) int {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Slice, reflect.Map:
		if v.Len() > maxListLength {
			panic(errListLength)
		}
		if v.Kind() == reflect.Map {
			return v.Len() * nodeCost
		}
		return v.Len() * 16
	default:
		return 0
	}
}
