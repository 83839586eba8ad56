package native

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/facts"
)

// Undeclared returns the refusal of an unknown field.
func Undeclared(path, hint string) diag.Diagnostic {
	return diag.Diagnostic{Severity: diag.Error, Refusal: diag.UnknownField, Field: path, Hint: hint,
		Message: path + ": field not declared in schema"}
}

// Drop returns the warning about a field that is silently lost.
func Drop(path, hint string) diag.Diagnostic {
	return diag.Diagnostic{Severity: diag.Warning, Code: diag.DroppedField, Field: path, Hint: hint,
		Message: path + " is not a field of this kind, and is dropped without an error"}
}

// A walker compares raw YAML with a Go type. Its messages never quote a value, which may be secret.
type walker struct {
	Server
	// normalizing is set if the reader is not the server but Flux, with the Go types of that version.
	normalizing bool
	path        []segment
	found       []diag.Diagnostic
}

// A segment is a field of the struct in, a key if keyed, or else an index.
type segment struct {
	name  string
	in    *shape
	keyed bool
	index int
}

func pathOf(segments []segment) string {
	var b strings.Builder
	for _, s := range segments {
		switch {
		case s.keyed:
			b.WriteString("[" + s.name + "]")
		case s.name == "":
			fmt.Fprintf(&b, "[%d]", s.index)
		default:
			b.WriteString("." + s.name)
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

func (w *walker) refuse(message, hint string) {
	path := pathOf(w.path)
	w.found = append(w.found, diag.Diagnostic{
		Severity: diag.Error, Field: path, Message: path + ": " + message, Hint: hint,
	})
}

func (w *walker) sorted() []diag.Diagnostic {
	slices.SortFunc(w.found, diag.Compare)
	return w.found
}

func (w *walker) descend(s segment, value any, t reflect.Type, keys []listKey) {
	w.path = append(w.path, s)
	w.value(value, t, keys)
	w.path = w.path[:len(w.path)-1]
}

// Mismatch words the refusal of a value that is not of the type want, and its likely fix.
func Mismatch(want string, value any) (message, hint string) {
	got := "a number"
	switch value.(type) {
	case string:
		got = "a string"
	case bool:
		got = "a boolean"
	case []any:
		got = "a list"
	case map[string]any:
		got = "a map"
	}
	switch {
	case want == "string" && (got == "a number" || got == "a boolean"):
		hint = "put the value in quotes; those around a variable are lost before substitution, so they belong in its value"
	case (want == "numeric" || want == "boolean") && got == "a string":
		hint = "write the value without quotes"
	}
	return "expected " + want + ", got " + got, hint
}

func (w *walker) expect(ok bool, want string, value any) bool {
	if !ok {
		w.refuse(Mismatch(want, value))
	}
	return ok
}

func (w *walker) value(value any, t reflect.Type, keys []listKey) {
	if value == nil {
		return
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	text, isText := value.(string)
	switch t.Kind() {
	case reflect.String:
		w.expect(isText, "string", value)
	case reflect.Bool:
		_, ok := value.(bool)
		w.expect(ok, "boolean", value)
	case reflect.Struct:
		w.structure(value, t)
	case reflect.Map:
		if entries, ok := value.(map[string]any); w.expect(ok, "map", value) {
			for key, entry := range entries {
				w.descend(segment{name: key, keyed: true}, entry, t.Elem(), nil)
			}
		}
	case reflect.Slice:
		if t.Elem().Kind() != reflect.Uint8 {
			w.list(value, t, keys)
		} else if _, err := base64.StdEncoding.DecodeString(text); w.expect(isText, "string", value) && err != nil {
			w.refuse(err.Error(), "the value must be padded base64; a Secret takes plain text under stringData")
		}
	default:
		_, whole := value.(int64)
		number, fractional := value.(float64)
		if w.expect(whole || fractional, "numeric", value) && t.Kind() != reflect.Float64 && number != math.Trunc(number) {
			w.refuse("expected a whole number", "")
		}
	}
}

func (w *walker) list(value any, t reflect.Type, keys []listKey) {
	items, ok := value.([]any)
	if !w.expect(ok, "list", value) {
		return
	}
	seen := distinct{}
	for i, item := range items {
		w.path = append(w.path, segment{index: i})
		before := len(w.found)
		w.value(item, t.Elem(), nil)
		if keys != nil && !w.ClientSide && len(w.found) == before {
			w.identify(item, keys, seen)
		}
		w.path = w.path[:len(w.path)-1]
	}
}

// identify refuses an item of a keyed list or set that has no key, or that of an earlier one.
func (w *walker) identify(item any, keys []listKey, seen distinct) {
	var parts []string
	fields, _ := item.(map[string]any)
	for _, key := range keys {
		value, given := fields[key.name]
		if !given {
			value = key.fallback
		}
		if given || value != nil {
			parts = append(parts, fmt.Sprintf("%s=%#v", key.name, value))
		}
	}
	if len(keys) == 0 {
		parts = []string{fmt.Sprintf("=%#v", item)}
	}
	switch id := strings.Join(parts, ","); {
	case item == nil:
		w.refuse("associative list may not have a null element", "remove the empty item")
	case id == "":
		w.refuse("associative list with keys has an element that omits all key fields", "give it a "+keys[0].name)
	case seen[id]:
		w.refuse("duplicate entries for key ["+id+"]", "remove one of the two")
	default:
		seen[id] = true
	}
}

func (w *walker) structure(value any, t reflect.Type) {
	s := shapeOf(t)
	if s.opaque {
		w.opaque(value, t)
		return
	}
	fields, ok := value.(map[string]any)
	if !w.expect(ok, "map", value) {
		return
	}
	for name, entry := range fields {
		if m := s.fields[name]; m != nil && m.since <= w.Minor {
			w.descend(segment{name: name, in: s}, entry, m.typ, m.keys)
			continue
		}
		versions, isListed := facts.KubeFields[t.Name()+"."+name]
		if !isListed || !versions.In(w.Minor) {
			w.unknown(name, s, versions.Since)
		}
	}
}

func (w *walker) opaque(value any, t reflect.Type) {
	switch t {
	case reflect.TypeFor[extensionsv1.JSON](), reflect.TypeFor[extensionsv1.JSONSchemaPropsOrArray](),
		reflect.TypeFor[extensionsv1.JSONSchemaPropsOrBool](),
		reflect.TypeFor[extensionsv1.JSONSchemaPropsOrStringArray]():
		return // untyped, and too large to decode twice
	}
	data, _ := json.Marshal(value)
	switch {
	case json.Unmarshal(data, reflect.New(t).Interface()) == nil:
	case t == reflect.TypeFor[resource.Quantity]():
		w.refuse(resource.ErrFormatWrong.Error(), "write a quantity such as 250m, 512Mi or 2G")
	case t == reflect.TypeFor[intstr.IntOrString]():
		w.refuse("expected a whole number or a string", "")
	default:
		w.refuse("is not a valid "+t.Name(), "")
	}
}

// unknown reports a field that a type lacks. since is the version that has brought it, or zero.
func (w *walker) unknown(name string, in *shape, since int) {
	var hint string
	switch {
	case since <= w.Minor:
		hint = w.misplaced(name, in)
	case w.normalizing:
		hint = fmt.Sprintf("the field came with Kubernetes 1.%d, and this Flux knows those of 1.%d (see --flux-version)",
			since, w.Minor)
	default:
		hint = fmt.Sprintf("the field exists from Kubernetes 1.%d on (see --kube-version)", since)
	}
	w.path = append(w.path, segment{name: name, keyed: name == ""})
	if w.ClientSide {
		w.found = append(w.found, Drop(pathOf(w.path), hint))
	} else {
		w.found = append(w.found, Undeclared(pathOf(w.path), hint))
	}
	w.path = w.path[:len(w.path)-1]
}

// misplaced guesses what an unknown field is: misspelt, or indented wrongly.
func (w *walker) misplaced(name string, in *shape) string {
	names := slices.Sorted(maps.Keys(in.fields))
	if hint := suggest.Hint(name, names); hint != "" {
		return hint
	}
	for _, child := range names {
		t := in.fields[child].typ
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() == reflect.Struct && child != "status" && shapeOf(t).fields[name] != nil {
			return "a field of that name belongs under " + pathOf(append(slices.Clone(w.path), segment{name: child}))
		}
	}
	for i := len(w.path) - 1; i > 0; i-- {
		if outer := w.path[i].in; outer != nil && outer.fields[name] != nil {
			return "a field of that name belongs under " + pathOf(w.path[:i])
		}
	}
	return ""
}
