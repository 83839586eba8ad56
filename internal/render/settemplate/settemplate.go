// Package settemplate runs templates in ResourceSet's language, for ResourceSets
// and for the rules that say what an operator's resource leads to. Call [Templates.Render].
package settemplate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	ssa "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
)

// Reconcile is the annotation that, set to "disabled", drops a rendered object.
const Reconcile = manifest.OperatorGroup + "/reconcile"

// Templates holds the two forms of template.
type Templates struct {
	// Resources holds one template for each entry.
	Resources []map[string]any `json:"resources,omitempty"`
	// ResourcesTemplate is one template of many documents.
	ResourcesTemplate string `json:"resourcesTemplate,omitempty"`
}

// An Error is the failure of one template.
type Error struct {
	// Field is the path of the template.
	Field string
	Hint  string
	Err   error
}

func (e *Error) Error() string { return e.Field + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// ErrSyntax marks a template that fails whatever its inputs are.
var ErrSyntax = errors.New("failed to parse template")

// Render runs every template for every input, or once if there is none. Objects
// that are disabled are dropped, and of several with one ID the first is kept.
// The templates can change inputs: pass those of [CopyInputs].
// field is the path of t, for [Error] and for each object's origin.
func (t Templates) Render(ctx context.Context, field string, inputs []map[string]any) ([]*manifest.Object, error) {
	if len(t.Resources) == 0 && t.ResourcesTemplate == "" {
		return nil, nil
	}
	c := collector{seen: map[manifest.ID]bool{}, run: newRunner(ctx), inputs: inputs}
	if len(inputs) == 0 {
		c.inputs = []map[string]any{{}}
	}
	for i, resource := range t.Resources {
		// The text is that of the stored JSON, not what the user typed (rs-resources-lose-quotes).
		text, err := yaml.Marshal(resource)
		if err != nil {
			return nil, err
		}
		// With no inputs every entry is applied in turn (rs-no-inputs).
		entry := fmt.Sprintf("%s.resources[%d]", field, i)
		if err := c.collect(entry, string(text), readOne, len(inputs) == 0); err != nil {
			return nil, err
		}
	}
	if t.ResourcesTemplate != "" {
		if err := c.collect(field+".resourcesTemplate", t.ResourcesTemplate, readAll, false); err != nil {
			return nil, err
		}
	}
	return c.objects, nil
}

type collector struct {
	run     *runner
	inputs  []map[string]any
	objects []*manifest.Object
	seen    map[manifest.ID]bool
}

type reader func(text string) ([]*unstructured.Unstructured, error)

func readOne(text string) ([]*unstructured.Unstructured, error) {
	object, err := ssa.ReadObject(strings.NewReader(text))
	return []*unstructured.Unstructured{object}, err
}

func readAll(text string) ([]*unstructured.Unstructured, error) {
	return ssa.ReadObjects(strings.NewReader(text))
}

func (c *collector) collect(field, text string, read reader, keepAll bool) error {
	template, err := c.run.parse(text)
	if err != nil {
		return &Error{
			Field: field, Err: fmt.Errorf("%w: %w", ErrSyntax, err),
			Hint: "actions stand between << and >>, and the functions are slim-sprig's, not Helm's",
		}
	}
	for i, input := range c.inputs {
		rendered, err := c.run.execute(template, input)
		if err != nil {
			return &Error{
				Field: field, Err: fmt.Errorf("input %d: %w", i+1, err),
				Hint: `a key that an input lacks is an error; for an optional one write get inputs "key"`,
			}
		}
		documents, err := read(rendered)
		if err != nil {
			return &Error{Field: field, Err: fmt.Errorf("input %d: the result is not an object: %w", i+1, err)}
		}
		for _, document := range documents {
			object, err := manifest.New(document.Object)
			if err != nil {
				return &Error{Field: field, Err: err}
			}
			if keepAll || document.GetAnnotations()[Reconcile] != "disabled" && !c.seen[object.ID] {
				object.Origin.Template = field
				c.objects, c.seen[object.ID] = append(c.objects, object), true
			}
		}
	}
	return nil
}
