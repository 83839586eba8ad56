package chart

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/yamlguard"
	"flate/internal/render/helm/engine"
	"flate/internal/trouble"
)

// schemaURL is where Helm puts a chart's schema, so relative references start there.
const schemaURL = "file:///values.schema.json"

// A Validation says how to check values against values.schema.json.
type Validation struct {
	// Draft7 is the draft of a schema that names none, as it is before Flux 2.7.
	Draft7 bool
	// Fetch returns a document that a $ref names on the web. Every validation
	// calls it for each document, although the schema is compiled only once.
	Fetch func(url string) ([]byte, error)
}

// A Violation is one way in which values break a schema.
type Violation struct {
	Chart string
	// Path leads to the value from the top of the release's values.
	Path    []string
	Message string
	// Uncertain tells that the value is a placeholder, and the real one may pass.
	Uncertain bool
	// Unknown tells that the value is unknown as a whole, so that there is nothing to judge.
	Unknown bool
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s", v.Chart, v.Message) }

type schemaKey struct {
	chart  *Chart
	draft7 bool
}

type schema struct {
	compiled *boundedSchema
	fetched  []string
	objects  int
	err      error
}

// Validate checks the values of each enabled chart. An error means that a
// schema could not be compiled, and wraps that of Fetch.
func (l *Library) Validate(r *Resolved, how Validation) ([]Violation, error) {
	var all []Violation
	var visit func(node *engine.Chart, values map[string]any, at []string) error
	visit = func(node *engine.Chart, values map[string]any, at []string) error {
		found, err := l.validate(r.loaded[node], values, how)
		if err != nil {
			return fmt.Errorf("values.schema.json of %s: %w", node.Name, err)
		}
		for _, v := range found {
			v.Chart, v.Path = node.Name, slices.Concat(at, v.Path)
			all = append(all, v)
		}
		for _, sub := range node.Subcharts {
			if inner, ok := values[sub.Name].(map[string]any); ok {
				if err := visit(sub, inner, slices.Concat(at, []string{sub.Name})); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := visit(r.Tree, r.Values, nil)
	return all, err
}

func (l *Library) validate(c *Chart, values map[string]any, how Validation) ([]Violation, error) {
	if c.own.Schema == nil {
		return nil, nil
	}
	s := l.schemas.Get(schemaKey{c, how.Draft7}, func() *schema { return compile(c.own.Schema, how) })
	for _, url := range s.fetched {
		if _, err := how.Fetch(url); err != nil {
			return nil, fmt.Errorf("$ref %s: %w", url, err)
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	err := s.compiled.validate(values)
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return nil, err
	}
	found := violations(failure, values)
	slices.SortFunc(found, func(a, b Violation) int { return strings.Compare(a.Message, b.Message) })
	return found, nil
}

func compile(text []byte, how Validation) *schema {
	s := &schema{}
	document, err := s.decode(text)
	if err != nil {
		s.err = err
		return s
	}
	compiler := jsonschema.NewCompiler()
	if how.Draft7 {
		compiler.DefaultDraft(jsonschema.Draft7)
	}
	compiler.UseLoader(refLoader{s, how.Fetch})
	s.err = compiler.AddResource(schemaURL, document)
	if s.err != nil {
		return s
	}
	compiled, err := compiler.Compile(schemaURL)
	s.err = err
	if err == nil {
		s.compiled = bound(compiled)
	}
	return s
}

// maxSchemaObjects bounds a schema with all that it refers to, since compiling takes quadratic time.
const maxSchemaObjects = 40_000

func (s *schema) decode(text []byte) (any, error) {
	if err := yamlguard.Check(text); err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	s.objects += subschemas(document)
	if s.objects > maxSchemaObjects {
		return nil, trouble.Errorf("it passes the limit of %d subschemas", maxSchemaObjects)
	}
	return document, err
}

// subschemas counts the objects, and the booleans that may stand for one.
func subschemas(value any) (n int) {
	switch value := value.(type) {
	case bool:
		return 1
	case []any:
		for _, item := range value {
			n += subschemas(item)
		}
	case map[string]any:
		n++
		for _, item := range value {
			n += subschemas(item)
		}
	}
	return n
}

// A refLoader follows references to the web, and never to this machine's files.
type refLoader struct {
	schema *schema
	fetch  func(url string) ([]byte, error)
}

func (l refLoader) Load(url string) (any, error) {
	switch scheme, _, _ := strings.Cut(url, ":"); scheme {
	case "urn":
		return true, nil // Helm takes it for a schema that allows anything
	case "http", "https":
		l.schema.fetched = append(l.schema.fetched, url)
		data, err := l.fetch(url)
		if err != nil {
			return nil, err
		}
		return l.schema.decode(data)
	}
	return nil, errors.New("a $ref cannot name a file, not even one of the chart: inline it, or serve it over HTTPS")
}

// violations flattens a failure to its causes. The alternatives of an anyOf or
// oneOf stay together, since meeting one of them is enough.
func violations(e *jsonschema.ValidationError, values map[string]any) []Violation {
	var causes []Violation
	for _, cause := range e.Causes {
		causes = append(causes, violations(cause, values)...)
	}
	switch complaint := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		if len(causes) > 0 {
			return causes
		}
	case *kind.AdditionalProperties:
		slices.Sort(complaint.Properties)
	}
	alone := jsonschema.ValidationError{InstanceLocation: e.InstanceLocation, ErrorKind: e.ErrorKind}
	v := Violation{Path: e.InstanceLocation, Message: alone.Error()}
	text, _ := valueAt(values, v.Path).(string)
	v.Unknown = placeholder.Is(text)
	v.Uncertain = placeholder.In(text) || placeholder.In(v.Message)
	var details []string
	for _, cause := range causes {
		details = append(details, cause.Message)
		v.Uncertain = v.Uncertain || cause.Uncertain
	}
	if slices.Sort(details); len(details) > 0 {
		v.Message += " (" + strings.Join(slices.Compact(details), "; ") + ")"
	}
	return []Violation{v}
}

func valueAt(value any, path []string) any {
	for _, step := range path {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[step]
		case []any:
			i, _ := strconv.Atoi(step) // the validator's own index
			value = parent[i]
		}
	}
	return value
}
