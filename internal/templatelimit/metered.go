package templatelimit

import (
	"reflect"
	"strings"
	"sync"
	"text/template"
)

// guardName is the function that the walker puts before an action prints a
// value, or eq compares two: text/template would follow a cycle for ever.
const guardName = "printable"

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
	free = nameSet(`default empty coalesce all any ternary required fail get set unset hasKey dig dict list tuple first last
		mustFirst mustLast kindIs kindOf typeOf typeIs typeIsLike trunc substr trim trimAll trimall trimPrefix trimSuffix
		contains hasPrefix hasSuffix base dir ext ` + guardName)
	// shallow functions copy or compare the top level of their arguments. A
	// chart may hand them a context that holds itself.
	shallow = nameSet(`pluck keys values pick omit append push prepend rest initial reverse concat compact chunk has without deepEqual
		mustAppend mustPush mustPrepend mustRest mustInitial mustReverse mustCompact mustChunk mustHas mustWithout slice mustSlice
		merge mergeOverwrite mustMerge mustMergeOverwrite`)
)

// measure returns roughly how many bytes it takes to print values. It panics if
// they hold themselves, or share members so often that no function would finish.
func measure(values ...any) int {
	size := 0
	var visit func(v any, depth int)
	visit = func(v any, depth int) {
		if size += 8 + 2*depth; size > MaxText {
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
	if m.printed += bytes; m.printed > maxOutputSize {
		panic(errOutputSize)
	}
	if err := m.step(); err != nil {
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
		if free()[name] {
			out[name] = fn
		} else {
			out[name] = m.wrap(fn, !shallow()[name])
		}
	}
	return out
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
	case func(string) map[string]any: // a decoded text is several times its size
		return func(s string) map[string]any { m.spend(4 * len(s)); return fn(s) }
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
		return v.Len() * 16
	default:
		return 0
	}
}
