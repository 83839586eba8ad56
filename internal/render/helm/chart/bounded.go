package chart

import (
	"errors"
	"reflect"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"flate/internal/trouble"
)

// maxChecks bounds the subschemas that one validation applies. A few lines of
// anyOf and $ref can ask for more than would ever finish.
const maxChecks = 200_000

var errChecks = trouble.Errorf("it passes the limit of %d checks for one release", maxChecks)

// A boundedSchema counts its checks, as an extension of each of its subschemas.
type boundedSchema struct {
	root *jsonschema.Schema

	mu     sync.Mutex
	checks int
}

func bound(root *jsonschema.Schema) *boundedSchema {
	b, seen := &boundedSchema{root: root}, map[*jsonschema.Schema]bool{}
	var visit func(v reflect.Value)
	visit = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer, reflect.Interface:
			s, isSchema := v.Interface().(*jsonschema.Schema)
			if v.IsNil() || isSchema && seen[s] {
				return
			}
			if isSchema && v.Kind() == reflect.Pointer {
				seen[s] = true
				defer func() { s.Extensions = append(s.Extensions, b) }()
			}
			visit(v.Elem())
		case reflect.Struct:
			for i := range v.NumField() {
				if field := v.Field(i); field.CanInterface() && !field.IsZero() {
					visit(field)
				}
			}
		case reflect.Slice, reflect.Map:
			for _, item := range v.Seq2() {
				visit(item)
			}
		default:
		}
	}
	visit(reflect.ValueOf(root))
	return b
}

// Validate implements [jsonschema.SchemaExt], which has no other way to stop than a panic.
func (b *boundedSchema) Validate(*jsonschema.ValidatorContext, any) {
	b.checks++
	if b.checks > maxChecks {
		panic(errChecks)
	}
}

func (b *boundedSchema) validate(values map[string]any) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			err, _ = cause.(error)
			if !errors.Is(err, errChecks) {
				panic(cause)
			}
		}
	}()
	b.checks = 0
	return b.root.Validate(values)
}
